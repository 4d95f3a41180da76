"""Whether two pieces of advice can both be followed.

A fix is cut into clauses, and each is read four ways: as a side on a known axis (`stances`), as an act on a
thing (`acts`), as a wish for a number (`amounts`), and as a value for a slot (`settings`).
"""

import msgspec

from reviewgate.matching.advice.acts import Acts, Evidence, read_acts
from reviewgate.matching.advice.amounts import NATURE, Amount, find_opposite_amounts, read_amount
from reviewgate.matching.advice.axes import find_cues
from reviewgate.matching.advice.clauses import quote, read_clauses
from reviewgate.matching.advice.literals import fix_tokens
from reviewgate.matching.advice.rivals import find_opposite_acts, find_rival_acts
from reviewgate.matching.advice.settings import Settings, find_rival_settings, read_settings
from reviewgate.matching.advice.stances import Stance, find_opposed, read_stance
from reviewgate.matching.advice.things import Context, read_context
from reviewgate.matching.advice.tokens import MAX_CHARS, tokenize

__all__ = ["Advice", "Clash", "find_clash", "parse_advice"]


class Advice(msgspec.Struct, frozen=True):
    """What one fix does, and to which things."""

    key: tuple[str, str, str]
    """What was read. It orders the two sides, so that a comparison is symmetric."""
    context: Context
    stances: dict[str, list[Stance]]
    acts: Acts
    amounts: list[Amount]
    settings: Settings


class Clash(msgspec.Struct, frozen=True):
    """Why two fixes cannot both be followed."""

    nature: str
    summary: str


def parse_advice(fix: str, claim: str, code: str | None = None) -> Advice:
    """Read a fix. The claim and the quoted code say what "it" and "this" mean."""
    key = fix[:MAX_CHARS], claim[: MAX_CHARS // 2], (code or "")[: MAX_CHARS // 2]
    said, claimed = fix_tokens(key[0], key[2]), tokenize(key[1])
    context = read_context(said, claimed, key[2])
    clauses = read_clauses(said)
    stances: dict[str, list[Stance]] = {}
    amounts = []
    for clause in clauses:
        direction = None
        for cue in find_cues(clause):
            if cue.axis.nature == NATURE:
                direction = cue
            elif not cue.axis.needs or cue.axis.needs & context.everything.terms:
                stances.setdefault(cue.axis.nature, []).append(read_stance(clause, cue))
        if amount := read_amount(clause, direction, claimed):
            amounts.append(amount)
    return Advice(key, context, stances, read_acts(clauses, context), amounts, read_settings(clauses))


def _on_an_axis(a: Advice, b: Advice, same_problem: bool) -> Evidence | None:
    for nature, stances in a.stances.items():
        if nature not in b.stances or (same_problem and stances[0].axis.remedies):
            continue
        if pair := find_opposed(stances, a.context, b.stances[nature], b.context):
            return nature, pair[0].clause, pair[1].clause
    return None


def find_clash(a: Advice, b: Advice, *, same_problem: bool = False) -> Clash | None:
    """The evidence that no edit can follow both fixes, if there is any.

    With `same_problem`, two different remedies are no conflict, and opposite advice still is.
    """
    if a.key[0] == b.key[0]:
        return None
    if b.key < a.key:
        a, b = b, a
    evidence = (
        _on_an_axis(a, b, same_problem)
        or find_opposite_amounts(a.amounts, a.context, b.amounts, b.context, same_problem)
        or find_opposite_acts(a.acts, b.acts)
    )
    if evidence is None and not same_problem:
        evidence = find_rival_acts(a.acts, b.acts) or find_rival_settings(a.settings, b.settings)
    if evidence is None:
        return None
    nature, one, other = evidence
    return Clash(nature, f'One fix says "{quote(one.tokens)}", the other "{quote(other.tokens)}".')
