"""Read one finding of a plain list, however its author named its fields."""

import re
from functools import lru_cache
from typing import Any

from reviewgate.adapters.fields import (
    Fields,
    Place,
    paragraphs,
    parse_confidence,
    parse_place,
)
from reviewgate.adapters.markdown.markers import read_marker, topic_of
from reviewgate.decoding.values import as_bool
from reviewgate.model.member import Json
from reviewgate.model.scales import (
    SEVERITY_RANK,
    Severity,
    parse_category,
    parse_severity,
    parse_severity_phrase,
)
from reviewgate.sarif.access import parse_cwes
from reviewgate.sarif.build import make_region, make_result

TITLES = ("title", "summary", "headline", "issue_title", "short_description")
TEXTS = (
    *("claim", "message", "description", "issue", "problem", "finding", "comment", "body", "text", "msg"),
    *("details", "detail", "explanation", "concern", "observation", "review_comment", "feedback", "content"),
    *("issue_description", "vulnerability", "note"),
)
FIXES = (
    *("suggested_fix", "fix", "suggestion", "recommendation", "remediation", "proposed_fix", "solution"),
    *("fix_suggestion", "recommended_fix", "suggested_change", "how_to_fix", "advice", "mitigation"),
)
"""Models write `mitigation` for advice, which does not make a finding tolerable."""
PATHS = ("file", "path", "file_path", "file_name", "relevant_file", "source_file", "relative_path", "uri")
LOCATIONS = ("location", "loc", "where", "code_location", "position", "locations", "files")
STARTS = (
    *("line_start", "start_line", "line", "lines", "line_number", "line_numbers", "line_range", "line_no"),
    *("line_num", "from_line", "begin_line", "row"),
)
_ENDS = ("line_end", "end_line", "to_line", "end_line_number")
_QUOTES = ("code_quote", "quote", "snippet", "code_snippet", "existing_code", "original_code", "current_code")
_SEVERITIES = ("severity", "severity_level", "sev", "level", "priority", "risk", "risk_level", "importance")
_GRADE_KEY = r"severity|criticality|urgency|priority|^(?:(?:threat|alert|issue) )?level$|^(?:grade|rating)$"
_SET_ASIDE = (
    "resolved",
    "fixed",
    "dismissed",
    "false_positive",
    "false positive",
    "suppressed",
    "pass",
    "passed",
)
_SYNONYMS: dict[str, Severity] = {
    "suggestion": "low",
    "optional": "low",
}


