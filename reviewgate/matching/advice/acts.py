"""What a fix adds, keeps, removes, replaces, renames and moves, whatever the topic."""

import msgspec

from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.things import (
    NOTHING,
    Context,
    Thing,
    apart,
    describe,
    mentioned,
    same,
    sorts,
    touches,
)

_WANTING = ("add", "keep", "use")
_YIELDING = ("return", "giv", "throw", "rais", "stor", "send", "set", "writ", "tak", "accept")
_EARLIER, _LATER = ("befor", "abov"), ("after", "below")

Evidence = tuple[str, Clause, Clause]
"""The nature of a clash, and the clause of each side that shows it."""


class Act(msgspec.Struct, frozen=True):
    """One verb, and what it acts on."""

    kind: str
    verb: str
    negated: bool
    thing: Thing
    implied: bool
    """The clause says "it" or "this function", and the thing comes from the claim."""
    goal: Thing
    """What the thing is to become, or where it is to go."""
    place: Thing
    """The other noun phrases."""
    clause: Clause


class Acts(msgspec.Struct, frozen=True):
    """The acts of one fix, sorted for comparing."""

    every: list[Act]
    wanted: list[Act]
    unwanted: list[Act]
    context: Context


def _read_act(clause: Clause, referent: Thing) -> Act:
    verb = clause.words[clause.verb] if clause.verb >= 0 else ""
    kind = clause.kind or "use"
    direct = clause.phrase("")
    thing = describe(direct)
    goal = describe(clause.phrase("with", "to", "into", "for", "as", "by", "infavorof"))
    if "nam" in clause.words and not goal and kind in ("keep", "use", "other"):
        kind = "keep-name" if kind == "keep" else "rename"
        thing, goal = (thing, goal) if kind == "keep-name" else (NOTHING, thing)
    elif (
        verb in ("call", "nam", "spell")
        and direct
        and direct[0].stem in ("it", "this", "them")
        and thing.names
    ):
        kind, thing, goal = "rename", NOTHING, thing
    elif kind == "replace" and (source := describe(clause.phrase("from"))):
        thing = source
    elif kind == "keep" and len(direct) > 1 and direct[0].stem in ("it", "them"):
        kind, thing = "improve", NOTHING
    implied = not thing and (bool(direct) or kind in ("rename", "remove", "replace"))
    if implied:
        thing = Thing(referent.names, referent.words, referent.terms | thing.terms)
    place = describe(clause.tokens[clause.phrases[1][1] :]) if len(clause.phrases) > 1 else NOTHING
    return Act(kind, verb, clause.negated, thing, implied, goal, place, clause)


def _read_asides(act: Act, wanted: list[Act], unwanted: list[Act]) -> None:
    """Note what a clause asks for without "add" or "use", and rules out with "un-"."""
    clause = act.clause
    if act.negated or act.kind == "remove":
        return
    for token in clause.tokens:
        if token.denies and (
            act.kind == "keep" or act.verb in ("mak", "should") or clause.phrases[0][1] == 0
        ):
            unwanted.append(msgspec.structs.replace(act, kind="use", thing=describe([token]), place=NOTHING))
            wanted[:] = [other for other in wanted if other.clause is not clause]
            return
    if act.kind not in ("other", "improve") or not act.verb:
        return
    means = [describe(clause.phrase("with", "as", "via"))]
    if act.verb in _YIELDING:
        articles = [
            at for at, word in enumerate(clause.words) if word in ("a", "an") and at > clause.verb + 1
        ]
        means.append(describe(clause.tokens[articles[0] : articles[0] + 3]) if articles else act.thing)
    wanted += [
        msgspec.structs.replace(act, kind="use", thing=thing, place=NOTHING)
        for thing in means
        if thing and not act.implied
    ]


def read_acts(clauses: list[Clause], context: Context) -> Acts:
    """The acts of a fix."""
    every, wanted, unwanted = [], [], []
    referent = context.subject
    for clause in clauses:
        if clause.purpose:
            continue
        act = _read_act(clause, referent)
        every.append(act)
        if act.thing.names and not act.negated:
            referent = act.thing
        if act.kind in _WANTING:
            (unwanted if act.negated else wanted).append(act)
        elif act.kind == "remove":
            (wanted if act.negated else unwanted).append(act)
        elif act.kind == "replace" and act.negated:
            wanted.append(act)
        elif act.kind == "replace" and act.goal:
            wanted.append(msgspec.structs.replace(act, thing=act.goal, implied=False, place=NOTHING))
            if act.verb in ("replac", "swap") or "from" in clause.words:
                unwanted.append(msgspec.structs.replace(act, place=NOTHING))
        _read_asides(act, wanted, unwanted)
    return Acts(every, wanted, unwanted, context)


def _same_target(one: Act, ours: Acts, other: Act, theirs: Acts) -> bool:
    if not same(one.thing, other.thing):
        return False
    if one.thing.names & other.thing.names:
        if bool(one.thing.words) != bool(other.thing.words):
            # "Remove `x`" and "add an `x` check" meet only if both speak of the check.
            words, side = (one.thing.words, theirs) if one.thing.words else (other.thing.words, ours)
            if not words & side.context.everything.terms and (one.implied or other.implied):
                return False
        return not (
            one.place.names
            and other.place.names
            and apart(one.place, ours.context, other.place, theirs.context)
        )
    if one.place and other.place:
        return touches(one.place, theirs.context.everything) or touches(other.place, ours.context.everything)
    return True


