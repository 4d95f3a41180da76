"""Finds what a claim says is wrong: the failure kinds that it names, and the words that it denies."""

from typing import NamedTuple

from reviewgate.matching.claims.tokens import BREAK, Token
from reviewgate.matching.claims.vocabulary import HARMLESS, NOT, NOT_BEFORE, english

_NEGATION_REACH = 2


class Faults(NamedTuple):
    """What `find_faults` read."""

    kinds: set[str]
    spelling: set[int]
    """The positions of the tokens that spell the kinds."""
    denied: set[str]


def find_faults(tokens: list[Token]) -> Faults:
    """Match the vocabulary's phrases, the longest first, and follow each negation."""
    table = english()
    stems = [token.stem for token in tokens]
    found = Faults(set(), set(), set())
    read_to = 0
    for at, token in enumerate(tokens):
        for phrase, kind in table.phrases.get(token.stem, ()):
            end = at + len(phrase)
            if end > read_to and stems[at:end] == phrase:
                read_to = end
                if kind != HARMLESS:
                    found.kinds.add(kind)
                    found.spelling.update(range(at, end))
        if token.term in (NOT, NOT_BEFORE):
            for position in _reach(tokens, at):
                word = tokens[position]
                found.denied.add(word.term)
                if named := table.denied.get(word.stem) or table.denied.get(word.term):
                    found.kinds.add(named)
                    found.spelling.add(position)
    return found


def _reach(tokens: list[Token], at: int) -> list[int]:
    """The words that a negation denies: those after it, or those before where it ends its clause."""
    ends_clause = at + 1 == len(tokens) or tokens[at + 1] is BREAK
    step = -1 if ends_clause or tokens[at].term == NOT_BEFORE else 1
    reached: list[int] = []
    at += step
    while 0 <= at < len(tokens) and tokens[at] is not BREAK and len(reached) < _NEGATION_REACH:
        if tokens[at].weight:
            reached.append(at)
        elif reached and step > 0 and tokens[at].term != "or":
            break
        at += step
    return reached
