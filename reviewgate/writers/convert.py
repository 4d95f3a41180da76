"""Adapters' runs as one valid SARIF log, unjudged.

Foreign runs break the schema and hold wrong indexes, so each result is rebuilt around what we read from it:
paths resolved, message filled in, level stated. It then reads back as the same member.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import msgspec

from reviewgate.model.member import Json, Member, Source
from reviewgate.sarif.access import facts_of, obj, text_of
from reviewgate.sarif.build import KEY, LEVEL_OF, NO_RULE, make_region, make_uri
from reviewgate.sarif.members import read_run
from reviewgate.sarif.objects import SCHEMA
from reviewgate.sarif.places import Paths, physical_location
from reviewgate.sarif.secrets import conceal
from reviewgate.writers import shapes, stream
from reviewgate.writers.carry import Carrier, objects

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
    uri = cache(lambda path: shapes.web_address(path.replace("%", "%25")) or make_uri(path))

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
    driver: Json = (shapes.driver(obj(run, "tool", "driver")) or {}) | {"name": source.tool}
    driver["rules"] = [{"id": name} | (shapes.rule(rule) or {}) for name, rule in source.rules.items()]
    for rule in driver["rules"]:
        if rule.get("name") == rule["id"]:
            del rule["name"]
    made: Json = {"tool": {"driver": driver}} | (shapes.run(run) or {})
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
    if markdown := shapes.words(obj(raw, "message").get("markdown")):
        made["message"] |= {} if "arguments" in raw["message"] else {"markdown": markdown}
    made |= shapes.result(raw) or {}
    if made.get("kind", "fail") == "fail":
        made.setdefault("level", shapes.level(member.severity_word) or LEVEL_OF[member.severity])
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
        "fixes": shapes.distinct(carrier.fixes(raw)),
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
