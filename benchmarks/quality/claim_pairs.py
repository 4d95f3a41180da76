"""Labelled pairs of claims, for learning and measuring duplicate matching."""

import json
import os
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("REVIEWGATE_DATA", HERE.parents[2] / "shared" / "data"))
REAL_PAIRS = DATA / "matching" / "pairs-dev.jsonl"
TUNING_PARTS = ("tune", "tune, longer")


class Pair(NamedTuple):
    """Two claims. Pairs of one `group` are never on both sides of a split."""

    group: str
    a: str
    b: str
    same: bool


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def real_pairs() -> list[Pair]:
    """AI reviewers' findings from Code Review Bench (withmartian/code-review-benchmark, MIT), by project."""
    if not REAL_PAIRS.is_file():
        raise SystemExit(f"{REAL_PAIRS} is missing: set REVIEWGATE_DATA to the folder of third-party samples")
    return [
        Pair(row["project"], row["a"]["text"], row["b"]["text"], row["same"]) for row in _rows(REAL_PAIRS)
    ]


def written_pairs(*parts: str) -> list[Pair]:
    """Every pair of model-written claims about one place, from parts such as `tune` or `held-out`."""
    pairs = []
    for row in _rows(HERE / "data" / "claims.jsonl"):
        if row["part"] in parts:
            claims = [(index, text) for index, texts in enumerate(row["problems"]) for text in texts]
            pairs += [Pair(row["place"], a, b, i == j) for (i, a), (j, b) in combinations(claims, 2)]
    return pairs
