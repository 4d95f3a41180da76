"""How review bots, and people who follow Conventional Comments, mark a comment's severity.

Markers are told by their shape and their words. Logins change, and saved emoji are often garbled.
"""

import re
from collections.abc import Callable

from msgspec import Struct

from reviewgate.model.scales import Severity, parse_severity


class Marker(Struct, frozen=True, kw_only=True):
    """What a comment says about itself, and its text without that."""

    rest: str
    word: str | None = None
    means: Severity | None = None
    topic: str | None = None
    suppressed: str | None = None


_LEVELS = "critical|high|medium|low"
_RABBIT_KINDS: dict[str, Severity] = {
    "potential issue": "medium",
    "refactor suggestion": "low",
    "nitpick": "low",
    "verification": "low",
}
_LABELS: dict[str, Severity] = {
    "issue": "medium",
    "todo": "medium",
    "chore": "medium",
    "suggestion": "medium",
    "question": "low",
    "nitpick": "low",
    "nit": "low",
    "typo": "low",
    "polish": "low",
    "quibble": "low",
    "thought": "info",
    "note": "info",
    "praise": "info",
}
_TOPICS = {
    "security": "security",
    "performance": "performance",
    "correctness": "correctness",
    "bug": "correctness",
    "potential issue": "correctness",
    "possible issue": "correctness",
    "integrity": "correctness",
    "stability": "correctness",
    "reliability": "correctness",
    "typo": "style",
    "style": "style",
}
_EMOJI = {"red_circle": "🔴", "yellow_circle": "🟡", "warning": "⚠️", "stop_sign": "🛑"}


