"""What a fix adds, keeps, removes, replaces, renames and moves, whatever the topic."""

import msgspec

from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.things import (
    NOTHING,
    Context,
    Thing,
    describe,
)

WANTING = ("add", "keep", "use")
_YIELDING = ("return", "giv", "throw", "stor", "send", "set", "writ", "tak", "accept")
_STRETCHES = frozenset({"cod", "block", "lin", "lines", "branch", "function", "method", "statement"})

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
    case: Thing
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
    direct = clause.phrase("", "off", "out") if kind == "remove" else clause.phrase("")
    thing = describe(direct)
    goal = describe(clause.phrase("with", "to", "into", "for", "as", "by", "infavorof"))
    if clause.verb < 0 and len(clause.tokens) == 3 and thing.names and goal.names and clause.words[1] == "to":
        kind = "rename"
    elif "nam" in clause.words and not goal and kind in ("keep", "use", "other"):
        kind = "keep-name" if kind == "keep" else "rename"
        thing, goal = (thing, goal) if kind == "keep-name" else (NOTHING, thing)
    elif (
        verb in ("call", "nam", "spell", "renam")
        and not goal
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
    return Act(kind, verb, clause.negated, thing, implied, goal, place, describe(clause.case()), clause)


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
    every: list[Act] = []
    wanted: list[Act] = []
    unwanted: list[Act] = []
    referent = context.subject
    for clause in clauses:
        if clause.purpose:
            continue
        act = _read_act(clause, referent)
        every.append(act)
        if act.thing.names and not act.negated:
            referent = act.thing
        if act.kind in WANTING:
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


def deletes_quote(gone: Act, context: Context) -> bool:
    """Whether "delete this block" means all of the quoted code."""
    if not gone.implied or gone.place or context.subject.names or _STRETCHES.isdisjoint(gone.clause.words):
        return False
    # "Delete this code" also stands for a linter's edit, which may take no more than a comma.
    return "cod" not in gone.clause.words or context.dead
