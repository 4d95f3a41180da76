"""Fixes that take opposite sides on one axis, about one thing."""

import msgspec

from reviewgate.matching.advice.axes import Axis, Cue
from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.things import (
    NOTHING,
    Context,
    Thing,
    describe,
    mentioned,
    other_case,
    same,
    touches,
    two_of_a_kind,
)


class Stance(msgspec.Struct, frozen=True):
    """A side taken on an axis."""

    axis: Axis
    pole: str
    wanted: bool
    thing: Thing
    """What it is taken about; empty where the clause says "it" or nothing."""
    scope: Thing
    """Everything else that the clause mentions."""
    case: Thing
    """When it applies: "on 503", "for guests"."""
    clause: Clause


def read_stance(clause: Clause, cue: Cue) -> Stance:
    """The side that a phrase takes in its clause."""
    about = cue.axis.about
    thing = NOTHING
    scope = NOTHING
    for index, (_, start, end) in enumerate(clause.phrases):
        found = describe([clause.tokens[at] for at in range(start, end) if at not in cue.places], about)
        if found:
            scope |= found
            if not thing and (index == 0 or found.names or not clause.phrase("")):
                thing = found
    spent = [clause.tokens[at] for at in cue.places]
    limit = clause.case()
    case = NOTHING if any(token in spent for token in limit) else describe(limit, about)
    return Stance(cue.axis, cue.pole, clause.signs[cue.places[0]] > 0, thing, scope, case, clause)


def _opposed(one: Stance, other: Stance) -> bool:
    if one.pole == other.pole:
        return one.wanted != other.wanted
    return one.wanted and other.wanted


def _one_thing(one: Stance, mine: Context, other: Stance, theirs: Context) -> bool:
    if other_case(one.case, mine, other.case, theirs):
        return False
    if one.axis.single and not (one.thing.names and other.thing.names):
        return True
    if one.thing and other.thing:
        return _one_object(one, mine, other, theirs)
    left, right = one.thing or mine.subject, other.thing or theirs.subject
    if two_of_a_kind(left, mine, right, theirs):
        return False
    related = touches(left, theirs.everything) or touches(right, mine.everything)
    return related or not (one.axis.named or (left.names and right.names))


def _one_object(one: Stance, mine: Context, other: Stance, theirs: Context) -> bool:
    if same(one.thing, other.thing):
        return True
    there, here = mentioned(one.thing, theirs.everything), mentioned(other.thing, mine.everything)
    if one.thing.names and other.thing.names:
        return (there and here) or mentioned(one.thing, other.scope) or mentioned(other.thing, one.scope)
    if there or here:
        return True
    if touches(one.thing, other.thing):
        return False  # Two of a kind: "the read timeout" and "the connect timeout".
    if touches(one.thing, theirs.everything) or touches(other.thing, mine.everything):
        return True
    # An object that its own claim never mentions is more likely a detail of the cure than a second thing.
    anchored = touches(one.thing, mine.claim) and touches(other.thing, theirs.claim)
    return not (one.axis.named or anchored) and touches(mine.claim, theirs.claim)


def _prevailing(stances: list[Stance], pole: str) -> list[Stance]:
    return [stance for stance in stances if stance.pole == pole and stance.wanted] or stances


def find_opposed(
    ours: list[Stance], mine: Context, others: list[Stance], theirs: Context
) -> tuple[Stance, Stance] | None:
    """Two stances on one axis that exclude each other, unless the fixes also agree on it."""
    if prevailing := ours[0].axis.prevails:
        ours, others = _prevailing(ours, prevailing), _prevailing(others, prevailing)
    found = None
    for one in ours:
        for other in others:
            if one.pole == other.pole and one.wanted == other.wanted:
                if _one_thing(one, mine, other, theirs):
                    return None
            elif found is None and _opposed(one, other) and _one_thing(one, mine, other, theirs):
                found = one, other
    return found


def count_sides(ours: dict[str, list[Stance]], theirs: dict[str, list[Stance]]) -> tuple[list[str], int]:
    """The axes on which two fixes take opposite sides, whatever about, and on how many others they meet."""
    shared = ours.keys() & theirs.keys()
    opposed = []
    for nature in shared:
        pairs = [(one, other) for one in ours[nature] for other in theirs[nature]]
        alike = any(one.pole == other.pole and one.wanted == other.wanted for one, other in pairs)
        if not alike and any(_opposed(*pair) for pair in pairs):
            opposed.append(nature)
    return opposed, len(shared) - len(opposed)
