"""Read CodeRabbit's command line: the JSON Lines of `--agent`, and the text of `--plain`."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    RUN_AGAIN,
    Fields,
    failed,
    listed,
    malformed,
    objects,
    paragraphs,
    parse_lines,
    parse_place,
)
from reviewgate.adapters.markdown.markers import topic_of
from reviewgate.model.member import Advice, Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.access import parse_cwes
from reviewgate.sarif.build import make_region, make_result, make_run

_LINES = r"(?:around|at|on) lines? (\d{1,9})(?: ?(?:-|–|to) ?(\d{1,9}))?"
_OPENING = r"Starting CodeRabbit review"
_RULE = r"(?m)^[ \t]*+[=─]{20,}+[ \t]*$"
_HEAD = r"\s*+File: (?P<path>.+)\n+(?:Line:(?P<lines>.*)\n+)?Type: (?P<kind>.*)(?:\nSeverity: (?P<word>.*))?"
_ARROW_HEAD = r"\s*+(?P<word>\w+) \[(?P<kind>.{1,80})\]\n\s*+\S{1,3} (?P<path>.+)(?P<lines>)"
_END = r"(?m)^Review complete[d]?\b"
_ADVICE = r"(?m)^(?:Prompt for AI Agents?|\[[ x]\] Task):"
_LESSER = ("nitpick", "refactor_suggestion", "verification")


def _is_event(event: Json) -> bool:
    kind = event.get("type")
    if kind == "finding":
        return "fileName" in event or "codegenInstructions" in event
    if kind == "complete":
        return "findings" in event and not isinstance(event["findings"], list)
    return kind in ("review_context", "heartbeat") or (kind == "status" and "phase" in event)


def recognises(doc: Document) -> bool:
    return any(map(_is_event, objects(doc.data)[:200]))


def read(doc: Document) -> list[Json]:
    results, failures = [], []
    announced, finished = 0, False
    extra: Json = {}
    for number, value in enumerate(listed(doc.data), 1):
        event = Fields(value)
        kind = (event.text("type") or "finding").lower()
        if kind == "finding" or event.has("codegenInstructions"):
            remedy = "Save the output of `coderabbit review --agent` unchanged."
            results.append(_finding(event) or malformed(value, f"event {number}", "it has no text", remedy))
            finished = False
        elif kind == "error":
            failures.append(failed("CodeRabbit", event.get("message", "error", "errorType")))
        elif kind == "complete":
            finished = True
            announced += event.integer("findings") or 0
            status = event.text("status") or ""
            if re.search("fail|error|cancel|skip|abort|time|partial|incomplete", status.lower()):
                failures.append(failed("CodeRabbit", paragraphs(status, event.text("message"))))
        elif kind == "review_context":
            finished, extra = False, event.rest()
    if not finished and not failures:
        failures.append(f"CodeRabbit's output has no final `complete` event, so it is cut off. {RUN_AGAIN}")
    elif announced > len(results):
        failures.append(f"CodeRabbit counted {announced} findings and wrote {len(results)}. {RUN_AGAIN}")
    return [
        make_run(
            "coderabbit-cli",
            "CodeRabbit",
            results,
            slug="coderabbit",
            prose=True,
            failures=failures,
            extra=extra,
        )
    ]


def _instructions(text: str, path: str | None) -> tuple[str, Json]:
    """Return the advice without the boilerplate that opens it, and the lines that it names."""
    mention = text.find(f"@{path}") if path else -1
    if mention >= 0:
        text = text[mention + 1 + len(path or "") :]
    elif found := re.search(r"(?m)^In `?@[^\s`,]+", text):
        text = text[found.end() :]
    lines = re.match(rf"(?i)[`, ]{{0,3}}{_LINES}", text) or re.search(rf"(?i)\b{_LINES}", text[:400])
    if lines and lines.start() == 0:
        text = text[lines.end() :]
    region = make_region(int(lines[1]), int(lines[2] or lines[1])) if lines else {}
    return text.removeprefix("`").lstrip(",: \n") if mention >= 0 or lines else text, region


def _finding(event: Fields) -> Json | None:
    place = event.place()
    advice, region = _instructions(event.text("codegenInstructions") or "", place.path)
    comment = event.text("comment", "message", "description")
    claim = paragraphs(event.text("title"), comment or advice)
    if not claim:
        return None
    security = event.entry.get("securityFinding")
    suggestion = next(
        (text for text in listed(event.entry.get("suggestions")) if isinstance(text, str)), None
    )
    return make_result(
        claim,
        path=place.path,
        region=place.region or region,
        id=event.text("id"),
        severity=event.text("severity"),
        category=parse_category(event.text("category") or ""),
        category_hint="security" if security else None,
        cwes=parse_cwes(Fields(security).get("cwe")),
        # A suggestion does not say which lines it replaces, so it is advice and no edit.
        fix=paragraphs(advice, Advice.literal(suggestion).text if suggestion else None),
        extra=event.rest(),
    )


def _head(block: str) -> re.Match[str] | None:
    return re.match(_HEAD, block) or re.match(_ARROW_HEAD, block)


def recognises_text(doc: Document) -> bool:
    start = doc.text[:20_000].replace("\xa0", " ")
    return bool(re.search(f"(?m)^{_OPENING}", start[:2000])) or any(map(_head, re.split(_RULE, start)[1:]))


def read_text(doc: Document) -> list[Json]:
    """Read blocks of `File:`, `Line:` and `Type:` with a comment, between rules."""
    text = doc.text.replace("\xa0", " ")
    ends = list(re.finditer(_END, text))
    text, closing = (text[: ends[-1].start()], text[ends[-1].start() :]) if ends else (text, "")
    results = []
    for number, block in enumerate(re.split(_RULE, text)):
        if head := _head(block):
            results.append(_printed(head, block[head.end() :]))
        elif re.search(r"(?m)^(?:File|Type): ", block):
            results.append(malformed(block, f"block {number}", "its head is not whole", RUN_AGAIN))
    failures = []
    total = re.search(r"(\d{1,6}) findings?\b", closing[:200])
    if error := re.search(
        r"(?m)^\W{0,4}(?:\[[^\]\n]{1,40}\] )?(?:REVIEW )?ERROR: .*|^(?:Rate limit exceeded|Review failed).*",
        doc.text,
    ):
        failures.append(failed("CodeRabbit", error[0]))
    elif not closing and (_OPENING in text or not results):
        failures.append(f"CodeRabbit's output does not say `Review completed`, so it is cut off. {RUN_AGAIN}")
    elif total and int(total[1]) != len(results):
        failures.append(f"CodeRabbit counted {total[1]} findings and wrote {len(results)}. {RUN_AGAIN}")
    return [
        make_run("coderabbit-text", "CodeRabbit", results, slug="coderabbit", prose=True, failures=failures)
    ]


def _printed(head: re.Match[str], body: str) -> Json:
    place, kind = parse_place(head["path"]), head["kind"].strip()
    comment, *prompts = re.split(_ADVICE, body)
    advice, _ = _instructions("".join(prompts).strip(), place.path)
    comment = comment.strip().removeprefix("Comment:").strip()
    cut = re.search(r"(?im)^[^\w\n]{0,9}(?:(?:proposed|suggested) \w+|apply this diff)", comment)
    claim, change = (comment[: cut.start()].strip(), comment[cut.start() :]) if cut else (comment, "")
    is_lesser = not head["word"] and kind in _LESSER
    return make_result(
        claim or advice or change or f"CodeRabbit reports a {kind.replace('_', ' ')} here, without a text.",
        path=place.path,
        region=make_region(*parse_lines(head["lines"])) or place.region,
        severity=kind if is_lesser else head["word"],
        means="low" if is_lesser else None,
        category_hint=topic_of(kind.replace("_", " ")),
        fix=paragraphs(advice, change),
        suppressed="the review has it ticked" if "\n[x] Task:" in body else None,
    )
