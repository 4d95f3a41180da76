"""The chance that two fixes conflict: that they are about one thing, times that they oppose each other."""

from functools import cache
from math import exp, fsum
from pathlib import Path

import msgspec

from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.signals import Signals, one_thing, opposition
from reviewgate.matching.advice.wording import Wording, read_wording

MODEL_FILE = Path(__file__).parent / "data" / "scorer.json"
MAX_WORDING = 2.0
"""A firm tone may tip the balance, but must not outweigh the signals."""


class Model(msgspec.Struct, frozen=True):
    """Learned weights. Those that are left out are zero."""

    credit: str
    threshold: float
    one_thing: Signals
    opposition: Signals
    wording: dict[str, Signals]
    """By family and pattern. It counts in both factors."""


class Features(msgspec.Struct, frozen=True):
    """What the weights are applied to."""

    one_thing: Signals
    opposition: Signals
    wording: Wording


@cache
def shipped_model() -> Model:
    """The weights in `data/scorer.json`."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def read_features(a: Advice, b: Advice) -> Features:
    """The features of a pair."""
    return Features(one_thing(a, b) | {"bias": 1}, opposition(a, b) | {"bias": 1}, read_wording(a, b))


def strength(patterns: set[str]) -> float:
    """What each of a family's patterns counts, so that a long review does not outweigh the signals."""
    return float((6 / (len(patterns) + 5)) ** 0.5)


def _total(weights: Signals, signals: Signals) -> float:
    return fsum([weights[name] * value for name, value in signals.items() if value and name in weights])


def weigh(features: Features, model: Model) -> float:
    """The product of two logistic factors."""
    wording = 0.0
    for family, weights in model.wording.items():
        patterns = features.wording[family]
        wording += strength(patterns) * fsum(filter(None, map(weights.get, patterns)))
    wording = min(wording, MAX_WORDING)
    same = _total(model.one_thing, features.one_thing) + wording
    opposed = _total(model.opposition, features.opposition) + wording
    return 1 / (1 + exp(-same)) / (1 + exp(-opposed))
