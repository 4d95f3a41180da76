"""Reads a claim as what is wrong (failure kinds), what it is wrong with (names), and its other words."""

from itertools import pairwise

import msgspec

from reviewgate.matching.claims.boilerplate import KEPT, cut_boilerplate
from reviewgate.matching.claims.kinds import find_faults
from reviewgate.matching.claims.tokens import BREAK, Token, tokenize
from reviewgate.matching.claims.vocabulary import COMMON, english

_KEYS = 12
_KIND = 1.25
_SPELLS_KIND = 0.2
"""The share of its weight that a word keeps when it spells a kind, which is counted in its own right."""
_NAME_PARTS = 0.7
_FADE, _FADE_OVER = 0.5, 50
"""Words lose half their weight over 50 tokens: a claim goes from the problem to its effects and its fix."""
_NONE = frozenset[str]()


class Claim(msgspec.Struct, frozen=True):
    """A claim, ready to compare. Only `keys` is for use outside this package."""

    keys: tuple[str, ...]
    """Its content terms, the most distinctive first."""
    text: str
    tokens: tuple[Token, ...]
    weights: dict[str, float]
    total: float
    sequence: tuple[str, ...]
    """Its terms in order, without filler."""
    pairs: frozenset[tuple[str, str]]
    kinds: frozenset[str]
    kin: frozenset[str]
    """Its kinds, and those that another reviewer might give to the same fault."""
    spelling: frozenset[str]
    """The terms that spell its kinds."""
    poles: frozenset[str]
    """Its sides of opposites, such as "too large"."""
    names: frozenset[str]
    place: frozenset[str]
    """The names and the words inside them."""
    things: frozenset[str]
    """What the claim may be about: names, uncommon words, and plain words that often name a variable."""
    denied: frozenset[str]
    wanted: frozenset[str]
    """What follows "instead of" or "rather than"."""
    advises: bool


def parse_claim(text: str) -> Claim:
    """Read a claim. The work is bounded however long the text is."""
    said = cut_boilerplate(text)
    tokens = tokenize(said)
    if "```" in text and not any(token.weight == 1 for token in tokens):
        # "Apply this change:" says nothing, so the patch is the claim.
        said = text[:KEPT]
        tokens = tokenize(said)
    table = english()
    found, spelling, denied = find_faults(tokens)
    kinds = _frozen(found - table.opposites.keys())
    weights = dict.fromkeys(sorted(found), _KIND)
    names, place, things = set[str](), set[str](), set[str]()
    sequence = []
    for at, (_, _, term, weight, is_name, parts) in enumerate(tokens):
        if not weight:
            continue
        if weight >= COMMON or is_name or term in table.things:
            sequence.append(term)
        if at in spelling:
            weight *= _SPELLS_KIND
        elif is_name:
            names.add(term)
            weight = max(weight, COMMON)
            for part, part_weight in parts:
                place.add(part)
                weights[part] = max(weights.get(part, 0.0), part_weight * _NAME_PARTS / len(parts))
        elif weight == 1 or term in table.things:
            things.add(term)
        weight *= 1 - _FADE * at / _FADE_OVER if at < _FADE_OVER else 1 - _FADE
        if weight > weights.get(term, 0.0):
            weights[term] = weight
    return Claim(
        keys=_keys(weights, names, kinds, sequence) or (said[:40].casefold(),),
        text=" ".join(said.lower().split()).rstrip(".!。"),
        tokens=tuple([token for token in tokens if token is not BREAK]),
        weights=weights,
        total=sum(weights.values()),
        sequence=tuple(sequence),
        pairs=frozenset(pairwise(sequence)),
        kinds=kinds,
        kin=kinds.union(*[table.related.get(kind, ()) for kind in kinds]) or _NONE,
        spelling=_frozen({tokens[at].term for at in spelling}),
        poles=_frozen(found - kinds),
        names=_frozen(names),
        place=_frozen(place | names),
        things=_frozen(things | names),
        denied=_frozen(denied),
        wanted=_wanted(tokens) if "instead of" in said or "rather than" in said else _NONE,
        advises=not table.advice.isdisjoint([token.stem for token in tokens]),
    )


def _frozen(terms: set[str]) -> frozenset[str]:
    """Most of these sets are empty, and a run can hold 100,000 claims."""
    return frozenset(terms) if terms else _NONE


def _keys(
    weights: dict[str, float], names: set[str], kinds: frozenset[str], sequence: list[str]
) -> tuple[str, ...]:
    """Up to half names, so that a claim that quotes much code keeps its kinds and its words too."""
    ranked = sorted(
        dict.fromkeys([*sorted(kinds), *sequence]) or weights, key=weights.__getitem__, reverse=True
    )
    first = [term for term in ranked if term in names][: _KEYS // 2]
    return tuple(dict.fromkeys(first + ranked))[:_KEYS]


def _wanted(tokens: list[Token]) -> frozenset[str]:
    for at, token in enumerate(tokens):
        if token.stem in ("instead", "rather") and tokens[at + 1 : at + 2] != [BREAK]:
            return frozenset([later.term for later in tokens[at + 2 : at + 7] if later.weight >= COMMON][:3])
    return _NONE
