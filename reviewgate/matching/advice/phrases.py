"""Find the things that a text speaks of: its noun phrases, and its numbers with their units."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from reviewgate.matching.advice.tokens import Terms, Token, lexicon, stem, stems, term

POINTING = stems("the this that its these those")
_ARTICLES = POINTING | {"a", "an"}


class Phrase(NamedTuple):
    """A run of content words."""

    opener: str
    """This is the word before the phrase."""
    terms: list[str]


@cache
def sorts() -> Terms:
    """Return the terms like "function", which fit many things."""
    return frozenset(map(term, lexicon().classes["sort"]))


@cache
def plain_verbs() -> Terms:
    """Return the verbs that say what is done but not to which thing."""
    plain = {term(verb) for verb, kind in lexicon().verbs.items() if kind not in ("other", "improve")}
    return stems("make give return let set have take run get mark fix") | plain


def read_phrases(tokens: list[Token]) -> list[Phrase]:
    """Return the phrases of a text, in order."""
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
    """Map each noun to its modifiers, such as "read" in "read timeout" and "22" in "port 22"."""
    modifiers: dict[str, set[str]] = {}
    for phrase in phrases:
        for one, other in pairwise(phrase.terms):
            noun, modifier = (one, other) if other[0].isdigit() else (other, one)
            modifiers.setdefault(noun, set()).add(modifier)
    return modifiers


def read_order(tokens: list[Token], signs: list[int]) -> tuple[Terms, Terms]:
    """Return what is to come first and what second, in a fix that says "before" or "after"."""
    for at, token in enumerate(tokens):
        if token.stem in ("befor", "abov", "after", "below", "then") and not token.code:
            left, right = (
                frozenset([word for each in part for word in each.terms])
                for part in (tokens[:at], tokens[at : at + 7])
            )
            order = left - right, right - left
            return order[::-1] if (token.stem in ("after", "below")) != (signs[at] < 0) else order
    return frozenset(), frozenset()


_UNITS: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond milli": 0.001,
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
        "week": 604800,
    },
    "size": {"byte": 1, "kb kib ki": 2**10, "mb mib mi megabyte": 2**20, "gb gib gi gigabyte": 2**30},
    "": {"k": 1000, "%": 1},
}
_SPELLED = {
    "zero": 0, "two": 2, "thre": 3, "four": 4, "fiv": 5, "six": 6, "eight": 8, "ten": 10, "twenty": 20,
    "thirty": 30, "sixty": 60,
}  # fmt: skip
_NUMBER_WORDS = frozenset({*_SPELLED, "one", "a", "an", "singl"})
_COUNTED = frozenset({"replica", "instanc", "worker", "thread", "pod", "connection", "attempt", "retry"})

_UP_TO = stems("atmost under below cap max maximum within less fewer")
_FROM = stems("atleast above over minimum beyond past exceed more")

Number = tuple[float, str]
Bound = tuple[int, Number]
"""A bound is a number, and whether the wanted value lies at it (0), above it (1) or below it (-1)."""


@cache
def _units() -> dict[str, Number]:
    return {
        stem(name): (factor, dimension)
        for dimension, units in _UNITS.items()
        for names, factor in units.items()
        for name in names.split()
    }


@cache
def _numeral() -> re.Pattern[str]:
    return re.compile(r"(\d{1,15}(?:\.\d{1,9})?)([a-z%]*)")


def read_numbers(tokens: list[Token]) -> list[tuple[int, Number]]:
    """Return the numbers among the tokens, with their places, in seconds or bytes where they have a unit."""
    found = []
    for at, token in enumerate(tokens):
        if token.stem[0] > "9" and token.stem not in _NUMBER_WORDS:
            continue
        following = tokens[at + 1].stem if at + 1 < len(tokens) else ""
        if token.stem[0].isdigit():
            match = _numeral().fullmatch(token.stem.replace(",", "").replace("_", ""))
            if not match:
                continue
            value, unit = float(match[1]), match[2] or following
        elif (
            token.stem in _SPELLED
            or (token.stem in ("one", "a", "an") and following in _units())
            or (token.stem in ("one", "singl") and following in _COUNTED)
        ):
            value, unit = _SPELLED.get(token.stem, 1), following
        else:
            continue
        factor, dimension = _units().get(unit, (1, ""))
        found.append((at, (value * factor, dimension)))
    return found


def compare_numbers(one: Number, other: Number) -> int | None:
    """Return the sign of `one - other`; None where the units leave it open."""
    if one[1] != other[1]:
        if one[1] and other[1]:
            return None
        # A bare number beside a time may be seconds or milliseconds.
        bare, timed = (other[0], one[0]) if one[1] else (one[0], other[0])
        if bare in (timed, timed * 1000, timed / 60):
            return 0
        if min(timed, timed / 60) < bare < timed * 1000:
            return None
    return (one[0] > other[0]) - (one[0] < other[0])


def read_bound(tokens: list[Token], numbers: list[tuple[int, Number]], denied: bool) -> Bound | None:
    """Return what a fix with a single number allows. With `denied`, "above 5" allows what is below."""
    if len(numbers) != 1:
        return None
    at, number = numbers[0]
    near = {token.stem for token in tokens[max(at - 4, 0) : at + 4]}
    side = bool(near & _FROM) - bool(near & _UP_TO)
    if denied and not side:
        return None
    return -side if denied else side, number


def exclude(one: Bound, other: Bound) -> bool | None:
    """Return whether no value meets both bounds; None where the units leave it open."""
    step = compare_numbers(one[1], other[1])
    return None if step is None else bool(step) and -step != one[0] and step != other[0]


def is_amount(word: str) -> bool:
    """Return whether a term is a number or a unit."""
    return word[:1].isdigit() or word in _units() or word in _SPELLED
