"""What is known of one rule, and when two rules report the same problem."""

from msgspec import Struct

from reviewgate.model.scales import Category


class Rule(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A check, whichever tool ran it and however that tool spells it."""

    keys: tuple[str, ...] = ()
    """Rules that report the same problem share a key. `same_rule` has the last word."""
    category: Category | None = None
    specific: bool = False
    """The id names one check, not a whole linter."""
    specificity: int = 0
    """The higher, the more the id tells a reader."""


class Kinship(Struct, frozen=True):
    """How sure it is, from 0 to 1, that two members are one problem, and the evidence in words."""

    score: float
    reason: str
