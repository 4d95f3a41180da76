"""The chance that two fixes conflict: that they are about one thing, times that they oppose each other."""

from functools import cache
from math import exp, fsum
from pathlib import Path

import msgspec

from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.rules import Ruling
from reviewgate.matching.advice.signals import Signals, one_thing, opposition

MODEL_FILE = Path(__file__).parent / "data" / "scorer.json"
MAX_WORDING = 1.0
"""A firm tone may tip the balance, but must not make a conflict by itself."""


class Model(msgspec.Struct, frozen=True):
    """Learned weights. Those that are left out are zero."""

    credit: str
    threshold: float
    one_thing: Signals
    opposition: Signals
    wording: Signals
    """Counts in both factors: "stay" and "only" are the words of someone who takes a side."""


class Features(msgspec.Struct, frozen=True):
    """What the weights are applied to."""

    one_thing: Signals
    opposition: Signals
    wording: Signals


@cache
def shipped_model() -> Model:
    """The weights in `data/scorer.json`."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def read_features(a: Advice, b: Advice, ruling: Ruling | None) -> Features:
    """The features of a pair."""
    x, y = a.sketch, b.sketch
    words = [f"fix {word}" for word in x.said | y.said]
    words += [f"claim {word}" for word in x.complained | y.complained]
    # Scaled so that a long review does not outweigh the signals.
    wording = dict.fromkeys(words, 5 / (len(words) + 5) ** 0.5)
    return Features(one_thing(a, b, ruling) | {"bias": 1}, opposition(a, b, ruling) | {"bias": 1}, wording)


def _total(weights: Signals, signals: Signals) -> float:
    return fsum([weights[name] * value for name, value in signals.items() if value and name in weights])


def weigh(features: Features, model: Model) -> float:
    """The product of two logistic factors."""
    wording = min(_total(model.wording, features.wording), MAX_WORDING)
    same = _total(model.one_thing, features.one_thing) + wording
    opposed = _total(model.opposition, features.opposition) + wording
    return 1 / (1 + exp(-same)) / (1 + exp(-opposed))
