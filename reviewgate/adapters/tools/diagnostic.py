"""Hold what a tool says of one place, whatever its format, and turn it into SARIF runs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from reviewgate.adapters.tools import known
from reviewgate.model.member import Edit, Json
from reviewgate.sarif.build import make_region, make_result, make_run, make_uri

OPEN_END = (
    "It is cut off: its last line has no end. Run the tool again, and let it finish writing. "
    'If the text is whole, end it with a line break, as `echo "$output"` does.'
)
_LEVELS = {"": "warning", "error": "error", "warning": "warning", "note": "note"}
_uri = lru_cache(maxsize=1024)(make_uri)


class Diagnostic(Struct, gc=False):
    """One finding of a tool. Lines and columns count from 1, and 0 means unknown."""

    path: str = ""
    line: int = 0
    column: int = 0
    message: str = ""
    severity: str = ""
    """The tool's own word."""
    rule: str = ""
    tool: str = ""
    end_line: int = 0
    end_column: int = 0
    url: str = ""
    fix: str = ""
    edits: tuple[Edit, ...] = ()
    cwes: tuple[int, ...] = ()
    notes: tuple["Diagnostic", ...] = ()
    suppressed: str = ""
    malformed: Json | None = None
    """The result that stands for an entry which could not be read."""


def is_note_on(note: Diagnostic, before: Diagnostic | None) -> bool:
    """Tell whether a compiler's note only continues the finding before it."""
    if before is None or note.severity != "note" or note.tool == "shellcheck":
        return False
    return not note.rule or (note.path, note.line) == (before.path, before.line)


def runs_of(
    format: str,
    diagnostics: Iterable[Diagnostic],
    tools: Iterable[str] = (),
    failures: Sequence[str] = (),
    warning: str | None = None,
) -> list[Json]:
    """Return a run for each tool. `tools` are those that ran, whether or not they found anything."""
    by_tool: dict[str, list[Diagnostic]] = {tool: [] for tool in tools}
    for each in diagnostics:
        by_tool.setdefault(each.tool, []).append(each)
    runs = []
    for tool, found in (by_tool or {"": []}).items():
        results = [_result(each) for each in found]
        run = make_run(format, tool or "linter", results, slug=tool, failures=failures, warning=warning)
        links = {each.rule: each.url for each in found if each.rule}
        if rules := [
            {"id": rule, "helpUri": link}
            for rule, url in links.items()
            if (link := url or known.link(tool, rule))
        ]:
            run["tool"]["driver"]["rules"] = rules
        runs.append(run)
    return runs


def _physical(each: Diagnostic) -> Json:
    physical: Json = {"artifactLocation": {"uri": _uri(each.path)}}
    if each.end_line or each.end_column or each.column < 1:
        if region := make_region(each.line, each.end_line, each.column, each.end_column):
            physical["region"] = region
    elif each.line > 0:
        physical["region"] = {"startLine": each.line, "startColumn": each.column}
    return physical


def _result(each: Diagnostic) -> Json:
    if each.malformed:
        return each.malformed
    level = _LEVELS.get(each.severity)
    result: Json
    if level and not (each.fix or each.edits or each.cwes or each.suppressed):
        # A result without properties is read several times faster.
        result = {"level": level, "message": {"text": each.message}}
    else:
        result = make_result(
            each.message,
            edits=each.edits,
            severity=each.severity,
            means=known.WORDS.get(each.severity.lower()),
            fix=each.fix,
            cwes=each.cwes,
            suppressed=each.suppressed,
        )
    if each.rule:
        result["ruleId"] = each.rule
    if each.path:
        result["locations"] = [{"physicalLocation": _physical(each)}]
    if each.notes:
        result["relatedLocations"] = [
            {
                "id": number,
                "physicalLocation": _physical(note),
                "message": {"text": note.message or note.path},
            }
            for number, note in enumerate(each.notes)
            if note.path
        ]
    return result
