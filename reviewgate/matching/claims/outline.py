"""Tell quickly that two claims have too little in common, which is true of most neighbours."""

from collections import defaultdict
from functools import cache
from itertools import chain

from reviewgate.matching.claims.claim import cut_boilerplate, parse_claim
from reviewgate.matching.claims.tokens import WORDS_READ, english, look_up, read_alone
from reviewgate.matching.memo import by_word

Outline = frozenset[str]
"""The terms of a claim's words, each read by itself, and the kinds of fault that they may help to state."""

_FEWEST = 3


@cache
def _hinted() -> dict[str, set[str]]:
    """Map the most telling stem of each phrase to the phrase's kind."""
    table = english()
    kinds = defaultdict(set, {root: {kind} for root, kind in table.denied.items()})
    for by_second in table.phrases.values():
        for stems, kind in chain.from_iterable(by_second.values()):
            kinds[max(stems, key=lambda root: (look_up(root)[2], len(root)))].add(kind)
    return dict(kinds)


@by_word
def _terms(chunk: str) -> tuple[str, ...]:
    if (number := chunk.rstrip(".,")).isdigit() and len(number) > 1:
        return (number,)  # Most words come again and are read once, but numbers seldom do.
    terms: list[str] = []
    for token in read_alone(chunk):
        if token.is_content:
            terms += (token.term, *[part for part, _ in token.parts])
        terms += _hinted().get(token.stem) or _hinted().get(token.term, ())
    return tuple(terms)


def outline(text: str) -> Outline:
    """Return the outline of a claim, which costs a fraction of parsing it."""
    terms = frozenset(chain.from_iterable(map(_terms, cut_boilerplate(text).split()[:WORDS_READ])))
    # So few words may be filler, or only introduce a patch.
    return terms if len(terms) >= _FEWEST else terms.union(parse_claim(text).content) or frozenset({""})
