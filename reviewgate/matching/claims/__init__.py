"""Decide whether two claims in prose describe one problem, and say why."""

import re
from functools import cache, lru_cache
from itertools import filterfalse, pairwise, takewhile
from math import exp, fsum, hypot, log1p, sqrt
from operator import eq, mul
from typing import NamedTuple

import msgspec

from reviewgate.matching.claims.claim import Claim, parse_claim
from reviewgate.matching.claims.tokens import DATA, english, tokenize

__all__ = [
    "CODE_READ",
    "Claim",
    "Similarity",
    "adds_a_problem",
    "alike_as_wholes",
    "compare_claims",
    "cosine",
    "fail_alike",
    "fail_apart",
    "name_own_lines",
    "names_missing",
    "only_quotes",
    "parse_claim",
    "share_mostly_code",
    "terms_of",
]

_SHORT = 8
"""Up to this many terms, a claim is about one thing and says one thing of it."""
_SWAPPED = _FRAME = 2
_ANOTHER_MATTER = 3
"""So many terms of its own show that a sentence has another subject."""
_RESTATED = 0.92
"""From this score up, claims are one problem even if only one of them spells out the failure."""
_OWN_WORDS = 1.5
"""This is the weight of about two uncommon words."""
CODE_READ = 2_000
_VARIABLE = r"""(?<![\w"'])[^\W\d]\w*+(?![\w.]*+\()"""
_QUOTED = r"(?<!\bin )`(?:self\.|this\.)?(\w+)`"
"""A name after "in" is mostly that of the routine, unless the code shows otherwise."""
_KEYWORDS = frozenset({"self", "return", "const", "let", "var", "def", "new", "await", "null", "nil", "none"})


def contrast(a: Claim, b: Claim, code: str | None) -> str | None:
    """Return why the claims cannot be one problem, if something shows that."""
    if a.poles.isdisjoint(b.poles) and any(english().opposites[pole] in b.poles for pole in a.poles):
        return "the claims say opposite things"
    if _denies(a, b) or _denies(b, a):
        return "one claim denies what the other says"
    if "typo" in a.kinds & b.kinds and (a.names & b.place - b.names or b.names & a.place - a.names):
        return None  # One quotes the word, and the other the name that holds it.
    in_code = terms_of(code[:CODE_READ]) if code else frozenset[str]()
    if (
        _one_template(a, b)
        or _one_frame(a, b)
        or _name_other_things(a, b, in_code)
        or _other_variables(a, b, code or "")
    ):
        return "the claims are about different things"
    if _own_failures(a, b):
        return "the claims state different failures"
    if in_code and _share_only(a, b, in_code):
        return "the claims share only words of the code"
    return None


@lru_cache(maxsize=256)
def terms_of(code: str) -> frozenset[str]:
    """Return the terms in a piece of code."""
    return frozenset(token.term for token in tokenize(code) if token.weight)


def _denies(a: Claim, b: Claim) -> bool:
    """Return whether one claim denies the other, as "is not cached" denies "is cached"."""
    if a.denied and not b.denied and a.sequence == b.sequence and a.advises == b.advises:
        return a.kinds != b.kinds or not a.kinds or "null dereference" in a.kinds
    if max(len(a.sequence), len(b.sequence)) > _SHORT:
        return False
    if "needless code" in b.kinds and a.kinds.isdisjoint(english().upkeep):
        return bool(a.denied or a.kinds) and "needless code" not in a.kin
    plainly_said = not (b.denied or b.advises or b.kinds)
    return plainly_said and bool(a.denied) and a.denied.issubset(b.sequence)


