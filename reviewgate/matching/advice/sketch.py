"""A loose reading of one finding: the words that it wants, rejects and complains of, and its manner."""

from functools import cache
from itertools import pairwise

import msgspec

from reviewgate.matching.advice.acts import Acts, deletes_quote
from reviewgate.matching.advice.amounts import Number, compare_numbers, read_numbers
from reviewgate.matching.advice.leanings import Leanings, directions, read_leanings
from reviewgate.matching.advice.polarity import claim_signs, fix_signs
from reviewgate.matching.advice.tables import lexicon, stem, stems
from reviewgate.matching.advice.things import NOTHING, Thing, sorts
from reviewgate.matching.advice.tokens import Token, term

Terms = frozenset[str]

_KEEPING = stems("keep stay remain leave asis continue stick fine enough plenty intentional still")
_INSISTING = stems("should always only belong need")
_PRONOUNS = stems("it them its their those that")
_POINTING = stems("the this that its these those")
_ARTICLES = _POINTING | {"a", "an"}
_LIMITING = stems("when if on for in during above below")
_UNTELLING = stems("the a an and is to of in on for at from as consider please")
"""They mark a writer's style, and nothing else."""


class Sketch(msgspec.Struct, frozen=True):
    """One finding, as bags of terms."""

    fix: Terms
    claim: Terms
    everything: Terms
    rejected: Terms
    proposed: Terms
    """What the fix wants that is new: not in the claim, and not taken to exist."""
    wanted: Terms
    blamed: Terms
    """What the claim finds in the code."""
    subject: Terms
    """The first noun phrase of the claim."""
    topic: Terms
    """What both the claim and the fix mention."""
    pointed: Terms
    """What the fix takes to exist, as in "the timeout"."""
    objects: Terms
    """All that may say which thing the fix acts on, without the words that give a direction."""
    case: Terms
    """When and where the fix applies."""
    target: Thing
    """The first thing that the fix acts on."""
    modifiers: dict[str, set[str]]
    """By noun: "read" for the timeout in "read timeout", "22" for the port in "port 22"."""
    verb: str
    keeps: bool
    denies: bool
    insists: bool
    removes: bool
    sweeps: bool
    """It deletes all of the quoted code."""
    value: Number | None
    """The first new number that the fix asks for."""
    present: list[Number]
    """The numbers of the claim."""
    leanings: Leanings
    said: frozenset[str]
    """The stems of the fix's prose."""
    complained: frozenset[str]
    """The stems of the claim's prose."""


@cache
def _plain_verbs() -> Terms:
    """Verbs that say what is done, and not to what."""
    plain = {term(verb) for verb, kind in lexicon().verbs.items() if kind not in ("other", "improve")}
    return stems("make give return let set have take run get mark fix") | plain


def _signed(tokens: list[Token], signs: list[int]) -> tuple[Terms, Terms, Terms]:
    """The terms with a positive sign, those with a negative one, and those with none."""
    bags: tuple[list[str], list[str], list[str]] = [], [], []
    for token, sign in zip(tokens, signs, strict=True):
        word = token.stem
        if not token.terms:
            if word[0].isdigit():
                bags[sign].append(word)
        elif word[:2] == "un" and len(token.text) > 6 and word[2] not in "id" and not token.code:
            bags[-sign].append(term(stem(token.text[2:].lower())))
        else:
            bags[sign].extend(token.terms)
    plain = _plain_verbs()
    return frozenset(bags[1]) - plain, frozenset(bags[-1]) - plain, frozenset(bags[0]) - plain


def _phrases(tokens: list[Token]) -> list[tuple[str, list[str]]]:
    """Runs of telling words, each with the word before it."""
    verbs, empty = lexicon().verbs, lexicon().classes["empty"]
    phrases: list[tuple[str, list[str]]] = []
    opener = "."
    run: list[str] = []
    for token in tokens:
        terms = token.terms or ((token.stem,) if token.stem[0].isdigit() else ())
        if terms and (run or token.code or opener in _ARTICLES or token.stem not in verbs):
            if not run:
                phrases.append((opener, run))
            run += terms
        elif run or token.stem not in empty:
            opener, run = token.stem, []
    return phrases


