"""Read Codex's review as JSON or printed text, and the envelope and report of its Claude Code plugin."""

import re
from textwrap import dedent

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    Fields,
    failed,
    lines_of,
    malformed,
    objects,
    paragraphs,
    parse_confidence,
    parse_place,
    read_each,
    rejection_of,
    unlisted,
    with_rejection,
)
from reviewgate.adapters.reviewers.plain import findings_beside
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_region, make_result, make_run

_NO_REVIEW = (
    r"(?i)failed to output a response|review was interrupted|hit your usage limit|^error\b"
    r"|^codex (?:review failed|did not return|returned json)|without any stdout output"
)
_HEADING = r"(?m)^(?:Review comment|Full review comments):[ \t]*$"
_TAGGED = r"(?m)^[-*] (?:\[[ x]\] )?\**\[P[0-3]\]"
_ALL_CLEAR = (
    r"(?i)\b(?:no|not|n['’]t|without)\b[^.\n]{0,100}\b(?:findings?|issues?|bugs?|problems?"
    r"|regressions?|defects?)\b"
    r"|\b(?:looks?|appears?|patch is) (?:good|correct|fine|safe)\b"
)
_REMEDY = "Write it as `- [P1] Title — path:4-5`."
_TITLE = r"(?m)^# Codex [A-Za-z ]{0,30}Review\s{1,20}Target: .*"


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
    run = make_run(name, "Codex", results, slug="codex", prose=True, failures=failures, extra=top.rest())
    return [with_rejection(run, rejection_of(top) or rejection_of(Fields(top.get("result"))))]


def _review(top: Fields) -> tuple[list[Json], list[str]]:
    results = read_each(top.get("findings"), "findings", _finding, "`title` or `body`")
    results += findings_beside(top.rest(), results)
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
    results = _printed_findings(stdout) or _written_findings(stdout, doc.name)
    if (
        not results
        and not failures
        and (not stdout or top.has("result") or re.search(_NO_REVIEW, stdout[:300]))
    ):
        failures.append(failed("Codex", stdout or "it wrote no review"))
    return results, failures


def _written_findings(text: str, name: str) -> list[Json]:
    """Codex may answer in a layout of its own."""
    from reviewgate.adapters.reviewers import prose

    return list(prose.read(Document(text.encode(errors="replace"), name))[0]["results"])


def _finding(entry: Fields) -> Json | None:
    tag, title = _split_title(entry.text("title") or "")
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


def recognises_text(doc: Document) -> bool:
    return re.search(_HEADING, doc.text) is not None


def read_text(doc: Document) -> list[Json]:
    """Read the review as Codex prints it: `- [P1] Title — path:4-5`, then an indented body."""
    return [make_run("codex-text", "Codex", _printed_findings(doc.text), slug="codex", prose=True)]


def _split_title(title: str) -> tuple[str | None, str]:
    """Return the priority tag of a title, and the rest."""
    match = re.search(r"(?i)\[(P[0-3])\]:? ?", title[:20])
    return (match[1].upper(), title[: match.start()] + title[match.end() :]) if match else (None, title)


def _printed_findings(text: str) -> list[Json]:
    """Return the findings in Codex's last message. A clean review is prose alone."""
    text = text.replace("\r\n", "\n")
    heading = re.search(_HEADING, text)
    start = heading or re.search(_TAGGED, text)
    if not start:
        stray = re.search(r"\[P[0-3]\].*", text)
        return [malformed(text, "the review", "a finding is not in Codex's layout", _REMEDY)] if stray else []
    items: list[list[str]] = []
    is_open = False
    for line in lines_of(text[start.start() :]):
        if line.startswith(("- ", "* ", "• ")):
            items.append([line[2:].removeprefix("[x] ").removeprefix("[ ] ").strip()])
            is_open = True
        elif is_open and line[:1] in ("", " ", "\t"):
            items[-1].append(line)
        else:
            is_open = False
    if not items:
        return [malformed(text[start.start() :], "the review", "no finding follows the heading", _REMEDY)]
    # A terminal's transcript shows the last message twice.
    distinct = dict.fromkeys((head, dedent("\n".join(body)).strip()) for head, *body in items)
    return [_printed_finding(head, body) for head, body in distinct]


def _printed_finding(head: str, body: str) -> Json:
    # The dash is often garbled, or typed as hyphens.
    dashes = list(re.finditer(r" (?:—|–|â€”|ΓÇö|\?{1,3}|\ufffd{1,3}) ", head)) or list(
        re.finditer(" --? ", head)
    )
    place = parse_place(head[dashes[-1].end() :] if dashes else None)
    located = place.line_start is not None
    tag, title = _split_title(head[: dashes[-1].start()] if located else head)
    if not paragraphs(title, body):
        return malformed(head, "the review", "a finding has no text", _REMEDY)
    return make_result(
        paragraphs(title, body), path=place.path if located else None, region=place.region, severity=tag
    )


def recognises_report(doc: Document) -> bool:
    return re.search(_TITLE, doc.text) is not None


def read_report(doc: Document) -> list[Json]:
    """Read each of the plugin's Markdown reports in the file as the JSON that it was rendered from."""
    reports = re.split(_TITLE, doc.text)[1:]
    return [run for report in reports for run in read(doc.holding(_as_data(report.strip())))]


def _as_data(report: str) -> Json:
    verdict = re.match(r"Verdict: *(.*)", report)
    is_clear = re.search(_ALL_CLEAR, report[:5000]) or re.search(_NO_REVIEW, report[:300])
    has_findings = re.search(r"(?m)^- \[\w{2,12}\] " if verdict else rf"{_HEADING}|\[P[0-3]\]", report)
    if not (has_findings or is_clear or (verdict and verdict[1] == "needs-attention")):
        return {
            "codex": {},
            "parseError": "its report has neither a finding nor an all-clear, so it may be cut off",
        }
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