def topic_of(label: str) -> str | None:
    """Return the category that a reviewer's free label points to."""
    label = label.lower()
    return next((category for word, category in _TOPICS.items() if word in label), None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[A-Za-z][A-Za-z0-9&-]+", text))


def _coderabbit(text: str) -> Marker | None:
    first, _, rest = text.partition("\n")
    cells = [cell.strip() for cell in first.split("|")]
    if not all(2 < len(cell) < 80 and cell[0] == cell[-1] == "_" for cell in cells):
        return None
    for cell in cells:
        word = _words(cell).rpartition(" ")[2]
        if parse_severity(word) and word.lower() not in _RABBIT_KINDS:
            return Marker(rest=rest, word=word, topic=topic_of(first))
    for kind, severity in _RABBIT_KINDS.items():
        if kind in first.lower():
            return Marker(rest=rest, word=kind.capitalize(), means=severity, topic=topic_of(first))
    if len(cells) > 1 or re.search("Quick win|Heavy lift|Low value", first):
        return Marker(rest=rest, topic=topic_of(first))
    return None


def _badge(text: str) -> Marker | None:
    """Gemini, Codex, Greptile and Qodo put an image first."""
    first = text.partition("\n")[0][:2000]
    match = re.search(
        rf"(?i)!\[({_LEVELS}|P[0-3])(?: badge)?\]\(|\balt=[\"'](P[0-3]|{_LEVELS})[\"']"
        rf"|/badge/({_LEVELS}|P[0-3])-|/badges/(p[0-3])\.svg",
        first,
    ) or re.search(rf"(?i)!\[security-({_LEVELS})\]\(", first)
    if match:
        word = match[match.lastindex or 0]
    elif match := re.search(r'alt="(Action required|Remediation recommended|Review recommended)"', first):
        word = "High" if match[1] == "Action required" else "Medium"
    else:
        return None
    topic = "security" if re.search(r"(?i)(?:!\[|alt=[\"'])security", first) else None
    if title := re.search(r"(?m)^\d+\\?\. ([^\n]{1,400}?) ?((?:<code>[^<\n]{1,60}</code> ?)+)$", text[:1500]):
        text, topic = title[1] + text[title.end() :], topic_of(title[2])
    return Marker(rest=text, word=word, topic=topic)


def _cursor(text: str) -> Marker | None:
    pattern = rf"(?im)^\*\*({_LEVELS}) Severity\*\*|<!-- \*\*({_LEVELS}) Severity\*\* -->"
    match = re.search(pattern, text[:1000])
    if not match:
        return None
    rest = (text[: match.start()] + text[match.end() :]).partition("<!-- DESCRIPTION END -->")[0]
    return Marker(rest=rest, word=match[1] or match[2])


def _heading(text: str) -> Marker | None:
    """Codacy and CodeAnt give the level a line of its own: `HIGH RISK`, `Architect Review — HIGH`."""
    level = rf"({_LEVELS}) risk|[a-z]{{1,20}} review [—–-] ({_LEVELS})"
    match = re.match(rf"(?i)(?:<sub>)?(?::\w{{1,20}}:)?\W{{0,8}}(?:{level})(?:</sub>|\*\*)?\n", text)
    return Marker(rest=text[match.end() :], word=match[1] or match[2]) if match else None


def _pr_agent(text: str) -> Marker | None:
    match = text.startswith("**Suggestion:**") and re.search(
        r"\[([^\[\]\n]{1,60}), importance: (\d{1,2})\]", text
    )
    if not match:
        return None
    score = int(match[2])
    rest = (text[: match.start()] + text[match.end() :]).removeprefix("**Suggestion:**")
    return Marker(rest=rest, word=f"importance {score}", means=importance(score), topic=topic_of(match[1]))


def importance(score: float) -> Severity:
    """Read PR-Agent's score from 0 to 10, in the bands that its own tables use."""
    return "high" if score >= 9 else "medium" if score >= 7 else "low"


def _claude(text: str) -> Marker | None:
    match = re.match(r"[^\x00-\x7f]{1,8} ?\**(Important|Nit|Pre-existing)\b\**:?\**", text)
    if match:
        word, rest = match[1], text[match.end() :].lstrip(" —–-")
    elif word := {"🔴": "Important", "🟡": "Nit", "🟣": "Pre-existing"}.get(text[:1], ""):
        rest = text[1:]
    else:
        return None
    if word == "Pre-existing":
        return Marker(rest=rest, word=word, means="medium", suppressed="the reviewer marked it pre-existing")
    return Marker(rest=rest, word=word)


def _conventional(text: str) -> Marker | None:
    pattern = rf"(?i)[^A-Za-z0-9`>\n]{{0,12}}({'|'.join(_LABELS)})\** ?(?:\(([^()\n]{{0,80}})\))?\**:\**"
    match = re.match(pattern, text)
    if not match:
        return None
    label, notes = match[1].lower(), [note.strip().lower() for note in (match[2] or "").split(",")]
    grades = (parse_severity(note) for note in notes if note not in ("blocking", "non-blocking"))
    severity = next(filter(None, grades), None) or _LABELS[label]
    if "blocking" in notes:
        severity = "critical" if severity == "critical" else "high"
    elif severity == "medium" and {"non-blocking", "if-minor"} & set(notes):
        severity = "low"
    elif label == "issue" and severity == "medium" and {"bug_risk", "security"} & set(notes):
        severity = "high"
    return Marker(
        rest=text[match.end() :],
        word=f"{label} ({match[2]})" if match[2] else label,
        means=severity,
        topic=topic_of(match[2] or label),
        suppressed="praise, not a problem" if label == "praise" else None,
    )


def _tag(text: str) -> Marker | None:
    """Read a tag such as `[P1] Title`, `[nitpick]`, `**Critical:**`, `Severity: high`."""
    match = re.match(
        r"(?i)[^A-Za-z0-9`>\[\n]{0,12}(?:\[([a-z0-9 -]{2,12})\]:?(?!\()|severity\**:\** ?\**([a-z0-9]+)\b"
        r"|([a-z][a-z0-9 -]{1,10})\**(?::| [—–-] ))(?:\*\*(?=\s))?",
        text,
    )
    word = match[match.lastindex or 0] if match else ""
    # A comment that opens with "Error:" or "None:" is quoting a program.
    if not match or not parse_severity(word) or (match[3] and word.lower() in ("error", "none", "fatal")):
        return None
    return Marker(rest=text[match.end() :], word=word)


_READERS: tuple[Callable[[str], Marker | None], ...] = (
    _coderabbit,
    _badge,
    _cursor,
    _heading,
    _pr_agent,
    _claude,
    _conventional,
    _tag,
)


def read_marker(body: str) -> Marker:
    """Return the marker at the head of a comment. Its `word` is None where there is none."""
    text = body.strip()
    while text.startswith("<!--") and "-->" in text[:500]:
        text = text.partition("-->")[2].lstrip()
    if (code := re.match(r":([a-z_]{3,20}): ", text)) and code[1] in _EMOJI:
        text = _EMOJI[code[1]] + text[code.end() - 1 :]
    return next(filter(None, (reader(text) for reader in _READERS)), None) or Marker(rest=text)
