"""The rules of a SARIF report, with what GitHub code scanning requires of each."""

from collections.abc import Sequence

from reviewgate.model.member import Json
from reviewgate.model.report import Finding
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.sarif.build import LEVEL_OF
from reviewgate.writers import shapes, wording
from reviewgate.writers.escape import clip, one_line

_BANDS = {
    "critical": (9.0, 9.5, 10.0),
    "high": (7.0, 8.0, 8.9),
    "medium": (4.0, 5.5, 6.9),
    "low": (0.1, 2.0, 3.9),
    "info": (0.0, 0.0, 0.0),
}
"""The lowest, a typical and the highest `security-severity`."""
_MOST_TAGS = 10


def describe_rules(findings: Sequence[Finding]) -> list[Json]:
    """One descriptor for each rule id, in the order of first use."""
    worst: dict[str, Finding] = {}
    security: set[str] = set()
    for finding in findings:
        name = wording.rule(finding)
        known = worst.setdefault(name, finding)
        if SEVERITY_RANK[finding.entries[0].severity] < SEVERITY_RANK[known.entries[0].severity]:
            worst[name] = finding
        if finding.category == "security":
            security.add(name)
    return [_rule(name, finding, name in security) for name, finding in worst.items()]


def _rule(name: str, finding: Finding, security: bool) -> Json:
    members = [entry.member for entry in finding.entries]
    member = next((each for each in members if each.rule_id == name), members[0])
    rules = member.source.rules
    given: Json = shapes.rule(rules.get(name) or rules.get(name.rpartition("/")[0])) or {}
    # Where a rule has no description, a claim will not do: it would head every other finding of that rule.
    plain = name if finding.rule_id else f"A reviewer's finding ({finding.category})"
    short = given.get("shortDescription", {}).get("text") or given.get("name") or plain
    full = given.get("fullDescription", {}).get("text") or short
    rule: Json = {"id": name}
    if given.get("name", name) != name:
        rule["name"] = one_line(given["name"], 255)
    rule |= {
        "shortDescription": {"text": one_line(short, 1000) or plain},
        "fullDescription": {"text": clip(full, 1000)},
        "help": given.get("help") or {"text": full},
        "defaultConfiguration": {"level": LEVEL_OF[finding.severity]},
    }
    if "helpUri" in given:
        rule["helpUri"] = given["helpUri"]

    properties = dict(given.get("properties", {}))
    properties.pop("security-severity", None)
    tags: list[str] = [finding.category] if finding.category != "other" else []
    if security or member.security_severity is not None:
        low, typical, high = _BANDS[finding.severity]
        own = member.security_severity
        properties["security-severity"] = f"{own if own is not None and low <= own <= high else typical:.1f}"
        tags = ["security"]
    tags += properties.get("tags", ())
    if not member.prose and not any("cwe" in tag.lower() for tag in tags):
        tags += (f"external/cwe/cwe-{cwe:03}" for cwe in member.cwes)
    properties["tags"] = list(dict.fromkeys(tags))[:_MOST_TAGS]
    return rule | {"properties": properties}
