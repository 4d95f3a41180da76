"""Learns the weights for duplicate claims: `python -m benchmarks.quality.learn_duplicates`.

The real pairs derive from Code Review Bench (withmartian/code-review-benchmark, MIT). Its authors wrote
the reference comments; which finding matches which comment is model-labelled.
"""

from collections.abc import Sequence
from functools import cache
from math import exp
from operator import mul

import msgspec

from benchmarks.quality.claim_pairs import TUNING_PARTS, Pair, real_pairs, written_pairs
from reviewgate.matching.claims import MODEL_FILE, Evidence, Model, contrast, gather, parse_claim, terseness

CREDIT = (
    "Learned from Code Review Bench (withmartian/code-review-benchmark, MIT) and from model-written claims, "
    "by benchmarks/quality/learn_duplicates.py."
)
THRESHOLD = 0.75
"""Well above a half, because a wrong merge hides a problem and a missed one only repeats it."""
RIDGE = 1.0
HIGHEST_BIAS = -2.0
"""Claims with no evidence either way are two problems, although the samples hold few such pairs."""
STEPS, SWEEPS = 9, 400
AGAINST = ("other_", "own_", "lone_", "only_")
"""These may only count against a merge and the rest only for it, which keeps odd claims from odd scores."""


@cache
def _features(pair: Pair) -> list[float] | None:
    """The evidence as the terse and the full weights see it, or None for a pair settled without them."""
    a, b = parse_claim(pair.a), parse_claim(pair.b)
    shared = sorted(a.weights.keys() & b.weights.keys())
    if not shared or contrast(a, b, None):
        return None
    terse = terseness(a, b)
    return [share * value for share in (terse, 1 - terse) for value in gather(a, b, shared)]


def learn(pairs: list[Pair]) -> Model:
    """Fit a ridge logistic regression with fixed signs, by Newton's method."""
    rows = [(features, pair.same) for pair in pairs if (features := _features(pair))]
    columns = list(zip(*(features for features, _ in rows), strict=True))
    weights = [0.0] * len(columns)
    for _ in range(STEPS):
        chances = [1 / (1 + exp(-_dot(weights, features))) for features, _ in rows]
        errors = [chance - same for chance, (_, same) in zip(chances, rows, strict=True)]
        spreads = [chance * (1 - chance) for chance in chances]
        scaled = [list(map(mul, column, spreads)) for column in columns]
        curves = [[_dot(one, other) for other in columns] for one in scaled]
        _step(weights, [_dot(errors, column) for column in columns], curves)
    names = Evidence._fields
    rounded = [round(weight, 2) + 0.0 for weight in weights]
    terse, full = rounded[: len(names)], rounded[len(names) :]
    return Model(CREDIT, THRESHOLD, dict(zip(names, terse, strict=True)), dict(zip(names, full, strict=True)))


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(map(mul, one, other))


def _step(weights: list[float], slopes: list[float], curves: list[list[float]]) -> None:
    """Move the weights to the lowest allowed point of the loss's quadratic approximation."""
    moved = [0.0] * len(weights)
    for _ in range(SWEEPS):
        for at, name in enumerate(Evidence._fields * 2):
            ridge = RIDGE / 100 if name == "bias" else RIDGE
            slope = slopes[at] + _dot(curves[at], moved) + ridge * weights[at]
            weight = weights[at] - slope / (curves[at][at] + ridge)
            if name == "bias":
                weight = min(weight, HIGHEST_BIAS)
            else:
                weight = min(weight, 0.0) if name.startswith(AGAINST) else max(weight, 0.0)
            moved[at] += weight - weights[at]
            weights[at] = weight


def main() -> None:
    """Learn from all tuning data and write the model that the package ships."""
    model = learn(real_pairs() + written_pairs(*TUNING_PARTS))
    MODEL_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")
    print(f"wrote {MODEL_FILE}")


if __name__ == "__main__":
    main()
