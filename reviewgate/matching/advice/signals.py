"""Signs that two findings disagree, as numbers for the scorer. None depends on which side is first.

A conflict needs both kinds: the fixes are about one thing, and they pull it different ways.
A name that starts with `own_` or `agreed_` speaks against a conflict, and every other one for it.
"""

from reviewgate.matching.advice.amounts import compare_numbers
from reviewgate.matching.advice.leanings import KEEPING, Leaning, other_picks, pulls
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.rules import Ruling
from reviewgate.matching.advice.sketch import Sketch, Terms
from reviewgate.matching.advice.stances import count_sides
from reviewgate.matching.advice.things import sorts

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


def _mentions(a: Sketch, b: Sketch) -> Signals:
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
        "own_target": bool(a.target) and a.target.terms.isdisjoint(theirs),
        "own_name": bool(a.target.names) and not a.target.terms <= theirs,
        "own_detail": bool((a.target.terms & a.claim) - theirs - sorts()),
    }


def _combine(there: Signals, back: Signals) -> Signals:
    """Each sign as it holds for either side, and as it holds for both."""
    signals: Signals = {}
    for name, value in there.items():
        other = back[name]
        signals[name], signals[f"{name}_both"] = (value, other) if value > other else (other, value)
    return signals


def one_thing(a: Advice, b: Advice, ruling: Ruling | None) -> Signals:
    """Signs that the two fixes are about the same thing."""
    x, y = a.sketch, b.sketch
    ours, theirs = a.context, b.context
    shared = _weight(x.everything & y.everything)
    nouns = [(x.modifiers[noun], y.modifiers[noun]) for noun in x.modifiers.keys() & y.modifiers.keys()]
    return _combine(_mentions(x, y), _mentions(y, x)) | {
        "shared_word": min(shared, 1),
        "shared_words": min(shared, 2) / 2,
        "shared_phrase": any(one & other for one, other in nouns),
        "shared_name": bool(ours.everything.names & theirs.everything.names),
        "own_modifiers": any(one - y.everything and other - x.everything for one, other in nouns),
        "own_claimed_names": bool(
            ours.claim.names - theirs.everything.names and theirs.claim.names - ours.everything.names
        ),
        "renamed": ruling is not None and ruling.nature == "rename",
        "ruled_plainly": ruling is not None and x.objects <= y.everything and y.objects <= x.everything,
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


def _objections(a: Sketch, b: Sketch) -> Signals:
    """What the first finding says against the second."""
    keeps, removes = a.keeps and not b.keeps, a.removes and not b.removes
    return {
        "rejects_proposed": _some(a.rejected & b.proposed),
        "proposes_blamed": _some(a.proposed & (b.blamed - b.fix)),
        "proposes_claimed": _some(a.proposed & b.claim),
        "keeps_shared": _some(a.everything & b.everything) if keeps else 0,
        "keeps_subject": _cover(b.subject, a.everything) if keeps else 0,
        "removes_subject": _cover(a.rejected or a.subject, b.subject | b.topic) if removes else 0,
        "insists": a.insists,
        # "Don't swallow it" is more often another way to say "propagate it" than an objection.
        "agreed_denial": a.denies and a.rejected.isdisjoint(b.wanted),
    }


def _numbers(a: Advice, b: Advice) -> Signals:
    x, y = a.sketch, b.sketch
    steps = {
        p.direction * q.direction * (1 if p.banned == q.banned else -1) for p in a.amounts for q in b.amounts
    }
    ours, theirs = x.value, y.value
    return {
        "agreed_step": 1 in steps,
        "other_values": bool(ours and theirs and compare_numbers(ours, theirs)),
        "either_side": any(
            (compare_numbers(ours, now) or 0) * (compare_numbers(theirs, now) or 0) < 0
            for now in x.present + y.present
            if ours and theirs
        ),
    }


def opposition(a: Advice, b: Advice, ruling: Ruling | None) -> Signals:
    """Signs that the two fixes pull different ways."""
    x, y = a.sketch, b.sketch
    one, other = x.leanings, y.leanings
    own = (not x.objects <= y.everything) + (not y.objects <= x.everything)
    opposed, agreed = count_sides(a.stances, b.stances)
    valued = all(any(amount.value for amount in side.amounts) for side in (a, b))
    return (
        {
            "ruled_opposite": ruling is not None and ruling.opposite,
            "ruled_rival": ruling is not None and not ruling.opposite,
            "ruled_on_shared": ruling is not None and own < 2,
            "ruled_plainly": ruling is not None and own == 0,
            "axes": len(opposed),
            "agreed_axes": agreed,
            "agreed_amounts": valued and ruling is None,
            "other_pick": bool(other_picks(one, other)),
            "same_verb": bool(x.verb) and x.verb == y.verb,
            "same_frame": len(x.said & y.said) / (len(x.said | y.said) or 1),
        }
        | _tug("asked", (one.asked, other.asked))
        | _tug("overall", (one.overall, other.overall))
        | _tug("needs", (one.needed, other.needed))
        | _tug("crossed", (one.asked, other.needed), (other.asked, one.needed))
        | _numbers(a, b)
        | _combine(_objections(x, y), _objections(y, x))
    )
