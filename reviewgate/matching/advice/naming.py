"""Fixes that give one thing different names, however the name is offered."""

from functools import cache
from itertools import pairwise

import msgspec

from reviewgate.matching.advice.tables import stems
from reviewgate.matching.advice.things import Context
from reviewgate.matching.advice.tokens import Token

MAX_OFFER = 12
"""The most tokens in a fix that only offers a name, as "How about `total`?" does."""


class Naming(msgspec.Struct, frozen=True):
    """What a finding wants of a name."""

    old: frozenset[str]
    new: frozenset[str]
    """Empty where the name is to stay."""


@cache
def _vocabulary() -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """Words of a fix about names, of a claim about names, and of a fix that wants no change."""
    return (
        stems("rename name named spelling christen identifier"),
        stems(
            "name named naming vague unclear cryptic meaningless misleading ambiguous misspelled typo"
            " abbreviation abbreviated jargon convey suffix prefix convention identifier terse descriptive"
            " generic opaque unreadable"
        ),
        stems("keep stay remain leave asis not avoid"),
    )


def read_naming(fix: list[Token], claim: list[Token], context: Context) -> Naming | None:
    """The name that a fix proposes or defends, if it is about a name."""
    asking, complaining, holding = _vocabulary()
    words = [token.stem for token in fix if not token.code]
    told = not asking.isdisjoint(words) or (
        words[:1] == ["call"] and words[1:2] in (["it"], ["them"], ["this"])
    )
    if not told and (
        len(words) > MAX_OFFER or all(token.code or token.stem not in complaining for token in claim)
    ):
        return None
    named = [token.name for token in fix if token.name]
    if (
        any(token.name and before.stem in ("for", "of") for before, token in pairwise(fix))
        and len(named) == 1
    ):
        return None  # "Choose a better name for `x`" offers none.
    old = frozenset(named[:1]) if "renam" in words and len(named) > 1 else context.subject.names
    if not holding.isdisjoint(words[:4]) or "asis" in words or "stay" in words:
        return Naming(old or frozenset(named), frozenset()) if told or old.intersection(named) else None
    new = frozenset(named) - old - context.claim.names
    return Naming(old, new) if len(new) == 1 else None


def names_differ(one: Naming, other: Naming) -> bool:
    """Whether the two want different names for what may be one thing."""
    return one.new != other.new and not (one.old and other.old and one.old.isdisjoint(other.old))
