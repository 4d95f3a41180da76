"""Learns the weights for conflicts: `python -m benchmarks.quality.learn_conflicts`.

The real comments derive from Code Review Bench (withmartian/code-review-benchmark, MIT). All pairs with a
conflict in them are model-written and model-labelled. Every draw is seeded. Run `learn_textbook` before it.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.quality import conflict_pairs
from benchmarks.quality.conflict_drills import drills
from benchmarks.quality.conflict_pairs import TRAINING_ONLY, TUNING, Pair
from reviewgate.matching.advice import Advice
from reviewgate.matching.advice.disagreement import is_direct_opposite, possible_conflict
from reviewgate.matching.advice.scorer import (
    BIAS,
    FAMILIES,
    MAX_WORDING,
    MODEL_FILE,
    Model,
    Signals,
    Wording,
    conflict_chance,
    one_thing,
    opposition,
    read_wording,
    strength,
    weigh_wording,
    weighted_sum,
)

CREDIT = (
    "Learned from model-written pairs and from Code Review Bench (withmartian/code-review-benchmark, MIT), "
    "by benchmarks/quality/learn_conflicts.py."
)
THRESHOLD = 0.7
"""With `textbook` and each writer left out, this gives a precision of about .95, adversarial sets aside."""
FOLDS = (("dev", "e", "h", "k"), ("a", "f", "l"), ("b", "g", "m"), ("c", "i", "n"), ("d", "j", "o"))
WEIGHTS = {
    "written": 1.0,
    "training": 1.0,
    "drills": 0.5,
    "strangers": 0.2,
    "neighbours": 0.02,
    "duplicates": 0.45,
}
SIGNAL_RIDGE, PATTERN_RIDGE = 3.0, 2.0
LEAST_USES = 3
"""A pattern gets a weight only if this many written pairs show it."""
LEAST_WEIGHT = 0.062
AGAINST = ("own_", "agreed_")
"""These may only count against a conflict and other signals only for it, which keeps odd pairs quiet."""
STEPS = 100


class Features(NamedTuple):
    """What the weights are applied to."""

    one_thing: Signals
    opposition: Signals
    wording: Wording


def read_features(a: Advice, b: Advice) -> Features:
    """Return the features of a pair."""
    return Features(one_thing(a, b) | BIAS, opposition(a, b) | BIAS, read_wording(a, b))


def weigh(features: Features, model: Model) -> float:
    """Return the chance of a conflict."""
    same = weighted_sum(model.one_thing, features.one_thing)
    opposed = weighted_sum(model.opposition, features.opposition)
    return conflict_chance(same, opposed, weigh_wording(features.wording, model))


class Example(NamedTuple):
    """A pair, and what can be said of it without weights."""

    kind: str
    source: str
    pair: Pair
    features: Features | None
    """None if there are no reason to suspect it."""
    direct_opposite: bool

    def chance(self, model: Model) -> float:
        """How likely the conflict is."""
        return 0.0 if not self.features else 1.0 if self.direct_opposite else weigh(self.features, model)


def _example(kind: str, source: str, pair: Pair) -> Example:
    a, b = sorted((pair.a, pair.b), key=lambda side: side.key)
    if not possible_conflict(a, b, pair.same_problem):
        return Example(kind, source, pair, None, False)
    return Example(kind, source, pair, read_features(a, b), is_direct_opposite(a, b))


def groups() -> list[tuple[str, str, list[Pair]]]:
    """All tuning data, by kind and source. The real pull requests are dealt out among the sets."""
    if not TUNING["dev"].is_file():
        raise SystemExit(
            f"{TUNING['dev']} is missing: set REVIEWGATE_DATA to the folder of third-party samples"
        )
    found = [("training", "", conflict_pairs.written(TRAINING_ONLY)), ("drills", "", drills())]
    for name, path in TUNING.items():
        pairs = conflict_pairs.written(path)
        found += [("written", name, pairs), ("strangers", name, conflict_pairs.strangers(pairs))]
    neighbours, duplicates = conflict_pairs.real_neighbours(), conflict_pairs.real_duplicates()
    for number, review in enumerate(sorted(neighbours.keys() | duplicates.keys())):
        source = FOLDS[number % len(FOLDS)][0]
        found.append(("neighbours", source, neighbours.get(review, [])[::4]))
        found.append(("duplicates", source, duplicates.get(review, [])))
    return found


def examples() -> list[Example]:
    """What the scorer learns from."""
    return [_example(kind, source, pair) for kind, source, pairs in groups() for pair in pairs]


class _Table:
    """One group of features, as a sparse matrix with a weight for each column."""

    def __init__(
        self, rows: list[tuple[list[int], list[float]]], ridge: np.ndarray, signs: np.ndarray
    ) -> None:
        self._rows = np.repeat(np.arange(len(rows)), [len(columns) for columns, _ in rows])
        self._columns = np.concatenate([np.array(columns, dtype=int) for columns, _ in rows])
        self._values = np.concatenate([np.array(values, dtype=float) for _, values in rows])
        self._height, self._ridge, self._signs = len(rows), ridge, signs
        self.weights, self._drift, self._spread = np.zeros((3, len(signs)))

    def totals(self) -> np.ndarray:
        return np.bincount(self._rows, self._values * self.weights[self._columns], self._height)

    def descend(self, errors: np.ndarray, step: int) -> None:
        """One step of Adam, kept within the allowed signs."""
        slopes = np.bincount(self._columns, self._values * errors[self._rows], len(self.weights))
        slopes += self._ridge * self.weights
        self._drift = 0.85 * self._drift + 0.15 * slopes
        self._spread = 0.99 * self._spread + 0.01 * slopes**2
        rate = 0.1 * min(1, step / 8) * (1 - step / STEPS)
        self.weights -= rate * self._drift / (np.sqrt(self._spread / (1 - 0.99**step)) + 1e-6)
        self.weights[self.weights * self._signs < 0] = 0


def _signal_table(rows: list[Signals]) -> _Table:
    signs = np.array([0 if name == "bias" else -1 if name.startswith(AGAINST) else 1 for name in rows[0]])
    columns = list(range(len(signs)))
    return _Table([(columns, list(row.values())) for row in rows], SIGNAL_RIDGE * abs(signs), signs)


def _pattern_table(rows: list[Features], vocabulary: dict[str, list[str]]) -> _Table:
    index: dict[str, dict[str, int]] = {}
    width = 0
    for family, patterns in vocabulary.items():
        index[family] = {pattern: column for column, pattern in enumerate(patterns, width)}
        width += len(patterns)
    cells = []
    for row in rows:
        columns: list[int] = []
        values: list[float] = []
        for family, shown in row.wording.items():
            known = sorted([index[family][pattern] for pattern in shown if pattern in index[family]])
            columns += known
            values += [strength(shown)] * len(known)
        cells.append((columns, values))
    return _Table(cells, np.full(width, PATTERN_RIDGE), np.zeros(width))


def _named(names: Sequence[str], weights: np.ndarray) -> Signals:
    learned = zip(names, weights.tolist(), strict=True)
    return {name: round(weight, 2) for name, weight in learned if abs(weight) >= LEAST_WEIGHT}


def learn(data: list[Example]) -> Model:
    """Fit the product of the two logistic factors to the suspect pairs."""
    rows = [each.features for each in data if each.features]
    weight = np.array([WEIGHTS[each.kind] for each in data if each.features])
    conflict = np.array([each.pair.conflict for each in data if each.features])
    written = [row for row, counts in zip(rows, weight, strict=True) if counts >= 0.5]
    vocabulary = {}
    for family in FAMILIES:
        uses = Counter(pattern for row in written for pattern in row.wording[family])
        vocabulary[family] = sorted(pattern for pattern, count in uses.items() if count >= LEAST_USES)
    same = _signal_table([row.one_thing for row in rows])
    opposed = _signal_table([row.opposition for row in rows])
    wording = _pattern_table(rows, vocabulary)
    for step in range(1, STEPS):
        words = np.minimum(wording.totals(), MAX_WORDING)
        p, q = (1 / (1 + np.exp(-table.totals() - words)) for table in (same, opposed))
        error = weight * np.where(conflict, -1, p * q / (1 - p * q + 1e-9))
        same.descend(error * (1 - p), step)
        opposed.descend(error * (1 - q), step)
        wording.descend(error * (2 - p - q) * (words < MAX_WORDING), step)
    parts = np.split(wording.weights, np.cumsum([len(patterns) for patterns in vocabulary.values()]))
    return Model(
        CREDIT,
        THRESHOLD,
        _named(list(rows[0].one_thing), same.weights),
        _named(list(rows[0].opposition), opposed.weights),
        {family: _named(vocabulary[family], part) for family, part in zip(FAMILIES, parts, strict=False)},
    )


def cross_validate(data: list[Example]) -> list[tuple[Example, float]]:
    """Each example's score, under weights that were learned without any pair by its writer."""
    scored = []
    for fold in FOLDS:
        model = learn([each for each in data if each.source not in fold])
        scored += [(each, each.chance(model)) for each in data if each.source in fold]
    return scored


def main() -> None:
    """Learn from all tuning data and write the model that the package ships."""
    model = learn(examples())
    text = json.dumps(msgspec.to_builtins(model), indent=0, separators=(",", ":"))
    MODEL_FILE.write_text(text + "\n", encoding="utf-8")
    print(f"wrote {MODEL_FILE}")


if __name__ == "__main__":
    main()
