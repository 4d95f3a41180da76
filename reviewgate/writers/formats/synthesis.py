"""Write the `review-synthesis.json` of a pipeline of perspective reviews."""

from collections.abc import Iterator
from hashlib import sha256

from reviewgate.model.member import Json
from reviewgate.model.report import Finding, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording

_SEVERITY = {"critical": "critical", "high": "major", "medium": "minor", "low": "minor", "info": "info"}
_VERDICT = {"PASS": "PASS", "CONDITIONAL": "CONDITIONAL_PASS", "FAIL": "FAIL"}


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    by_severity = dict.fromkeys(_SEVERITY.values(), 0)
    for severity, n in report.summary.by_severity.items():
        by_severity[_SEVERITY[severity]] += n
    violations: dict[str, list[str]] = {"PASS": [], "CONDITIONAL_PASS": []}
    for condition in report.conditions:
        if not condition.met:
            violations[_VERDICT[condition.verdict]].append(wording.measured(condition))
    if report.exit_status == 2:
        violations["PASS"] += (f"incomplete: {each}" for each in report.problems)
    identity = stream.encode([report.commit, [finding.fingerprint for finding in report.findings]])
    names = {finding.id: f"SYN-{n:03}" for n, finding in enumerate(report.findings, 1)}
    yield from stream.document(
        {
            "review_id": f"reviewgate-{sha256(identity).hexdigest()[:12]}",
            "verdict": _VERDICT[report.verdict],
            "complete": report.complete,
            "aggregate_score": report.aggregate_score,
            "perspective_scores": dict(report.scores),
            "gate_evaluation": {
                verdict: {"met": not unmet, "violations": unmet} for verdict, unmet in violations.items()
            },
            "findings_summary": {
                "total": report.summary.total_raw_findings,
                "after_dedup": report.summary.after_dedup,
                "by_priority": dict(report.summary.by_priority),
                "by_severity": by_severity,
            },
            "findings": stream.array(_finding(each, names) for each in report.findings),
            "conditional_items": [] if report.verdict == "PASS" else violations["PASS"],
            "problems": [{"input": each.input, "message": each.message} for each in report.problems],
        }
    )
    yield b"\n"


def _finding(finding: Finding, names: dict[str, str]) -> Json:
    return {
        "id": names[finding.id],
        "priority": finding.priority,
        "severity": _SEVERITY[finding.severity],
        "source_ids": finding.merged_from,
        "perspectives": finding.sources,
        "related_to": [names[other] for other in finding.related_to if other in names],
        "location": wording.where(finding.survivor) if finding.place.path else None,
        "title": finding.claim.partition("\n")[0],
        "description": finding.claim,
        "recommendation": "\n".join(wording.fixes(finding)) or None,
    }