@lru_cache(maxsize=4096)
def _present(keys: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    shape = Fields(dict.fromkeys(keys))
    return tuple(name for name in names if shape.has(name))


class Entry(Fields):
    """Fields that are asked for a hundred spellings. A list's entries share their keys, and so the search."""

    def __init__(self, entry: object) -> None:
        super().__init__(entry)
        self._shape = tuple(self.entry)

    def has(self, *names: str) -> bool:
        return bool(_present(self._shape, names))

    def _first(self, names: tuple[str, ...], convert: Any) -> Any:
        present = _present(self._shape, names)
        return super()._first(present, convert) if present else None

    def peek(self, *names: str) -> object:
        """Return a field's value, which still counts as unread and so is kept as written."""
        return Fields(self.entry).get(*names) if self.has(*names) else None


def is_finding(value: object) -> bool:
    """Tell whether this is a finding by its own keys. A log record or a file list is not."""
    entry = Entry(value)
    if entry.has("claim", "finding", "problem"):
        return True
    return entry.has(*TITLES, *TEXTS) and entry.has(*PATHS, *LOCATIONS, "severity", "priority", "line")


def read_entry(entry: Entry, *, path: str | None, word: str | None, suppressed: str | None) -> Json | None:
    """Return the result, or None if the entry says nothing. The keywords come from the keys around it."""
    text = entry.text(*TEXTS) or Entry(entry.get("message")).text("text")
    # `issue` or `message` is often a heading for a longer `description`.
    heading, details = entry.text("issue", "problem", "finding"), entry.text("description", "details")
    claim = paragraphs(heading, entry.text(*TITLES), text, details)
    fix = entry.text(*FIXES) or Entry(entry.peek(*FIXES)).text("description", "message", "text", "summary")
    claim = claim or entry.text("reason", "rationale", "name") or fix or ""
    if not claim:
        return None
    place = place_of(entry)
    label, kind = entry.text("category"), entry.peek("type", "kind", "issue_type")
    kind = kind if isinstance(kind, str) else ""
    own, means = severity_of(entry)
    if own is None and parse_severity(kind):
        own = kind
    elif own is None and word is None and (marker := read_marker(claim[:200])).word:
        own, means = marker.word, marker.means
    status = str(entry.peek("status", "state")).lower()
    if status in _SET_ASIDE or as_bool(entry.peek("resolved", "suppressed", "false_positive")):
        suppressed = f"the reviewer marked it {status if status in _SET_ASIDE else 'as settled'}"
    code = entry.peek("code")
    is_rule = isinstance(code, str) and re.fullmatch(r"[A-Z]{1,8}-?\d{1,6}", code)
    column = entry.integer("column", "col", "start_column")
    return make_result(
        claim,
        path=place.path or path,
        region=make_region(place.line_start, place.line_end, column),
        rule_id=entry.text("rule_id", "rule", "check_id", "check")
        or (entry.text("code") if is_rule else None),
        id=entry.text("id", "finding_id"),
        section=place.section,
        severity=own or word,
        means=means or _SYNONYMS.get((own or word or "").lower()),
        category=parse_category(label or ""),
        category_hint=topic_of(f"{label} {kind}"),
        confidence=parse_confidence(entry.peek("confidence", "confidence_score")),
        cwes=parse_cwes(entry.get("cwe", "cwe_id", "cwes")),
        quote=entry.verbatim(*_QUOTES),
        fix=fix if fix != claim else None,
        suppressed=suppressed,
        extra=entry.rest() | ({"category": label} if label and not parse_category(label) else {}),
    )


def severity_of(entry: Entry) -> tuple[str | None, Severity | None]:
    """Return the reviewer's word, and what it means where it says more than the word: `High (data loss)`."""
    words = [word for name in _SEVERITIES if (word := entry.text(name))]
    if not words and isinstance(nested := entry.peek("severity"), dict):
        words = list(filter(None, [Entry(nested).text("level", "label", "name", "value")]))
    if not words and parse_severity(str(entry.peek("impact"))[:40]) and entry.entry.get("impact"):
        words = [str(entry.get("impact"))]
    words = words or _words_elsewhere(entry.entry)[:1]
    for word in words:
        if parse_severity(word):
            return word, None
        if (first := re.search(r"[A-Za-z]\w+", word[:40])) and (means := parse_severity(first[0])):
            return word, min(means, parse_severity_phrase(word) or means, key=SEVERITY_RANK.__getitem__)
    if words and words[0] in ("0", "1", "2", "3") and words[0] == entry.text("priority"):
        return f"P{words[0]}", None
    return (words[0] if words else None), None


def _words_elsewhere(value: Json, depth: int = 0) -> list[str]:
    """Find a serious grade under a key of another spelling, or in an inner object such as `rule`."""
    words = []
    for key, inner in value.items():
        if isinstance(inner, dict) and depth < 2:
            words += _words_elsewhere(inner, depth + 1)
        elif isinstance(inner, str) and is_serious(inner[:40]) and re.search(_GRADE_KEY, spaced(key)):
            words.append(inner)
    return words


def place_of(entry: Entry, depth: int = 0) -> Place:
    written = entry.peek(*LOCATIONS)
    if isinstance(written, list):
        written = written[0] if written else None
    if isinstance(written, dict):
        outer = place_of(Entry(written), depth + 1) if depth < 2 else Place()
    elif isinstance(written, str) and not re.match(r"(?i)(?:lines? ?|L)?\d+(?:\W|$)", written):
        outer = parse_place(written)
    else:
        outer = Place(None, *Entry({"line": written if isinstance(written, str) else None}).lines("line"))
    named = parse_place((entry.text(*PATHS) or "").partition("\n")[0])
    inner = Entry(entry.peek("range", "region", "span"))
    start, end = entry.lines(*STARTS)
    if start is None:
        start, end = inner.lines(*STARTS)
    for holder in (entry, inner):
        if start is None:
            start, end = _bound(holder, "start"), _bound(holder, "end")
    last = entry.lines(*_ENDS)[0] or inner.lines(*_ENDS)[0]
    # GitHub's spelling: `line` is the last one where there is a `start_line`.
    end = last or end or (entry.lines("line")[0] if start else None)
    if start is None:
        source = named if named.line_start else outer
        start, end = source.line_start or end, end or source.line_end
    return Place(
        named.path or outer.path, start, end, entry.text("section") or named.section or outer.section
    )


def _bound(entry: Entry, name: str) -> int | None:
    value = entry.peek(name)
    return Entry(value if isinstance(value, dict) else {"line": value}).lines("line", "row")[0]


def spaced(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", key[:100]).lower()


def is_serious(word: str | None) -> bool:
    return parse_severity(word or "") in ("critical", "high")
