"""Rewrite a whole run of another tool as valid SARIF, for `convert`."""

from functools import cache
from typing import Any

from reviewgate.model.member import Json, Member, Source
from reviewgate.model.scales import parse_severity
from reviewgate.sarif import sanitise
from reviewgate.sarif.access import array, at, facts_of, obj, parse_cwes, text_of, word
from reviewgate.sarif.build import KEY, LEVEL_OF, NO_RULE, make_region, make_uri
from reviewgate.sarif.places import Paths, physical_location, quote_of
from reviewgate.sarif.read import read_run, suppression_of
from reviewgate.sarif.rules import Rule, Rules, cwes_of
from reviewgate.sarif.sanitise import Carrier, distinct, objects, web_address, words
from reviewgate.sarif.secrets import conceal


def whole_run(foreign: Json) -> Json:
    """Return a valid run that reads as the same members as `foreign`.

    Each result gets its path resolved, its message filled in and its level stated.
    """
    reviews, paths, rules = read_run(foreign), Paths(foreign), Rules(foreign)
    uri = cache(lambda path: web_address(path.replace("%", "%25")) or make_uri(path))

    def locate(artifact: Any) -> tuple[str, int] | None:
        path = paths.of(artifact)
        return (uri(path), 0) if path else None

    carrier = Carrier(foreign, locate, for_host=False)
    results = [_whole_result(member, rules.of(member.raw), carrier) for member in reviews.members]
    return _run_without_results(reviews.sources[0]) | {"results": results}


def _run_without_results(source: Source) -> Json:
    tool: Json = (sanitise.driver(obj(source.run, "tool", "driver")) or {}) | {"name": source.tool}
    tool["rules"] = [{"id": name} | (sanitise.rule(given) or {}) for name, given in source.rules.items()]
    for each in tool["rules"]:
        if each.get("name") == each["id"]:
            del each["name"]
    made: Json = {"tool": {"driver": tool}} | (sanitise.run(source.run) or {})
    facts = dict(facts_of(source.run))
    if source.commit:
        facts["commit"] = source.commit
    if source.failures:
        facts["failures"] = source.failures
        notes = [{"level": "error", "message": {"text": failure}} for failure in source.failures]
        made["invocations"] = [{"executionSuccessful": False, "toolExecutionNotifications": notes}]
    made["properties"] = made.get("properties", {}) | {KEY: facts}
    return made


def _whole_result(member: Member, own_rule: Rule, carrier: Carrier) -> Json:
    raw = obj(conceal(member.raw) if member.secret else member.raw)
    made: Json = {"ruleId": member.rule_id or NO_RULE, "message": {"text": member.claim}}
    if markdown := words(obj(raw, "message").get("markdown")):
        made["message"] |= {} if "arguments" in raw["message"] else {"markdown": markdown}
    made |= sanitise.result(raw) or {}
    if made.get("kind", "fail") == "fail":
        made.setdefault("level", sanitise.level(member.severity_word) or LEVEL_OF[member.severity])
    primary = physical_location(raw)
    others = [each for each in objects(raw, "locations") if each.get("physicalLocation") is not primary]
    own = next((each for each in objects(raw, "locations") if each.get("physicalLocation") is primary), {})
    if member.path:
        span = make_region(member.line_start, member.line_end, member.column_start, member.column_end)
        if span and (snippet := text_of(obj(primary, "region").get("snippet"))):
            span["snippet"] = {"text": snippet}
        others.insert(0, own | {"physicalLocation": primary | ({"region": span} if span else {})})
    parts = {
        "locations": list(filter(None, map(carrier.location, others))),
        "relatedLocations": carrier.related(objects(raw, "relatedLocations")),
        "codeFlows": carrier.code_flows(raw),
        "stacks": carrier.stacks(raw),
        "fixes": distinct(carrier.fixes(raw)),
    }
    made |= {key: part for key, part in parts.items() if part}
    if facts := _facts_left_out(member, own_rule, made):
        made["properties"] = obj(made, "properties") | {KEY: facts_of(made) | facts}
    return made


def _facts_left_out(member: Member, own_rule: Rule, made: Json) -> Json:
    """Return, as our own facts, what stood only in the parts of a result that `made` leaves out."""
    raw, stated, properties = member.raw, facts_of(made), obj(made, "properties")
    rule_lost = bool(own_rule.metadata) and not own_rule.id
    rule_cwes = () if rule_lost else cwes_of(obj(own_rule.metadata, "properties"), [])
    cwes = dict.fromkeys((*rule_cwes, *cwes_of(properties, []), *parse_cwes(stated.get("cwes"))))
    quote = quote_of(obj(physical_location(made), "region"), member.line_start, member.line_end)
    fix = text_of(at(array(made.get("fixes")), 0).get("description"))
    lost = {
        "cwes": member.cwes != tuple(cwes) and list(member.cwes),
        "category_hint": rule_lost and member.hinted_category,
        "quote": member.quote not in (quote, stated.get("quote")) and member.quote,
        "fix": "fixes" in raw and member.fix not in (fix, word(stated.get("fix"))) and member.fix,
        "secret": rule_lost and member.secret,
        "suppressed": member.suppressed not in (suppression_of(made), stated.get("suppressed"))
        and member.suppressed,
        "malformed": member.malformed != stated.get("malformed") and member.malformed,
    }
    facts: Json = {name: value for name, value in lost.items() if value}
    if facts or not _keeps_severity(member, made):
        facts["means"] = member.severity
        if member.severity_word:
            facts["severity"] = member.severity_word
    if "malformed" in facts:
        facts["extra"] = {"entry": conceal(raw) if member.secret else raw}
    return facts


def _keeps_severity(member: Member, made: Json) -> bool:
    """Tell whether `made` still says the member's severity, and the reviewer's word for it."""
    stated, written = facts_of(made), made.get("level")
    if word(stated.get("means")) or word(stated.get("severity")):
        return True
    if all(made.get(key, "") == member.raw.get(key, "") for key in ("level", "kind")):
        return True
    same_word = member.severity_word in (None, written, obj(made, "properties").get("severity"))
    return same_word and parse_severity(written or "") == member.severity
