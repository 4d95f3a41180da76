"""Read a formatter's diff as findings, each with the literal fix."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.tools.diagnostic import OPEN_END, Diagnostic, runs_of
from reviewgate.decoding.diff import Block, FileDiff, Hunk, parse_hunks
from reviewgate.model.member import Edit, Json

_FILE = r"(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n(?=@@ -\d)"
_HEADER = r"diff |index |[Ww]ould reformat"
_RUSTFMT = r"(?m)^Diff in (.+\.rs)(?::| at line )(\d{1,9}):\n((?:[-+ ].*\n|\n)*+)"
_TOOLS = {
    "black": r"(?m)^would reformat |^--- .*\.pyi?\t\d{4}-",
    "gofmt": r"(?m)^--- .*\.go\.orig",
    "rustfmt": _RUSTFMT,
}


def recognises(doc: Document) -> bool:
    """A review may quote a diff, but has other things to say before it."""
    found = re.search(_FILE, doc.text[:20_000]) or re.search(_RUSTFMT, doc.text[:20_000])
    before = doc.text[: found.start()].splitlines() if found else []
    return bool(found) and all(re.match(rf"{_HEADER}|error: |warning: |\s*$", line) for line in before)


def read(doc: Document) -> list[Json]:
    from reviewgate.adapters.tools.text.scan import Scan

    tool = next((name for name, sign in _TOOLS.items() if re.search(sign, doc.text)), "")
    first, *parts = re.split(_FILE, re.sub(_RUSTFMT, _unified, doc.text))
    found: list[Diagnostic] = []
    failures, rest = [], [first]
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = new.removeprefix("b/") if old.startswith("a/") else new
        hunks = [_whole(hunk, rest) for hunk in parse_hunks(body)]
        if not hunks or any(_is_short(hunk) for hunk in hunks):
            failures.append(f"The diff of {path} is cut off. Run the formatter again, and let it finish.")
        found += [_finding(path, block, tool) for block in FileDiff(path, path, hunks=hunks).blocks()]
    around = Scan("\n".join(line for line in "\n".join(rest).split("\n") if not re.match(_HEADER, line)))
    for _, line in (around.failures + around.unread)[:1]:
        failures.append(f"The formatter failed: {line[:200]!r}. Put that right, and run it again.")
    stated = re.search(
        r"(?m)^(?:Would reformat )?(\d{1,9}) files?(?: would be reformatted|$)", "\n".join(rest)
    )
    if stated and int(stated[1]) > len(parts) // 3:
        failures.append(f"It counts {stated[1]} files, but shows {len(parts) // 3}. Run the formatter again.")
    if not (failures or stated or doc.text.endswith("\n")) and doc.keeps_last_line_end:
        failures.append(OPEN_END)
    return runs_of("diff", found + around.found, [tool], failures)


def _unified(found: re.Match[str]) -> str:
    """Give one of rustfmt's hunks the headers of a unified diff."""
    path, start, body = found.groups()
    signs = [row[:1] for row in body.split("\n")[:-1]]
    old, new = len(signs) - signs.count("+"), len(signs) - signs.count("-")
    return f"--- {path}\n+++ {path}\n@@ -{start},{old} +{start},{new} @@\n{body}"


def _whole(hunk: Hunk, rest: list[str]) -> Hunk:
    """Return the hunk with just the lines that its header counts, and add what follows them to `rest`."""
    rows, old, new = hunk.body.removesuffix("\n").split("\n"), len(hunk.old), len(hunk.new)
    for number, row in enumerate(rows):
        if row[:1] not in "+- \\" or (old <= 0 and new <= 0 and row[:1] != "\\"):
            rest += rows[number:]
            return Hunk(hunk.old, hunk.new, "".join(f"{row}\n" for row in rows[:number]))
        old, new = old - (row[:1] in "- "), new - (row[:1] in "+ ")
    return hunk


def _is_short(hunk: Hunk) -> bool:
    return sum(line.sign != "-" for line in hunk.lines) < len(hunk.new) or sum(
        line.sign != "+" for line in hunk.lines
    ) < len(hunk.old)


def _finding(path: str, block: Block, tool: str) -> Diagnostic:
    text = "\n".join(line.text for line in block.added)
    start = (block.removed or block.added)[0].old_number
    end = block.removed[-1].old_number if block.removed else start
    if block.removed and block.added and text:
        edit = Edit(path=path, line_start=start, line_end=end, text=text)
    else:
        after = end + bool(block.removed)
        text += "\n" * bool(block.added)
        edit = Edit(path=path, line_start=start, line_end=after, column_start=1, column_end=1, text=text)
    if not block.removed:  # The line after an insertion may lie past the end of the file.
        start = end = max(start - 1, 1)
    message = "The formatter would change these lines."
    return Diagnostic(path, start, 0, message, "note", "format", tool, end, edits=(edit,))
