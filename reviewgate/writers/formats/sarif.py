"""Write SARIF that GitHub and GitLab accept: the counted findings, or the runs unjudged.

Foreign runs break the schema and hold wrong indexes, so each result is rebuilt around what we read from it:
paths resolved, message filled in, level stated. It then reads back as the same member.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import msgspec

from reviewgate.model.member import Json, Member, Source
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.sarif import sanitise
from reviewgate.sarif.access import facts_of, obj, text_of
from reviewgate.sarif.build import KEY, LEVEL_OF, NO_RULE, make_region, make_uri
from reviewgate.sarif.objects import SCHEMA, envelope
from reviewgate.sarif.places import Paths, physical_location
from reviewgate.sarif.read import read_run
from reviewgate.sarif.record import FINGERPRINT_KEY, pack
from reviewgate.sarif.sanitise import CARRIED, Carrier, objects
from reviewgate.sarif.secrets import conceal
from reviewgate.version import __version__
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording
from reviewgate.writers.common.escape import clip, one_line
from reviewgate.writers.formats.json import pair_data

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
    given: Json = sanitise.rule(rules.get(name) or rules.get(name.rpartition("/")[0])) or {}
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


_FACT_OF_FIELD = {
    "cwes": "cwes",
    "hinted_category": "category_hint",
    "quote": "quote",
    "fix": "fix",
    "secret": "secret",
    "suppressed": "suppressed",
    "malformed": "malformed",
}


def render_runs(runs: Iterable[Json]) -> Iterator[bytes]:
    """A SARIF log with these runs and their results, in order."""
    yield stream.encode({"$schema": SCHEMA, "version": "2.1.0"})[:-1] + b',"runs":['
    for n, run in enumerate(runs):
        made = _rebuild(run)
        yield b"," if n else b""
        yield from stream.document(made | {"results": stream.array(made["results"])})
    yield b"]}\n"


def _rebuild(run: Json) -> Json:
    reviews, paths = read_run(run), Paths(run)
    uri = cache(lambda path: sanitise.web_address(path.replace("%", "%25")) or make_uri(path))

    def locate(artifact: Any) -> tuple[str, int] | None:
        path = paths.of(artifact)
        return (uri(path), 0) if path else None

    carrier = Carrier(run, locate, for_host=False)
    made = _head(reviews.sources[0])
    made["results"] = [_result(member, carrier) for member in reviews.members]
    for before, after in zip(reviews.members, read_run(made).members, strict=True):
        _restore(before, after)
    return made


def _head(source: Source) -> Json:
    run = source.run
    driver: Json = (sanitise.driver(obj(run, "tool", "driver")) or {}) | {"name": source.tool}
    driver["rules"] = [{"id": name} | (sanitise.rule(rule) or {}) for name, rule in source.rules.items()]
    for rule in driver["rules"]:
        if rule.get("name") == rule["id"]:
            del rule["name"]
    made: Json = {"tool": {"driver": driver}} | (sanitise.run(run) or {})
    facts = dict(facts_of(run))
    if source.commit:
        facts["commit"] = source.commit
    if source.failures:
        facts["failures"] = source.failures
        notes = [{"level": "error", "message": {"text": failure}} for failure in source.failures]
        made["invocations"] = [{"executionSuccessful": False, "toolExecutionNotifications": notes}]
    made["properties"] = made.get("properties", {}) | {KEY: facts}
    return made


def _result(member: Member, carrier: Carrier) -> Json:
    raw = obj(conceal(member.raw) if member.secret else member.raw)
    made: Json = {"ruleId": member.rule_id or NO_RULE, "message": {"text": member.claim}}
    if markdown := sanitise.words(obj(raw, "message").get("markdown")):
        made["message"] |= {} if "arguments" in raw["message"] else {"markdown": markdown}
    made |= sanitise.result(raw) or {}
    if made.get("kind", "fail") == "fail":
        made.setdefault("level", sanitise.level(member.severity_word) or LEVEL_OF[member.severity])
    primary = physical_location(raw)
    others = [each for each in objects(raw, "locations") if each.get("physicalLocation") is not primary]
    own = next((each for each in objects(raw, "locations") if each.get("physicalLocation") is primary), {})
    if member.path:
        region = make_region(member.line_start, member.line_end, member.column_start, member.column_end)
        if region and (snippet := text_of(obj(primary, "region").get("snippet"))):
            region["snippet"] = {"text": snippet}
        others.insert(0, own | {"physicalLocation": primary | ({"region": region} if region else {})})
    parts = {
        "locations": list(filter(None, map(carrier.location, others))),
        "relatedLocations": carrier.related(objects(raw, "relatedLocations")),
        "codeFlows": carrier.code_flows(raw),
        "stacks": carrier.stacks(raw),
        "fixes": sanitise.distinct(carrier.fixes(raw)),
    }
    return made | {key: part for key, part in parts.items() if part}


def _restore(before: Member, after: Member) -> None:
    """Write down as our own facts what stood only in the parts that were left out."""
    facts: Json = {}
    for field, fact in _FACT_OF_FIELD.items():
        if (value := getattr(before, field)) and value != getattr(after, field):
            facts[fact] = msgspec.to_builtins(value)
    if facts or (before.severity, before.severity_word) != (after.severity, after.severity_word):
        facts["means"] = before.severity
        if before.severity_word:
            facts["severity"] = before.severity_word
    if "malformed" in facts:
        facts["extra"] = {"entry": conceal(before.raw) if before.secret else before.raw}
    if facts:
        after.raw["properties"] = obj(after.raw, "properties") | {KEY: facts_of(after.raw) | facts}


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
                result[key] = sanitise.distinct(result.get(key, []) + made)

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
