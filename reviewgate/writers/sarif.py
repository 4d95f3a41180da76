"""One SARIF run that holds the counted findings, and that GitHub and GitLab accept."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import msgspec

from reviewgate.model.member import Json
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.sarif.build import KEY, LEVEL_OF, make_uri
from reviewgate.sarif.objects import envelope
from reviewgate.sarif.places import Paths
from reviewgate.sarif.record import FINGERPRINT_KEY, pack
from reviewgate.version import __version__
from reviewgate.writers import shapes, stream, wording
from reviewgate.writers.carry import CARRIED, Carrier, objects
from reviewgate.writers.convert import render_runs
from reviewgate.writers.json import pair_data
from reviewgate.writers.options import RenderOptions
from reviewgate.writers.rules import describe_rules

__all__ = ["render", "render_runs"]

_MESSAGE_SIZE = 1650
"""With the note on a pinned finding it stays under 2,048, past which GitLab drops a result."""
_LINK = re.compile(r"\[([^\[\]]{0,500})\]\((\d{1,9})\)|[\[\]]")


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    cut = options.max_results
    if cut is not None and cut >= len(report.findings):
        cut = None
    findings = report.findings[:cut]
    rules = describe_rules(findings)
    driver = {"name": "reviewgate", "version": __version__, "semanticVersion": __version__, "rules": rules}
    # GitHub refuses a run that says it failed, so an incomplete one says so in its notifications.
    invocation = {"executionSuccessful": True, "toolExecutionNotifications": _notifications(report, cut)}
    run = {"tool": {"driver": driver}, "invocations": [invocation]}
    head, tail = envelope(msgspec.json.decode(stream.encode(run)))
    yield stream.defuse(head) + b',\n"results":'
    yield from stream.array(map(_Results(report, rules).result, findings))
    yield b',\n"properties":'
    yield from stream.document(
        {
            "verdict": report.verdict,
            "why": report.why,
            "complete": report.complete,
            "blocked": report.blocked,
            "riskLevel": report.risk_level,
            "aggregateScore": report.aggregate_score,
            "scores": dict(report.scores),
            "totalFindings": len(report.findings),
            "omittedResults": len(report.findings) - len(findings),
            "conflicts": stream.array(map(pair_data, report.conflicts)),
            KEY: stream.document({"record": map(stream.defuse, pack(report, cut))}),
        }
    )
    yield tail + b"\n"


def _notifications(report: Report, cut: int | None) -> list[Json]:
    said = [f"The run is incomplete. {problem}" for problem in report.problems]
    if cut is not None:
        said.append(
            f"Cut to the worst {cut:,} of {len(report.findings):,} findings by --max-results. "
            "The verdict rests on all of them."
        )
    return [{"level": "warning", "message": {"text": _unlink(text, [])}} for text in said]


def _unlink(text: str, related: list[Json]) -> str:
    """In SARIF, even plain text can hold links. Only those to the result's own locations stay links."""
    if "](" not in text:
        return text
    ids = {str(place["id"]) for place in related if "id" in place}

    def replace(match: re.Match[str]) -> str:
        if match[2] is None:
            return f"\\{match[0]}"
        return match[0] if match[2] in ids else f"\\[{match[1]}\\]({match[2]})"

    return _LINK.sub(replace, text.replace("\\", "\\\\"))


@cache
def _roots(given: str, found: str) -> tuple[str, str]:
    """What stands before the tail that a reviewer's path shares with ours."""
    theirs, ours = given.split("/"), found.split("/")
    shared = min(len(theirs), len(ours))
    if theirs[-shared:] != ours[-shared:]:  # Renamed, so it says nothing of other files.
        return "", ""
    return "".join(f"{part}/" for part in theirs[:-shared]), "".join(f"{part}/" for part in ours[:-shared])


