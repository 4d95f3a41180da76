"""Measures conflict detection: `python -m benchmarks.quality.conflicts [--errors] [--held-out]`."""

import argparse
import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from reviewgate.matching.advice import Advice, find_clash, parse_advice

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("REVIEWGATE_DATA", HERE.parents[2] / "shared" / "data"))
TUNED = {
    "dev": DATA / "matching" / "conflicts-dev.jsonl",
    "a": HERE / "data" / "conflicts-a.jsonl",
    "b": HERE / "data" / "conflicts-b.jsonl",
}
HELD_OUT = HERE / "data" / "conflicts-c.jsonl"
"""Only totals are ever printed for this set, so that nobody tunes on it."""

ANTONYMS = [
    ("add keep", "remove delete drop"),
    ("inline", "extract"),
    ("hold", "release"),
    ("raise increase", "lower decrease reduce"),
    ("async", "sync synchronous"),
    ("enable", "disable"),
]


class Side(msgspec.Struct, frozen=True):
    """One reviewer's finding."""

    claim: str
    fix: str

    def read(self) -> Advice:
        return parse_advice(self.fix, self.claim)


class Pair(msgspec.Struct, frozen=True):
    """Two findings on the same lines, and whether they conflict."""

    id: str
    a: Side
    b: Side
    label: str


def load(path: Path) -> list[Pair]:
    """The pairs of one set."""
    return msgspec.json.Decoder(Pair).decode_lines(path.read_bytes())


def clashes(pair: Pair) -> bool:
    """Our answer."""
    return find_clash(pair.a.read(), pair.b.read()) is not None


def antonyms(pair: Pair) -> bool:
    """The baseline's answer: the fixes hold opposite verbs."""
    a, b = (set(side.fix.lower().split()) for side in (pair.a, pair.b))
    return any(
        x.intersection(one.split()) and y.intersection(other.split())
        for one, other in ANTONYMS
        for x, y in ((a, b), (b, a))
    )


def score(pairs: list[Pair], predict: Callable[[Pair], bool] = clashes) -> tuple[float, float]:
    """Precision and recall."""
    flagged = [pair.label == "conflict" for pair in pairs if predict(pair)]
    conflicts = sum(pair.label == "conflict" for pair in pairs)
    return sum(flagged) / max(len(flagged), 1), sum(flagged) / conflicts


def _row(name: str, pairs: list[Pair]) -> None:
    figures = (*score(pairs), *score(pairs, antonyms))
    print("{:14}{:6}{:11.3f}{:8.3f}{:20.3f}{:8.3f}".format(name, len(pairs), *figures))


def _noise(name: str, pairs: list[tuple[Advice, Advice]]) -> None:
    flagged = sum(find_clash(a, b) is not None for a, b in pairs)
    print(f"{name}: {flagged:,} of {len(pairs):,} flagged ({flagged / len(pairs):.2%})")


def _quietness(pairs: list[Pair]) -> None:
    """How often findings that were not written to disagree are flagged all the same."""
    strangers = itertools.permutations([(pair.a.read(), pair.b.read()) for pair in pairs], 2)
    _noise("fixes from different pairs", [(one[0], other[1]) for one, other in strangers])
    corpus = DATA / "matching" / "corpus-dev.jsonl"
    if corpus.is_file():
        reviews: dict[str, list[Advice]] = {}
        for row in map(json.loads, corpus.read_text(encoding="utf-8").splitlines()):
            reviews.setdefault(row["pr"], []).append(parse_advice(row["text"], row["text"]))
        _noise(
            "real comments on one pull request, each read whole as a fix",
            [pair for review in reviews.values() for pair in itertools.combinations(review, 2)],
        )


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the mistakes on the tuning sets")
    parser.add_argument("--held-out", action="store_true", help="also score the held-out set, totals only")
    options = parser.parse_args()
    if not TUNED["dev"].is_file():
        print("skipping the third-party sets: set REVIEWGATE_DATA")
    sets = {name: load(path) for name, path in TUNED.items() if path.is_file()}
    print(
        f"{'conflicts':14}{'pairs':>6}{'precision':>11}{'recall':>8}{'antonyms: precision':>20}{'recall':>8}"
    )
    for name, pairs in sets.items():
        _row(f"{name} (tuned on)", pairs)
    if options.held_out:
        _row("c (held out)", load(HELD_OUT))
    tuned = [pair for pairs in sets.values() for pair in pairs]
    _quietness(tuned)
    for pair in tuned if options.errors else ():
        if clashes(pair) != (pair.label == "conflict"):
            print(f"\n{pair.id} is {pair.label}\n  {pair.a.fix}\n  {pair.b.fix}")


if __name__ == "__main__":
    main()
