"""Read review drops, which hold one reviewer's findings on one commit, in YAML or JSON."""

import re
from functools import lru_cache
from typing import TypeVar

import msgspec

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    Fields,
    malformed,
    parse_confidence,
    read_score,
    rejection_of,
    reported_failure,
    with_rejection,
)
from reviewgate.decoding.yaml import line_of
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.access import array, extra_of, facts_of, obj, parse_cwes
from reviewgate.sarif.build import KEY, make_result, make_run
from reviewgate.sarif.record import ORIGIN_VERSION, DropOrigin, FindingOrigin, check_version, edited

_Origin = TypeVar("_Origin", DropOrigin, FindingOrigin)

_RUN_FACTS = {
    "source_slug": ("slug",),
    "head_sha": ("commit",),
    "captured_at": ("captured_at",),
    "target_args": ("target",),
    "score": ("score", "failures"),
    "failures": ("failures",),
}
_RESULT_FACTS = {
    "severity": ("severity", "means"),
    "claim": ("malformed",),
    "code_quote": ("quote",),
    "suggested_fix": ("fix",),
    "category": ("category", "category_hint"),
    "cwe": ("cwes",),
    **{name: (name,) for name in ("id", "kind", "type", "confidence", "section", "mitigation")},
}
_RESULT_KEYS = {
    "claim": "message",
    "severity": "level",
    "rule_id": "ruleId",
    "suggested_fix": "fixes",
    **dict.fromkeys(("file", "line_start", "line_end"), "locations"),
}


def recognises(doc: Document) -> bool:
    fields = Fields(doc.data)
    if fields.has("source_slug", "source_skill", "captured_by"):
        return True
    findings = map(Fields, array(fields.get("findings")))
    stamped = fields.has("head_sha", "captured_at")
    return any(each.has("claim") and (stamped or (each.has("kind") and each.has("id"))) for each in findings)


def read(doc: Document) -> list[Json]:
    return _read_captured(doc) if _is_captured(doc) else _read_written(doc)


def _read_written(doc: Document) -> list[Json]:
    fields = Fields(doc.data)
    findings = fields.get("findings")
    if not isinstance(findings, list) and not Fields(findings).has("claim"):
        line = line_of(doc.data, "findings") if "findings" in doc.data else None
        raise ReviewgateError(
            "the drop has no list of `findings`, so it may be cut off",
            remedy="List them, or write `findings: []` for a clean review.",
            where=f"{doc.name}, line {line}" if line else doc.name,
        )
    score, failures = read_score(fields, "score")
    failures += reported_failure(fields)
    slug = fields.text("source_slug") or Fields(doc.data).text("source_skill")
    commit = fields.text("head_sha") or fields.text("head_short")
    results = [_result(entry, f"findings[{index}]") for index, entry in enumerate(array(findings))]
    failures += [str(each) for each in array(fields.get("failures")) if each]
    if any(isinstance(value, list | dict) for value in fields.rest().values()):
        from reviewgate.adapters.reviewers.plain import findings_beside

        results += findings_beside(fields.rest(), results)
    run = make_run(
        "drop",
        slug or "drop",
        results,
        slug=slug,
        prose=True,
        commit=commit.lower() if commit and re.fullmatch(r"[0-9A-F]+", commit) else commit,
        score=score,
        captured_at=fields.text("captured_at"),
        target=fields.text("target_args"),
        failures=failures,
        extra=fields.rest(),
    )
    return [with_rejection(run, rejection_of(fields))]


@lru_cache(maxsize=256)
def _name(text: str | None, joiner: str) -> str | None:
    """Normalise a name, so that `Test Gap` and `test-gap` become `test_gap`."""
    return joiner.join(re.split(r"[\s_-]+", text.lower())) if text else None


