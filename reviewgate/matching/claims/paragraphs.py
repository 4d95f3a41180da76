"""Measure how alike two long comments are. The engine weighs this against the lines between them."""

import re
from collections import Counter
from functools import lru_cache
from math import hypot, log
from typing import NamedTuple

from reviewgate.matching.claims import CODE_READ, Claim, compare_claims, cosine, names_missing, terms_of

_LEAST_ALIKE = 0.2
"""Most pairs have a lower cosine than this, and need no closer look."""
_HIGHEST = 0.9995
_RUN = 5
_FEW = 0.5
_BRIEF = 200
_BY_CHANCE = 0.25
_SENTENCES = 4
"""With fewer between them, two claims spend their words on naming the place, and must match in full."""


class Resemblance(NamedTuple):
    """What two paragraphs have in common."""

    log_odds: float
    """This is their score as claims, which rests mostly on how they open."""
    letters: float
    """This is the cosine of their runs of five letters, which sees repetition, paths and phrases."""
    other_names: float
    """Each has at least this share of names that the other lacks."""
    length: float
    """This is the log of the shorter one's length. Longer comments share more by chance."""


def resemblance(a: Claim, b: Claim, code: str | None) -> Resemblance | None:
    """Return the measures, or None if the paragraphs are plainly about two problems."""
    if cosine(a, b) < _LEAST_ALIKE:
        return None
    found = compare_claims(a, b, code)
    sentences = sum(len(re.split(r"[.!?] |[。！？](?=.)", one.text)) for one in (a, b))
    if found.contrasted or not (found.same or (found.near and sentences >= _SENTENCES)):
        return None
    score = min(found.score, _HIGHEST)
    ours, theirs = _runs(a.text), _runs(b.text)
    both = sum(ours[run] * theirs[run] for run in ours.keys() & theirs.keys())
    letters = both and both / hypot(*ours.values()) / hypot(*theirs.values())
    other_names = min(names_missing(a, b), names_missing(b, a))
    length = log(max(min(len(a.text), len(b.text)) / _BRIEF, 1))
    return Resemblance(log(score / (1 - score)), letters, other_names, length)


def fix_agreement(a: Claim, b: Claim, patches: tuple[str, str], code: str) -> float:
    """Return how much of what a patch adds to the code the other comment has too, beyond chance."""
    if not any(patches):
        return 0.0
    ours, theirs = (terms_of(patch[:CODE_READ]) - terms_of(code[:CODE_READ]) for patch in patches)
    shares = [
        len(added & (other.weights.keys() | also)) / (len(added) + 1) - _BY_CHANCE
        for added, other, also in ((ours, b, theirs), (theirs, a, ours))
        if added
    ]
    return max(shares, default=0.0)


@lru_cache(maxsize=128)
def _runs(text: str) -> Counter[str]:
    words = re.sub(r"\W+", " ", text)
    return Counter([words[at : at + _RUN] for at in range(len(words) - _RUN + 1)])


def may_be_copies(a: Claim, b: Claim) -> bool:
    """Return whether each opens with a name of its own, or they share a common fault but few names."""
    if a.kinds & b.kinds and not any(x.names and names_missing(x, y) < _FEW for x, y in ((a, b), (b, a))):
        return True
    ours, theirs = (next((t.term for t in one.tokens if t.term in one.names), None) for one in (a, b))
    return bool(ours and theirs) and ours not in b.weights and theirs not in a.weights
