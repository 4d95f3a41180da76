"""Learns the weights for conflicts: `python -m benchmarks.quality.learn_conflicts`.

The real comments derive from Code Review Bench (withmartian/code-review-benchmark, MIT). All pairs with a
conflict in them are model-written and model-labelled.
"""

from collections import Counter
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.quality import conflict_pairs
from benchmarks.quality.conflict_pairs import TRAINING_ONLY, TUNING, Pair
from reviewgate.matching.advice.scorer import MAX_WORDING, MODEL_FILE, Model
from reviewgate.matching.advice.suspicion import Suspicion, suspect

CREDIT = (
    "Learned from model-written pairs and from Code Review Bench (withmartian/code-review-benchmark, MIT), "
    "by benchmarks/quality/learn_conflicts.py."
)
PRECISION = 0.94
"""The threshold is the lowest at which cross-validation is this precise."""
WEIGHTS = {"written": 1.0, "training": 1.0, "strangers": 0.04, "neighbours": 0.05, "duplicates": 0.15}
SIGNAL_RIDGE, WORD_RIDGE = 2.5, 4.0
LEAST_USES = 6
"""A word gets a weight only if this many written pairs use it."""
LEAST_WEIGHT = 0.03
AGAINST = ("own_", "agreed_")
"""These may only count against a conflict and other signals only for it, which keeps odd pairs quiet."""
STEPS = 400


class Example(NamedTuple):
    """A pair, and what the rules make of it."""

    kind: str
    fold: str
    pair: Pair
    suspicion: Suspicion | None


def examples() -> list[Example]:
    """All tuning data. A set is one fold, and so is each share of the real pull requests."""
    if not TUNING["dev"].is_file():
        raise SystemExit(
            f"{TUNING['dev']} is missing: set REVIEWGATE_DATA to the folder of third-party samples"
        )
    groups = [("training", "", conflict_pairs.written(TRAINING_ONLY))]
    for name, path in TUNING.items():
        pairs = conflict_pairs.written(path)
        groups += [("written", name, pairs), ("strangers", name, conflict_pairs.strangers(pairs))]
    neighbours, duplicates = conflict_pairs.real_neighbours(), conflict_pairs.real_duplicates()
    for number, review in enumerate(sorted(neighbours.keys() | duplicates.keys())):
        fold = list(TUNING)[number % len(TUNING)]
        groups.append(("neighbours", fold, neighbours.get(review, [])))
        groups.append(("duplicates", fold, duplicates.get(review, [])))
    return [
        Example(kind, fold, pair, suspect(pair.a, pair.b, pair.same_problem))
        for kind, fold, pairs in groups
        for pair in pairs
    ]


class _Table:
    """One group of features, as a sparse matrix with a weight for each column."""

    def __init__(self, rows: list[dict[str, float]], names: list[str], ridge: float, signed: bool) -> None:
        index = {name: column for column, name in enumerate(names)}
        cells = [(at, index[n], v) for at, row in enumerate(rows) for n, v in row.items() if v and n in index]
        self._rows, self._columns, self._values = (np.array(each) for each in zip(*cells, strict=True))
        self._height, self._names = len(rows), names
        self._ridge = np.array([0 if name == "bias" else ridge for name in names])
        self._signs = np.array(
            [0 if name == "bias" or not signed else -1 if name.startswith(AGAINST) else 1 for name in names]
        )
        self._weights, self._drift, self._spread = np.zeros((3, len(names)))

    def totals(self) -> np.ndarray:
        return np.bincount(self._rows, self._values * self._weights[self._columns], self._height)

    def descend(self, errors: np.ndarray, rate: float) -> None:
        """One step of Adam, kept within the allowed signs."""
        slopes = np.bincount(self._columns, self._values * errors[self._rows], len(self._names))
        slopes += self._ridge * self._weights
        self._drift = 0.9 * self._drift + 0.1 * slopes
        self._spread = 0.99 * self._spread + 0.01 * slopes**2
        self._weights -= rate * self._drift / (np.sqrt(self._spread) + 1e-8)
        self._weights[self._weights * self._signs < 0] = 0

    def weights(self) -> dict[str, float]:
        learned = zip(self._names, self._weights.tolist(), strict=True)
        return {name: round(weight, 2) for name, weight in learned if abs(weight) >= LEAST_WEIGHT}


def learn(data: list[Example], threshold: float = 0.5) -> Model:
    """Fit the product of the two logistic factors to the suspect pairs."""
    rows = [(each, each.suspicion.features) for each in data if each.suspicion]
    uses = Counter(word for each, features in rows if WEIGHTS[each.kind] >= 1 for word in features.wording)
    vocabulary = sorted(word for word, count in uses.items() if count >= LEAST_USES)
    first = rows[0][1]
    same = _Table([f.one_thing for _, f in rows], list(first.one_thing), SIGNAL_RIDGE, signed=True)
    opposed = _Table([f.opposition for _, f in rows], list(first.opposition), SIGNAL_RIDGE, signed=True)
    wording = _Table([f.wording for _, f in rows], vocabulary, WORD_RIDGE, signed=False)
    conflict = np.array([each.pair.conflict for each, _ in rows])
    weight = np.array([WEIGHTS[each.kind] for each, _ in rows])
    for step in range(STEPS):
        words = np.minimum(wording.totals(), MAX_WORDING)
        p, q = (1 / (1 + np.exp(-table.totals() - words)) for table in (same, opposed))
        error = weight * np.where(conflict, -1, p * q / (1 - p * q + 1e-9))
        rate = 0.06 * (1 - step / STEPS)
        same.descend(error * (1 - p), rate)
        opposed.descend(error * (1 - q), rate)
        wording.descend(error * (2 - p - q) * (words < MAX_WORDING), rate)
    return Model(CREDIT, threshold, same.weights(), opposed.weights(), wording.weights())


def cross_validate(data: list[Example]) -> list[tuple[Example, float]]:
    """Each example's score, under weights that were learned without its fold."""
    scored = []
    for fold in TUNING:
        model = learn([each for each in data if each.fold != fold])
        left_out = (each for each in data if each.fold == fold)
        scored += [(each, each.suspicion.chance(model) if each.suspicion else 0.0) for each in left_out]
    return scored


def _threshold(scored: list[tuple[Example, float]]) -> float:
    written = [(score, each.pair.conflict) for each, score in scored if each.kind == "written"]
    for percent in range(50, 100):
        flagged = [conflict for score, conflict in written if score >= percent / 100]
        if sum(flagged) >= PRECISION * len(flagged):
            return percent / 100
    raise SystemExit(f"no threshold reaches a precision of {PRECISION}")


def main() -> None:
    """Learn from all tuning data and write the model that the package ships."""
    data = examples()
    model = learn(data, _threshold(cross_validate(data)))
    MODEL_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n")
    print(f"wrote {MODEL_FILE}, with a threshold of {model.threshold}")


if __name__ == "__main__":
    main()
