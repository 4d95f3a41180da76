"""Read PR-Agent's `review` and `improve` answers."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import RUN_AGAIN, Fields, failed, objects, paragraphs, read_each
from reviewgate.adapters.markdown.markers import importance, topic_of
from reviewgate.adapters.reviewers.plain import findings_beside
from reviewgate.model.member import Advice, Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.build import make_region, make_result, make_run

# "No input validation in the handler" is a concern, so a leading "No" is not enough.
_NO_CONCERN = (
    r"(?i)\W*(?:no|none|false|n/a)(?:\s*$|\s*[.,:;!(\n-]| (?:found|identified|detected)\b"
    r"|(?: \w+){0,3} (?:concerns?|issues?|vulnerabilit\w+|risks?)\b)"
)
_ANSWERS = ("key_issues_to_review", "code_suggestions", "security_concerns")


def _parts(doc: Document) -> list[Fields]:
    """Return the answers in a file: there are two where `review` and `improve` were saved together."""
    parts = [Fields(part) for value in objects(doc.values) for part in (value, value.get("review"))]
    return [part for part in parts if part.has("key_issues_to_review", "code_suggestions") or _is_bare(part)]


def _is_bare(part: Fields) -> bool:
    return part.has("security_concerns") and part.has("relevant_tests", "estimated_effort_to_review_[1-5]")


def recognises(doc: Document) -> bool:
    return bool(_parts(doc))


def read(doc: Document) -> list[Json]:
    results: list[Json] = []
    extra: Json = {}
    failures = []
    for part in _parts(doc):
        last = list(part.entry)[-1]
        if last in _ANSWERS and not (
            part.entry[last] == [] or str(part.entry[last] or "").strip() or part.entry[last] is False
        ):
            failures.append(f"PR-Agent's answer ends at `{last}`, so it is cut off. {RUN_AGAIN}")
        for name, needs in (
            ("key_issues_to_review", "issue_content"),
            ("code_suggestions", "suggestion_content"),
        ):
            entries = part.get(name) or []
            if not (isinstance(entries, str) and re.match(_NO_CONCERN, entries)):
                results += read_each(entries, name, _finding, f"`{needs}`")
        concern = part.text("security_concerns")
        if concern and not re.match(_NO_CONCERN, concern[:200]):
            results.append(make_result(concern, category="security"))
        extra |= {key: value for key, value in part.rest().items() if key != "review"}
    results += findings_beside(extra, results)
    failures += [failed("PR-Agent", extra["error"])] if extra.get("error") else []
    return [
        make_run("pr-agent", "PR-Agent", results, slug="pr-agent", prose=True, failures=failures, extra=extra)
    ]


def _finding(entry: Fields) -> Json | None:
    label = entry.text("issue_header", "label")
    content = entry.text("issue_content", "suggestion_content", "suggestion")
    title = entry.text("one_sentence_summary")
    if not (content or title or label):
        return None
    improved, score = entry.verbatim("improved_code"), entry.number("score")
    return make_result(
        paragraphs(title, content) or label or "",
        path=entry.text("relevant_file"),
        region=make_region(
            entry.lines("start_line", "relevant_lines_start")[0],
            entry.lines("end_line", "relevant_lines_end")[0],
        ),
        rule_id=label,
        severity=entry.text("severity") if score is None else f"importance {score:g}",
        means=None if score is None else importance(score),
        category=parse_category(label or ""),
        category_hint=topic_of(label or ""),
        quote=entry.verbatim("existing_code"),
        # Either side may be elided with `...`, so this is advice and no edit.
        fix=Advice.literal(improved.rstrip()).text if improved else None,
        extra=entry.rest(),
    )
