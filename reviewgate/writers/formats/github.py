"""Write annotations for GitHub Actions, as workflow commands."""

from collections.abc import Iterator

from reviewgate.model.report import Entry, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import (
    annotation,
    clip,
    one_line,
    terminal,
)

LEVEL = {"critical": "error", "high": "error", "medium": "warning", "low": "notice", "info": "notice"}
_SIZE = 4000
_MOST = 1000
"""GitHub annotates with the first ten of each level. The rest only reach the log, so they are bounded."""


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    for line in _lines(report):
        yield f"{line}\n".encode()


def _lines(report: Report) -> Iterator[str]:
    for problem in report.problems[:_MOST]:
        level = "warning" if report.partial_allowed else "error"
        yield _annotation(level, "Incomplete review", str(problem))
    unresolved = [pair for pair in report.conflicts if pair.open]
    if "overlaps" in report.blockers:
        unresolved += (pair for pair in report.overlaps if pair.open)
    for pair in unresolved[:_MOST]:
        sides = [
            f"{wording.who(side)}: {clip(wording.advice(side) or side.member.claim, 1000)}"
            for side in (pair.a, pair.b)
        ]
        title = f"Conflict {pair.id}: {pair.nature}" if pair.nature else f"Overlap {pair.id}"
        yield _annotation("error" if report.blocked else "warning", title, "\n".join(sides), pair.a)
    for entry in report.unconfirmed[:_MOST]:
        yield _annotation("warning", f"Changed, not confirmed fixed: {entry.id}", entry.member.claim, entry)
    yield from (_annotation("warning", "Caution", doubt) for doubt in report.doubts)
    conflicts = wording.conflict_notes(report)
    for finding in report.findings[:_MOST]:
        title = f"{finding.priority} {finding.severity}: {finding.rule_id or finding.id}"
        title += f" ({wording.some(finding.sources)}{', advisory' if finding.advisory else ''})"
        text = wording.describe(finding, conflicts.get(finding.id), _SIZE - 400)
        if finding.place.path and not wording.repository_path(finding.place):
            text += f"\nReported at {wording.where(finding.survivor)}."
        level = "notice" if finding.advisory else LEVEL[finding.severity]
        yield _annotation(level, title, text, finding.survivor)
    lists = (report.problems, unresolved, report.unconfirmed, report.findings)
    if left_out := sum(max(len(listed) - _MOST, 0) for listed in lists):
        yield f"reviewgate: {wording.count(left_out, 'annotation')} left out; the JSON report has everything."
    yield terminal(
        f"reviewgate: {report.verdict}, {wording.outcome(report)}. {one_line(wording.why(report))}"
    )


def _annotation(level: str, title: str, text: str, entry: Entry | None = None) -> str:
    properties: dict[str, object] = {}
    if entry and (path := wording.repository_path(entry.place)):
        properties = {"file": path, "line": entry.place.line_start, "endLine": entry.place.line_end}
    return annotation(level, clip(text, _SIZE), **properties, title=one_line(title, 250))
