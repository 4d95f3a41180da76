"""Measures what two claims have in common, and weighs it with the learned model."""

from functools import cache
from math import exp, sqrt
from operator import mul
from typing import NamedTuple

import msgspec

from reviewgate.matching.claims.claim import Claim
from reviewgate.matching.claims.vocabulary import DATA, english

MODEL_FILE = DATA / "model.json"

_TERSE, _FULL = 4.0, 14.0
_OPENING = 6


class Evidence(NamedTuple):
    """The model's features, each from 0 to 1. None depends on the claims' order or on a project's words.

    Those named `other_`, `own_`, `lone_` or `only_` count against a merge.
    """

    bias: float
    overlap: float
    """Shared weight against the geometric mean of both claims' weights."""
    containment: float
    """Shared weight against the shorter claim's."""
    amount: float
    """Shared weight in itself: much in common is rarely chance."""
    prose_overlap: float
    """Overlap without the names, which mostly tell where a problem is."""
    rare_words: float
    only_place: float
    """The claims share little but names."""
    phrases: float
    both_openings: float
    """Each claim's first terms, which state the problem, are in the other."""
    one_opening: float
    own_words: float
    """Each claim says much that the other does not."""
    same_kind: float
    narrow_kind: float
    """They share a kind that one line rarely has twice."""
    other_kind: float
    own_kinds: float
    lone_kind: float
    other_things: float
    other_names: float
    same_wanted: float
    other_wanted: float
    same_denied: float
    other_denied: float


class Model(msgspec.Struct, frozen=True):
    """A logistic model over `Evidence`, with one set of weights for one-liners and one for paragraphs.

    A one-liner has few words to share, so its kinds decide; a paragraph names many kinds in passing.
    """

    credit: str
    threshold: float
    terse: dict[str, float]
    full: dict[str, float]

    def score(self, evidence: Evidence, terse: float) -> float:
        """From 0 to 1; claims are the same from `threshold` up."""
        logit: float = terse * sum(map(mul, self.terse.values(), evidence))
        logit += (1 - terse) * sum(map(mul, self.full.values(), evidence))
        return 1 / (1 + exp(-logit))


@cache
def learned_model() -> Model:
    """The model that `benchmarks.quality.learn_duplicates` wrote."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def terseness(a: Claim, b: Claim) -> float:
    """1 for a pair of one-liners, falling to 0 for a pair of paragraphs."""
    return min(max((_FULL - sqrt(a.total * b.total)) / (_FULL - _TERSE), 0.0), 1.0)


def gather(a: Claim, b: Claim, shared: list[str]) -> Evidence:
    """Measure two claims that share these terms, given in sorted order so that sums are repeatable."""
    both = prose = 0.0
    rare = 0
    for term in shared:
        weight = (a.weights[term] + b.weights[term]) / 2
        both += weight
        if term not in a.place and term not in b.place:
            prose += weight
            rare += term in a.things and term in b.things
    named = both - prose
    lighter = min(a.total, b.total)
    kinds = a.kinds & b.kinds
    openings = sorted((_opening_in(a, b), _opening_in(b, a)))
    same_wanted, other_wanted = _agreement(a.wanted, b.wanted)
    same_denied, other_denied = _agreement(a.denied, b.denied)
    return Evidence(
        bias=1.0,
        overlap=sqrt(both / sqrt(a.total * b.total)),
        containment=min(both / lighter, 1.0),
        amount=sqrt(min(both / 9, 1.0)),
        prose_overlap=sqrt(min(prose / sqrt(max(a.total - named, 1.0) * max(b.total - named, 1.0)), 1.0)),
        rare_words=sqrt(min(rare / 6, 1.0)),
        only_place=max(1 - prose / 1.5, 0.0),
        phrases=sqrt(len(a.pairs & b.pairs) / (min(len(a.pairs), len(b.pairs)) + 2)),
        both_openings=openings[0],
        one_opening=openings[1],
        own_words=sqrt(min(max(lighter - both, 0.0) / 9, 1.0)),
        same_kind=len(kinds) / sqrt(len(a.kinds) * len(b.kinds)) if kinds else 0.0,
        narrow_kind=bool(kinds and kinds - english().repeatable),
        other_kind=bool(a.kinds and b.kinds) and a.kinds.isdisjoint(b.kin),
        own_kinds=not (a.kinds <= b.kin or b.kinds <= a.kin),
        lone_kind=bool(a.kinds) != bool(b.kinds),
        other_things=bool(a.things and b.things)
        and a.things.isdisjoint(shared)
        and b.things.isdisjoint(shared),
        other_names=min(_names_missing(a, b), _names_missing(b, a)),
        same_wanted=same_wanted,
        other_wanted=other_wanted,
        same_denied=same_denied,
        other_denied=other_denied and not kinds,
    )


def _agreement(ours: frozenset[str], theirs: frozenset[str]) -> tuple[bool, bool]:
    """Whether two sets meet, and whether they fail to; neither where one is empty."""
    if not (ours and theirs):
        return False, False
    apart = ours.isdisjoint(theirs)
    return not apart, apart


def _opening_in(claim: Claim, other: Claim) -> float:
    opening = claim.sequence[:_OPENING]
    return sum(map(other.weights.__contains__, opening)) / len(opening) if opening else 0.0


def _names_missing(claim: Claim, other: Claim) -> float:
    return len(claim.names.difference(other.weights)) / len(claim.names) if claim.names else 0.0
