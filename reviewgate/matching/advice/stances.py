"""Tell which side a finding takes in the textbook disagreements, by weights learned from tagged findings."""

import re
from collections.abc import Iterator
from math import sqrt

from reviewgate.matching.advice.softmax import Weights, chances_of_set
from reviewgate.matching.advice.tokens import Token

STANCES = (
    *("inline", "extract", "fallible", "infallible", "hold", "release"),
    *("check", "delete", "replace", "none"),
)
WEIGHTS_FILE = "stances.json"

Stance = dict[str, float]
"""The chance of each of the `STANCES`."""

_ARTICLES = frozenset({"the", "a", "an"})
_LOCK_NAME = r"(?i)(?:(?<![bc])lock|mutex|\bmu|guard)$"
_STOPS = frozenset(".;:!?")


def word_cues(part: str, tokens: list[Token]) -> Iterator[str]:
    """Yield the words of a fix or a claim, alone and in pairs. A piece of code is one word, and its terms."""
    before = "."
    for token in tokens:
        word = "." if token.stem in _STOPS else token.stem
        if token.code:
            word = "lock" if re.search(_LOCK_NAME, token.code) else "`"
            yield from (f"`{term}" for term in token.terms or (token.stem,))
        if word not in _ARTICLES and not (token.code and word == before):
            yield from (word, f"{part}:{word}", f"{before} {word}")
            before = word


def cue_value(cues: set[str]) -> float:
    """Return the value of each cue, such that a long finding is no surer than a short one."""
    return 1 / sqrt(len(cues) or 1)


def read_stance(cues: set[str], weights: Weights) -> Stance:
    """Return the stance that a finding's cues show."""
    return dict(zip(STANCES, chances_of_set(cues, cue_value(cues), weights), strict=True))
