"""Build the headings, lists and tables that the Markdown pages share."""

from collections.abc import Iterable, Sequence

from reviewgate.model.scales import Verdict
from reviewgate.writers.common.escape import one_line, prose

EVERYTHING = "The JSON report lists everything."
CUT_TO_FIT = f"_Cut to fit. {EVERYTHING}_"
_ICON = {"PASS": "✅", "CONDITIONAL": "⚠️", "FAIL": "❌"}


def heading(verdict: Verdict, outcome: str | None, caveats: Sequence[str] = ()) -> str:
    said = f". {prose(one_line(' '.join(caveats), 1000), 1000)}" if caveats else ""
    return f"## {_ICON[verdict]} reviewgate: {verdict}{f', {outcome}' if outcome else ''}{said}"


def more(n: int) -> list[str]:
    """Return the line that stands for `n` items left out, if there are any."""
    return [f"_… and {n:,} more. {EVERYTHING}_"] if n else []


def indent(text: str, by: int) -> str:
    """Indent all but the first line, which follows a list's marker."""
    return text.replace("\n", "\n" + " " * by)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {indent(item, 2)}" for item in items)


def table(heads: Sequence[str], align: str, rows: Iterable[Sequence[str]]) -> str:
    """Build a table. `align` has a `<` or `>` for each column."""
    rule = [":--" if side == "<" else "--:" for side in align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, rule, *rows))


def folded(title: str, blocks: Iterable[str]) -> str:
    """Build a folded section. `title` is HTML, so it must hold nothing from an input."""
    return "\n\n".join([f"<details>\n<summary>{title}</summary>", *blocks, "</details>"])


def length(text: str) -> int:
    """Count characters as code hosts do: one beyond the basic plane counts as two."""
    return len(text.encode("utf-16-le", "replace")) // 2
