"""The exact rules: clauses of two fixes that exclude each other."""

import msgspec

from reviewgate.matching.advice.acts import Evidence
from reviewgate.matching.advice.amounts import find_opposite_amounts
from reviewgate.matching.advice.clauses import Clause, quote
from reviewgate.matching.advice.naming import names_differ
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.rivals import find_opposite_acts, find_rival_acts
from reviewgate.matching.advice.settings import find_rival_settings
from reviewgate.matching.advice.stances import find_opposed


class Ruling(msgspec.Struct, frozen=True):
    """What a rule found."""

    nature: str
    quotes: tuple[str, str]
    opposite: bool
    """One fix undoes or forbids the other. Else they are rivals: two futures for one thing."""


def _on_an_axis(a: Advice, b: Advice, same_problem: bool) -> Evidence | None:
    for nature, stances in a.stances.items():
        if nature not in b.stances or (same_problem and stances[0].axis.remedies):
            continue
        if pair := find_opposed(stances, a.context, b.stances[nature], b.context):
            return nature, pair[0].clause, pair[1].clause
    return None


def _quote(side: Advice, clause: Clause) -> str:
    """A short fix word for word, and of a long one the clause that matters."""
    return quote(clause.tokens) if side.gist.endswith("...") or "```" in side.gist else side.gist


def _ruling(a: Advice, b: Advice, evidence: Evidence, opposite: bool) -> Ruling:
    nature, one, other = evidence
    if any(act.clause is one for act in b.acts.every):
        a, b = b, a
    return Ruling(nature, (_quote(a, one), _quote(b, other)), opposite)


def apply_rules(a: Advice, b: Advice, same_problem: bool) -> Ruling | None:
    """The first rule that the two fixes break. Rivals for one problem are remedies to choose from."""
    if evidence := (
        _on_an_axis(a, b, same_problem)
        or find_opposite_amounts(a.amounts, a.context, b.amounts, b.context, same_problem)
        or find_opposite_acts(a.acts, b.acts)
    ):
        return _ruling(a, b, evidence, opposite=True)
    if same_problem:
        return None
    if a.naming and b.naming and names_differ(a.naming, b.naming):
        return Ruling("rename", (a.gist, b.gist), opposite=False)
    evidence = find_rival_acts(a.acts, b.acts) or find_rival_settings(a.settings, b.settings)
    return _ruling(a, b, evidence, opposite=False) if evidence else None
