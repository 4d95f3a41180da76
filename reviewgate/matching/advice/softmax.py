"""Apply the weights of a softmax regression, which `benchmarks.quality.learn_textbook` writes."""

from collections.abc import Mapping
from functools import cache
from math import exp, fsum
from operator import mul
from pathlib import Path

import msgspec

Weights = dict[str, list[int]]
"""Each feature has a weight for each class, in tenths."""
BIAS = ""
FOLDER = Path(__file__).parent / "data"


@cache
def shipped_weights(name: str) -> Weights:
    """Return the weights in a file of `data/`."""
    return msgspec.json.decode((FOLDER / name).read_bytes(), type=Weights)


def chances(features: Mapping[str, float], weights: Weights) -> list[float]:
    """Return the chance of each class."""
    known = list(features.keys() & weights.keys())
    values = [1, *map(features.__getitem__, known)]
    columns = zip(weights[BIAS], *map(weights.__getitem__, known), strict=True)
    return _shares([fsum(map(mul, values, column)) for column in columns])


def chances_of_set(names: set[str], value: float, weights: Weights) -> list[float]:
    """Return the `chances` for features that all have one value, more quickly."""
    bias = weights[BIAS]
    totals = map(sum, zip([0] * len(bias), *filter(None, map(weights.get, names)), strict=True))
    return _shares([own + value * total for own, total in zip(bias, totals, strict=True)])


def _shares(tenths: list[float]) -> list[float]:
    odds = [exp(each / 10) for each in tenths]
    total = sum(odds)
    return [each / total for each in odds]
