"""Tell quickly that two findings have nothing to disagree about, which is true of most that meet."""

import re
from functools import lru_cache
from itertools import chain

from reviewgate.matching.advice.action import ALL_DEAD, NAMING
from reviewgate.matching.advice.directions import dimensions_of
from reviewgate.matching.advice.phrases import plain_verbs, sorts
from reviewgate.matching.advice.tokens import MAX_CHARS, Terms, stems, tokenize
from reviewgate.matching.memo import by_word

_ALL_OF_IT = rf"{ALL_DEAD}|\b(?:delete|remove|drop|rid of) (?:th(?:is|ese)|both|the whole) "
_HINTS = ("dead", "unreach", "caller", "nothing", "never", "unused", "e th", "p th", "f th", "both")
_FEWEST = 2
_SIDES = {
    "inline-vs-extract": stems("helper wrapper function fn def"),
    "fallible-vs-infallible": stems("result throw void propagate"),
}
"""A fix with one of these words may take a side, which `dimensions_of` does not show."""


@by_word
def _terms(word: str) -> tuple[str, ...]:
    bare = word.rstrip(".,")
    if bare.isdigit():
        return (bare,) if len(bare) > 2 else ()
    if bare != word:
        return _terms(bare)
    terms: list[str] = []
    for token in tokenize(word):
        terms += (*token.terms, "name") if token.stem in NAMING else token.terms
    return tuple([term for term in terms if term == "name" or not (term in sorts() or term in plain_verbs())])


def _means_all(text: str) -> bool:
    said = f"{text.lower()} "
    return any(map(said.__contains__, _HINTS)) and bool(re.search(_ALL_OF_IT, said))


@lru_cache(maxsize=1 << 12)
def _topics_of_fix(fix: str) -> Terms | None:
    """Reviewers give one fix to many findings, so it is read once."""
    if _means_all(fix):
        return None
    tokens = tokenize(fix)
    sides = [name for name, words in _SIDES.items() if any(token.stem in words for token in tokens)]
    return frozenset(chain(sides, dimensions_of(tokens), *map(_terms, fix.split())))


def read_topics(fix: str, claim: str) -> Terms | None:
    """Return the things and the dimensions that a finding speaks of, or None if it may mean anything."""
    fix, claim = fix[:MAX_CHARS], claim[: MAX_CHARS // 2]
    own = _topics_of_fix(fix)
    if own is None or _means_all(claim):
        return None
    topics = own.union(chain.from_iterable(map(_terms, claim.split())))
    return topics if len(topics) >= _FEWEST else None


def may_clash(ours: Terms | None, theirs: Terms | None) -> bool:
    """Return whether two findings share a topic. If not, their advice needs no reading."""
    return ours is None or theirs is None or not ours.isdisjoint(theirs)
