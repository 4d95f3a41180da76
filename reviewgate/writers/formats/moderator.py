"""Write the object that a screener pipeline's moderator writes."""

from collections.abc import Iterator

from reviewgate.model.member import Json
from reviewgate.model.report import Finding, Report
from reviewgate.sarif.build import LEVEL_OF, make_region, make_uri
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording
from reviewgate.writers.common.escape import one_line

_SEVERITY = {"critical": "BLOCKER", "high": "HIGH", "medium": "MEDIUM", "low": "LOW", "info": "LOW"}


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    by_severity = dict.fromkeys(_SEVERITY.values(), 0)
    for severity, n in report.summary.by_severity.items():
        by_severity[_SEVERITY[severity]] += n
    summary = {
        "riskLevel": report.risk_level,
        "totalFindings": len(report.findings),
        "bySeverity": by_severity,
        "byCategory": dict(report.summary.by_category),
        "topFindings": [_brief(finding) for finding in report.findings[:3]],
        "conflicts": [
            {
                "id": pair.id,
                "location": pair.region,
                "screeners": [pair.a.member.source.slug, pair.b.member.source.slug],
                "summary": pair.summary,
                "resolution": wording.standing(pair) if pair.resolution else None,
            }
            for pair in report.conflicts
        ],
        "verdict": report.verdict,
        "complete": report.complete,
        "problems": [{"input": problem.input, "message": problem.message} for problem in report.problems],
    }
    yield from stream.document({"summary": summary, "findings": stream.array(map(_result, report.findings))})
    yield b"\n"


def _brief(finding: Finding) -> str:
    place = f" ({one_line(wording.where(finding.survivor), 70)})" if finding.place.path else ""
    claim = one_line(finding.claim.strip().partition("\n")[0], 110)
    return f"{_SEVERITY[finding.severity]}: {claim}{place}"


def _result(finding: Finding) -> Json:
    place, locations = finding.place, []
    if place.path:
        physical = {"artifactLocation": {"uri": make_uri(place.path)}}
        if region := make_region(place.line_start, place.line_end):
            physical["region"] = region
        locations.append({"physicalLocation": physical})
    properties: Json = {
        "severity": _SEVERITY[finding.severity],
        "category": finding.category,
        "suggestion": "\n".join(wording.fixes(finding)) or None,
        "relatedRuleIds": finding.related_rule_ids,
        "screeners": finding.sources,
    }
    if cwes := [cwe for entry in finding.entries for cwe in entry.member.cwes]:
        properties["cwe"] = f"CWE-{cwes[0]}"
    return {
        "ruleId": wording.rule(finding),
        "level": LEVEL_OF[finding.severity],
        "message": {"text": finding.claim},
        "locations": locations,
        "properties": properties,
    }
