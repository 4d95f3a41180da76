"""Codex's review as it prints it: `- [P1] Title — path:4-5`, then an indented body."""

import re
from textwrap import dedent

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import lines_of, malformed, paragraphs, parse_place
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_result, make_run

_HEADING = r"(?m)^(?:Review comment|Full review comments):[ \t]*$"
_TAGGED = r"(?m)^[-*] (?:\[[ x]\] )?\**\[P[0-3]\]"
_REMEDY = "Write it as `- [P1] Title — path:4-5`."


def recognises(doc: Document) -> bool:
    return re.search(_HEADING, doc.text) is not None


def read(doc: Document) -> list[Json]:
    return [make_run("codex-text", "Codex", read_text(doc.text), slug="codex", prose=True)]


def split_title(title: str) -> tuple[str | None, str]:
    """The priority tag of a title, and the rest."""
    match = re.search(r"(?i)\[(P[0-3])\]:? ?", title[:20])
    return (match[1].upper(), title[: match.start()] + title[match.end() :]) if match else (None, title)


def read_text(text: str) -> list[Json]:
    """The findings in Codex's last message. A clean review is prose alone."""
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
    return [_finding(head, body) for head, body in distinct]


def _finding(head: str, body: str) -> Json:
    # The dash is often garbled, or typed as hyphens.
    dashes = list(re.finditer(r" (?:—|–|â€”|ΓÇö|\?{1,3}|\ufffd{1,3}) ", head)) or list(
        re.finditer(" --? ", head)
    )
    place = parse_place(head[dashes[-1].end() :] if dashes else None)
    located = place.line_start is not None
    tag, title = split_title(head[: dashes[-1].start()] if located else head)
    if not paragraphs(title, body):
        return malformed(head, "the review", "a finding has no text", _REMEDY)
    return make_result(
        paragraphs(title, body), path=place.path if located else None, region=place.region, severity=tag
    )