def _add_against_remove(ours: Acts, theirs: Acts) -> Evidence | None:
    for gone in ours.unwanted:
        for kept in theirs.wanted:
            if not _same_target(gone, ours, kept, theirs):
                continue
            # Whoever removes a thing in one place and adds it in another is moving or reshaping it.
            if any(same(act.thing, kept.thing) for act in ours.wanted if not act.implied) or any(
                same(act.thing, gone.thing) for act in theirs.unwanted
            ):
                continue
            if kept.kind == "add" or gone.kind == "add":
                return "add-vs-remove", gone.clause, kept.clause
            if gone.kind == "remove":
                return "keep-vs-delete", gone.clause, kept.clause
            return "use-vs-avoid", gone.clause, kept.clause
    return None


def _do_against_do_not(ours: Acts, theirs: Acts) -> Evidence | None:
    for banned in ours.every:
        frozen = banned.kind == "keep" and "asis" in banned.clause.words and not banned.negated
        if frozen or banned.kind == "keep-name":
            kinds = ("rename", "replace", "move", "remove") if frozen else ("rename",)
            for act in theirs.every:
                if (
                    act.kind in kinds
                    and not act.negated
                    and (same(banned.thing, act.thing) or not banned.thing)
                ):
                    return "keep-vs-change", banned.clause, act.clause
        if not banned.negated or banned.kind in _WANTING or not banned.verb:
            continue
        if any(act.verb == banned.verb and not act.negated for act in ours.every):
            continue
        for act in theirs.every:
            if (
                act.verb != banned.verb
                or act.negated
                or (banned.place and not mentioned(banned.place, act.place))
            ):
                continue
            if (
                _same_target(banned, ours, act, theirs)
                or not (banned.thing or act.thing)
                or (
                    not (banned.thing and act.thing)
                    and touches(ours.context.everything, theirs.context.everything)
                )
            ):
                return "do-vs-do-not", banned.clause, act.clause
    return None


def _delete_against_improve(ours: Acts, theirs: Acts) -> Evidence | None:
    if any(act.kind == "remove" and not act.negated for act in theirs.every):
        return None
    for gone in ours.unwanted:
        if gone.kind != "remove" or not gone.thing:
            continue
        if any(mentioned(gone.thing, act.thing) for act in theirs.unwanted):
            continue
        if any(act.kind == "add" or touches(act.thing, theirs.context.fix) for act in ours.wanted):
            continue
        if gone.place.names and not touches(gone.place, theirs.context.everything):
            continue
        for act in theirs.every:
            if act.negated or not act.verb:
                continue
            target = act.thing | act.place | describe([act.clause.tokens[act.clause.verb]])
            if not gone.thing.words <= theirs.context.everything.terms:
                continue
            if mentioned(gone.thing, target) or (
                act.kind in ("improve", "add", "rename") and same(gone.thing, theirs.context.subject)
            ):
                return "keep-vs-delete", gone.clause, act.clause
    return None


def _sequence(act: Act) -> tuple[Thing, Thing] | None:
    """What is to come first and what second."""
    if act.negated:
        return None
    clause = act.clause
    for preposition, start, end in clause.phrases:
        if preposition in _EARLIER or preposition in _LATER:
            skip = clause.verb + 1 if act.kind in ("move", "keep", "use", "add") else 0
            this, that = (
                describe(clause.tokens[skip : start - 1]) or act.thing,
                describe(clause.tokens[start:end]),
            )
            return (this, that) if preposition in _EARLIER else (that, this)
    return None


def _reversed_order(ours: Acts, theirs: Acts) -> Evidence | None:
    for one in ours.every:
        if len(one.clause.phrases) > 1 and (mine := _sequence(one)):
            for other in theirs.every:
                if not (yours := _sequence(other)):
                    continue
                crossed = touches(mine[0], yours[1]) and touches(mine[1], yours[0])
                if crossed and not (touches(mine[0], yours[0]) and touches(mine[1], yours[1])):
                    return "order", one.clause, other.clause
    return None


def _different_goals(ours: Acts, theirs: Acts) -> Evidence | None:
    for one in ours.every:
        if one.kind not in ("rename", "replace", "move") or one.negated or not one.goal:
            continue
        for other in theirs.every:
            if other.kind != one.kind or other.negated or not other.goal:
                continue
            if one.kind == "rename":
                shared = same(one.thing, other.thing) or (
                    (one.implied or other.implied) and not (one.thing.names and other.thing.names)
                )
                if shared and one.goal.names and other.goal.names and not one.goal.names & other.goal.names:
                    return "rename", one.clause, other.clause
            elif same(one.thing, other.thing) and not (one.implied and other.implied):
                new, other_new = one.goal.terms - one.thing.terms, other.goal.terms - other.thing.terms
                if (
                    new
                    and other_new
                    and not (new & theirs.context.fix.terms or other_new & ours.context.fix.terms) - sorts()
                ):
                    return (
                        ("different-replacement" if one.kind == "replace" else "placement"),
                        one.clause,
                        other.clause,
                    )
    return None


def find_opposite_acts(ours: Acts, theirs: Acts) -> Evidence | None:
    """One side does what the other undoes or forbids."""
    return (
        _add_against_remove(ours, theirs)
        or _add_against_remove(theirs, ours)
        or _do_against_do_not(ours, theirs)
        or _do_against_do_not(theirs, ours)
        or _reversed_order(ours, theirs)
    )


def find_rival_acts(ours: Acts, theirs: Acts) -> Evidence | None:
    """The sides want different futures for one thing, which is no conflict if they cure one problem."""
    return (
        _delete_against_improve(ours, theirs)
        or _delete_against_improve(theirs, ours)
        or _different_goals(ours, theirs)
    )
