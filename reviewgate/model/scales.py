"""The closed vocabularies, each listed worst or most important first."""

from collections.abc import Collection
from typing import Literal, get_args

Severity = Literal["critical", "high", "medium", "low", "info"]
Category = Literal["security", "correctness", "performance", "style", "other"]
Dimension = Literal[
    "correctness",
    "security",
    "encapsulation",
    "spec",
    "nih",
    "efficiency",
    "telemetry",
    "complexity",
    "deslop",
    "assertions",
]
"""The topics under which the `pr` page and its prompt file a claim."""
Priority = Literal["P0", "P1", "P2", "P3"]
Verdict = Literal["FAIL", "CONDITIONAL", "PASS"]
RiskLevel = Literal["CRITICAL", "HIGH", "MODERATE", "LOW", "CLEAN"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CATEGORIES: tuple[Category, ...] = get_args(Category)
PRIORITIES: tuple[Priority, ...] = get_args(Priority)

SEVERITY_RANK: dict[Severity, int] = {severity: rank for rank, severity in enumerate(SEVERITIES)}
"""0 is critical, so an ascending sort puts the worst first."""

_SEVERITY_WORDS: dict[Severity, tuple[str, ...]] = {
    "critical": (
        "critical",
        "blocker",
        "fatal",
        "must fix",
        "p0",
        "showstopper",
        "show stopper",
        "catastrophic",
    ),
    "high": (
        "high",
        "major",
        "important",
        "error",
        "should fix",
        "p1",
        "very high",
        "blocking",
        "severe",
        "serious",
        "urgent",
    ),
    "medium": ("medium", "minor", "warning", "warn", "moderate", "consider", "p2"),
    "low": ("low", "note", "nit", "nitpick", "trivial", "p3", "non blocking", "nonblocking", "not blocking"),
    "info": ("info", "information", "informational", "none"),
}
_SEVERITY_OF = {word: severity for severity, words in _SEVERITY_WORDS.items() for word in words}
_FILLERS = "severity|priority|risk|issue|very|extremely|highly|really|quite"

_CATEGORY_WORDS: dict[Category, tuple[str, ...]] = {
    "security": ("security", "vulnerability"),
    "correctness": ("correctness", "bug", "bug risk", "logic"),
    "performance": ("performance", "perf", "efficiency"),
    "style": ("style", "formatting"),
    "other": ("other",),
}
_CATEGORY_OF = {word: category for category, words in _CATEGORY_WORDS.items() for word in words}


def _words(text: str) -> str:
    if not text.isascii():
        from unicodedata import normalize

        text = normalize("NFKC", text)
    return " ".join("".join(char if char.isalnum() else " " for char in text.lower()).split())


def parse_severity(word: str) -> Severity | None:
    """Read a reviewer's word, whatever its letter case, emoji or punctuation. None if it is unknown."""
    return _SEVERITY_OF.get(word) or _SEVERITY_OF.get(_words(word))


def parse_severity_phrase(text: str) -> Severity | None:
    """Read `P0 - Critical`, `critical (security)` or `very severe`: the worst that a part names.

    A part that denies a serious word, as `not critical` does, is medium unless another part says more.
    """
    import re

    parts = re.split(r"[(\[/|:,;—–]| - |\b(?:or|but)\b|(?<=\d)[ -]", text[:200].lower())
    found = {parse_severity(re.sub(rf"\b(?:{_FILLERS})\b", "", _words(part))) for part in parts}
    if not any(found):  # Among other words, only a serious one is believed.
        serious = "|".join(
            each for name in SEVERITIES[:2] for each in _SEVERITY_WORDS[name] if each != "error"
        )
        for part in map(_words, parts):
            if named := re.findall(rf"\b({serious})\b(?! confidence| level)", part):
                denied = re.search(r"\b(?:not|non|no|never|less|isn t)\b", part)
                found |= {"medium"} if denied else set(map(parse_severity, named))
    return next((each for each in SEVERITIES if each in found), None)


def blocked_by(severity: Severity, fail_on: Collection[str]) -> bool:
    """Whether the words name this severity or a lesser one."""
    return not set(SEVERITIES[SEVERITY_RANK[severity] :]).isdisjoint(fail_on)


def parse_category(word: str) -> Category | None:
    """Read a reviewer's word for a category. None if it is unknown."""
    return _CATEGORY_OF.get(word) or _CATEGORY_OF.get(_words(word))
