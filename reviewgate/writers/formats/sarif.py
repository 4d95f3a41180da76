"""Write SARIF that GitHub and GitLab accept: the counted findings, or the runs unjudged."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from msgspec import Struct

from reviewgate.model.member import Json
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.sarif import sanitise
from reviewgate.sarif.build import KEY, LEVEL_OF, make_uri
from reviewgate.sarif.convert import whole_run
from reviewgate.sarif.objects import SCHEMA, Uncopied, model, rule_object, to_data
from reviewgate.sarif.places import Paths
from reviewgate.sarif.record import FINGERPRINT_KEY, pack
from reviewgate.sarif.sanitise import CARRIED, Carrier, objects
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
_MODELLED = 25
"""`to_json` takes 0.1 ms and 4 KB for each rule, and crowded prose has a rule for each finding."""
_LOG_END = b"}]}"
_MESSAGE_SIZE = 1650
"""With the note on a pinned finding it stays under 2,048, past which GitLab drops a result."""
_LINK = re.compile(r"\[([^\[\]]{0,500})\]\((\d{1,9})\)|[\[\]]")


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    cut = options.max_results
    if cut is not None and cut >= len(report.findings):
        cut = None
    findings = report.findings[:cut]
    names = _rule_names(findings, report.anchor, every=options.distinct_rules)
    rules = _rules(findings, names)
    # The log is left open inside its run. The object model takes seconds for 10,000 results.
    log = to_data(_log(list(map(rule_object, rules[:_MODELLED])), _notifications(report, cut)))
    log["runs"][0]["tool"]["driver"]["rules"] += rules[_MODELLED:]
    head = stream.encode(log)
    yield head.removesuffix(_LOG_END) + b',\n"results":'
    yield from stream.array(map(_Results(report, rules).result, findings, names))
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
    yield _LOG_END + b"\n"


def render_runs(runs: Iterable[Json]) -> Iterator[bytes]:
    """Write a SARIF log with these runs and their results, in order."""
    yield stream.encode({"$schema": SCHEMA, "version": "2.1.0"})[:-1] + b',"runs":['
    for n, run in enumerate(runs):
        made = whole_run(run)
        yield b"," if n else b""
        yield from stream.document(made | {"results": stream.array(made["results"])})
    yield b"]}\n"


def _log(rules: list[Any], notifications: list[Json]) -> Any:
    """Build the `sarif_om.SarifLog` of a report, without its results."""
    driver = model("ToolComponent")(
        name="reviewgate", version=__version__, semantic_version=__version__, rules=Uncopied(rules)
    )
    # GitHub refuses a run that says it failed, so an incomplete one says so in its notifications.
    invocation = model("Invocation")(execution_successful=True, tool_execution_notifications=notifications)
    run = model("Run")(tool=model("Tool")(driver=driver), invocations=[invocation])
    return model("SarifLog")(version="2.1.0", schema_uri=SCHEMA, runs=[run])


def _rule_names(findings: Sequence[Finding], anchor: str, *, every: bool) -> list[str]:
    """Hosts keep one result for a rule on the same lines, and unrelated prose findings share their rule."""
    names, seen = [], set()
    for finding in findings:
        name = finding.rule_id
        if every or not name or finding.entries[0].member.prose:
            name, entry = wording.rule(finding), finding.entries[0]
            path, place = wording.repository_path(entry.place), entry.place
            first = (path and place.line_start) or 1
            key = (name, path or anchor, first, (path and place.line_end) or first)
            name += f"/{entry.fingerprint[-8:]}" * (key in seen)
            seen.add(key)
        names.append(name)
    return names


def _rules(findings: Sequence[Finding], names: Sequence[str]) -> list[Json]:
    """Describe one rule for each rule id, in the order of first use."""
    worst: dict[str, Finding] = {}
    security: set[str] = set()
    for finding, name in zip(findings, names, strict=True):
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
    # GitHub reads the long form of a CWE, and GitLab the short one.
    tags += [f"cwe-{match[1]}" for tag in tags if (match := re.fullmatch(r"external/cwe/cwe-0*(\d+)", tag))]
    properties["tags"] = list(dict.fromkeys(tags))[:_MOST_TAGS]
    rule = {
        "id": name,
        "name": one_line(given["name"], 255) if given.get("name", name) != name else None,
        "shortDescription": {"text": one_line(short, 1000) or plain},
        "fullDescription": {"text": clip(full, 1000)},
        "help": given.get("help") or {"text": full},
        "defaultConfiguration": {"level": LEVEL_OF[finding.severity]},
        "helpUri": given.get("helpUri"),
        "properties": properties,
    }
    return {key: value for key, value in rule.items() if value is not None}


def _notifications(report: Report, cut: int | None) -> list[Json]:
    said = [f"The run is incomplete. {problem}" for problem in report.problems]
    if cut is not None:
        said.append(
            f"Cut to the worst {cut:,} of {len(report.findings):,} findings by --max-results. "
            "The verdict rests on all of them."
        )
    return [{"level": "warning", "message": {"text": _unlink(text, [])}} for text in said]


def _unlink(text: str, related: list[Json]) -> str:
    """Escape the links that SARIF allows in plain text, except those to the result's own locations."""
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
    """Return what stands before the tail that a reviewer's path shares with ours."""
    theirs, ours = given.split("/"), found.split("/")
    shared = min(len(theirs), len(ours))
    if theirs[-shared:] != ours[-shared:]:  # The file was renamed, so it says nothing of other files.
        return "", ""
    return "".join(f"{part}/" for part in theirs[:-shared]), "".join(f"{part}/" for part in ours[:-shared])


