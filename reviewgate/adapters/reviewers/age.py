"""Read the Markdown reports of age and affinage: ``- **[security:high]** `api.py:12-14` — claim``."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import RUN_AGAIN, Place, failed, lines_of, malformed, parse_place
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.build import make_result, make_run

_LEVELS = ("blocker", "high", "medium", "low")
_BULLET = r" ?(?:[-*+•]|\d{1,5}[.)])[ \t]+"
_TAG = r"\[([\w -]{1,30}):([^\[\]\n]{1,200})\]"
_FINDING = rf"(?im)^{_BULLET}\**(?:{_TAG} ?){{0,4}}\[[\w-]{{1,30}}:(?:{'|'.join(_LEVELS)})\]"
_FINISHED = r"(?im)^next: *done|^## (?:Confidence|Next)|no findings|^## (?:Low|Findings)\b[\W_]{1,12}none"
"""`status: ok` stands first, so it does not show that the rest is there."""
_TITLE = r"(?im)^# (Age|Affinage) Report\b"
_DETAILS = ("location", "fix-cost-now", "fix-cost-later", "confidence", "reviewer-asserted")
_NOTHING = r"(?i)\W*(?:none|n/a|no (?:\w+ )?(?:findings|issues|blockers))\b"
_HINTS = {"complexity": "style", "deslop": "style", "spec": "correctness"}


def recognises(doc: Document) -> bool:
    return bool(re.search(_TITLE, doc.text) or re.search(_FINDING, doc.text))


def read(doc: Document) -> list[Json]:
    items = _items(doc.text)
    results = [_finding(number, section, lines) for number, (section, lines) in enumerate(items, 1)]
    title = re.search(_TITLE, doc.text)
    name = title[1].lower() if title else "affinage" if "[from-" in doc.text else "age"
    failures = []
    if halt := re.search(r"(?im)^(?:status: *)?(halt\b.*)", doc.text[:2000]):
        failures.append(failed(name, halt[1]))
    elif not results and not re.search(_FINISHED, doc.text):
        failures.append(
            f"the report has no finding, and does not say that it finished, so it may be cut off. {RUN_AGAIN}"
        )
    return [make_run("age", name, results, slug=name, prose=True, failures=failures)]


def _items(text: str) -> list[tuple[str, list[str]]]:
    """Return each finding's section and lines."""
    items: list[tuple[str, list[str]]] = []
    section, is_open = "", False
    for line in lines_of(text):
        if heading := re.match(r"(#{1,4}) \W{0,4}([\w-]+)", line):
            word = heading[2].lower().removesuffix("s")
            if word in _LEVELS or len(heading[1]) <= 2 or section not in _LEVELS:
                section = word
            is_open = False
        elif bullet := re.match(_BULLET, line):
            rest = line[bullet.end() :]
            is_open = bool(re.match(_FINDING, line)) or (
                (section in _LEVELS and not re.match(_NOTHING, rest))
                or (section in ("needs-investigation", "reviewer-rejected") and "[from-" in rest)
            )
            if is_open:
                items.append((section, [rest]))
        elif is_open and line[:1] in ("", " ", "\t"):
            items[-1][1].append(line.strip())
        else:
            is_open = False
    return items


def _head(head: str) -> tuple[dict[str, str], Place, str]:
    """Return the tags, the place and the claim on a finding's first line."""
    tags = re.match(rf"\**(?:{_TAG} ?){{1,6}}\**", head)
    named = dict(re.findall(_TAG, tags[0])) if tags else {}
    rest = head[tags.end() if tags else 0 :].strip()
    dash = re.search(r"(?:^| )(?:—|–|--?|â€”|ΓÇö|\?{1,3}) ", rest[:1000])
    lead = rest[: dash.start()] if dash else rest[:1000]
    places = [parse_place(span) for span in re.findall(r"`([^`]+)`", lead) or lead.split()[-1:]]
    place = next((each for each in places if each.line_start), None)
    if place is None and dash and "from-check" not in named:
        place = next((each for each in places if re.search(r"\w[./]\w", each.path or "")), None)
    return named, place or Place(), rest[dash.end() :] if dash and place else rest


def _finding(number: int, section: str, lines: list[str]) -> Json:
    tags, place, title = _head(lines[0])
    extra: Json = {name: value for name, value in tags.items() if name.startswith("from-")}
    dimension, word = next(((k.lower(), v) for k, v in tags.items() if v.lower() in _LEVELS), (None, None))
    claim: list[str] = [title]
    fix: list[str] = []
    current = claim
    for line in lines[1:]:
        name, _, value = line.removeprefix("- ").partition(":")
        if name.lower() == "recommendation":
            current, line = fix, value.strip()
        elif name.lower() in _DETAILS:
            extra |= dict(re.findall(r"([a-z-]{1,20}): ([\w-]+)", line[:1000]))
            current = claim
            continue
        current.append(line)
    if not (text := "\n".join(claim).strip()):
        return malformed(lines, f"finding {number}", "it has no text", "Add it after the place.")
    return make_result(
        text,
        path=place.path,
        region=place.region,
        section=place.section,
        rule_id=dimension,
        id=str(number),
        severity=word or (section if section in _LEVELS else None),
        category=parse_category(dimension or ""),
        category_hint=_HINTS.get(dimension or ""),
        fix="\n".join(fix).strip(),
        suppressed="the report rejects it" if section == "reviewer-rejected" else None,
        extra=extra,
    )
