"""Grading with no model: whether the code is there, and what kind of harm the claim describes."""

import re
from collections.abc import Sequence

from reviewgate.model.report import Entry
from reviewgate.model.scales import Category, parse_severity
from reviewgate.workflows.pr.comments import Origin
from reviewgate.workflows.pr.grades import LEVEL_OF, LEVELS, Dimension, Grade, Level
from reviewgate.workflows.pr.stage import Stage

_HARMS: tuple[tuple[Dimension, Level, str], ...] = (
    (
        "security",
        "blocker",
        r"(sql|command|shell|code|template|header) injection|remote code execution|rce|xss|ssrf"
        r"|path traversal|auth\w* bypass|bypass\w* auth\w*|arbitrary (code|command|file)s?|exploit\w*",
    ),
    ("correctness", "blocker", r"data loss|corruption|(loses?|losing|corrupts?|destroys?) (\w+ ){0,2}data"),
    (
        "security",
        "high",
        r"security|vulnerab\w+|insecure|inject(ion|able)|secrets?|credentials?|passwords?|pii|sensitive|csrf"
        r"|unauth\w+|sanitis\w+|sanitiz\w+|attackers?|privileges?|as root|unescaped|untrusted",
    ),
    (
        "correctness",
        "high",
        r"crash\w*|panics?|undefined|off.by.one|race|deadlock|overflow\w*|leak\w*|fails?|breaks?|throws?"
        r"|raises?|(null|nil) (pointer|deref\w*|check|reference)|(is|be|returns?) (null|nil|none)|by zero"
        r"|out of (range|bounds)|infinite|mismatch\w*|never (closed|released|awaited|set|runs?|produces)"
        r"|silently|ignore[sd]|skips|(?-i:[A-Z]\w+Error)|(does not|doesn't) (match|handle|work)",
    ),
    ("deslop", "low", r"nit(pick)?|typos?|spel(ling|t|led)|misspel\w+|rename|naming|wording|cosmetic"),
    ("correctness", "high", r"bugs?|wrong(ly)?|incorrect\w*|broken|invalid|inconsistent"),
    ("efficiency", "medium", r"performance|slow\w*|quadratic|n\+1|inefficien\w+|every iteration|allocat\w+"),
    ("assertions", "medium", r"test coverage|(no|add|missing|lacks?|without) (\w+ ){0,2}tests?|untested"),
    ("telemetry", "medium", r"logging|metrics?|tracing|observability"),
    ("encapsulation", "medium", r"encapsulat\w+|coupl(ing|ed)|internals?|private"),
    ("nih", "medium", r"reinvent\w*|re-?implement\w*|standard library|existing helper"),
    (
        "complexity",
        "medium",
        r"duplicat\w+|refactor\w*|complex\w*|simplif\w+|extract|nested|hard-?cod\w+"
        r"|guidelines?|conventions?|documentation",
    ),
    (
        "deslop",
        "low",
        r"style|trailing whitespace|formatting|indentation|docstrings?|unused|(not|never) used|unreachable"
        r"|dead (code|assignment)|readab\w+|blank lines?|explanatory comment|(better|clearer) name",
    ),
)
"""The first that a claim names counts. "Wrong" comes late, since a typo is wrong too."""
_DIMENSION_OF: dict[Category, Dimension] = {
    "security": "security",
    "performance": "efficiency",
    "style": "deslop",
}


def estimate(entries: Sequence[Entry], origins: Sequence[Origin | None], stage: Stage) -> Grade:
    """An entry with no origin is from a check or our own review. It keeps its severity, and grounds all."""
    pairs = list(zip(entries, origins, strict=True))
    dimension, level = max((_harm(*pair) for pair in pairs), key=lambda harm: LEVELS.index(harm[1]))
    entry, origin = min(pairs, key=lambda pair: pair[1] is not None)
    if doubt := _doubt(entry, origin, stage):
        return Grade(standing="needs-investigation", dimension=dimension, level=level, reason=doubt)
    if entry.member.kind == "failing_test" or not entry.place.path:
        return Grade(standing="grounded", dimension=dimension, level=level, certain=True)
    named = {path for path in stage.changed if "." in path and path in entry.member.claim} | {
        entry.place.path
    }
    alone = len(named) == 1 or any(each.member.edits for each in entries)
    return Grade(
        standing="grounded",
        dimension=dimension,
        level=level,
        location="module" if alone else "cross-module",
        cost_now="contained" if alone or len(named) <= 2 else "moderate" if len(named) <= 10 else "sprawling",
        cost_later="contained" if alone else "spreading",
        certain=origin is None,
    )


def _harm(entry: Entry, origin: Origin | None) -> tuple[Dimension, Level]:
    """The worst harm that the opening names, else the rest. A reviewer's word can only lower it."""
    member, topic = entry.member, _DIMENSION_OF.get(entry.category, "correctness")
    if not origin:
        return topic, LEVEL_OF[entry.severity]
    text = re.sub(r"`[^`\n]*`", lambda code: code[0] if "Error" in code[0] else " ", member.claim[:3000])
    opening = re.split(r"(?<=[.!?])\s|\n", text.strip(), maxsplit=1)[0]
    harms = ((d, level) for part in (opening, text) for d, level, words in _HARMS if _names(words, part))
    dimension, level = next(harms, None) or (topic, "low" if origin.review_state == "APPROVED" else "medium")
    if level == "high":  # "This is insecure. It allows SQL injection."
        dimension, level = next(
            ((d, top) for d, top, words in _HARMS[:2] if _names(words, text)), (dimension, level)
        )
    if parse_severity(member.severity_word or "") or member.severity in ("low", "info"):
        level = min(level, LEVEL_OF[member.severity], key=LEVELS.index)
    return dimension, level


def _names(words: str, text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{words})\b", text))


def _doubt(entry: Entry, origin: Origin | None, stage: Stage) -> str | None:
    """Why the code does not bear the claim out."""
    member, place = entry.member, entry.place
    if not origin and (member.kind == "failing_test" or not place.path):
        return None
    if not place.path:
        return "It names no place in the code."
    if place.status == "stale":
        return f"Its code is gone, which does not prove a fix: {place.reason}."
    if place.status == "unanchored":
        return f"Its code cannot be found: {place.reason}."
    if origin and origin.outdated and not (place.content_checked or stage.repo.resolve(member.commit or "")):
        return "It is outdated, and the code that it was written about is not in this clone."
    if origin and origin.review and place.path not in stage.changed:
        return "It is about a file that this pull request does not change."
    return None