def _result(entry: object, position: str) -> Json:
    if not isinstance(entry, dict):
        return malformed(entry, position, "it is not a mapping", "Give it a `severity` and a `claim`.")
    fields = Fields(entry)
    claim = fields.text("claim")
    if claim is None:
        return malformed(entry, position, "it has no `claim` in words", "Say what is wrong, in quotes.")
    place, quote = fields.place(), fields.verbatim("code_quote")
    if quote and quote.strip().lower() in ("n/a", "none", "-"):
        quote = None
    # YAML reads the unquoted code `[a, b]` as a list, which is then no exact quote.
    exact = not isinstance(fields.get("code_quote"), list)
    category = fields.text("category")
    is_ours = category is not None and parse_category(category) is not None
    confidence = parse_confidence(Fields(entry).get("confidence")) if fields.has("confidence") else None
    if confidence is not None:
        fields.get("confidence")  # A word such as "likely" stays among the extras instead.
    return make_result(
        claim,
        path=place.path,
        region=place.region,
        section=place.section,
        rule_id=fields.text("rule_id"),
        id=fields.text("id"),
        severity=fields.severity(),
        category=category if is_ours else None,
        category_hint=None if is_ours else category,
        kind=_name(fields.text("kind"), "_"),
        type=_name(fields.text("type"), "-"),
        confidence=confidence,
        cwes=parse_cwes(fields.get("cwe")) if fields.has("cwe") else [],
        quote=quote,
        quote_is_own=True if quote and exact else None,
        fix=fields.text("suggested_fix"),
        mitigation=fields.text("mitigation"),
        # A line with no file has no place in SARIF.
        extra=fields.rest() | (place.region if place.path is None else {}),
    )


def _is_captured(doc: Document) -> bool:
    return isinstance(doc.data, dict) and "origin_version" in doc.data and "source_slug" in doc.data


def _read_captured(doc: Document) -> list[Json]:
    """Read a drop that `capture` wrote as the input that it came from, with any edits by hand on top."""
    check_version(doc.data["origin_version"], "drop", ORIGIN_VERSION)
    origin, findings = _decode(doc.data.get("origin"), DropOrigin), doc.data.get("findings")
    if not (origin and origin.runs and isinstance(findings, list)):
        raise ReviewgateError(
            "the drop's `findings` or its closing `origin` is missing or damaged, so it may be cut off",
            remedy="Capture the review again.",
        )
    runs = origin.runs
    changed = edited(doc.data, origin.seals)
    (by_hand,) = _read_written(doc.holding({**doc.data, "findings": [], "origin": None}))
    written = facts_of(by_hand)
    for run in runs:
        facts = _overlay(facts_of(run), written, [f for key in changed for f in _RUN_FACTS.get(key, ())])
        if "failures" not in changed and (failures := facts_of(run).get("failures")):
            facts["failures"] = facts.get("failures") or failures
        run["properties"] = {**obj(run, "properties"), KEY: facts}
    for index, entry in enumerate(findings):
        number, result = _captured_result(entry, f"findings[{index}]", len(runs))
        if not isinstance(runs[number].get("results"), list):
            runs[number]["results"] = []
        runs[number]["results"].append(result)
    if by_hand["results"]:
        runs[0]["results"] = [*array(runs[0].get("results")), *by_hand["results"]]
    return runs


def rulings(doc: Document) -> tuple[Decision, ...]:
    """Return only the rulings on pairs, since no input may dismiss, mitigate or close a finding."""
    origin = _decode(doc.data.get("origin"), DropOrigin) if _is_captured(doc) else None
    kept = origin.rulings if origin else ()
    return tuple(each for each in kept if each.is_on_pair)


def _decode(text: object, kind: type[_Origin]) -> _Origin | None:
    try:
        return msgspec.json.decode(text, type=kind) if isinstance(text, str) else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _captured_result(entry: object, position: str, runs: int) -> tuple[int, Json]:
    """Return a finding's run and its SARIF result."""
    if not isinstance(entry, dict) or "origin" not in entry:
        return 0, _as_written(entry, position)
    origin = _decode(entry["origin"], FindingOrigin)
    if not (origin and 0 <= origin.run < runs):
        return 0, malformed(entry, position, "its `origin` is damaged", "Delete that line, or capture again.")
    if not (changed := edited(entry, origin.seals)):
        return origin.run, origin.result
    written = _as_written({**entry, "origin": None}, position)
    if "malformed" in facts_of(written):
        return origin.run, written
    names = [name for key in changed for name in _RESULT_FACTS.get(key, ())]
    facts = _overlay(facts_of(origin.result), facts_of(written), names)
    if extra := extra_of(written):
        facts["extra"] = {**obj(facts, "extra"), **extra}
    result = _overlay(origin.result, written, [_RESULT_KEYS[key] for key in changed if key in _RESULT_KEYS])
    return origin.run, result | {"properties": {**obj(result, "properties"), KEY: facts}}


def _as_written(entry: object, position: str) -> Json:
    result = _result(entry, position)
    if "malformed" in facts_of(result):
        return malformed(entry, position, "it is no mapping with a `claim` in words", "Say what is wrong.")
    return result


def _overlay(old: Json, new: Json, keys: list[str]) -> Json:
    kept = {key: value for key, value in old.items() if key not in keys}
    return kept | {key: new[key] for key in sorted(keys) if key in new}
