"""Decides whether two claims describe one problem, and says why."""

import msgspec

from reviewgate.matching.claims.claim import Claim
from reviewgate.matching.claims.contrast import contrast
from reviewgate.matching.claims.evidence import Model, gather, learned_model, terseness

_NEAR = 0.2
_TERMS_SHOWN = 4


class Likeness(msgspec.Struct, frozen=True):
    """How alike two claims are."""

    score: float
    """From 0 to 1. Only identical claims reach 1."""
    same: bool
    near: bool
    """Not the same on this evidence, but close enough to be worth a second opinion."""
    reason: str


_IDENTICAL = Likeness(1.0, True, False, "the claims are identical")
_UNRELATED = Likeness(0.0, False, False, "the claims have little in common")


def compare_claims(a: Claim, b: Claim, code: str | None = None) -> Likeness:
    """Compare two claims about one place, whose source text is `code`. The order does not matter."""
    return compare_with(learned_model(), a, b, code)


def compare_with(model: Model, a: Claim, b: Claim, code: str | None = None) -> Likeness:
    """Compare under a given model, which cross-validation needs."""
    if a.text == b.text:
        return _IDENTICAL
    shared = sorted(a.weights.keys() & b.weights.keys())
    if not shared:
        return _UNRELATED
    score = min(model.score(gather(a, b, shared), terseness(a, b)), 0.9999)
    if score < _NEAR:
        return Likeness(score, False, False, _UNRELATED.reason)
    if difference := contrast(a, b, code):
        return Likeness(score * _NEAR, False, score >= model.threshold, difference)
    if score < model.threshold:
        return Likeness(score, False, True, "the claims have too little in common")
    return Likeness(score, True, False, _common_ground(a, b, shared))


def _common_ground(a: Claim, b: Claim, shared: list[str]) -> str:
    written = [{token.term: token.shown for token in claim.tokens} for claim in (a, b)]
    words: list[str] = []
    for term in sorted(shared, key=lambda term: -a.weights[term] - b.weights[term]):
        spellings = [shown[term] for shown in written if term in shown]
        word = min(spellings, default=term if term in a.kinds else "")[:40]
        if word and word not in words and not (term in a.spelling and term in b.spelling):
            words.append(word)
        if len(words) == _TERMS_SHOWN:
            break
    return "both claims speak of " + ", ".join(words or shared[:_TERMS_SHOWN])
