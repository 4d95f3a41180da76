"""Acts that exclude each other."""

from reviewgate.matching.advice.acts import WANTING, Act, Acts, Evidence, deletes_quote
from reviewgate.matching.advice.things import (
    Thing,
    apart,
    describe,
    mentioned,
    other_case,
    same,
    sorts,
    touches,
)

_EARLIER, _LATER = ("befor", "abov"), ("after", "below")
_SPARES = frozenset({"second", "duplicat", "extra", "other", "copy"})
"""Who deletes "the second definition" leaves the first."""


def _same_target(one: Act, ours: Acts, other: Act, theirs: Acts) -> bool:
    if not same(one.thing, other.thing):
        return False
    if other_case(one.case, ours.context, other.case, theirs.context):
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
    if one.thing.terms - sorts() != other.thing.terms - sorts():
        # "The count" may be "the worker count", but only if the reviewers have more than that word in common.
        shared = (ours.context.everything.terms & theirs.context.everything.terms) - sorts()
        if len(shared) < 2 and (one.thing.names or other.thing.names) and not (one.implied or other.implied):
            return False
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


def _keep_against_change(ours: Acts, theirs: Acts) -> Evidence | None:
    for kept in ours.every:
        frozen = kept.kind == "keep" and "asis" in kept.clause.words
        if kept.negated or not (frozen or kept.kind == "keep-name"):
            continue
        kinds = ("rename", "replace", "move", "remove") if frozen else ("rename",)
        for act in theirs.every:
            changes = act.kind in kinds or (frozen and act.verb in ("extract", "inlin", "break", "split"))
            if changes and not act.negated and (same(kept.thing, act.thing) or not kept.thing):
                return "keep-vs-change", kept.clause, act.clause
    return None


def _do_against_do_not(ours: Acts, theirs: Acts) -> Evidence | None:
    for banned in ours.every:
        if not banned.negated or banned.kind in WANTING:
            continue
        if any(act.verb == banned.verb and not act.negated for act in ours.every):
            continue
        for act in theirs.every:
            if act.verb != banned.verb or act.negated:
                continue
            if banned.place and not mentioned(banned.place, act.place):
                continue
            vague = not (banned.thing and act.thing) and touches(
                ours.context.everything, theirs.context.everything
            )
            if vague or _same_target(banned, ours, act, theirs):
                return "do-vs-do-not", banned.clause, act.clause
    return None


def _works_on(act: Act, theirs: Acts, gone: Act, ours: Acts) -> bool:
    """Whether the act needs the thing that the other side deletes."""
    if act.negated or not act.verb:
        return False
    target = act.thing | act.place | describe([act.clause.tokens[act.clause.verb]])
    adds = act.kind == "improve" or (act.kind == "add" and ours.context.unused)
    if (adds or target.names & ours.context.code.names) and deletes_quote(gone, ours.context):
        return True
    if not gone.thing or not gone.thing.words <= theirs.context.everything.terms:
        return False
    if act.clause.phrase("from") and mentioned(gone.thing, act.thing):
        return False  # "Remove `KEY`" and "read `KEY` from the environment" go together.
    builds = act.kind in ("improve", "add", "rename", "keep") or (
        ours.context.unused and bool(gone.thing.names)
    )
    return mentioned(gone.thing, target) or (builds and same(gone.thing, theirs.context.subject))


def _delete_against_improve(ours: Acts, theirs: Acts) -> Evidence | None:
    if ours.context.unused and theirs.context.unused:
        return None
    for gone in ours.unwanted:
        if gone.kind != "remove" or any(act.kind == "remove" for act in theirs.unwanted):
            continue
        if not _SPARES.isdisjoint(gone.clause.words) or (gone.implied and touches(gone.thing, gone.place)):
            continue
        if "=" in gone.clause.words:
            continue  # It removes one value, which any other value does too.
        if any(mentioned(gone.thing, act.thing) for act in theirs.unwanted):
            continue
        if any(act.kind == "add" or touches(act.thing, theirs.context.fix) for act in ours.wanted):
            continue
        if gone.place.names and not touches(gone.place, theirs.context.everything):
            continue
        for act in theirs.every:
            if _works_on(act, theirs, gone, ours):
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
        or _keep_against_change(ours, theirs)
        or _keep_against_change(theirs, ours)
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
