"""Read one reviewer's file from compound-engineering, or its merged `review.json`."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    Fields,
    Place,
    failed,
    objects,
    paragraphs,
    parse_confidence,
    parse_place,
    read_each,
    rejection_of,
    with_rejection,
)
from reviewgate.adapters.reviewers.plain import findings_beside
from reviewgate.decoding.values import as_bool
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.build import make_result, make_run

_NAME = "compound-engineering"


def recognises(doc: Document) -> bool:
    top = Fields(doc.data)
    if top.has("pre_existing_findings", "actionable_findings"):
        return True
    if top.has("findings") and top.has("residual_risks", "testing_gaps") and top.has("reviewer", "status"):
        return True
    return any(
        "autofix_class" in entry or "first_evidence" in entry for entry in objects(top.get("findings"))
    )


def read(doc: Document) -> list[Json]:
    top = Fields(doc.data)
    status = (top.text("status") or "complete").lower()
    failures = []
    if status not in ("complete", "completed", "ok") or top.entry.get("error"):
        failures.append(failed("the review", top.get("error", "reason") or f"its status is `{status}`"))
    # `actionable_findings` only repeats some of `findings`.
    entries = top.get("findings", "actionable_findings")
    results = [] if failures and entries is None else read_each(entries, "findings", _finding, "`title`")
    results += read_each(
        top.get("pre_existing_findings") or [],
        "pre_existing_findings",
        lambda entry: _finding(entry, old=True),
        "`title`",
    )
    run = make_run(
        _NAME,
        _NAME,
        results + findings_beside(top.rest(), results),
        slug=top.text("reviewer") or _NAME,
        prose=True,
        commit=Fields(top.entry.get("scope")).text("head_sha"),
        failures=failures,
        extra=top.rest(),
    )
    return [with_rejection(run, rejection_of(top))]


def _finding(entry: Fields, old: bool = False) -> Json | None:
    claim = paragraphs(entry.text("title"), entry.text("why_it_matters", "description"))
    if not claim:
        return None
    place = entry.place()
    old = as_bool(entry.get("pre_existing")) or old
    return make_result(
        claim,
        path=place.path,
        region=place.region,
        id=entry.text("id", "#"),
        severity=entry.text("severity"),
        category=parse_category(entry.text("category") or ""),
        confidence=parse_confidence(entry.get("confidence")),
        quote=_quote(entry.entry.get("first_evidence") or entry.entry.get("evidence"), place),
        fix=entry.text("suggested_fix"),
        suppressed="the reviewer marked it pre-existing" if old else None,
        extra=entry.rest(),
    )


def _quote(evidence: object, place: Place) -> str | None:
    """Return the code in `a.py:3 -- code`, where that is the finding's own place. Other evidence is prose."""
    for text in evidence if isinstance(evidence, list) else [evidence]:
        where, *rest = re.split(r" (?:--|—) ", text, maxsplit=2) if isinstance(text, str) else [""]
        cited = parse_place(where)
        if rest and place.path and (cited.path, cited.line_start) == (place.path, place.line_start):
            return rest[0].split("`")[1] if rest[0].startswith("`") else rest[0]
    return None
