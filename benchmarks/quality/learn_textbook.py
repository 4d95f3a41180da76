"""Learns the stances, and when two of them conflict: `python -m benchmarks.quality.learn_textbook`.

It learns from model-written pairs. Real comments from Code Review Bench (withmartian/code-review-benchmark,
MIT) add pairs that do not conflict.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchmarks.quality import conflict_pairs
from benchmarks.quality.conflict_pairs import TAGGED, Pair, textbook_pairs
from benchmarks.quality.learn_conflicts import groups
from benchmarks.quality.textbook import TUNING
from reviewgate.matching.advice import parse_advice, softmax, stances, textbook
from reviewgate.matching.advice.disagreement import possible_conflict
from reviewgate.matching.advice.topics import may_clash

PLAIN = TAGGED["1"].with_name("stances-plain.txt")
STEPS = 80
LEAST_USES = 4
WEIGHTS = {
    "written": 1,
    "bare": 0.5,
    "training": 2,
    "drills": 2,
    "strangers": 0.2,
    "neighbours": 0.1,
    "duplicates": 0.5,
}
"""Plain wording counts double, because the writers were asked for variety and reviewers are not."""


class Example(NamedTuple):
    features: Mapping[str, float]
    answer: int
    weight: float = 1


def fit(examples: Sequence[Example], ridge: float, rate: float, least: int) -> softmax.Weights:
    """Fit a softmax regression by Adam. A feature whose weights differ by under `least` tenths is dropped."""
    uses = Counter(name for each in examples for name in each.features)
    names = [softmax.BIAS, *sorted(name for name, count in uses.items() if count >= LEAST_USES)]
    index = {name: column for column, name in enumerate(names)}
    cells = [
        (row, index[name], value)
        for row, each in enumerate(examples)
        for name, value in [(softmax.BIAS, 1), *sorted(each.features.items())]
        if name in index
    ]
    rows, columns, values = map(np.array, zip(*cells, strict=True))
    answers, shares = np.array([each.answer for each in examples]), np.array([e.weight for e in examples])
    wanted = np.arange(answers.max() + 1)[:, None] == answers
    weights, drift, spread = np.zeros((3, len(wanted), len(names)))
    for step in range(1, STEPS):
        odds = np.exp([np.bincount(rows, values * each[columns]) for each in weights])
        errors = (odds / odds.sum(axis=0) - wanted) * shares
        slopes = np.array([np.bincount(columns, values * each[rows]) for each in errors]) + ridge * weights
        drift, spread = 0.9 * drift + 0.1 * slopes, 0.99 * spread + 0.01 * slopes**2
        weights -= rate * (1 - step / STEPS) * drift / (np.sqrt(spread / (1 - 0.99**step)) + 0.05)
    tenths = zip(names, np.rint(10 * weights.T).astype(int).tolist(), strict=True)
    return {name: row for name, row in tenths if name == softmax.BIAS or max(row) - min(row) >= least}


@cache
def _tagged_pairs(name: str) -> tuple[list[Pair], list[Pair]]:
    """One writer's pairs, and those with a fix again as a terser reviewer would give them."""
    pairs, bare = textbook_pairs(TAGGED[name]), []
    for number, pair in enumerate(pairs):
        # Only the claims tell two remedies from a conflict.
        if pair.a.key[0] and pair.b.key[0] and pair.axis != "remedies":
            a, b = (parse_advice(side.key[0], "", side.key[2] * (number % 2)) for side in pair[:2])
            bare.append(pair._replace(a=a, b=b, same_problem=False))
    return pairs, bare[::2] + bare[1::4]


def learn_stances(without: str = "") -> softmax.Weights:
    """Learn from the plain fixes, and from the tagged findings of all writers but one."""
    tagged = [
        (side.cues, tag)
        for name in TAGGED
        for pair in chain(*_tagged_pairs(name) if name != without else ())
        for side, tag in zip(pair[:2], pair.stances, strict=True)
    ]
    for tag, fixes in re.findall(r"(?m)^(\w+): (.*)", PLAIN.read_text(encoding="utf-8")):
        tagged += (
            (parse_advice(fix + stop, "").cues, tag) for fix in fixes.split(" | ") for stop in ("", ".")
        )
    examples = [
        Example(dict.fromkeys(cues, stances.cue_value(cues)), stances.STANCES.index(tag))
        for cues, tag in tagged
    ]
    return fit(examples, ridge=0.01, rate=0.4, least=18)


def _tagged() -> Iterator[tuple[str, str, list[Pair]]]:
    """Each writer's stances come from the other writers, so that they err as new ones would."""
    right = []
    for name in TAGGED:
        weights, (pairs, bare) = learn_stances(without=name), _tagged_pairs(name)
        for pair in pairs + bare:
            for side, tag in zip(pair[:2], pair.stances, strict=True):
                stance = vars(side)["stance"] = stances.read_stance(side.cues, weights)
                right += [max(stance, key=stance.__getitem__) == tag] * bool(side.key[1])
        advising = [pair for pair in pairs if pair.a.key[0] and pair.b.key[0]]
        yield "written", name, advising
        yield "bare", name, bare
    print(f"stances, each writer left out: {sum(right):,} of {len(right):,} right")


def _outcome(kind: str, pair: Pair) -> str:
    if pair.conflict:
        return "conflict"
    if kind == "strangers" or pair.axis == "other" or "different" in pair.axis:
        return "different things"
    return "two remedies" if kind == "duplicates" or "remedies" in pair.axis else "compatible"


def _contest(pair: Pair) -> textbook.Contest | None:
    a, b = pair[:2]
    suspect = may_clash(a.topics, b.topics) and possible_conflict(a, b, False)
    return textbook.find_contest(a, b) or (textbook.NO_CONTEST if suspect else None)


def pair_examples() -> list[tuple[str, str, Pair, Example]]:
    """Each pair that may conflict, with its kind and its source."""
    field = [("duplicates", "", pairs) for pairs in conflict_pairs.field_neighbours()]
    own = ("training", "", textbook_pairs(TUNING))
    return [
        (kind, source, pair, Example(features, textbook.OUTCOMES.index(_outcome(kind, pair)), WEIGHTS[kind]))
        for kind, source, pairs in [*_tagged(), *groups(), *field, own]
        for pair in pairs
        if (contest := _contest(pair)) and (features := textbook.read_features(pair.a, pair.b, contest))
    ]


def learn_pairs(examples: Sequence[Example]) -> softmax.Weights:
    """Learn which of `textbook.OUTCOMES` a pair has."""
    return fit(examples, ridge=1, rate=0.1, least=2)


def _write(name: str, weights: softmax.Weights) -> None:
    rows = (f"{json.dumps(feature)}:{str(row).replace(' ', '')}" for feature, row in weights.items())
    (softmax.FOLDER / name).write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
    print(f"wrote {len(weights):,} features to {softmax.FOLDER / name}")


def main() -> None:
    """Write both sets of weights that the package ships."""
    _write(stances.WEIGHTS_FILE, learn_stances())
    _write(textbook.WEIGHTS_FILE, learn_pairs([example for *_, example in pair_examples()]))


if __name__ == "__main__":
    main()
