"""Read `findings.json` and `claudecode-results.json` from claude-code-security-review."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, failed, objects, paragraphs, parse_confidence, read_each
from reviewgate.adapters.reviewers.plain import findings_beside
from reviewgate.decoding.values import as_bool
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category, parse_severity
from reviewgate.sarif.access import parse_cwes
from reviewgate.sarif.build import make_result, make_run

_NAME = "claude-code-security-review"


def _entries(doc: Document, top: Fields) -> object:
    if isinstance(doc.data, list):
        return doc.data
    return [doc.data] if top.has("exploit_scenario") else top.get("findings")


def recognises(doc: Document) -> bool:
    top = Fields(doc.data)
    if top.has("filtering_summary") or Fields(top.get("analysis_summary")).has("review_completed"):
        return True
    if top.has("pr_number") and top.has("analysis_summary"):
        return True
    entries = [Fields(entry) for entry in objects(_entries(doc, top))[:50]]
    # HIGH is this reviewer's top word. One that also says "critical" only borrowed its fields.
    return any(entry.has("exploit_scenario", "_filter_metadata") for entry in entries) and not any(
        (entry.text("severity") or "").lower() == "critical" for entry in entries
    )


def read(doc: Document) -> list[Json]:
    top = Fields(doc.data)
    failures = []
    if error := top.get("error"):
        failures.append(failed(_NAME, error))
    elif as_bool(Fields(top.entry.get("analysis_summary")).get("review_completed")) is False:
        failures.append(failed(_NAME, "`review_completed` is false"))
    entries = _entries(doc, top)
    results = (
        [] if failures and entries is None else read_each(entries, "findings", _finding, "`description`")
    )
    extra = top.rest() if top.has("findings") else None
    results += findings_beside(extra or {}, results)
    return [make_run(_NAME, _NAME, results, slug=_NAME, prose=True, failures=failures, extra=extra)]


def _is_high(word: str) -> bool:
    return "high" in word.lower() and parse_severity(word) == "high"


def _finding(entry: Fields) -> Json | None:
    claim = paragraphs(entry.text("title"), entry.text("description", "message"))
    if not claim:
        return None
    place, word, label = entry.place(), entry.text("severity"), entry.text("category")
    confidence = parse_confidence(entry.get("confidence"))
    score = Fields(entry.entry.get("_filter_metadata")).number("confidence_score")
    if confidence is None and score is not None and 0 <= score <= 10:
        confidence = score * 10
    return make_result(
        claim,
        path=place.path,
        region=place.region,
        rule_id=label,
        id=entry.text("id"),
        severity=word,
        means="critical" if _is_high(word or "") else None,
        category=parse_category(label or ""),
        category_hint="security",
        confidence=confidence,
        cwes=parse_cwes(entry.get("cwe")),
        fix=entry.text("recommendation"),
        extra=entry.rest(),
    )
