"""Decide whether two pieces of advice can both be followed.

Findings that share none of their `topics` never conflict. `reading` parses each of the others once.
`textbook` settles most pairs whose `stances` are opposed. Any other pair is a conflict if `disagreement`
finds a possible one, and the fixes are direct opposites or `scorer` and `textbook` together
rate them high enough.
"""

import re

import msgspec

from reviewgate.matching.advice import textbook
from reviewgate.matching.advice.action import reverses
from reviewgate.matching.advice.disagreement import (
    UNNAMED,
    are_comparable,
    is_direct_opposite,
    may_be_one_complaint,
    mend_one_fault,
    opposite,
    possible_conflict,
    rival,
)
from reviewgate.matching.advice.reading import Advice, parse_advice
from reviewgate.matching.advice.scorer import score, shipped_model
from reviewgate.matching.advice.sentences import split_advice
from reviewgate.matching.advice.tokens import lexicon, stem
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
_POSSIBLE = 0.25
"""Below this chance from `textbook`, even direct opposites are no conflict."""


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
    `wordy` advice weighs options, which the scorer takes for dissent, so it is not scored.
    Advice `in_prose` was picked out of a comment, and is scored only if a rule names a disagreement.
    """
    if b.key < a.key:
        a, b = b, a
    if not (may_clash(a.topics, b.topics) and are_comparable(a, b)):
        return None
    nature = possible_conflict(a, b, same_problem)
    contest = textbook.find_contest(a, b)
    chance = textbook.conflict_chance(a, b, contest) if contest else None
    possible = chance is None or chance >= _POSSIBLE or reverses(a.command, b.command)
    if nature and possible and is_direct_opposite(a, b):
        return _clash(nature, a, b)
    if (
        contest
        and chance
        and chance >= textbook.needed_chance(a, b, contest)
        and not mend_one_fault(a, b, contest.nature)
    ):
        if contest.nature in textbook.OPPOSITE:
            return _clash(contest.nature, a, b)
        if not same_problem:
            return _clash(opposite(a, b) or rival(a, b) or contest.nature, a, b)
    if not nature or wordy or (in_prose and nature == UNNAMED):
        return None
    return _clash(nature, a, b) if _is_likely(a, b, chance) else None


def _is_likely(a: Advice, b: Advice, chance: float | None) -> bool:
    """Take the geometric mean of the scorer's chance, which counts twice, and the one from `textbook`."""
    model = shipped_model()
    needed = model.threshold**3
    if not (scored := score(a, b, model, least=needed**0.5)):
        return False
    return scored**2 * (chance or textbook.conflict_chance(a, b, textbook.NO_CONTEST)) >= needed


def _clash(nature: str, a: Advice, b: Advice) -> Clash:
    return Clash(nature, f'One fix says "{_quote(a.key[0])}", the other "{_quote(b.key[0])}".')
