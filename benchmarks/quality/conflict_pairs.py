"""Labelled pairs of findings, for learning and measuring conflict detection."""

import json
import random
import zlib
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.quality import textbook
from benchmarks.quality.claim_pairs import DATA, HERE
from reviewgate.adapters.markdown import read_body
from reviewgate.matching.advice import Advice, parse_advice, split_advice
from reviewgate.matching.claims import compare_claims, parse_claim

TUNING = {"dev": DATA / "matching" / "conflicts-dev.jsonl"} | {
    name: HERE / "data" / f"conflicts-{name}.jsonl" for name in "abcdefghijklmno"
}
"""Model-written and model-labelled, by writers who had not seen the rules."""
PARTLY_UNREAD = "klmno"
"""A fixed third of each of these was never read, so no word list or signal was fitted to it."""
ADVERSARIAL = ("n", "o")
"""Full of near misses, worded like the conflicts, and so far harder than the other sets."""
TRAINING_ONLY = HERE / "data" / "conflicts-training.jsonl"
"""Written by the model that wrote the rules, so never part of a figure."""
HELD_OUT = {name: HERE / "data" / f"conflicts-{name}.jsonl" for name in "xyz"}
"""Only totals are ever printed for these, so that nobody tunes on them."""
TAGGED = {name: HERE / "data" / f"stances-{name}.txt" for name in "12345"}
"""Textbook conflicts and their near misses, with each stance. Model-written and model-labelled."""

STRANGERS = 2
"""How many findings from other pairs each finding is set against."""


class Pair(NamedTuple):
    """Two findings on the same lines."""

    a: Advice
    b: Advice
    conflict: bool = False
    same_problem: bool = False
    unread: bool = False
    axis: str = ""
    """What its writer says the pair is an example of."""
    stances: tuple[str, ...] = ()


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _merged(one: str, other: str) -> bool:
    """Whether the engine would take the claims for one problem when it looks for conflicts."""
    bar = 0.2 if max(len(one), len(other)) >= 100 else 0.5
    return bool(one and other) and compare_claims(parse_claim(one), parse_claim(other)).score >= bar


@cache
def written(path: Path) -> list[Pair]:
    """The pairs of one set."""
    partly_unread = any(path == TUNING[name] for name in PARTLY_UNREAD)
    return [
        Pair(
            parse_advice(row["a"]["fix"], row["a"]["claim"]),
            parse_advice(row["b"]["fix"], row["b"]["claim"]),
            row["label"] == "conflict",
            _merged(row["a"]["claim"], row["b"]["claim"]),
            partly_unread and zlib.crc32(str(row.get("group", row["id"])).encode()) % 3 == 0,
            row.get("axis", ""),
        )
        for row in _rows(path)
    ]


@cache
def textbook_pairs(path: Path) -> list[Pair]:
    """The pairs of a set in the format of `textbook`, read as the engine reads them."""
    pairs = []
    for kind, _, code, one, other, *stances in textbook.read_rows(path):
        claims, sides = [], []
        for text in (one, other):
            claim, _, fix = text.partition(" => ")
            claims.append(claim)
            sides.append(
                parse_advice(*((fix, claim) if fix else split_advice(claim)), code.replace("\\n", "\n"))
            )
        tags = tuple(" ".join(stances).split())
        pairs.append(Pair(*sides, kind in textbook.CONFLICTS, _merged(*claims), axis=kind, stances=tags))
    return pairs


def strangers(pairs: list[Pair]) -> list[Pair]:
    """Findings from different pairs, which were not written to disagree."""
    chooser = random.Random(0)
    return [
        Pair(one.a, other.b, unread=one.unread or other.unread)
        for one in pairs
        for other in chooser.sample(pairs, STRANGERS)
        if not {one.a.key, one.b.key} & {other.a.key, other.b.key}
    ]


@cache
def _comment(text: str) -> Advice:
    return parse_advice(text, text)


def real_neighbours() -> dict[str, list[Pair]]:
    """By pull request, all pairs of its comments from Code Review Bench, each read whole as a fix."""
    reviews: dict[str, list[Advice]] = {}
    for row in _rows(DATA / "matching" / "corpus-dev.jsonl"):
        reviews.setdefault(row["pr"], []).append(_comment(row["text"]))
    return {name: [Pair(a, b) for a, b in combinations(review, 2)] for name, review in reviews.items()}


def field_neighbours() -> list[list[Pair]]:
    """By file, all pairs of the bots' own comments, with the advice picked out."""
    files: dict[tuple[str, str], list[Advice]] = {}
    for row in _rows(DATA / "matching" / "field-dev.jsonl"):
        body = read_body(row["body"])
        advice, rest = split_advice(body.claim)
        if fix := f"{advice}\n{body.fix or body.suggestion or ''}".strip():
            files.setdefault((row["pr"], row["path"]), []).append(parse_advice(fix, rest))
    return [[Pair(a, b) for a, b in combinations(comments, 2)] for comments in files.values()]


def real_duplicates() -> dict[str, list[Pair]]:
    """By pull request, the pairs of comments from Code Review Bench that are about one problem."""
    reviews: dict[str, list[Pair]] = {}
    for row in _rows(DATA / "matching" / "pairs-dev.jsonl"):
        if row["same"]:
            pair = Pair(_comment(row["a"]["text"]), _comment(row["b"]["text"]), same_problem=True)
            reviews.setdefault(row["pr"], []).append(pair)
    return reviews
