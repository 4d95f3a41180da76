"""The things that a text speaks of: its noun phrases, found without parsing."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from reviewgate.matching.advice.tables import lexicon, stems
from reviewgate.matching.advice.tokens import Token, term

Terms = frozenset[str]

POINTING = stems("the this that its these those")
_ARTICLES = POINTING | {"a", "an"}


class Phrase(NamedTuple):
    """A run of telling words."""

    opener: str
    """The word before it."""
    terms: list[str]


@cache
def sorts() -> Terms:
    """Terms like "function", which fit many things."""
    return frozenset(map(term, lexicon().classes["sort"]))


def read_phrases(tokens: list[Token]) -> list[Phrase]:
    """The phrases of a text, in order."""
    verbs, empty = lexicon().verbs, lexicon().classes["empty"]
    phrases = []
    opener = "."
    run: list[str] = []
    for token in tokens:
        terms = token.terms or ((token.stem,) if token.stem[0].isdigit() else ())
        if terms and (run or token.code or opener in _ARTICLES or token.stem not in verbs):
            if not run:
                phrases.append(Phrase(opener, run))
            run += terms
        elif run or token.stem not in empty:
            opener, run = token.stem, []
    return phrases


def read_modifiers(phrases: list[Phrase]) -> dict[str, set[str]]:
    """By noun: "read" for the timeout in "read timeout", "22" for the port in "port 22"."""
    modifiers: dict[str, set[str]] = {}
    for phrase in phrases:
        for one, other in pairwise(phrase.terms):
            noun, modifier = (one, other) if other[0].isdigit() else (other, one)
            modifiers.setdefault(noun, set()).add(modifier)
    return modifiers


def read_order(tokens: list[Token], signs: list[int]) -> tuple[Terms, Terms]:
    """What is to come first and what second, in a fix that says "before" or "after"."""
    for at, token in enumerate(tokens):
        if token.stem in ("befor", "abov", "after", "below", "then") and not token.code:
            left, right = (
                frozenset([word for each in part for word in each.terms])
                for part in (tokens[:at], tokens[at : at + 7])
            )
            order = left - right, right - left
            return order[::-1] if (token.stem in ("after", "below")) != (signs[at] < 0) else order
    return frozenset(), frozenset()
