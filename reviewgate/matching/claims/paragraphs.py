"""Measure how alike two long comments are. The engine weighs this against the lines between them."""

import re
from collections import defaultdict
from functools import lru_cache
from math import log, log1p
from typing import NamedTuple

from reviewgate.matching.claims import (
    CODE_READ,
    Claim,
    compare_claims,
    cosine,
    fail_apart,
    names_missing,
    terms_of,
)
from reviewgate.matching.claims.claim import cut_boilerplate, parse_claim, weigh_claim
from reviewgate.matching.claims.tokens import english, look_up

_LEAST_ALIKE = 0.15
"""Most pairs have a lower cosine than this, and need no closer look."""
_HIGHEST = 0.9995
_UNTRANSLATED = 3
_SUBJECT = 3
_FEW = 0.5
_BY_CHANCE = 0.25
_SENTENCES = 4
"""With fewer between them, two claims spend their words on naming the place, and must match in full."""
_BRIEF = 20
"""Claims of up to this many terms on nearby lines share most of them by describing that code."""


class Resemblance(NamedTuple):
    """What two paragraphs have in common."""

    log_odds: float
    """This is their score as claims, which rests mostly on how they open."""
    words: float
    """This is the cosine of their terms."""
    names: float
    """This is the number of names that they share, on a log scale."""
    other_names: float
    """Each has at least this share of names that the other lacks."""
    own_topics: float
    """Each returns at least this often, on a log scale, to words that the other never uses."""


def in_one_script(a: Claim, b: Claim) -> tuple[Claim, Claim]:
    """Where only one is in another script, leave out its untranslated words, which cannot match."""
    ours, theirs = _translated(a), _translated(b)
    return (a, b) if ours and theirs else (ours or a, theirs or b)


def _translated(claim: Claim) -> Claim | None:
    if claim.text.isascii():
        return None
    known = [token for token in claim.tokens if token.term < "\u0400"]
    return weigh_claim(claim.said, known) if len(claim.tokens) - len(known) >= _UNTRANSLATED else None


def resemblance(a: Claim, b: Claim, code: str | None, near: bool) -> Resemblance | None:
    """Return the measures, or None if the paragraphs are plainly about two problems."""
    if (words := cosine(a, b)) < _LEAST_ALIKE:
        return None
    found = compare_claims(a, b, code)
    sentences = sum(len(re.split(r"[.!?] |[。！？](?=.)", one.text)) for one in (a, b))
    if found.contrasted or not (found.same or sentences >= _SENTENCES):
        return None
    if near and max(len(a.sequence), len(b.sequence)) <= _BRIEF and fail_apart(a, b, found.score):
        return None
    score = min(max(found.score, 1 - _HIGHEST), _HIGHEST)
    names = log1p(len(a.names & b.weights.keys() | b.names & a.weights.keys()))
    other_names = min(names_missing(a, b), names_missing(b, a))
    own_topics = log1p(min(_own_repeats(a, b), _own_repeats(b, a)))
    return Resemblance(log(score / (1 - score)), words, names, other_names, own_topics)


def _own_repeats(claim: Claim, other: Claim) -> float:
    own = defaultdict[str, float](float)
    for token in claim.tokens:
        if token.is_content and token.term not in other.weights:
            own[token.term] += token.weight
    return sum(max(count - 1, 0) for count in own.values())


def remedy_agreement(a: Claim, b: Claim, ours: Claim, theirs: Claim) -> float:
    """Return how much of each claim's remedy the other has too. Two bugs in one place need two remedies."""
    return sum(
        sum(
            weight for term, weight in remedy.weights.items() if term in other.weights or term in also.weights
        )
        / (2 * remedy.total or 1)
        for remedy, other, also in ((ours, b, theirs), (theirs, a, ours))
    )


@lru_cache(maxsize=128)
def read_remedy(claim: str, fix: str | None) -> Claim:
    """Read a fix in words. Without one, read the claim's later sentences of advice, or else its last."""
    if fix and "\n" not in fix.strip():
        return parse_claim(fix)
    sentences = [each for each in re.split(r"(?<=[.!?;])\s+|[\n。]", cut_boilerplate(claim)) if each.strip()]
    advice = [each for each in sentences[1:] if _advises(each)]
    return parse_claim(" ".join(advice or sentences[-1:]))


def _advises(sentence: str) -> bool:
    return not english().advice.isdisjoint(
        [look_up(word)[0] for word in re.findall(r"\w+", sentence.lower())]
    )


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
    return max([0.0, *shares])


def may_be_copies(a: Claim, b: Claim) -> bool:
    """Return whether each opens with a name of its own, or they share a common fault but few names."""
    if a.kinds & b.kinds and not any(x.names and names_missing(x, y) < _FEW for x, y in ((a, b), (b, a))):
        return True
    ours, theirs = (next((t for t in one.sequence[:_SUBJECT] if t in one.names), None) for one in (a, b))
    return bool(ours and theirs) and ours not in b.weights and theirs not in a.weights
