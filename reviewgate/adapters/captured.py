"""Drops that `capture` wrote. They read as the input that they came from, but for what a person edited."""

from typing import TypeVar

import msgspec

from reviewgate.adapters import drop
from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import malformed
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.sarif.access import extra_of, facts_of, obj
from reviewgate.sarif.build import KEY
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
    return isinstance(doc.data, dict) and "origin_version" in doc.data and "source_slug" in doc.data


def read(doc: Document) -> list[Json]:
    check_version(doc.data["origin_version"], "drop", ORIGIN_VERSION)
    origin, findings = _decode(doc.data.get("origin"), DropOrigin), doc.data.get("findings")
    if not (origin and origin.runs and isinstance(findings, list)):
        raise ReviewgateError(
            "the drop's `findings` or its closing `origin` is missing or damaged, so it may be cut off",
            remedy="Capture the review again.",
        )
    runs = origin.runs
    changed = edited(doc.data, origin.seals)
    written = facts_of(drop.read(doc.holding({**doc.data, "findings": [], "origin": None}))[0])
    for run in runs:
        facts = _overlay(facts_of(run), written, [f for key in changed for f in _RUN_FACTS.get(key, ())])
        if "failures" not in changed and (failures := facts_of(run).get("failures")):
            facts["failures"] = facts.get("failures") or failures
        run["properties"] = {**obj(run, "properties"), KEY: facts}
    for index, entry in enumerate(findings):
        number, result = _result(entry, f"findings[{index}]", len(runs), doc)
        if not isinstance(runs[number].get("results"), list):
            runs[number]["results"] = []
        runs[number]["results"].append(result)
    return runs


def rulings(doc: Document) -> tuple[Decision, ...]:
    """Only those on pairs: no input may dismiss or mitigate a finding, or call it fixed."""
    origin = _decode(doc.data.get("origin"), DropOrigin)
    kept = origin.rulings if origin else ()
    return tuple(each for each in kept if each.is_on_pair)


def _decode(text: object, kind: type[_Origin]) -> _Origin | None:
    try:
        return msgspec.json.decode(text, type=kind) if isinstance(text, str) else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _result(entry: object, position: str, runs: int, doc: Document) -> tuple[int, Json]:
    """A finding's run and its SARIF result."""
    if not isinstance(entry, dict) or "origin" not in entry:
        return 0, _as_written(entry, position, doc)
    origin = _decode(entry["origin"], FindingOrigin)
    if not (origin and 0 <= origin.run < runs):
        return 0, malformed(entry, position, "its `origin` is damaged", "Delete that line, or capture again.")
    if not (changed := edited(entry, origin.seals)):
        return origin.run, origin.result
    written = _as_written({**entry, "origin": None}, position, doc)
    if "malformed" in facts_of(written):
        return origin.run, written
    names = [name for key in changed for name in _RESULT_FACTS.get(key, ())]
    facts = _overlay(facts_of(origin.result), facts_of(written), names)
    if extra := extra_of(written):
        facts["extra"] = {**obj(facts, "extra"), **extra}
    result = _overlay(origin.result, written, [_RESULT_KEYS[key] for key in changed if key in _RESULT_KEYS])
    return origin.run, result | {"properties": {**obj(result, "properties"), KEY: facts}}


def _as_written(entry: object, position: str, doc: Document) -> Json:
    result: Json = drop.read(doc.holding({"findings": [entry]}))[0]["results"][0]
    if "malformed" in facts_of(result):
        return malformed(entry, position, "it is no mapping with a `claim` in words", "Say what is wrong.")
    return result


def _overlay(old: Json, new: Json, keys: list[str]) -> Json:
    kept = {key: value for key, value in old.items() if key not in keys}
    return kept | {key: new[key] for key in sorted(keys) if key in new}
