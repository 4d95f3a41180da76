"""Short fixes that are opposites on their face. They need no score."""

import re

from reviewgate.matching.advice.action import reverses
from reviewgate.matching.advice.directions import AMOUNT, KEEPING, pulls
from reviewgate.matching.advice.phrases import exclude, is_amount
from reviewgate.matching.advice.prefilter import CLEAR, VETO, opposite
from reviewgate.matching.advice.reading import Advice, parse_advice
from reviewgate.matching.advice.scorer import reverse_order
from reviewgate.matching.advice.tokens import stems

MAX_WORDS = 7
"""The most words, besides code and the smallest ones, in a fix that says only one thing."""
_CLASSIC = frozenset({"inline-vs-extract", "fallible-vs-infallible", "lock-scope"})
"""A few lines seldom have two places for these."""
_PURPOSE = r",? (?:so|because|since|to (?:avoid|reduce|improve|prevent|save)) [^.;]*\.?$"
_VALUES = stems("constant variable literal number string value")
_ROUTINES = stems("function helper method wrapper call caller")
_BUILDING = frozenset({"add", "keep", "improve"})


def _deletes_work(a: Advice, b: Advice) -> bool:
    """Whether the first fix deletes, and the second builds."""
    return a.manner.kind == "remove" and b.manner.kind in _BUILDING and not b.manner.removes


def _forbids(a: Advice, b: Advice) -> bool:
    """Whether the first fix says "do not" to the very verb of the second."""
    return a.manner.forbids and a.manner.verb == b.manner.verb and not b.manner.denies


def _sweeps_away(a: Advice, b: Advice) -> bool:
    """Whether the first fix deletes all of the quoted code, and the second works on it."""
    return (
        a.manner.sweeps
        and not b.manner.removes
        and (b.manner.kind in _BUILDING or bool(b.names & a.everything))
    )


def _renames_apart(a: Advice, b: Advice) -> bool:
    """Whether each offers another name for the same identifier."""
    if (
        not (a.manner.renames and b.manner.renames and len(a.offered) == len(b.offered) == 1)
        or a.offered == b.offered
    ):
        return False
    if a.manner.kind == b.manner.kind == "rename" and a.code - a.offered == b.code - b.offered != frozenset():
        return True
    offers = {a.manner.kind, b.manner.kind} <= {"", "other", "rename"} and (a.code, b.code) == (
        a.offered,
        b.offered,
    )
    return offers and a.claimed_names == b.claimed_names != frozenset()


def _mirrored(a: Advice, b: Advice) -> bool:
    """Whether the same words have changed places, as in "X instead of Y" and "Y instead of X"."""
    swapped = reverse_order(a, b) or bool(a.rejected & b.wanted and b.rejected & a.wanted)
    return swapped and a.fix == b.fix and not _apart(a, b)


def _own(a: Advice, b: Advice) -> bool:
    """Whether the first finding is about something that the second never mentions."""
    meant = a.objects if "it" in a.said else a.objects & a.topic
    return not (meant <= b.everything and a.names <= b.names)


def _apart(a: Advice, b: Advice) -> bool:
    """Whether each is about something of its own."""
    return _own(a, b) and _own(b, a)


def _anchors(a: Advice) -> bool:
    """Whether the finding says which thing it means."""
    return bool(a.objects - a.case or a.claimed_names)


def _other_sorts(a: Advice, b: Advice) -> bool:
    """Whether the first fix is about a value alone, and the second about a routine alone."""
    return bool(a.said & _VALUES and b.said & _ROUTINES and not (a.said & _ROUTINES or b.said & _VALUES))


def _same_words(a: Advice, b: Advice) -> bool:
    """Whether the fixes differ only in their direction, as "add a check" and "remove the check" do."""
    anchored = a.fix & b.fix or "this" in a.said & b.said
    return bool(anchored) and (a.things, a.case, a.code) == (b.things, b.case, b.code)


def _numbers_exclude(a: Advice, b: Advice) -> bool:
    """Whether one thing is given two values that cannot both hold, and not by moving it the same way."""
    if not (a.bound and b.bound and exclude(a.bound, b.bound)) or opposite(a, b) not in (None, AMOUNT, VETO):
        return False  # With another opposition, the numbers tell two things or two cases apart.
    ours, theirs = ({word for word in x.things | x.case | x.code if not is_amount(word)} for x in (a, b))
    return bool(ours) and ours == theirs and pulls(a.leanings.asked, b.leanings.asked).get(AMOUNT, 0) >= 0


def _without_purpose(a: Advice) -> Advice:
    fix = re.sub(_PURPOSE, "", a.key[0])
    return a if fix == a.key[0] else parse_advice(fix, *a.key[1:])


def is_textbook(a: Advice, b: Advice) -> bool:
    """Whether the fixes are short, opposed, and can only mean one thing."""
    if reverses(a.command, b.command) and not _apart(a, b):
        return True
    if opposite(a, b) in _CLASSIC:
        a, b = _without_purpose(a), _without_purpose(b)
    if max(len(a.said), len(b.said)) > MAX_WORDS:
        return False
    if _mirrored(a, b) or _numbers_exclude(a, b):
        return True
    if a.manner.denies or b.manner.denies:
        return (_forbids(a, b) or _forbids(b, a)) and _same_words(a, b)
    if _sweeps_away(a, b) or _sweeps_away(b, a) or _renames_apart(a, b):
        return True
    nature = opposite(a, b) or (KEEPING if _deletes_work(a, b) or _deletes_work(b, a) else None)
    tugs = pulls(a.leanings.asked, b.leanings.asked)
    if not nature or any(tugs[name] <= -CLEAR for name in tugs.keys() - {KEEPING}):
        return False
    if _apart(a, b) or _other_sorts(a, b) or _other_sorts(b, a):
        return False
    one_case = a.case <= b.everything or b.case <= a.everything
    return _same_words(a, b) or (nature in _CLASSIC and one_case and not (_anchors(a) and _anchors(b)))
