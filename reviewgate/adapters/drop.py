"""Review drops: one reviewer's findings on one commit, in YAML or JSON."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, malformed, parse_confidence, read_score, reported_failure
from reviewgate.decoding.yaml import line_of
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.access import array, parse_cwes
from reviewgate.sarif.build import make_result, make_run


def recognises(doc: Document) -> bool:
    fields = Fields(doc.data)
    if fields.has("source_slug", "source_skill", "captured_by"):
        return True
    findings = map(Fields, array(fields.get("findings")))
    stamped = fields.has("head_sha", "captured_at")
    return any(each.has("claim") and (stamped or (each.has("kind") and each.has("id"))) for each in findings)


def read(doc: Document) -> list[Json]:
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
    run = make_run(
        "drop",
        slug or "drop",
        [_result(entry, f"findings[{index}]") for index, entry in enumerate(array(findings))],
        slug=slug,
        prose=True,
        commit=commit.lower() if commit and re.fullmatch(r"[0-9A-F]+", commit) else commit,
        score=score,
        captured_at=fields.text("captured_at"),
        target=fields.text("target_args"),
        failures=failures + [str(each) for each in array(fields.get("failures")) if each],
        extra=fields.rest(),
    )
    return [run]


def _name(text: str | None, joiner: str) -> str | None:
    """`Test Gap` and `test-gap` are `test_gap`."""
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
    confidence = parse_confidence(Fields(entry).get("confidence"))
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
        cwes=parse_cwes(fields.get("cwe")),
        quote=quote,
        quote_is_own=True if quote and exact else None,
        fix=fields.text("suggested_fix"),
        mitigation=fields.text("mitigation"),
        # A line with no file has no place in SARIF.
        extra=fields.rest() | (place.region if place.path is None else {}),
    )
