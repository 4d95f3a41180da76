"""Pairs of plain, short advice, drawn from templates. The written sets have few, and reviewers many."""

import random
import re

from benchmarks.quality.claim_pairs import HERE
from benchmarks.quality.conflict_pairs import Pair
from reviewgate.matching.advice import Advice, parse_advice

DRAWS = 6
"""How many pairs are drawn for each line."""
_OPPOSITE = {"+": "-", "-": "+", "*": "*"}
_NAMES = "load parse_row sendMail total fetchUser render idx cfg flush close token retries Widget encode span"
FILLERS = {
    "x": [f"`{name}`" for name in _NAMES.split()],
    "y": ["`commit`", "`Buffer`", "`notify`", "`to_json`", "`unlink`"],
    "new": ["`deadline`", "`width`", "`build_index`", "`crc`", "`owner`", "`isReady`", "`limit`", "`lookup`"],
    "n": [
        "null check",
        "guard",
        "retry",
        "assertion",
        "comment",
        "test",
        "bounds check",
        "fallback",
        "index",
    ],
    "q": ["timeout", "batch size", "pool size", "limit", "buffer size", "retry count", "delay"],
}


def _sections() -> dict[str, list[str]]:
    text = (HERE / "data" / "conflict-drills.txt").read_text(encoding="utf-8")
    blocks = [block.strip().splitlines() for block in text.split("\n\n")[1:]]
    return {head.strip("[]"): lines for head, *lines in blocks}


def _slots(line: str) -> set[str]:
    return set(re.findall(r"{([xnq])}", line.partition(" => ")[2]))


def drills() -> list[Pair]:
    """The same pairs every time."""
    chooser = random.Random(0)
    sections = _sections()
    headlines = [each.strip() for line in sections.pop("headlines") for each in line[1:].split("|")]

    def read(line: str, filling: dict[str, str], bare: bool) -> Advice:
        claim, _, fix = line[2:].format(**filling).partition(" => ")
        return parse_advice(
            fix + chooser.choice(["", "."]), chooser.choice([*headlines, "", ""]) if bare else claim
        )

    pairs = []
    for lines in sections.values():
        for _ in range(DRAWS * len(lines)):
            one = chooser.choice(lines)
            opposed = one[0] == "*" or (one[0] != "=" and chooser.random() < 0.75)
            sign = _OPPOSITE[one[0]] if opposed else one[0]
            other = chooser.choice([line for line in lines if line != one and line[0] == sign])
            drawn = {slot: chooser.sample(words, 2) for slot, words in FILLERS.items()}
            ours = {slot: words[0] for slot, words in drawn.items()}
            apart = _slots(one) & _slots(other) if chooser.random() < 0.4 else set()
            theirs = ours | {slot: drawn[slot][1] for slot in {"new", *apart}}
            bare = chooser.random() < 0.4
            pairs.append(Pair(read(one, ours, bare), read(other, theirs, bare), opposed and not apart))
    return pairs
