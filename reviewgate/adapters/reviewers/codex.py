"""Codex's review as JSON, and the envelope in which its Claude Code plugin saves one."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    Fields,
    failed,
    objects,
    paragraphs,
    parse_confidence,
    read_each,
    unlisted,
)
from reviewgate.adapters.reviewers.codex_text import read_text, split_title
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_region, make_result, make_run

_NO_REVIEW = (
    r"(?i)failed to output a response|review was interrupted|hit your usage limit|^error\b"
    r"|^codex (?:review failed|did not return|returned json)|without any stdout output"
)


def _is_envelope(top: Fields) -> bool:
    return isinstance(top.get("codex"), dict) or (top.has("parseError") and top.has("result", "rawOutput"))


def recognises(doc: Document) -> bool:
    top = Fields(doc.data)
    if _is_envelope(top) or top.has("overall_correctness"):
        return True
    if top.has("next_steps") and top.text("verdict") in ("approve", "needs-attention"):
        return top.has("findings")
    return any("code_location" in entry for entry in objects(top.get("findings"))[:20])


def read(doc: Document) -> list[Json]:
    top = Fields(doc.data)
    is_plugin = _is_envelope(top) or top.has("next_steps")
    results, failures = _envelope(top, doc) if _is_envelope(top) else _review(top)
    name = "codex-plugin" if is_plugin else "codex"
    return [make_run(name, "Codex", results, slug="codex", prose=True, failures=failures, extra=top.rest())]


def _review(top: Fields) -> tuple[list[Json], list[str]]:
    results = read_each(top.get("findings"), "findings", _finding, "`title` or `body`")
    verdict = top.text("overall_correctness", "verdict") or ""
    if results or verdict.lower() in ("patch is correct", "correct", "approve"):
        return results, []
    if verdict:
        return [], [unlisted(verdict)]
    # Codex leaves the verdict empty when it could not parse its model's answer.
    return [], [failed("Codex", top.text("overall_explanation") or "it gave no verdict")]


def _envelope(top: Fields, doc: Document) -> tuple[list[Json], list[str]]:
    process = Fields(top.get("codex"))
    stdout = process.text("stdout") or ""
    failures = []
    if error := top.get("parseError"):
        failures.append(failed("Codex", error))
    elif process.get("status") not in (None, 0, "0", "completed"):
        failures.append(failed("Codex", process.text("stderr") or f"exit status {process.get('status')}"))
    review = top.get("result")
    if review is None and not failures and stdout.startswith(("{", "```")):
        review = Document(stdout.encode(errors="replace"), doc.name, doc.limits).data
    if review is not None:
        results, own = _review(Fields(review))
        return results, failures or own
    results = read_text(stdout)
    if (
        not results
        and not failures
        and (not stdout or top.has("result") or re.search(_NO_REVIEW, stdout[:300]))
    ):
        failures.append(failed("Codex", stdout or "it wrote no review"))
    return results, failures


def _finding(entry: Fields) -> Json | None:
    tag, title = split_title(entry.text("title") or "")
    claim = paragraphs(title, entry.text("body"))
    if not claim:
        return None
    location = Fields(entry.get("code_location"))
    place = entry.place()
    priority = entry.integer("priority")
    return make_result(
        claim,
        path=location.text("absolute_file_path", "relative_file_path", "file_path", "path") or place.path,
        region=make_region(*location.lines("line_range")) or place.region,
        severity=f"P{priority}"
        if priority in range(4)
        else entry.text("severity") or tag or entry.text("priority"),
        confidence=parse_confidence(entry.get("confidence_score", "confidence")),
        fix=entry.text("recommendation"),
        extra=entry.rest(),
    )