def _modifiers(phrases: list[tuple[str, list[str]]]) -> dict[str, set[str]]:
    modifiers: dict[str, set[str]] = {}
    for _, run in phrases:
        for one, other in pairwise(run):
            noun, modifier = (one, other) if other[0].isdigit() else (other, one)
            modifiers.setdefault(noun, set()).add(modifier)
    return modifiers


def _step(value: Number | None, present: list[Number]) -> int:
    """Whether the fix's number is above (1) or below (-1) those of the claim."""
    steps = {compare_numbers(value, number) for number in present if value and number[1] == value[1]}
    return (steps.pop() or 0) if len(steps) == 1 else 0


def _keeps(fix: list[Token]) -> bool:
    """Whether something is to stay as it is, unlike in "keep a note" or "leave a comment"."""
    following = [token.stem for token in fix[1:]] + [""]
    return any(
        one.stem in _KEEPING and word not in ("a", "an") for one, word in zip(fix, following, strict=True)
    )


def _prose(tokens: list[Token]) -> frozenset[str]:
    return frozenset([token.stem for token in tokens if not token.code and token.stem.isalpha()]) - _UNTELLING


def read_sketch(fix: list[Token], claim: list[Token], acts: Acts) -> Sketch:
    """The sketch of a finding."""
    signs, wishes = fix_signs(fix), claim_signs(claim)
    wanted, rejected, aside = _signed(fix, signs)
    lacking, blamed, _ = _signed(claim, wishes)
    in_fix, in_claim = wanted | rejected | aside, lacking | blamed
    asked, told = _phrases(fix), _phrases(claim)
    said = _prose(fix)
    subject = in_claim.intersection(told[0][1][:3] if told else ())
    pointed = in_fix.intersection([word for opener, run in asked if opener in _POINTING for word in run[:3]])
    first = acts.every[0] if acts.every else None
    named = in_fix.intersection([word for token in fix if token.name for word in token.terms])
    named -= (
        first.goal.terms - first.thing.terms if first and first.kind in ("rename", "replace") else frozenset()
    )
    objects = pointed.union(in_fix & in_claim, named, subject if said & _PRONOUNS else ())
    present = [number for _, number in read_numbers(claim)]
    value = next(
        (number for at, number in read_numbers(fix) if signs[at] > 0 and number not in present), None
    )
    spares = first is not None and first.negated and first.kind in ("remove", "rename", "replace", "move")
    removed = [act for act in acts.unwanted if act.kind == "remove"]
    sweeps = any(deletes_quote(act, acts.context) for act in removed)
    return Sketch(
        fix=in_fix,
        claim=in_claim,
        everything=in_fix.union(in_claim, acts.context.code.terms if sweeps else ()),
        rejected=rejected - wanted,
        proposed=wanted - rejected - in_claim - pointed,
        wanted=wanted - rejected,
        blamed=blamed,
        subject=subject,
        topic=in_fix & in_claim,
        pointed=pointed,
        objects=objects.difference(directions(fix + claim), sorts()) if objects else objects,
        case=in_fix & aside.union(*[run for opener, run in asked if opener in _LIMITING]),
        target=first.thing if first else NOTHING,
        modifiers=_modifiers(asked + told),
        verb=first.verb if first else "",
        keeps=spares or (not said.isdisjoint(_KEEPING) and _keeps(fix)),
        denies=not said.isdisjoint(lexicon().classes["denier"]),
        insists=not said.isdisjoint(_INSISTING),
        removes=bool(removed),
        sweeps=sweeps,
        value=value,
        present=present,
        leanings=read_leanings(fix, signs, claim, wishes, _step(value, present)),
        said=said,
        complained=_prose(claim),
    )
