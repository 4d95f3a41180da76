"""Find a finding's lines in the request's diff, and turn its literal fix into whole lines there."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from reviewgate.decoding.diff import FileDiff, Line
from reviewgate.decoding.text import decode
from reviewgate.engine.verify.text import squash
from reviewgate.model.report import Entry
from reviewgate.sarif.access import text_of
from reviewgate.workflows.fix.edit import SourceFile, apply, replacements_of, to_splice, units_of

MOST_LINES = 100
"""GitLab takes no longer suggestion."""


class Diff(Struct, frozen=True, kw_only=True):
    """What a request changes."""

    head: str
    files: Mapping[str, FileDiff]
    since: Mapping[str | None, Mapping[str | None, FileDiff]] = {}
    """For other commits that the clone has: how each file, by its path there, differs in the head."""
    is_judged: bool = True
    """The report is about the head, or about its trial merge."""

    def carry(self, commit: str | None, path: str, line: int) -> tuple[str, int]:
        """Return where a line of a commit is in the head. One that was replaced gives its replacement."""
        if not (file := self.since.get(commit, {}).get(path)):
            return path, line
        shift = 0
        for hunk in file.hunks:
            if line in hunk.old:
                return file.path, hunk.new.start + min(line - hunk.old.start, max(len(hunk.new) - 1, 0))
            if hunk.old.stop <= line:
                shift = hunk.new.stop - hunk.old.stop
        return file.path, line + shift

    def hunks(self, path: str) -> list[dict[int, Line]]:
        """Return the lines of the head that each hunk shows, by their numbers."""
        hunks = self.files[path].hunks if path in self.files else ()
        return [{line.number: line for line in hunk.lines if line.sign != "-"} for hunk in hunks]


class Place(Struct, frozen=True):
    """Lines of the head."""

    path: str
    lines: range
    certain: bool = True
    """This is false if the head may hold other code there than the report means."""


def place_of(diff: Diff, commit: str | None, path: str, lines: range, code: str | None) -> Place:
    """Carry lines from the report's commit to the head. Without that history, go by their code."""
    path, first = diff.carry(commit, path, lines[0])
    shown = {number: squash(line.text) for hunk in diff.hunks(path) for number, line in hunk.items()}
    wanted = [squash(line) for line in (code or "").split("\n")]
    is_known = commit == diff.head or commit in diff.since

    def fits(start: int) -> bool:
        """The report keeps only the start of a long line."""
        pairs = [(shown[n], line) for n, line in enumerate(wanted, start) if n in shown]
        return all(text == line or (len(line) > 80 and text.startswith(line[:80])) for text, line in pairs)

    if not code:
        certain = is_known
    elif not (certain := fits(first) and (is_known or first in shown)):
        copies = [number for number in shown if any(wanted) and fits(number) and shown[number]]
        # In the head's own report the line is surely meant, though a filter may have changed its text.
        first, certain = (copies[0], True) if len(copies) == 1 and commit != diff.head else (first, False)
    return Place(path, range(first, first + len(lines)), certain)


def visible(diff: Diff, place: Place) -> list[Line]:
    """Return the first stretch of these lines that one hunk shows."""
    stretches = ([line for n, line in hunk.items() if n in place.lines] for hunk in diff.hunks(place.path))
    return next(filter(None, stretches), [])[:MOST_LINES]


def suggestion(diff: Diff, entry: Entry, place: Place) -> tuple[list[Line], tuple[str, ...]] | None:
    """Return the lines that a member's fix changes and what it makes of them, if that is beyond doubt.

    `place` is where the member's own first line is in the head.
    """
    member, replacements = entry.member, replacements_of(entry.member)
    hunk = next((each for each in diff.hunks(place.path) if place.lines[0] in each), None)
    if not (replacements and hunk and member.line_start and place.certain) or member.secret:
        return None
    if any(each.path != member.path or "startLine" not in each.region for each in replacements):
        return None
    # The hunk is laid out at the line numbers that the reviewer saw.
    drift = place.lines[0] - member.line_start
    rows = range(1 + drift, max(hunk) + 1)
    text = SourceFile("".join(f"{hunk[n].text if n in hunk else ''}\n" for n in rows), decode(b""))
    results = set()
    for unit in units_of(member.source):
        found = [to_splice(each, text, unit, member.source) for each in replacements]
        splices = [each for each in found if each]
        if len(splices) < len(found) or any(a.clashes(b) for a in splices for b in splices):
            return None
        for each, splice in zip(replacements, splices, strict=True):
            snippet = text_of(each.region.get("snippet"))
            if snippet and squash(snippet) != squash(text.content[splice.start : splice.end]):
                return None
        first = min(text.line_at(min(each.start for each in splices)), len(rows) - 1)
        last = max(first, text.line_at(max(each.end for each in splices) - 1))
        while True:
            after = len(text.content) - text.starts[last + 1]
            changed = apply(text.content, splices)
            new = changed[text.starts[first] : len(changed) - after]
            if not new or new.endswith("\n"):
                break
            if (last := last + 1) == len(rows):  # The fix joins the next line to its own.
                return None
        results.add((range(rows[first], rows[last] + 1), new.replace("\r\n", "\n")))
    if len(results) > 1:
        return None
    ((lines, new),) = results
    cited = range(place.lines[0], (member.line_end or member.line_start) + drift + 1)
    return _offered(hunk, lines, new.split("\n")[:-1], cited, moved=drift != 0)


def _offered(
    hunk: Mapping[int, Line], lines: range, new: Sequence[str], cited: range, *, moved: bool
) -> tuple[list[Line], tuple[str, ...]] | None:
    """Where code has moved since the review, only the cited lines are known to have moved together."""
    touches = lines[0] <= cited.stop and cited.start <= lines.stop
    within = lines[0] in cited and lines[-1] in cited
    if not (within if moved else touches) or len(lines) > MOST_LINES or any(n not in hunk for n in lines):
        return None
    old = [hunk[number] for number in lines]
    return None if [line.text for line in old] == list(new) else (old, tuple(new))
