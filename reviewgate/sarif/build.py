"""Build the SARIF runs and results that readers return.

Whatever SARIF has a field for goes there. The rest goes under `properties.reviewgate`, of the run or the
result, with the keys of `RunFacts` and `ResultFacts`.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypedDict, Unpack
from urllib.parse import quote as percent_encode

from reviewgate.model.member import Edit, Json, Retention
from reviewgate.model.scales import Severity, parse_severity

KEY = "reviewgate"
OUTSIDE_SCOPE = "outside the reviewed change"
"""The stored value of `suppressed` that is read as `Member.outside_scope`."""
NO_RULE = "reviewgate/no-rule"
"""Stands in where validators demand a rule id and the reviewer gave none. It is read as none."""

LEVEL_OF: dict[Severity, str] = {
    "critical": "error",
    "high": "error",
    "medium": "warning",
    "low": "note",
    "info": "note",
}


class RunFacts(TypedDict, total=False):
    slug: str | None
    """The source's name, where the content gives one. Loading falls back on the file's name."""
    renamed: bool | None
    """A reader named the source after its tool, in a format whose sources go by their file's name."""
    alias: str | None
    """Loading replaces `renamed` with the file's name, which overrides match too."""
    input: str | None
    """Set when loading."""
    prose: bool | None
    """People or models wrote the claims, not a tool's rules."""
    commit: str | None
    score: float | None
    captured_at: str | None
    target: str | None
    seen: str | None
    """Set by `capture`: a commit that holds the uncommitted code of that moment."""
    no_agent: bool | None
    """`review` ran only the part of this reviewer that needs no model."""
    passed: Sequence[str] | None
    """The tests that passed."""
    skipped: Sequence[str] | None
    examined: Sequence[str] | None
    """The files on which reviewgate itself ran the tool."""
    idle: bool | None
    compared: bool | None
    """`--run` has marked the findings that the base has too."""
    folders: dict[str, str] | None
    """Set when loading: the fields of `Folders` that are not empty."""
    captured_from: str | None
    """Set by `capture`: the input that the drop was made from."""
    carried: Retention | None
    """Set by `merge`."""
    merged_from_head: str | None
    """Set by `merge` for a run that names no commit."""
    failures: Sequence[str] | None
    """Why the review is not whole, each with cause and remedy."""
    rejection: str | None
    """The words in which the review's own verdict rejects the change."""
    undecided: bool | None
    """It speaks of an earlier review without closing it, so its silence on a serious finding is none."""
    warning: str | None
    """What the user should know of the input, though it is whole."""
    extra: Json | None
    """The input's other keys, kept so that nothing is lost."""


class ResultFacts(TypedDict, total=False):
    alias: str | None
    """The rule's id as the input spelt it, where that differs. Overrides match it too."""
    id: str | None
    severity: str | None
    """The reviewer's own word."""
    means: str | None
    """Our severity, where this producer's word means something other than it usually does."""
    category: str | None
    """Only where the input states one of our categories."""
    category_hint: str | None
    kind: str | None
    type: str | None
    confidence: float | None
    """From 0 to 100."""
    cwes: Sequence[int] | None
    section: str | None
    quote: str | None
    quote_is_own: bool | None
    commit: str | None
    fix: str | None
    mitigation: str | None
    secret: bool | None
    """It points at a credential, though neither its rule nor its CWEs say so."""
    suppressed: str | None
    discard: str | None
    """Beside `suppressed`, the name of the evidence that `review` or `pr` has for it."""
    malformed: str | None
    """Place, cause and remedy. The result's `extra` then holds the entry as it was written."""
    extra: Json | None


def _present(facts: RunFacts | ResultFacts) -> Json:
    return {key: value for key, value in facts.items() if value or value == 0}


def make_run(format_name: str, tool: str, results: list[Json], **facts: Unpack[RunFacts]) -> Json:
    """Return a SARIF run for one reviewer."""
    run: Json = {"tool": {"driver": {"name": tool}}, "results": results}
    if facts.get("failures"):
        run["invocations"] = [{"executionSuccessful": False}]
    run["properties"] = {KEY: {"format": format_name, **_present(facts)}}
    return run


def make_region(
    line_start: int | None,
    line_end: int | None = None,
    column_start: int | None = None,
    column_end: int | None = None,
) -> Json:
    """Build a SARIF region, which is empty without a line. A number below 1 is left out as unknown."""
    if not line_start or line_start < 1:
        return {}
    if line_end and 0 < line_end < line_start:
        line_start, line_end = line_end, line_start
    numbers = {"endLine": line_end, "startColumn": column_start, "endColumn": column_end}
    return {"startLine": line_start} | {key: n for key, n in numbers.items() if n and n > 0}


@lru_cache(maxsize=256)
def make_uri(path: str) -> str:
    """Return a plain path, as a SARIF URI."""
    path = path.replace("\\", "/")
    if path[1:3] == ":/":
        return f"file:///{path[:2]}{percent_encode(path[2:], errors='replace')}"
    encoded = percent_encode(path, errors="replace")
    return f"file://{encoded}" if path.startswith("/") else encoded


def make_fix(edits: Sequence[Edit]) -> Json:
    """Return one SARIF fix.

    A region without columns ends before its last line break, so the text of a whole-line edit has none at
    its end. To delete whole lines, an edit runs from column 1 to column 1 of the line after them.
    """
    changes: dict[str, list[Json]] = {}
    for edit in edits:
        region = make_region(edit.line_start, edit.line_end, edit.column_start, edit.column_end)
        changes.setdefault(edit.path, []).append(
            {"deletedRegion": region, "insertedContent": {"text": edit.text}}
        )
    return {
        "artifactChanges": [
            {"artifactLocation": {"uri": make_uri(path)}, "replacements": replacements}
            for path, replacements in changes.items()
        ]
    }


def make_result(
    claim: str,
    *,
    path: str | None = None,
    region: Json | None = None,
    rule_id: str | None = None,
    edits: Sequence[Edit] = (),
    **facts: Unpack[ResultFacts],
) -> Json:
    """Return a SARIF result for one finding. `path` is plain text, not a URI."""
    result: Json = {"ruleId": rule_id} if rule_id else {}
    severity = parse_severity(facts.get("means") or facts.get("severity") or "") or "medium"
    result |= {"level": LEVEL_OF[severity], "message": {"text": claim}}
    if path:
        physical: Json = {"artifactLocation": {"uri": make_uri(path)}}
        if region:
            physical["region"] = region
        result["locations"] = [{"physicalLocation": physical}]
    if edits:
        result["fixes"] = [make_fix(edits)]
    result["properties"] = {KEY: _present(facts)}
    return result
