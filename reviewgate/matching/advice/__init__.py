"""Whether two pieces of advice can both be followed."""

import re

import msgspec

__all__ = ["Advice", "Clash", "find_clash", "parse_advice"]

_AXES = (
    ("inline-vs-extract", {"inline"}, {"extract"}),
    ("add-vs-remove", {"add", "keep"}, {"remove", "delete", "drop"}),
    ("lock-scope", {"hold"}, {"release"}),
    ("raise-vs-lower", {"increase", "raise"}, {"decrease", "reduce", "lower"}),
)


class Advice(msgspec.Struct, frozen=True):
    """What one fix does, and to which things."""

    words: frozenset[str]
    names: frozenset[str]


class Clash(msgspec.Struct, frozen=True):
    """Why two fixes cannot both be followed."""

    nature: str
    summary: str


def parse_advice(fix: str, claim: str, code: str | None = None) -> Advice:
    """Read a fix, with its claim as context."""
    fix = fix[:1000]
    names = re.findall(r"`(\w+)", fix) or re.findall(r"`(\w+)", claim[:1000])
    return Advice(frozenset(re.findall(r"\w+", fix.lower())), frozenset(names))


def find_clash(a: Advice, b: Advice, *, same_problem: bool = False) -> Clash | None:
    """The evidence that no edit can follow both, if there is any."""
    shared = a.names & b.names
    if not shared or (a.words | b.words) & {"not", "t", "never", "avoid"}:
        return None
    for nature, one, other in _AXES:
        if (a.words & one and b.words & other) or (b.words & one and a.words & other):
            return Clash(nature, f"The fixes pull `{min(shared)}` in opposite directions.")
    return None
