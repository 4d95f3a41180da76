"""Tell what a claim is broadly worried about, such as speed or security, by `data/concerns.txt`."""

import re
from functools import cache, lru_cache

from reviewgate.matching.advice.tokens import read_sections


@cache
def _patterns(section: str) -> dict[str, re.Pattern[str]]:
    rows = read_sections("concerns.txt")[section]
    written = {name: row.strip().replace(", ", "|").replace("~", r"\w*") for name, row in rows.items()}
    return {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in written.items()}


@lru_cache(maxsize=1 << 12)
def concerns(claim: str, section: str = "concerns") -> frozenset[str]:
    """Return the names of the rows that a claim matches."""
    text = claim.lower().replace("`", "").replace("’", "'")
    return frozenset(name for name, pattern in _patterns(section).items() if pattern.search(text))


def share_a_concern(ours: str, theirs: str) -> bool:
    """Return whether one change could well answer both claims."""
    one, other = concerns(ours), concerns(theirs)
    return bool(one & other) or {"upkeep"} in (one, other)


def state_two_concerns(ours: str, theirs: str) -> bool:
    """Return whether each claim states a concern of its own, and not just a symptom."""
    return not share_a_concern(ours, theirs) and all(
        concerns(claim) - {"failure"} for claim in (ours, theirs)
    )
