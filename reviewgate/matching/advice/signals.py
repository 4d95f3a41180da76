"""Signs that two findings disagree, as numbers for the scorer. None depends on which side is first.

A conflict needs both kinds: the fixes are about one thing, and they pull it different ways.
A name that starts with `own_` or `agreed_` speaks against a conflict, and every other one for it.
"""

from reviewgate.matching.advice.leanings import KEEPING, Leaning, other_picks, pulls
from reviewgate.matching.advice.numbers import compare_numbers
from reviewgate.matching.advice.phrases import Terms, sorts
from reviewgate.matching.advice.reading import Advice

Signals = dict[str, float]


def _weight(terms: Terms) -> float:
    """How much these terms say about which thing is meant."""
    return len(terms) - 0.6 * len(terms & sorts()) if terms else 0.0


def _some(terms: Terms) -> float:
    return min(_weight(terms), 2.0) / 2


def _cover(terms: Terms, text: Terms) -> float:
    """The share of the terms that the text has too."""
    common = terms & text
    return _weight(common) / _weight(terms) if common else 0.0


def _mentions(a: Advice, b: Advice) -> Signals:
    """How much of what the first finding is about the second mentions."""
    theirs = b.everything
    return {
        "shared_topic": _cover(a.topic, theirs),
        "shared_pointed": _cover(a.pointed, theirs),
        "shared_claim": _cover(a.claim, theirs),
        "own_topic_share": _cover(a.topic, a.topic - theirs),
        "own_pointed": _cover(a.pointed, a.pointed - theirs),
        "own_topic": bool(a.topic - theirs - sorts()),
        "own_objects": min(len(a.objects - theirs), 2) / 2,
        "own_case": not a.case <= theirs,
        "own_name": not a.claimed_names <= b.names,
    }


def _combine(there: Signals, back: Signals) -> Signals:
    """Each sign as it holds for either side, and as it holds for both."""
    signals: Signals = {}
    for name, value in there.items():
        other = back[name]
        signals[name], signals[f"{name}_both"] = (value, other) if value > other else (other, value)
    return signals


def one_thing(a: Advice, b: Advice) -> Signals:
    """Signs that the two fixes are about the same thing."""
    shared = _weight(a.everything & b.everything)
    nouns = [(a.modifiers[noun], b.modifiers[noun]) for noun in a.modifiers.keys() & b.modifiers.keys()]
    return _combine(_mentions(a, b), _mentions(b, a)) | {
        "shared_word": min(shared, 1),
        "shared_words": min(shared, 2) / 2,
        "shared_phrase": any(one & other for one, other in nouns),
        "shared_lock": all(abs(side.leanings.overall.get("lock-scope", 0)) > 0.5 for side in (a, b)),
        "shared_number": any(compare_numbers(one, other) == 0 for one in a.present for other in b.present),
        "own_everything": bool(a.objects and b.objects) and a.everything & b.everything <= sorts(),
        "shared_name": bool(a.names & b.names),
        "own_modifiers": any(one - b.everything and other - a.everything for one, other in nouns),
    }


def _tug(name: str, *pairs: tuple[Leaning, Leaning]) -> Signals:
    """How far these leanings oppose each other and agree, and the same for keeping and deleting alone."""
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
    """What the first finding says against the second."""
    keeps, removes = a.manner.keeps and not b.manner.keeps, a.manner.removes and not b.manner.removes
    return {
        "rejects_proposed": _some(a.rejected & b.proposed),
        "rejects_wanted": _some(a.rejected & b.wanted),
        "proposes_blamed": _some(a.proposed & (b.blamed - b.fix)),
        "proposes_claimed": _some(a.proposed & b.claim),
        "keeps_shared": _some(a.everything & b.everything) if keeps else 0,
        "removes_subject": _cover(a.rejected or a.subject, b.subject | b.topic) if removes else 0,
        # "Don't swallow it" is more often another way to say "propagate it" than an objection.
        "agreed_denial": a.manner.denies and a.rejected.isdisjoint(b.wanted),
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
    """Whether each fix wants first what the other wants second."""
    return bool(a.order[0] & b.order[1] and a.order[1] & b.order[0])


def other_code(a: Advice, b: Advice) -> bool:
    """Whether each fix brings in code that the other does not."""
    return bool(a.offered - b.offered and b.offered - a.offered)


def opposition(a: Advice, b: Advice) -> Signals:
    """Signs that the two fixes pull different ways."""
    one, other = a.leanings, b.leanings
    same_verb = bool(a.manner.verb) and a.manner.verb == b.manner.verb
    return (
        {
            "other_pick": bool(other_picks(one, other)),
            "other_code": other_code(a, b),
            "other_code_same_verb": same_verb and other_code(a, b),
            "other_names": a.manner.renames and b.manner.renames and other_code(a, b),
            "reverse_order": reverse_order(a, b),
            "same_verb": same_verb,
            "same_frame": len(a.said & b.said) / (len(a.said | b.said) or 1),
            "agreed_rejection": _some(a.rejected & b.rejected),
            "agreed_proposal": _some(a.proposed & b.proposed),
        }
        | _tug("asked", (one.asked, other.asked))
        | _tug("overall", (one.overall, other.overall))
        | _tug("crossed", (one.asked, other.needed), (other.asked, one.needed))
        | _numbers(a, b)
        | _combine(_objections(a, b), _objections(b, a))
    )
