"""Fixes that take opposite sides on one axis, about one thing."""

import msgspec

from reviewgate.matching.advice.axes import Axis, Cue
from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.things import NOTHING, Context, Thing, describe, mentioned, same, touches


class Stance(msgspec.Struct, frozen=True):
    """A side taken on an axis."""

    axis: Axis
    pole: str
    wanted: bool
    thing: Thing
    """What it is taken about; empty where the clause says "it" or nothing."""
    scope: Thing
    """Everything else that the clause mentions."""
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
    return Stance(cue.axis, cue.pole, clause.signs[cue.places[0]] > 0, thing, scope, clause)


def _opposed(one: Stance, other: Stance) -> bool:
    if one.pole == other.pole:
        return one.wanted != other.wanted
    return one.wanted and other.wanted


def _one_thing(one: Stance, mine: Context, other: Stance, theirs: Context) -> bool:
    if one.thing and other.thing:
        if same(one.thing, other.thing):
            return True
        there, here = mentioned(one.thing, theirs.everything), mentioned(other.thing, mine.everything)
        if one.thing.names and other.thing.names:
            return (there and here) or mentioned(one.thing, other.scope) or mentioned(other.thing, one.scope)
        return there or here
    if one.axis.named:
        return mentioned(one.thing or mine.subject, other.thing or theirs.everything) or mentioned(
            other.thing or theirs.subject, one.thing or mine.everything
        )
    left, right = one.thing or mine.subject, other.thing or theirs.subject
    if left.names and right.names:
        return touches(left, theirs.everything) or touches(right, mine.everything)
    return True


def find_opposed(
    ours: list[Stance], mine: Context, others: list[Stance], theirs: Context
) -> tuple[Stance, Stance] | None:
    """Two stances on one axis that exclude each other, unless the fixes also agree on it."""
    found = None
    for one in ours:
        for other in others:
            if one.pole == other.pole and one.wanted == other.wanted:
                if _one_thing(one, mine, other, theirs):
                    return None
            elif found is None and _opposed(one, other) and _one_thing(one, mine, other, theirs):
                found = one, other
    return found