class _Part(Struct, rename="camel", omit_defaults=True, gc=False):
    """A part of a result. These are built and encoded in half the time of dictionaries."""


class _Region(_Part):
    start_line: int
    end_line: int | None = None
    start_column: int | None = None
    end_column: int | None = None


class _PhysicalLocation(_Part):
    artifact_location: Json
    region: _Region


class _Location(_Part):
    physical_location: _PhysicalLocation


class _Message(_Part):
    text: str


class _Properties(_Part):
    id: str
    severity: str
    priority: str
    category: str
    status: str
    sources: tuple[str, ...]
    related_rule_ids: tuple[str, ...]
    merged_from: tuple[str, ...] | None = None
    advisory: bool = False
    pinned: bool = False


class _Result(_Part):
    rule_id: str
    rule_index: int
    level: str
    rank: float
    """GitLab reads this before the rule's severity."""
    message: _Message
    locations: tuple[_Location]
    partial_fingerprints: dict[str, str]
    properties: _Properties
    fixes: list[Json] | None = None
    code_flows: list[Json] | None = None
    stacks: list[Json] | None = None
    related_locations: list[Json] | None = None


class _Results:
    def __init__(self, report: Report, rules: list[Json]) -> None:
        self.anchor = report.anchor
        self.conflicts = wording.conflict_notes(report)
        self.rule_index = {rule["id"]: n for n, rule in enumerate(rules)}
        self.artifact = cache(lambda path: {"uri": make_uri(path)})
        self.paths = cache(lambda source: Paths(source.run))

    def result(self, finding: Finding, rule: str) -> _Result:
        entries = finding.entries
        entry = entries[0]
        path = wording.repository_path(entry.place)
        text = wording.describe(finding, self.conflicts.get(entry.id), _MESSAGE_SIZE)
        if not path:
            text += f"\n{wording.pinned(entry)}"
        region = _region(entry) if path else _Region(1)
        result = _Result(
            rule,
            self.rule_index[rule],
            LEVEL_OF[entry.severity],
            _BANDS[entry.severity][1] * 10,
            _Message(text),
            (_Location(_PhysicalLocation(self.artifact(path or self.anchor), region)),),
            {FINGERPRINT_KEY: entry.fingerprint},
            _Properties(
                entry.id,
                entry.severity,
                finding.priority,
                finding.category,
                entry.place.status,
                finding.sources,
                finding.related_rule_ids,
                finding.merged_from if len(entries) > 1 else None,
                finding.advisory,
                not path,
            ),
        )
        for each in entries:
            raw = each.member.raw
            if not CARRIED.isdisjoint(raw) or _several_places(raw):
                self.carry(each, finding, result)
        if "](" in text:
            result.message.text = _unlink(text, result.related_locations or [])
        return result

    def carry(self, entry: Entry, finding: Finding, result: _Result) -> None:
        raw = entry.member.raw
        carrier = Carrier(entry.member.source.run, partial(self.locate, entry), for_host=True)
        # A fix that was rejected, or whose lines were not found, must not be applied.
        if "fixes" in raw and entry.place.status == "verified":
            stands = (advice := entry.advice) is None or advice in finding.suggested_fix
            if stands and not any(map(wording.concealed, finding.entries)):
                result.fixes = _joined(result.fixes, carrier.fixes(raw))
        if "codeFlows" in raw and not result.code_flows:
            result.code_flows = _joined(None, carrier.code_flows(raw))
        if "stacks" in raw:
            result.stacks = _joined(result.stacks, carrier.stacks(raw))
        # Code hosts show only a result's first location, so the others become related ones.
        if not result.related_locations and ("relatedLocations" in raw or _several_places(raw)):
            others = objects(raw, "relatedLocations") + objects(raw, "locations")[1:]
            result.related_locations = _joined(None, carrier.related(others))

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


def _joined(earlier: list[Json] | None, more: list[Json]) -> list[Json] | None:
    return sanitise.distinct(earlier + more if earlier else more) or None


def _several_places(raw: Json) -> bool:
    places = raw.get("locations")
    return type(places) is list and len(places) > 1


def _region(entry: Entry) -> _Region:
    place, member = entry.place, entry.member
    first, last = place.line_start, place.line_end
    if not first:
        return _Region(1)
    last = last or first
    start, end = member.column_start, member.column_end
    if not (start or end) or (member.line_end or 0) - (member.line_start or 0) != last - first:
        return _Region(first, last)
    if not end or (first == last and end < (start or 1)):
        return _Region(first, last, start or 1)
    return _Region(first, last, start or 1, end)
