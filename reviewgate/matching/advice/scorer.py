"""Score the chance that two fixes conflict, from signs of disagreement and from their wording.

A conflict needs both kinds: the fixes are about one thing, and they ask for opposite changes to it.
A name that starts with `own_` or `agreed_` speaks against a conflict, and every other one for it.

Each pattern is read from one finding against the other, and then the other way round.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import exp, fsum, inf
from pathlib import Path

import msgspec

from reviewgate.matching.advice.directions import KEEPING, Direction, other_picks, pulls
from reviewgate.matching.advice.phrases import compare_numbers, sorts
from reviewgate.matching.advice.reading import Advice, Word
from reviewgate.matching.advice.tokens import Terms, lexicon

Signals = dict[str, float]


def _weight(terms: Terms) -> float:
    """Return how much these terms say about which thing is meant."""
    return len(terms) - 0.6 * len(terms & sorts()) if terms else 0.0


def some(terms: Terms) -> float:
    """Return 1 for two telling terms or more, and less for fewer."""
    return min(_weight(terms), 2.0) / 2 if terms else 0.0


def cover(terms: Terms, text: Terms) -> float:
    """Return the share of the terms that the text has too."""
    common = terms & text
    return _weight(common) / _weight(terms) if common else 0.0


def _mentions(a: Advice, b: Advice) -> Signals:
    """Return how much of what the first finding is about the second mentions."""
    theirs = b.everything
    return {
        "shared_topic": cover(a.topic, theirs),
        "shared_pointed": cover(a.pointed, theirs),
        "shared_claim": cover(a.claim, theirs),
        "own_topic_share": cover(a.topic, a.topic - theirs),
        "own_pointed": cover(a.pointed, a.pointed - theirs),
        "own_topic": bool(a.topic - theirs - sorts()),
        "own_objects": min(len(a.objects - theirs), 2) / 2,
        "own_case": not a.case <= theirs,
        "own_name": not a.claimed_names <= b.names,
    }


def combine(there: Signals, back: Signals) -> Signals:
    """Return each sign as it holds for either side, and as it holds for both."""
    signals: Signals = {}
    for name, value in there.items():
        other = back[name]
        signals[name], signals[f"{name}_both"] = (value, other) if value > other else (other, value)
    return signals


def one_thing(a: Advice, b: Advice) -> Signals:
    """Return the signs that the two fixes are about the same thing."""
    shared = _weight(a.everything & b.everything)
    nouns = [(a.modifiers[noun], b.modifiers[noun]) for noun in a.modifiers.keys() & b.modifiers.keys()]
    return combine(_mentions(a, b), _mentions(b, a)) | {
        "shared_word": min(shared, 1),
        "shared_words": min(shared, 2) / 2,
        "shared_phrase": any(one & other for one, other in nouns),
        "shared_lock": all(abs(side.directions.overall.get("lock-scope", 0)) > 0.5 for side in (a, b)),
        "shared_number": any(compare_numbers(one, other) == 0 for one in a.present for other in b.present),
        "own_everything": bool(a.objects and b.objects) and a.everything & b.everything <= sorts(),
        "shared_name": bool(a.names & b.names),
        "own_modifiers": any(one - b.everything and other - a.everything for one, other in nouns),
    }


def _direction_signals(name: str, *pairs: tuple[Direction, Direction]) -> Signals:
    """Return how far these directions are opposed or agree, with keep-or-delete counted apart."""
    apart, along, keeping = [0.0], [0.0], 0.0
    for pair in pairs:
        for dimension, pull in pulls(*pair).items():
            if dimension == KEEPING:
                keeping += pull
            else:
                (apart if pull > 0 else along).append(abs(pull))
    return {
        f"{name}_most": max(apart),
        f"{name}_sum": min(sum(sorted(apart)), 3) / 2,
        f"{name}_keeping": max(keeping, 0),
        f"agreed_{name}_most": max(along),
        f"agreed_{name}_sum": min(sum(sorted(along)), 3) / 2,
        f"agreed_{name}_keeping": max(-keeping, 0),
    }


def _objections(a: Advice, b: Advice) -> Signals:
    """Return what the first finding says against the second."""
    keeps, removes = a.action.keeps and not b.action.keeps, a.action.removes and not b.action.removes
    return {
        "rejects_proposed": some(a.rejected & b.proposed),
        "rejects_wanted": some(a.rejected & b.wanted),
        "proposes_blamed": some(a.proposed & (b.blamed - b.fix)),
        "proposes_claimed": some(a.proposed & b.claim),
        "keeps_shared": some(a.everything & b.everything) if keeps else 0,
        "removes_subject": cover(a.rejected or a.subject, b.subject | b.topic) if removes else 0,
        # "Don't swallow it" is more often another way to say "propagate it" than an objection.
        "agreed_denial": a.action.denies and a.rejected.isdisjoint(b.wanted),
    }


def _numbers(a: Advice, b: Advice) -> Signals:
    ours, theirs = a.value, b.value
    order = compare_numbers(ours, theirs) if ours and theirs else None
    return {
        "agreed_value": order == 0,
        "other_values": bool(order),
        "either_side": any(
            (compare_numbers(ours, now) or 0) * (compare_numbers(theirs, now) or 0) < 0
            for now in a.present + b.present
            if ours and theirs
        ),
    }


def reverse_order(a: Advice, b: Advice) -> bool:
    """Return whether each fix wants first what the other wants second."""
    return bool(a.order[0] & b.order[1] and a.order[1] & b.order[0])


def other_code(a: Advice, b: Advice) -> bool:
    """Return whether each fix brings in code that the other does not."""
    return bool(a.offered - b.offered and b.offered - a.offered)


def opposition(a: Advice, b: Advice) -> Signals:
    """Return the signs that the two fixes are opposed."""
    one, other = a.directions, b.directions
    same_verb = bool(a.action.verb) and a.action.verb == b.action.verb
    return (
        {
            "other_pick": bool(other_picks(one, other)),
            "other_code": other_code(a, b),
            "other_code_same_verb": same_verb and other_code(a, b),
            "other_names": a.action.renames and b.action.renames and other_code(a, b),
            "reverse_order": reverse_order(a, b),
            "same_verb": same_verb,
            "same_frame": len(a.said & b.said) / (len(a.said | b.said) or 1),
            "agreed_rejection": some(a.rejected & b.rejected),
            "agreed_proposal": some(a.proposed & b.proposed),
        }
        | _direction_signals("asked", (one.asked, other.asked))
        | _direction_signals("overall", (one.overall, other.overall))
        | _direction_signals("crossed", (one.asked, other.needed), (other.asked, one.needed))
        | _numbers(a, b)
        | combine(_objections(a, b), _objections(b, a))
    )


Wording = dict[str, set[str]]
"""This maps each family to the patterns that a pair shows."""
_BIT = ("0", "1")


def _words(a: Advice, b: Advice) -> list[str]:
    """Return each word with its role. "Should" in a fix, for example, marks a firm opinion."""
    return [f"{word.role} {'`' if word.code else word.stem}" for word in a.words]


def _trait_pairs(a: Advice, b: Advice) -> list[str]:
    """Pair each trait of one fix with each trait of the other."""
    return [f"{one} {other}" for one in a.traits for other in b.traits]


def _traits_with_their_words(a: Advice, b: Advice) -> list[str]:
    """Pair each trait of one fix with each word of the other."""
    return [f"{action} {word.stem}" for word in b.words if word.part == "f" for action in a.traits]


def _traits_with_own_words(a: Advice, b: Advice) -> list[str]:
    """Pair each trait of a fix with each of its own words."""
    return _traits_with_their_words(a, a)


def _shared_words(a: Advice, b: Advice) -> list[str]:
    """Return the words that both use, however small."""
    theirs = {word.stem for word in b.words}
    ours = [word for word in a.words if word.stem in theirs]
    return [
        f"{word.part}{other.part} {'`' if word.code else word.stem}"
        for word in ours
        for other in b.words
        if word.stem == other.stem
    ]


def _wording_mentions(a: Advice, b: Advice) -> Iterator[str]:
    """Yield which words the other finding shares or lacks, and what stands before them."""
    theirs = b.places
    for word in a.words:
        if word.term:
            state = word.part + ("=" if word.term in theirs else "*")
            yield f"{state} {word.stem}"
            yield f"{state} {word.before} _"
            yield f"{state} {word.role} {_BIT[word.code]}"


def _treatments(a: Advice, b: Advice) -> Iterator[str]:
    """Yield what each does to a thing that both mention, such as "add" against "remove"."""
    verbs, theirs = lexicon().verbs, b.places
    for word in a.words:
        if other := theirs.get(word.term):
            yield f"{word.role}{_BIT[word.code]} {other.role}{_BIT[other.code]}"
            yield f"{word.role} {word.verb} {other.role}"
            if word.part == other.part == "f":
                agree = "=" if word.role == other.role else "*"
                yield " ".join([agree, *sorted([word.verb, other.verb])])
                yield " ".join(
                    [agree, "kinds", *sorted([verbs.get(word.verb, ""), verbs.get(other.verb, "")])]
                )


def _slots(a: Advice, b: Advice) -> Iterator[str]:
    """Yield the places where the two differ, as in "the read timeout" and "the connect timeout"."""
    ours, theirs = _own_words(a, b), _own_words(b, a)
    for other in theirs:
        for word in ours:
            if (word.before == other.before or word.after == other.after) and word.part == other.part:
                side, beside = ("<", word.before) if word.before == other.before else (">", word.after)
                topical = word.term in a.topic and other.term in b.topic
                yield f"{word.part}{side} {beside}"
                yield f"{word.part}{side} {topical:d}{word.code and other.code:d}{beside in a.places:d}"


def _own_words(a: Advice, b: Advice) -> list[Word]:
    theirs = b.places
    return [word for word in a.words if word.term and word.term not in theirs]


def _direction_patterns(a: Advice, b: Advice) -> list[str]:
    """Return each dimension on which the two differ or agree, since some matter more than others."""
    by_dimension = pulls(a.directions.overall, b.directions.overall)
    return [f"{name} {pull > 0:d}{abs(pull) > 0.75:d}" for name, pull in by_dimension.items()]


def _poles(a: Advice, b: Advice) -> Iterator[str]:
    """Yield the directions of one fix, alone and with the traits and directions of the other."""
    for pole in a.directions.poles:
        yield pole
        yield from (f"{pole} {other}" for other in (*b.traits, *b.directions.poles))


FAMILIES: dict[str, Callable[[Advice, Advice], Iterable[str]]] = {
    "words": _words,
    "manners": _trait_pairs,
    "replies": _traits_with_their_words,
    "tones": _traits_with_own_words,
    "echoes": _shared_words,
    "mentions": _wording_mentions,
    "treatments": _treatments,
    "slots": _slots,
    "tugs": _direction_patterns,
    "poles": _poles,
}


def read_wording(a: Advice, b: Advice) -> Wording:
    """Return the patterns of a pair, which are the same in either order."""
    return {name: {*family(a, b), *family(b, a)} for name, family in FAMILIES.items()}


MODEL_FILE = Path(__file__).parent / "data" / "scorer.json"
MAX_WORDING = 2.0
"""The wording may decide a close case, but it must not outweigh the signals."""
BIAS: Signals = {"bias": 1}


class Model(msgspec.Struct, frozen=True):
    """Learned weights. Those that are left out are zero."""

    credit: str
    threshold: float
    one_thing: Signals
    opposition: Signals
    wording: dict[str, Signals]
    """These weights are keyed by family and pattern, and count in both factors."""


@cache
def shipped_model() -> Model:
    """Return the weights in `data/scorer.json`."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def strength(patterns: set[str]) -> float:
    """Return the weight of each pattern in a family. It shrinks so that a long review cannot dominate."""
    return float((6 / (len(patterns) + 5)) ** 0.5)


def weighted_sum(weights: Signals, signals: Signals) -> float:
    return fsum([weights[name] * value for name, value in signals.items() if value and name in weights])


def conflict_chance(same: float, opposed: float, wording: float) -> float:
    """Return the product of two logistic factors."""
    wording = min(wording, MAX_WORDING)
    return 1 / (1 + exp(-(same + wording))) / (1 + exp(-(opposed + wording)))


def score(a: Advice, b: Advice, model: Model, least: float) -> float:
    """Return the chance of a conflict, or 0 below `least`. The costly wording is read only if needed."""
    opposed = weighted_sum(model.opposition, opposition(a, b) | BIAS)
    if conflict_chance(inf, opposed, MAX_WORDING) < least:
        return 0
    same = weighted_sum(model.one_thing, one_thing(a, b) | BIAS)
    if conflict_chance(same, opposed, MAX_WORDING) < least:
        return 0
    chance = conflict_chance(same, opposed, weigh_wording(read_wording(a, b), model))
    return chance if chance >= least else 0


def weigh_wording(wording: Wording, model: Model) -> float:
    total = 0.0
    for family, weights in model.wording.items():
        patterns = wording[family]
        total += strength(patterns) * fsum(filter(None, map(weights.get, patterns)))
    return total
