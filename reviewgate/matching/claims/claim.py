"""Reads a claim as what is wrong (failure kinds), what it is wrong with (names), and its other words."""

from itertools import pairwise

import msgspec

from reviewgate.matching.claims.boilerplate import cut_boilerplate
from reviewgate.matching.claims.tokens import BREAK, Token, tokenize
from reviewgate.matching.claims.vocabulary import NOT, NOT_BEFORE, english

_KEYS = 12
_KIND = 1.5
_SPELLS_KIND = 0.3
"""The share of its weight that a word keeps when it spells a kind, which is counted in its own right."""
_NAME_PARTS = 1.0
_NEGATION_REACH = 2


class Claim(msgspec.Struct, frozen=True):
    """A claim, ready to compare. Only `keys` is for use outside this package."""

    keys: tuple[str, ...]
    """Its content terms, the most distinctive first."""
    text: str
    weights: dict[str, float]
    total: float
    shown: dict[str, str]
    """How the reviewer wrote each term."""
    kinds: frozenset[str]
    upkeep: frozenset[str]
    """The kinds that are remarks on upkeep, such as unused code."""
    poles: frozenset[str]
    """Its sides of opposites, such as "too large"."""
    names: frozenset[str]
    place: frozenset[str]
    """The names and the words inside them."""
    subjects: frozenset[str]
    """The names and uncommon words that spell no kind: what the claim is about."""
    sequence: tuple[str, ...]
    """Its terms in order, without filler."""
    pairs: frozenset[tuple[str, str]]
    denies: bool
    advises: bool


def parse_claim(text: str) -> Claim:
    """Read a claim. The work is bounded however long the text is."""
    said = cut_boilerplate(text)
    tokens = tokenize(said)
    table = english()
    found, spelling = _find_kinds(tokens)
    poles = frozenset(found & table.opposites.keys())
    kinds = frozenset(found - poles)
    weights = dict.fromkeys(sorted(found), _KIND)
    shown: dict[str, str] = {}
    names, place, subjects = set[str](), set[str](), set[str]()
    sequence = []
    for at, (word, _, term, weight, is_name, parts) in enumerate(tokens):
        if not weight:
            continue
        if weight >= 0.5 or is_name:
            sequence.append(term)
        if at in spelling:
            weight *= _SPELLS_KIND
        elif is_name:
            names.add(term)
            subjects.add(term)
            weight = max(weight, 0.5)
            for part, part_weight in parts:
                place.add(part)
                weights[part] = max(weights.get(part, 0.0), part_weight * _NAME_PARTS / len(parts))
        elif weight == 1:
            subjects.add(term)
        if weight > weights.get(term, 0.0):
            weights[term] = weight
            shown[term] = word
    ranked = sorted(weights, key=lambda term: (term not in names, -weights[term], -len(term), term))
    return Claim(
        keys=tuple(
            [term for term in ranked if weights[term] >= 0.5][:_KEYS] or ranked[:_KEYS] or [said[:40]]
        ),
        text=" ".join(said.casefold().split()).rstrip(".!。"),
        weights=weights,
        total=sum(weights.values()),
        shown=shown,
        kinds=kinds,
        upkeep=kinds & table.upkeep,
        poles=poles,
        names=frozenset(names),
        place=frozenset(place | names),
        subjects=frozenset(subjects),
        sequence=tuple(sequence),
        pairs=frozenset(pairwise(sequence)),
        denies=any(token.term in (NOT, NOT_BEFORE) for token in tokens),
        advises=not table.advice.isdisjoint([token.stem for token in tokens]),
    )


def _find_kinds(tokens: list[Token]) -> tuple[set[str], set[int]]:
    """The kinds that the tokens name, and the positions of the tokens that spell them."""
    table = english()
    stems = [token.stem for token in tokens]
    kinds: set[str] = set()
    spelling: set[int] = set()
    for at, token in enumerate(tokens):
        for phrase, kind in table.phrases.get(token.stem, ()):
            if stems[at : at + len(phrase)] == phrase:
                kinds.add(kind)
                spelling.update(range(at, at + len(phrase)))
        if token.term in (NOT, NOT_BEFORE):
            for denied in _denied(tokens, at):
                word = tokens[denied]
                if named := table.denied.get(word.stem) or table.denied.get(word.term):
                    kinds.add(named)
                    spelling.add(denied)
                elif word.stem == "used" and not word.shown.isascii():
                    kinds.add("unused code")
    return kinds, spelling


def _denied(tokens: list[Token], at: int) -> list[int]:
    """The words that a negation reaches: those after it, or those before where it ends its clause."""
    ends_clause = at + 1 == len(tokens) or tokens[at + 1] is BREAK
    step = -1 if ends_clause or tokens[at].term == NOT_BEFORE else 1
    reached: list[int] = []
    at += step
    while 0 <= at < len(tokens) and tokens[at] is not BREAK and len(reached) < _NEGATION_REACH:
        if tokens[at].weight:
            reached.append(at)
        elif reached and step > 0:
            break
        at += step
    return reached
