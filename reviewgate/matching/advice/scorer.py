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
_BIAS: Signals = {"bias": 1}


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
    return Features(one_thing(a, b) | _BIAS, opposition(a, b) | _BIAS, read_wording(a, b))


def strength(patterns: set[str]) -> float:
    """What each of a family's patterns counts, so that a long review does not outweigh the signals."""
    return float((6 / (len(patterns) + 5)) ** 0.5)


def _total(weights: Signals, signals: Signals) -> float:
    return fsum([weights[name] * value for name, value in signals.items() if value and name in weights])


def _chance(same: float, opposed: float, wording: float) -> float:
    """The product of two logistic factors."""
    wording = min(wording, MAX_WORDING)
    return 1 / (1 + exp(-(same + wording))) / (1 + exp(-(opposed + wording)))


def is_likely(a: Advice, b: Advice, model: Model) -> bool:
    """Whether the pair reaches the threshold. Its wording costs most, so it is read only if it can decide."""
    same = _total(model.one_thing, one_thing(a, b) | _BIAS)
    opposed = _total(model.opposition, opposition(a, b) | _BIAS)
    if _chance(same, opposed, MAX_WORDING) < model.threshold:
        return False
    return _chance(same, opposed, _weigh_wording(read_wording(a, b), model)) >= model.threshold


def _weigh_wording(wording: Wording, model: Model) -> float:
    total = 0.0
    for family, weights in model.wording.items():
        patterns = wording[family]
        total += strength(patterns) * fsum(filter(None, map(weights.get, patterns)))
    return total


def weigh(features: Features, model: Model) -> float:
    """The chance of a conflict."""
    same, opposed = _total(model.one_thing, features.one_thing), _total(model.opposition, features.opposition)
    return _chance(same, opposed, _weigh_wording(features.wording, model))
