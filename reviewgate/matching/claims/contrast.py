"""Differences that keep two claims apart however many words they share."""

from functools import lru_cache

from reviewgate.matching.claims.claim import Claim
from reviewgate.matching.claims.tokens import tokenize
from reviewgate.matching.claims.vocabulary import english

_SHORT = 8
"""Up to this many terms, a claim is about one thing and says one thing of it."""
_SWAPPED = 2
_CODE_READ = 2_000


def contrast(a: Claim, b: Claim, code: str | None) -> str | None:
    """Why the claims cannot be one problem, if something shows that."""
    if a.poles.isdisjoint(b.poles) and any(english().opposites[pole] in b.poles for pole in a.poles):
        return "the claims say opposite things"
    if _denies(a, b) or _denies(b, a):
        return "one claim denies what the other says"
    if "typo" in a.kinds & b.kinds and (a.names & b.place - b.names or b.names & a.place - a.names):
        return None  # One quotes the word, and the other the name that holds it.
    in_code = _terms_of(code[:_CODE_READ]) if code else frozenset[str]()
    if _one_template(a, b) or _one_frame(a, b) or _name_other_things(a, b, in_code):
        return "the claims are about different things"
    if in_code and _share_only(a, b, in_code):
        return "the claims share only words of the code"
    return None


@lru_cache(maxsize=256)
def _terms_of(code: str) -> frozenset[str]:
    return frozenset(token.term for token in tokenize(code) if token.weight)


def _denies(a: Claim, b: Claim) -> bool:
    """As in "is not cached" against "is cached", or "the check is missing" against "is needless"."""
    if a.denied and not b.denied and a.sequence == b.sequence and a.advises == b.advises:
        return a.kinds != b.kinds or not a.kinds or "null dereference" in a.kinds
    if max(len(a.sequence), len(b.sequence)) > _SHORT:
        return False
    if "needless code" in b.kinds and a.kinds.isdisjoint(english().upkeep):
        return bool(a.denied or a.kinds) and "needless code" not in a.kin
    plainly_said = not (b.denied or b.advises or b.kinds)
    return plainly_said and bool(a.denied) and a.denied.issubset(b.sequence)


def _one_template(a: Claim, b: Claim) -> bool:
    """The same sentence but for a word or two: "timeout is not validated", "retries is not validated"."""
    if len(a.tokens) != len(b.tokens):
        return False
    swaps = {(x, y) for x, y in zip(a.tokens, b.tokens, strict=True) if x.term != y.term}
    if len(swaps) > min(_SWAPPED, len(a.tokens) // 2 or 1):
        return False
    return any(
        (x.is_name and y.is_name)
        or (_tells(a, x.term, b) and y.weight)
        or (_tells(b, y.term, a) and x.weight)
        for x, y in swaps
        if not (x.term in b.sequence and y.term in a.sequence) or len(swaps) == 1
    )


def _one_frame(a: Claim, b: Claim) -> bool:
    """The same terms around a different core: "not checked for size", "not checked for file type"."""
    if a.kinds & b.kinds - english().repeatable:
        return False
    ours, theirs = a.sequence, b.sequence
    while ours and theirs and ours[0] == theirs[0]:
        ours, theirs = ours[1:], theirs[1:]
    while ours and theirs and ours[-1] == theirs[-1]:
        ours, theirs = ours[:-1], theirs[:-1]
    if max(len(ours), len(theirs)) > _SWAPPED or not set(ours).isdisjoint(theirs):
        return False
    return any(_tells(a, term, b) for term in ours) and any(_tells(b, term, a) for term in theirs)


def _tells(claim: Claim, term: str, other: Claim) -> bool:
    """Whether a term is content, rather than filler or one more way to spell a kind that both have."""
    if term in claim.things:
        return True
    if term in claim.spelling:
        return not claim.kinds <= other.kin
    return term in claim.sequence


def _name_other_things(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """Short claims that each name something from the code which the other does not mention."""
    shorter, longer = sorted((len(a.sequence), len(b.sequence)))
    common = a.kinds & b.kinds
    if shorter > _SHORT or common - english().repeatable:
        return False
    ours, theirs = a.names | a.things & in_code, b.names | b.things & in_code
    if longer <= _SHORT and common:
        if a.names.difference(b.weights) and b.names.difference(a.weights):
            return True
        if shorter <= _SHORT // 2:
            ours, theirs = ours or a.things, theirs or b.things
    elif longer > _SHORT and not common:
        return False
    return bool(ours and theirs) and ours.isdisjoint(b.weights) and theirs.isdisjoint(a.weights)


def _share_only(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """All they share is the place, and each has something of its own to say about it."""
    ours, theirs = set(a.sequence) - in_code, set(b.sequence) - in_code
    return bool(ours and theirs) and ours.isdisjoint(theirs) and a.kinds.isdisjoint(b.kin)