def _one_template(a: Claim, b: Claim) -> bool:
    """Return whether only a word or two differ, as in "timeout is unchecked" and "size is unchecked"."""
    ours, theirs = a.words, b.words
    if len(ours) != len(theirs):
        return False
    swaps = {(x, y) for x, y in zip(ours, theirs, strict=True) if x.term != y.term}
    if len(swaps) > min(_SWAPPED, len(ours) // 2 or 1):
        return False
    return any(
        (x.is_name and y.is_name)
        or (_is_content(a, x.term, b) and y.weight)
        or (_is_content(b, y.term, a) and x.weight)
        for x, y in swaps
        if not (x.term in b.sequence and y.term in a.sequence) or len(swaps) == 1
    )


def _one_frame(a: Claim, b: Claim) -> bool:
    """Return whether only the core differs, as in "not checked for size" and "not checked for type"."""
    if _other_core(a, b, a.sequence, b.sequence, 0):
        return True
    ours, theirs = a.sequence[: a.lead], b.sequence[: b.lead]
    return bool(ours and theirs) and _other_core(a, b, ours, theirs, _FRAME)


def _other_core(a: Claim, b: Claim, ours: tuple[str, ...], theirs: tuple[str, ...], least: int) -> bool:
    """Return whether two runs of terms are equal in at least `least`, and differ in one short stretch."""
    length = len(ours)
    while ours and theirs and ours[0] == theirs[0]:
        ours, theirs = ours[1:], theirs[1:]
    while ours and theirs and ours[-1] == theirs[-1]:
        ours, theirs = ours[:-1], theirs[:-1]
    frame = length - len(ours)
    if frame < least or max(len(ours), len(theirs)) > _SWAPPED or not set(ours).isdisjoint(theirs):
        return False
    if least or a.kinds & b.kinds - english().repeatable:
        # This is weaker evidence, so each must speak of a thing that the other never mentions.
        return frame >= _FRAME and all(
            any(term not in other.weights for term in _things_of(one).intersection(core))
            for one, core, other in ((a, ours, b), (b, theirs, a))
        )
    return any(_is_content(a, term, b) for term in ours) and any(_is_content(b, term, a) for term in theirs)


def _things_of(claim: Claim) -> frozenset[str]:
    """Return what it may be about, including quoted code that also spells a kind, such as `eval`."""
    return claim.things.union(token.term for token in claim.tokens if token.is_name)


def _own_failures(a: Claim, b: Claim) -> bool:
    """Return whether short claims share at most a broad kind, and each states an unrelated narrow one."""
    table = english()
    if max(len(a.sequence), len(b.sequence)) > 2 * _SHORT or a.kinds & b.kinds - table.repeatable:
        return False
    ours, theirs = (one.kinds - other.kinds - table.repeatable for one, other in ((a, b), (b, a)))
    return bool(ours and theirs) and all(theirs.isdisjoint(table.related.get(kind, ())) for kind in ours)


def fail_alike(a: Claim, b: Claim) -> bool:
    """Return whether both state related failures of one thing, as a leak and unbounded growth of a cache."""
    related = a.kinds & b.kin - english().upkeep
    return bool(related) and not a.things.isdisjoint(b.things) and not contrast(a, b, None)


def fail_apart(a: Claim, b: Claim, score: float) -> bool:
    """Return whether one states a failure and the other none that is related, and `score` leaves a doubt."""
    return score < _RESTATED and not a.kinds | b.kinds <= english().upkeep and a.kinds.isdisjoint(b.kin)


def share_mostly_code(a: Claim, b: Claim) -> bool:
    """Return whether two paragraphs have hardly a word in common outside the code that they quote."""
    ours, theirs = (
        one.kinds.union([token.term for token in one.tokens if token.is_content and not token.is_name])
        for one in (a, b)
    )
    shared = fsum(min(a.weights[term], b.weights[term]) for term in ours & theirs)
    return shared < _OWN_WORDS and 2 * len(ours & theirs) < min(len(ours), len(theirs))


def name_own_lines(a: Claim, ours: str | None, b: Claim, theirs: str | None) -> bool:
    """Return whether each speaks of something in its own code that is not in the other's code or words."""
    here, there = (terms_of((code or "")[:CODE_READ]) for code in (ours, theirs))
    return all(
        (one.content & own).difference(beside, other.weights)
        for one, own, other, beside in ((a, here, b, there), (b, there, a, here))
    )


def only_quotes(claim: Claim, other: Claim) -> bool:
    """Return whether a claim shares only quoted code with the other, and says much else in its own words."""
    ours, theirs = (
        {token.term for token in one.tokens if not token.is_name}.intersection(one.sequence)
        for one in (claim, other)
    )
    return len(ours) > 2 * _SWAPPED and bool(theirs) and ours.isdisjoint(other.weights)


def adds_a_problem(a: Claim, b: Claim) -> bool:
    """Return whether one claim goes on ("Also, ...") to a failure that the other does not state."""
    return any(
        not kinds <= other.kin or len(terms.difference(other.weights)) >= _ANOTHER_MATTER
        for (kinds, terms), other in ((a.further, b), (b.further, a))
    )


def _is_content(claim: Claim, term: str, other: Claim) -> bool:
    """Return whether a term is content, rather than filler or one more way to spell a kind that both have."""
    if term in claim.things:
        return True
    if term in claim.spelling:
        return not claim.kinds <= other.kin
    return term in claim.sequence


def _name_other_things(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """Return whether each of two short claims names code that the other does not mention."""
    shorter, longer = sorted((len(a.sequence), len(b.sequence)))
    common = a.kinds & b.kinds
    if shorter > _SHORT or common - english().repeatable:
        return False
    ours, theirs = a.names | a.things & in_code, b.names | b.things & in_code
    if longer <= _SHORT and common:
        if a.names.difference(b.weights) and b.names.difference(a.weights):
            return True
        if shorter <= _SHORT // 2:
            ours, theirs = ours or a.things, theirs or b.things
    elif longer > _SHORT and not common:
        return False
    return bool(ours and theirs) and ours.isdisjoint(b.weights) and theirs.isdisjoint(a.weights)


def _other_variables(a: Claim, b: Claim, code: str) -> bool:
    """Return whether short claims find one kind of fault in different variables, as two races do."""
    common = a.kinds & b.kinds
    if (
        not common
        or not common <= english().per_variable
        or max(len(a.sequence), len(b.sequence)) > 2 * _SHORT
    ):
        return False
    variables = _variables(" ".join([code[:CODE_READ], *re.findall(_QUOTED, f"{a.text} {b.text}")]))
    ours, theirs = ({variables[term] for term in variables.keys() & one.weights.keys()} for one in (a, b))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _variables(code: str) -> dict[str, str]:
    """Map each term that can only mean one of the code's variables to it, as "AWS" means `AWS_KEY`."""
    meant: dict[str, set[str]] = {}
    for name in set(re.findall(_VARIABLE, code)):
        for token in tokenize(f"`{name}`"):
            if token.is_name and token.term not in _KEYWORDS:
                for term in (token.term, *(part for part, _ in token.parts)):
                    meant.setdefault(term, set()).add(token.term)
    return {term: names.pop() for term, names in meant.items() if len(names) == 1}


def _share_only_a_subject(a: Claim, b: Claim) -> bool:
    """Return whether short claims open alike and then part, as "the retry loop" may hang or charge twice."""
    if max(len(a.sequence), len(b.sequence)) > 2 * _SHORT or not a.kinds.isdisjoint(b.kin):
        return False
    subject = len(list(takewhile(bool, map(eq, a.sequence, b.sequence))))
    ours, theirs = set(a.sequence[subject:]), set(b.sequence[subject:])
    shared = ours.intersection(b.weights) | theirs.intersection(a.weights)
    return subject >= _FRAME and len(shared) <= 1 and bool(ours - theirs and theirs - ours)


def _share_only(a: Claim, b: Claim, in_code: frozenset[str]) -> bool:
    """Return whether the claims share only their place, and each says something else about it."""
    ours, theirs = set(a.sequence) - in_code, set(b.sequence) - in_code
    shared = ours & theirs
    if len(shared) > 1 or not a.kinds.isdisjoint(b.kin):
        return False
    if shared:
        # One everyday word, such as "returns", does not join a stated fault to a claim that lacks it.
        return bool(a.kinds or b.kinds) and not shared & a.things and min(len(ours), len(theirs)) > _SWAPPED
    return bool(ours and theirs)


MODEL_FILE = DATA / "model.json"

_TERSE, _FULL = 4.0, 14.0
_OPENING = 6
_STATEMENT = 24
"""Repeats count among this many terms, so that a long comment is measured as a summary would be."""


class Evidence(NamedTuple):
    """The model's features, most from 0 to 1. None depends on the claims' order or on a project's words.

    Those named `other_`, `own_`, `lone_` or `only_` count against a merge.
    """

    bias: float
    overlap: float
    """This is the shared weight over the geometric mean of both claims' weights."""
    containment: float
    """This is the shared weight over the shorter claim's weight."""
    amount: float
    """This is the shared weight itself, because much in common is rarely chance."""
    prose_overlap: float
    """This is the overlap without the names, which mostly tell where a problem is."""
    rare_words: float
    only_place: float
    """The claims share little but names."""
    phrases: float
    both_openings: float
    """Each claim's first terms, which state the problem, are in the other."""
    one_opening: float
    closings: float
    """Each claim's last terms, which give the effect or the remedy, are in the other."""
    own_words: float
    """Each claim says much that the other does not."""
    own_topics: float
    """A claim returns to words that the other never uses. What a reviewer repeats is what is wrong."""
    same_kind: float
    narrow_kind: float
    """They share a kind that one line rarely has twice."""
    other_kind: float
    own_kinds: float
    lone_kind: float
    other_things: float
    other_names: float
    same_wanted: float
    other_wanted: float
    same_denied: float
    other_denied: float


class Model(msgspec.Struct, frozen=True):
    """A logistic model over `Evidence`, with one set of weights for one-liners and one for paragraphs.

    A one-liner has few words to share, so its kinds decide; a paragraph names many kinds in passing.
    """

    credit: str
    threshold: float
    terse: dict[str, float]
    full: dict[str, float]

    def score(self, evidence: Evidence, terse: float) -> float:
        """Return a score from 0 to 1. One-liners are the same from `threshold` up."""
        logit: float = terse * sum(map(mul, self.terse.values(), evidence))
        logit += (1 - terse) * sum(map(mul, self.full.values(), evidence))
        return 1 / (1 + exp(-logit))


@cache
def learned_model() -> Model:
    """Return the model that `benchmarks.quality.learn_duplicates` wrote."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def terseness(a: Claim, b: Claim) -> float:
    """Return 1 for a pair of one-liners, falling to 0 for a pair of paragraphs."""
    return min(max((_FULL - sqrt(a.total * b.total)) / (_FULL - _TERSE), 0.0), 1.0)


def gather(a: Claim, b: Claim, shared: list[str]) -> Evidence:
    """Measure two claims that share these terms, given in sorted order so that sums are repeatable."""
    both = prose = 0.0
    rare = 0
    for term in shared:
        weight = (a.weights[term] + b.weights[term]) / 2
        both += weight
        if term not in a.place and term not in b.place:
            prose += weight
            rare += term in a.things and term in b.things
    named = both - prose
    lighter = min(a.total, b.total)
    kinds = a.kinds & b.kinds
    ours, theirs = set(pairwise(a.sequence)), set(pairwise(b.sequence))
    openings = sorted((_share_in(a.sequence[:_OPENING], b), _share_in(b.sequence[:_OPENING], a)))
    same_wanted, other_wanted = _agreement(a.wanted, b.wanted)
    same_denied, other_denied = _agreement(a.denied, b.denied)
    return Evidence(
        bias=1.0,
        overlap=sqrt(both / sqrt(a.total * b.total)),
        containment=min(both / lighter, 1.0),
        amount=sqrt(min(both / 9, 1.0)),
        prose_overlap=sqrt(min(prose / sqrt(max(a.total - named, 1.0) * max(b.total - named, 1.0)), 1.0)),
        rare_words=sqrt(min(rare / 6, 1.0)),
        only_place=max(1 - prose / 1.5, 0.0),
        phrases=sqrt(len(ours & theirs) / (min(len(ours), len(theirs)) + 2)),
        both_openings=openings[0],
        one_opening=openings[1],
        closings=(_share_in(a.sequence[-_OPENING:], b) + _share_in(b.sequence[-_OPENING:], a)) / 2,
        own_words=sqrt(min(max(lighter - both, 0.0) / 9, 1.0)),
        own_topics=_own_repeats(a, b) + _own_repeats(b, a),
        same_kind=len(kinds) / sqrt(len(a.kinds) * len(b.kinds)) if kinds else 0.0,
        narrow_kind=bool(kinds and kinds - english().repeatable),
        other_kind=bool(a.kinds and b.kinds) and a.kinds.isdisjoint(b.kin),
        own_kinds=not (a.kinds <= b.kin or b.kinds <= a.kin),
        lone_kind=bool(a.kinds) != bool(b.kinds),
        other_things=bool(a.things and b.things)
        and a.things.isdisjoint(shared)
        and b.things.isdisjoint(shared),
        other_names=min(names_missing(a, b), names_missing(b, a)),
        same_wanted=same_wanted,
        other_wanted=other_wanted,
        same_denied=same_denied,
        other_denied=other_denied and not kinds,
    )


def _agreement(ours: frozenset[str], theirs: frozenset[str]) -> tuple[bool, bool]:
    """Return whether two sets meet, and whether they fail to; neither where one is empty."""
    if not (ours and theirs):
        return False, False
    apart = ours.isdisjoint(theirs)
    return not apart, apart


def _own_repeats(claim: Claim, other: Claim) -> float:
    own = list(filterfalse(other.weights.__contains__, claim.sequence[:_STATEMENT]))
    return log1p(len(own) - len(set(own)))


def _share_in(terms: tuple[str, ...], other: Claim) -> float:
    return sum(map(other.weights.__contains__, terms)) / len(terms) if terms else 0.0


def names_missing(claim: Claim, other: Claim) -> float:
    """Return the share of a claim's names that the other does not mention."""
    return len(claim.names.difference(other.weights)) / len(claim.names) if claim.names else 0.0


def cosine(a: Claim, b: Claim) -> float:
    """Return how alike two texts are as wholes. Unlike the score, it does not grow with their length."""
    both = fsum(a.weights[term] * b.weights[term] for term in a.weights.keys() & b.weights.keys())
    return both and both / hypot(*a.weights.values()) / hypot(*b.weights.values())


_LONG, _ALIKE = 235, 0.35


def alike_as_wholes(a: Claim, b: Claim) -> bool | None:
    """Return whether two long claims agree throughout, or None if either is too short to tell."""
    return cosine(a, b) >= _ALIKE if min(len(a.text), len(b.text)) >= _LONG else None


_NEAR = 0.2
_MARGIN = 0.06
"""Paragraphs need this much more, because two problems in one function share many words."""
_TERMS_SHOWN = 4


class Similarity(msgspec.Struct, frozen=True):
    """How alike two claims are."""

    score: float
    """The score runs from 0 to 1. Only identical claims reach 1."""
    same: bool
    near: bool
    """The claims are not the same on this evidence, but are close enough to ask a model about."""
    reason: str
    contrasted: bool = False
    """A rule shows that they are two problems, which no other evidence outweighs."""


_IDENTICAL = Similarity(1.0, True, False, "the claims are identical")
_UNRELATED = Similarity(0.0, False, False, "the claims have little in common")


@lru_cache(maxsize=16)  # Each pair of paragraphs is compared as claims, and then again as paragraphs.
def compare_claims(a: Claim, b: Claim, code: str | None = None) -> Similarity:
    """Compare two claims about one place, whose source text is `code`. The order does not matter."""
    return compare_with(learned_model(), a, b, code)


def compare_with(model: Model, a: Claim, b: Claim, code: str | None = None) -> Similarity:
    """Compare under a given model, which cross-validation needs."""
    if a.text == b.text:
        return _IDENTICAL
    if a.content.isdisjoint(b.content) or not (shared := sorted(a.weights.keys() & b.weights.keys())):
        return _UNRELATED
    terse = terseness(a, b)
    score = min(model.score(gather(a, b, shared), terse), 0.9999)
    if score < _NEAR:
        return Similarity(score, False, False, _UNRELATED.reason)
    if difference := contrast(a, b, code):
        return Similarity(score * _NEAR, False, score >= model.threshold, difference, True)
    if _share_only_a_subject(a, b):
        return Similarity(score, False, True, "the claims say different things of one subject", True)
    if score < model.threshold + _MARGIN * (1 - terse) or alike_as_wholes(a, b) is False:
        return Similarity(score, False, True, "the claims have too little in common")
    return Similarity(score, True, False, _common_ground(a, b, shared))


def _common_ground(a: Claim, b: Claim, shared: list[str]) -> str:
    written = [{token.term: token.shown for token in claim.tokens} for claim in (a, b)]
    words: list[str] = []
    for term in sorted(shared, key=lambda term: -a.weights[term] - b.weights[term]):
        spellings = [shown[term] for shown in written if term in shown]
        word = min(spellings, default=term if term in a.kinds else "")[:40]
        if word and word not in words and not (term in a.spelling and term in b.spelling):
            words.append(word)
        if len(words) == _TERMS_SHOWN:
            break
    return "both claims speak of " + ", ".join(words or shared[:_TERMS_SHOWN])
