"""Keep credentials that a scanner found out of everything that we write."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from reviewgate.decoding.values import as_int
from reviewgate.model.member import REDACTED, Json
from reviewgate.sarif.access import NOTHING, array, facts_of, obj, parse_cwes, text_of
from reviewgate.sarif.build import KEY
from reviewgate.sarif.places import Paths, physical_location, quote_of, span_of
from reviewgate.sarif.rules import LABEL_KEYS, Rules, cwes_of, labels_of, names_a_secret

HIDDEN = "[hidden]"

_CODE_KEYS = frozenset({"snippet", "contextRegion", "fixes", "attachments", "webRequest", "webResponse"})
_CODE_PROPERTY = (
    r"(?i)snippet|quote$|evidence|excerpt|diff|hunk|patch|^(?:\w*_)?(?:code|lines?|secret|value|content)$"
    r"|^raw|^match|^context|^suggestions$|^replacement"
)
_LABELLED = (
    r"(?im)(hardcoded password: |^[ \t]*(?:match|secret|raw(?: result)?|value|code|line content): )(?=\S).*"
)
_QUOTED = r"""(["'`])([^"'`\n]{4,2000})\1"""
_TOKEN = r"[\w+/=-]{8,}"
_MOST_SECRETS = 50
_KEPT = frozenset(
    {"artifactLocation", "region", "severity", "means", "category", "tags", "security-severity"}
)


def conceal(result: Json) -> Json:
    """Copy a result without snippets, quote or replacement text, but with its claim, place and advice."""
    copy: Json = _without_code(result, False)
    described = (text_of(obj(fix).get("description")) for fix in array(result.get("fixes")))
    if (advice := next(filter(None, described), None)) and not facts_of(copy).get("fix"):
        copy["properties"] = {**obj(copy, "properties"), KEY: {**facts_of(copy), "fix": advice}}
    # Without a region of its own, the context is all that gives the result a line.
    before, after = physical_location(result), physical_location(copy)
    start, end, _, _ = span_of(obj(before, "contextRegion"))
    if start and after and span_of(obj(before, "region"))[0] is None:
        after["region"] = {"startLine": start, "endLine": end}
    if quote_of(obj(before, "region"), None, None) == REDACTED:
        after["region"]["snippet"] = {"text": REDACTED}
    return copy


def _without_code(value: Any, in_properties: bool) -> Any:
    if isinstance(value, list):
        return [_without_code(item, in_properties) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_code(item, in_properties or key == "properties")
        for key, item in value.items()
        if key not in _CODE_KEYS
        and not (in_properties and isinstance(item, str | list | dict) and re.search(_CODE_PROPERTY, key))
    }


def scrub(run: Json) -> None:
    """Take the credentials that a tool found out of its run, in place."""
    results = run.get("results")
    if facts_of(run).get("prose") is True or not isinstance(results, list):
        return
    rules, paths = Rules(run), Paths(run)
    lines: dict[str | None, list[tuple[int, int]]] = {}
    for index, result in enumerate(results):
        if not isinstance(result, dict):
            continue
        rule = rules.of(result)
        if rule.secret or (("properties" in result or "taxa" in result) and _says_secret(result)):
            results[index] = _scrubbed(result, rules.message(result, rule))
            physical = physical_location(results[index])
            start, end, _, _ = span_of(obj(physical, "region"))
            own = lines.setdefault(paths.of(physical.get("artifactLocation")), [])
            own += [(start, end)] if start and end else []
            _scrub_rule(rule.metadata)
    if lines:
        _scrub_neighbours(results, lines, paths)
        for artifact in array(run.get("artifacts")):
            obj(artifact).pop("contents", None)


def _scrub_rule(metadata: Json) -> None:
    """Hide the credential in a rule, since Trivy describes a rule by the line that it matched."""
    if re.search(_LABELLED, text_of(metadata.get("help")) or ""):
        del metadata["help"]
        metadata.pop("fullDescription", None)


def _says_secret(result: Json) -> bool:
    properties = result.get("properties")
    if "taxa" not in result and (not properties or LABEL_KEYS.isdisjoint(obj(properties))):
        return False
    properties, facts = obj(properties), obj(properties, KEY)
    if "taxa" not in result and properties.keys() == {KEY} and "cwes" not in facts:
        return facts.get("secret") is True
    cwes = (*cwes_of(properties, array(result.get("taxa"))), *parse_cwes(facts.get("cwes")))
    return facts.get("secret") is True or names_a_secret(labels_of(properties), cwes)


def _scrub_neighbours(
    results: list[Any], lines: dict[str | None, list[tuple[int, int]]], paths: Paths
) -> None:
    """Hide the credential in other results, whose snippet or context may show the same line."""
    starts = {path: sorted(start for start, _ in spans) for path, spans in lines.items()}
    reach = {path: list(accumulate((end for _, end in sorted(spans)), max)) for path, spans in lines.items()}
    for index, result in enumerate(results):
        physical = physical_location(result) if isinstance(result, dict) else NOTHING
        widest = physical.get("contextRegion")
        if not isinstance(widest, dict) or "snippet" not in widest or "startLine" not in widest:
            widest = physical.get("region")
        if not isinstance(widest, dict) or not ("snippet" in widest or "contextRegion" in physical):
            continue
        if (path := paths.of(physical["artifactLocation"])) not in lines:
            continue
        start, end = as_int(widest.get("startLine")) or 0, as_int(widest.get("endLine")) or 0
        # Some tools pad a snippet with a line on each side.
        before = bisect_right(starts[path], max(start, end) + 1)
        if before and reach[path][before - 1] >= start - 1:
            results[index] = conceal(result)


def _scrubbed(result: Json, claim: str | None) -> Json:
    secrets = sorted(set(_candidates(result)), key=lambda text: (-len(text), text))[:_MOST_SECRETS]
    copy = conceal(result)
    if claim:
        copy["message"] = {"text": claim}
    for key in ("message", "locations", "relatedLocations", "codeFlows", "stacks", "properties"):
        if key in copy:
            copy[key] = _redact(copy[key], secrets, key == "message")
    for key in ("fingerprints", "partialFingerprints"):  # Some scanners use the secret itself as one.
        copy.pop(key, None)
    return copy


def _snippets(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _snippets(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("snippet", "quote") and (text := text_of(item)):
                yield text
            elif key != "contextRegion":
                yield from _snippets(item)


def _candidates(result: Json) -> Iterator[str]:
    """Yield what in a result's snippets may be the credential: all of one, a string in it, or a token."""
    for snippet in _snippets(result):
        if len(snippet.strip()) >= 4 and snippet != REDACTED:
            yield snippet.strip()
        yield from (found[2] for found in re.finditer(_QUOTED, snippet))
        yield from (token for token in re.findall(_TOKEN, snippet) if re.search(r"\d", token))
        if assigned := re.search(r"[=:][ \t]*([^\s\"'`]{4,})\s*$", snippet[-500:]):
            yield assigned[1]


def _redact(value: Any, secrets: list[str], is_prose: bool) -> Any:
    if isinstance(value, list):
        return [_redact(item, secrets, is_prose) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in _KEPT else _redact(item, secrets, is_prose or key in ("message", "fix"))
            for key, item in value.items()
        }
    if not isinstance(value, str):
        return value
    for secret in secrets:
        if is_prose or len(secret) >= 8:
            value = HIDDEN.join(part.replace(secret, HIDDEN) for part in value.split(HIDDEN))
    if is_prose:
        value = re.sub(r"(?s)(Possible hardcoded password: )'.*", rf"\1{HIDDEN}", value)
        value = re.sub(_LABELLED, rf"\1{HIDDEN}", value)
        value = re.sub(r"[\w+=-]{16,}", _hide_if_random, value)
    return value


def _hide_if_random(found: re.Match[str]) -> str:
    """Hide a word that often switches between letters and digits, as keys do and names do not."""
    token = found[0]
    mixed = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", token)) >= 3
    return (
        HIDDEN
        if mixed or re.match(r"A[KS]IA[A-Z0-9]{16}|gh[pousr]_|xox[abprs]-|sk[-_]live", token)
        else token
    )
