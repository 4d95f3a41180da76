"""Learns the weights for duplicate claims: `python -m benchmarks.quality.learn_duplicates`.

The real pairs derive from Code Review Bench (withmartian/code-review-benchmark, MIT). Its authors wrote
the reference comments; which finding matches which comment is model-labelled.
"""

from functools import cache
from math import exp
from operator import mul

import msgspec

from benchmarks.quality.claim_pairs import Pair, real_pairs, written_pairs
from reviewgate.matching.claims import parse_claim
from reviewgate.matching.claims.contrast import contrast
from reviewgate.matching.claims.evidence import MODEL_FILE, Evidence, Model, gather

CREDIT = (
    "Learned from Code Review Bench (withmartian/code-review-benchmark, MIT) and from model-written claims, "
    "by benchmarks/quality/learn_duplicates.py."
)
THRESHOLD = 0.75
"""Well above a half, because a wrong merge hides a problem and a missed one only repeats it."""
RIDGE = 0.5
SWEEPS = 150
AGAINST = {"only_place", "other_kind", "lone_kind", "lone_upkeep", "other_subject", "other_names"}
"""These may only count against a merge and the rest only for it, which keeps odd claims from odd scores."""


@cache
def _evidence(pair: Pair) -> Evidence | None:
    """What the model sees, or None for a pair that is settled without it."""
    a, b = parse_claim(pair.a), parse_claim(pair.b)
    shared = sorted(a.weights.keys() & b.weights.keys())
    return gather(a, b, shared) if shared and not contrast(a, b, None) else None


def learn(pairs: list[Pair]) -> Model:
    """Fit a ridge logistic regression with fixed signs, by Newton steps on one weight at a time."""
    rows = [(evidence, pair.same) for pair in pairs if (evidence := _evidence(pair))]
    labels = [same for _, same in rows]
    raw = list(zip(*(evidence for evidence, _ in rows), strict=True))
    means = [sum(column) / len(rows) for column in raw]
    columns = {"bias": [1.0] * len(rows)}
    for name, column, mean in zip(Evidence._fields, raw, means, strict=True):
        columns[name] = [value - mean for value in column]
    weights = dict.fromkeys(columns, 0.0)
    logits = [0.0] * len(rows)
    for _ in range(SWEEPS):
        for name, column in columns.items():
            chances = [1 / (1 + exp(-logit)) for logit in logits]
            slope = sum((p - same) * x for p, same, x in zip(chances, labels, column, strict=True))
            curve = sum(p * (1 - p) * x * x for p, x in zip(chances, column, strict=True))
            weight = weights[name] - (slope + RIDGE * weights[name]) / (curve + RIDGE)
            if name != "bias":
                weight = min(weight, 0.0) if name in AGAINST else max(weight, 0.0)
            step, weights[name] = weight - weights[name], weight
            logits = [logit + step * x for logit, x in zip(logits, column, strict=True)]
    bias = weights.pop("bias") - sum(map(mul, weights.values(), means))
    return Model(CREDIT, round(bias, 2), {name: round(w, 2) for name, w in weights.items()}, THRESHOLD)


def main() -> None:
    """Learn from all tuning data and write the model that the package ships."""
    model = learn(real_pairs() + written_pairs("tune"))
    MODEL_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")
    print(f"wrote {MODEL_FILE}")


if __name__ == "__main__":
    main()
