"""Differences that keep two claims apart however many words they share."""

from functools import lru_cache

from reviewgate.matching.claims.claim import Claim
from reviewgate.matching.claims.tokens import tokenize
from reviewgate.matching.claims.vocabulary import english

_SHORT = 8
"""Up to this many terms, a claim is about one thing and says one thing of it."""
_CODE_READ = 2_000


def contrast(a: Claim, b: Claim, code: str | None) -> str | None:
    """Why the claims cannot be one problem, if something shows that."""
    if a.poles and b.poles and a.poles.isdisjoint(b.poles):
        opposites = english().opposites
        if any(opposites[pole] in b.poles for pole in a.poles):
            return "the claims say opposite things"
    if _denies(a, b) or _denies(b, a):
        return "one claim denies what the other says"
    in_code = _terms_of(code[:_CODE_READ]) if code else frozenset[str]()
    if _swaps_subject(a, b) or _name_other_things(a, b, in_code):
        return "the claims are about different things"
    if in_code and _share_only(a, b, in_code):
        return "the claims share only words of the code"
    return None


@lru_cache(maxsize=256)
def _terms_of(code: str) -> frozenset[str]:
    return frozenset(token.term for token in tokenize(code) if token.weight)


def _denies(a: Claim, b: Claim) -> bool:
    """ "X is not cached" against "X is cached", or "the check is missing" against "the check is needless"."""
    if not a.denies or len(a.sequence) > _SHORT:
        return False
    if "needless code" in b.kinds and not a.upkeep and len(b.sequence) <= _SHORT:
        return True
    if b.denies or b.advises or a.advises or a.kinds & b.kinds - {"null dereference"}:
        return False
    return set(a.sequence) == set(b.sequence) or a.sequence == b.sequence[: len(a.sequence)]


def _swaps_subject(a: Claim, b: Claim) -> bool:
    """One sentence with another thing put in: "timeout is not validated", "retries is not validated"."""
    if len(a.sequence) != len(b.sequence):
        return False
    swaps = {(x, y) for x, y in zip(a.sequence, b.sequence, strict=True) if x != y}
    if not swaps or len(swaps) > (1 if len(a.sequence) < 5 else 2):
        return False
    return any(
        x not in b.sequence and y not in a.sequence and a.weights[x] >= 0.5 and b.weights[y] >= 0.5
        for x, y in swaps
    )


def _name_other_things(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """Each short claim names things from the code, and none that the other mentions."""
    if min(len(a.sequence), len(b.sequence)) > _SHORT:
        return False
    ours, theirs = a.names | a.subjects & in_code, b.names | b.subjects & in_code
    return bool(ours and theirs) and ours.isdisjoint(b.weights) and theirs.isdisjoint(a.weights)


def _share_only(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """All they share is the place, and each has something of its own to say about it."""
    ours, theirs = set(a.sequence) - in_code, set(b.sequence) - in_code
    return bool(ours and theirs) and ours.isdisjoint(theirs) and a.kinds.isdisjoint(b.kinds)