class _Results:
    def __init__(self, report: Report, rules: list[Json]) -> None:
        self.anchor = report.anchor
        self.conflicts = wording.conflict_notes(report)
        self.rule_index = {rule["id"]: n for n, rule in enumerate(rules)}
        self.artifact = cache(lambda path: {"uri": make_uri(path)})
        self.paths = cache(lambda source: Paths(source.run))

    def result(self, finding: Finding) -> Json:
        entries = finding.entries
        entry = entries[0]
        place, rule = entry.place, wording.rule(finding)
        path = wording.repository_path(place)
        text = wording.describe(finding, self.conflicts.get(entry.id), _MESSAGE_SIZE)
        properties: Json = {
            "id": entry.id,
            "severity": entry.severity,
            "priority": finding.priority,
            "category": finding.category,
            "status": place.status,
            "sources": finding.sources,
            "relatedRuleIds": finding.related_rule_ids,
        }
        if len(entries) > 1:
            properties["mergedFrom"] = finding.merged_from
        if finding.advisory:
            properties["advisory"] = True
        if not path:
            properties["pinned"] = True
            text += f"\n{wording.pinned(entry)}"
        region = _region(entry) if path else {"startLine": 1}
        physical = {"artifactLocation": self.artifact(path or self.anchor), "region": region}
        result: Json = {
            "ruleId": rule,
            "ruleIndex": self.rule_index[rule],
            "level": LEVEL_OF[entry.severity],
            "message": {"text": text},
            "locations": [{"physicalLocation": physical}],
            "partialFingerprints": {FINGERPRINT_KEY: entry.fingerprint},
            "properties": properties,
        }
        for each in entries:
            raw = each.member.raw
            if not CARRIED.isdisjoint(raw) or _several_places(raw):
                self.carry(each, finding, result)
        if "](" in text:
            result["message"]["text"] = _unlink(text, result.get("relatedLocations", []))
        return result

    def carry(self, entry: Entry, finding: Finding, result: Json) -> None:
        raw = entry.member.raw
        carrier = Carrier(entry.member.source.run, partial(self.locate, entry), for_host=True)
        parts: dict[str, list[Json]] = {}
        # A fix that was rejected, or whose lines were not found, must not be applied.
        if "fixes" in raw and entry.place.status == "verified":
            stands = entry.advice is None or entry.advice in finding.suggested_fix
            if stands and not any(map(wording.concealed, finding.entries)):
                parts["fixes"] = carrier.fixes(raw)
        if "codeFlows" in raw and "codeFlows" not in result:
            parts["codeFlows"] = carrier.code_flows(raw)
        if "stacks" in raw:
            parts["stacks"] = carrier.stacks(raw)
        # Code hosts show only a result's first location, so the others become related ones.
        if "relatedLocations" not in result and ("relatedLocations" in raw or _several_places(raw)):
            others = objects(raw, "relatedLocations") + objects(raw, "locations")[1:]
            parts["relatedLocations"] = carrier.related(others)
        for key, made in parts.items():
            if made:
                result[key] = shapes.distinct(result.get(key, []) + made)

    def locate(self, entry: Entry, artifact: Any) -> tuple[str, int] | None:
        path, given, found = self.paths(entry.member.source).of(artifact), entry.member.path, entry.place.path
        if not path:
            return None
        if path == given:
            own = wording.repository_path(entry.place)
            return (self.artifact(own)["uri"], entry.place.drift or 0) if own else None
        theirs, ours = _roots(given, found) if given and found and entry.place.exists else ("", "")
        if path.startswith(theirs) and wording.inside(rest := path.removeprefix(theirs)):
            path = ours + rest
        return (self.artifact(path)["uri"], 0) if wording.inside(path) else None


def _several_places(raw: Json) -> bool:
    places = raw.get("locations")
    return type(places) is list and len(places) > 1


def _region(entry: Entry) -> Json:
    place, member = entry.place, entry.member
    first, last = place.line_start, place.line_end
    if not first:
        return {"startLine": 1}
    last = last or first
    start, end = member.column_start, member.column_end
    if not (start or end) or (member.line_end or 0) - (member.line_start or 0) != last - first:
        return {"startLine": first, "endLine": last}
    if not end or (first == last and end < (start or 1)):
        return {"startLine": first, "endLine": last, "startColumn": start or 1}
    return {"startLine": first, "endLine": last, "startColumn": start or 1, "endColumn": end}
