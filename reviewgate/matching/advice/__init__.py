"""Decide whether two pieces of advice can both be followed.

Findings that share none of their `topics` never conflict. `reading` parses each of the others once. If
`disagreement` finds a possible conflict in a pair, the pair is a conflict
when the fixes take opposite `stances` or are direct opposites, or when `scorer` rates it high enough.
"""

import re

import msgspec

from reviewgate.matching.advice.disagreement import (
    UNNAMED,
    is_direct_opposite,
    may_be_one_complaint,
    possible_conflict,
    rival,
)
from reviewgate.matching.advice.reading import Advice, parse_advice
from reviewgate.matching.advice.scorer import is_likely, shipped_model
from reviewgate.matching.advice.stances import LOCK, says
from reviewgate.matching.advice.tokens import lexicon, split_advice, stem
from reviewgate.matching.advice.topics import may_clash

__all__ = [
    "Advice",
    "Clash",
    "are_rivals",
    "find_clash",
    "may_be_one_complaint",
    "parse_advice",
    "split_advice",
]

MAX_QUOTE = 90


class Clash(msgspec.Struct, frozen=True):
    """Why two fixes cannot both be followed."""

    nature: str
    summary: str


def _quote(fix: str) -> str:
    """Return a short fix whole, or else its first sentence that gives an instruction."""
    text = " ".join(fix.split())
    if len(text) > MAX_QUOTE:
        sentences = re.split(r"(?<=[.!?]) ", text)
        text = next((each for each in sentences if stem(each.split()[0].lower()) in lexicon().verbs), text)
    text = text.removesuffix(".")
    return text if len(text) <= MAX_QUOTE else text[: MAX_QUOTE - 3] + "..."


def are_rivals(a: Advice, b: Advice) -> bool:
    """Return whether two fixes want different results for one thing, such as two names or two values."""
    return rival(a, b) is not None


def find_clash(
    a: Advice, b: Advice, *, same_problem: bool = False, in_prose: bool = False, wordy: bool = False
) -> Clash | None:
    """Return why no edit can follow both fixes, or None. The order of the two does not matter.

    With `same_problem`, only opposite advice is a conflict, and two different remedies are not.
    `wordy` advice weighs options, which the scorer takes for dissent, so it conflicts only by a rule.
    Advice `in_prose` was picked out of a comment, and is scored only if a rule names a disagreement.
    """
    if b.key < a.key:
        a, b = b, a
    if not may_clash(a.topics, b.topics):
        return None
    if not (nature := possible_conflict(a, b, same_problem)):
        return None
    if nature == LOCK and any(says(f"{x.key[0]} {x.key[1]}", "other lock matter") for x in (a, b)):
        return None
    scored = not (wordy or (in_prose and nature == UNNAMED))
    if not (is_direct_opposite(a, b, nature) or (scored and is_likely(a, b, shipped_model()))):
        return None
    return Clash(nature, f'One fix says "{_quote(a.key[0])}", the other "{_quote(b.key[0])}".')
