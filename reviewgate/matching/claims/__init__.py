"""Whether two claims in prose describe the same problem."""

import re

import msgspec

__all__ = ["Claim", "Likeness", "compare_claims", "parse_claim"]


class Claim(msgspec.Struct, frozen=True):
    """A claim, ready to compare."""

    keys: tuple[str, ...]
    words: frozenset[str]


class Likeness(msgspec.Struct, frozen=True):
    """How alike two claims are, and why."""

    score: float
    same: bool
    near: bool
    reason: str


def parse_claim(text: str) -> Claim:
    """Read a claim's content words."""
    words = frozenset(re.findall(r"\w+", text[:4000].casefold()))
    return Claim(tuple(sorted(words, key=lambda word: (-len(word), word))[:12]), words)


def compare_claims(a: Claim, b: Claim, code: str | None = None) -> Likeness:
    """Compare two claims about the same place."""
    shared = a.words & b.words
    score = len(shared) / len(a.words | b.words) if shared else 0.0
    return Likeness(
        score, score >= 0.6, 0.2 <= score < 0.6, "both claims speak of " + ", ".join(sorted(shared)[:4])
    )
