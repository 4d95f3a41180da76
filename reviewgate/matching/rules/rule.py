"""What is known of one rule, and when two rules report the same problem."""

from functools import lru_cache

from msgspec import Struct

from reviewgate.matching.rules import tables
from reviewgate.model.scales import Category


class Rule(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A check, whichever tool ran it and however that tool spells it."""

    keys: tuple[str, ...] = ()
    """Rules that report the same problem share a key. `same_rule` has the last word."""
    category: Category | None = None
    specific: bool = False
    """The id, or failing that the start of the message, names one check."""
    specificity: int = 0
    """The higher, the more the id tells a reader."""
    whole_file: bool = False
    """It is about the file, so the line that the tool cites is no part of its identity."""
    tool: str = ""
    id: str = ""
    checks: tuple[str, ...] = ()
    """What the id means, as `family:id`, if the tables list it."""


class Kinship(Struct, frozen=True):
    """How sure it is, from 0 to 1, that two members are one problem, and the evidence in words."""

    score: float
    reason: str


@lru_cache(maxsize=1024)
def prose_rule(cwes: tuple[int, ...]) -> Rule:
    """The rule of a member that a person or a model wrote: no more than the weaknesses that it cites."""
    return Rule(keys=tuple(sorted(tables.cwe_keys(cwes)))) if cwes else Rule()


@lru_cache(maxsize=16384)
def same_rule(a: Rule, b: Rule) -> Kinship | None:
    """Whether two rules report the same problem. The order of the two does not matter."""
    shared = sorted(set(a.keys).intersection(b.keys))
    if not shared:
        return None
    kinds = {key.partition(":")[0] for key in shared}
    if kinds != {"cwe"}:
        if a.id == b.id:
            return Kinship(1.0, f"same rule {a.id}")
        first, second = sorted((f"{a.tool} {a.id}".strip(), f"{b.tool} {b.id}".strip()))
        origin = ", by the config" if kinds <= {"config", "cwe"} else ""
        score = 0.95 if kinds <= {"close", "cwe"} else 1.0
        return Kinship(score, f"equivalent rules {first} and {second}{origin}")
    # A CWE is wider than a check. It decides only where nothing says that the checks differ.
    if (a.checks and b.checks) or (a.specific and b.specific and a.tool == b.tool):
        return None
    return Kinship(0.8, f"same weakness {shared[0].replace('cwe:', 'CWE-')}")
