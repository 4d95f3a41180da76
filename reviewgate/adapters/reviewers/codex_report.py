"""The Markdown that Codex's plugin prints: `Target:`, `Verdict:`, then `- [high] Title (path:4-5)`."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import lines_of
from reviewgate.adapters.reviewers import codex
from reviewgate.model.member import Json

_TITLE = r"(?m)^# Codex [A-Za-z ]{0,30}Review\s{1,20}Target: .*"


def recognises(doc: Document) -> bool:
    return re.search(_TITLE, doc.text) is not None


def read(doc: Document) -> list[Json]:
    """One run for each report in the file, read as the JSON that it was rendered from."""
    reports = re.split(_TITLE, doc.text)[1:]
    return [run for report in reports for run in codex.read(doc.holding(_as_data(report.strip())))]


def _as_data(report: str) -> Json:
    verdict = re.match(r"Verdict: *(.*)", report)
    if not verdict:
        return {"codex": {"stdout": report}}
    findings: list[tuple[str, list[str]]] = []
    is_open = False
    for line in lines_of(report.partition("\nNext steps:")[0]):
        if re.match(r"- \[\w{2,12}\] ", line):
            findings.append((line.rstrip(), []))
            is_open = True
        elif line.startswith("#"):
            is_open = False
        elif is_open:
            findings[-1][1].append(line.removeprefix("  "))
    return {"result": {"verdict": verdict[1], "findings": [_entry(*each) for each in findings]}, "codex": {}}


def _entry(head: str, lines: list[str]) -> Json:
    severity, _, title = head.removeprefix("- [").partition("] ")
    place = None
    if title.endswith(")") and " (" in title:
        title, _, place = title[:-1].rpartition(" (")
    body, _, advice = "\n".join(["", *lines]).partition("\nRecommendation:")
    return {"severity": severity, "title": title, "location": place, "body": body, "recommendation": advice}
