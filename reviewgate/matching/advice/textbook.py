"""Weigh two findings that may take the two sides of a textbook disagreement.

Opposite stances are not enough: the fixes may mean different things, or be two remedies for one problem.
Learned weights tell these `OUTCOMES` apart.
"""

from collections import Counter
from functools import cache
from math import fsum, hypot, inf, log
from operator import mul
from typing import NamedTuple

from reviewgate.matching.advice.concerns import concerns, share_a_concern, state_two_concerns
from reviewgate.matching.advice.directions import KEEPING
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.scorer import Signals, combine, cover, one_thing, opposition, other_code, some
from reviewgate.matching.advice.softmax import chances, shipped_weights
from reviewgate.matching.advice.stances import STANCES, cue_value
from reviewgate.matching.advice.tokens import Terms, code_tokens, split_fix, stems, term

FALLIBLE, LOCK, REPLACEMENT = "fallible-vs-infallible", "lock-scope", "different-replacement"
OPPOSITE = {
    "inline-vs-extract": ("inline", "extract"),
    FALLIBLE: ("fallible", "infallible"),
    LOCK: ("hold", "release"),
}
RIVAL = {KEEPING: ("check", "delete"), REPLACEMENT: ("replace", "replace")}
"""For one problem, these sides are two remedies."""
OUTCOMES = ("conflict", "different things", "two remedies", "compatible")
WEIGHTS_FILE = "textbook.json"

_CONTESTED, _PROBABLE, _CLEAR = 0.2, 0.35, 0.8
"""These are chances that two stances are opposed."""
_SURE, _SURE_IF_APART, _SURE_IF_REPLACED, _SURE_IF_PLAIN = 0.75, 0.9, 0.92, 0.2
"""From these chances of a conflict up, a pair is one. Most fixes replace something, so that shows least."""
_WORDS, _BY_NATURE = 3.5, 0.6
_DELETION = stems("remove this code")
_POINTERS = stems("it this these them")
_GENERAL = "lock guard block error result return caller criticalsection signature body"


class Contest(NamedTuple):
    """A textbook disagreement, and the chance that two findings take its two sides."""

    nature: str
    opposed: float


NO_CONTEST = Contest("other", 1)
"""The weights also give a second opinion on pairs that take no textbook sides."""


def _is_edit(a: Advice) -> bool:
    """Return whether a fix is only a change of text, whose purpose its words do not show."""
    return not split_fix(a.key[0])[0].strip() or (a.said == _DELETION and not a.action.sweeps)


def find_contest(a: Advice, b: Advice) -> Contest | None:
    """Return the likeliest textbook disagreement, unless it is far-fetched."""
    if _is_edit(a) or _is_edit(b):
        return None
    opposed, nature = max(
        (max(a.stance[one] * b.stance[other], a.stance[other] * b.stance[one]), nature)
        for nature, (one, other) in (OPPOSITE | RIVAL).items()
    )
    return Contest(nature, opposed) if opposed >= _CONTESTED else None


def agreement(a: Advice, b: Advice) -> float:
    """Return the chance that both take one side."""
    return sum(a.stance[side] * b.stance[side] for side in STANCES if side not in ("replace", "none"))


@cache
def _general() -> Terms:
    """Return the terms that any fix of these kinds may use, whichever thing it means."""
    return frozenset(map(term, stems(_GENERAL)))


def _means_another(a: Advice, b: Advice) -> bool:
    """Return whether the first fix acts on a thing that the second finding never mentions."""
    known = a.claimed_names.union(token.name for token in code_tokens(a.key[2])) if a.key[2] else a.names
    named = known.intersection(token.name for token in a.parts["f"][0] if token.name)
    things = a.objects - _general()
    stressed = things & a.topic or things
    return not (named or a.claimed_names) <= b.names or bool(stressed and stressed.isdisjoint(b.everything))


def _object(a: Advice) -> str:
    """Return the name that follows a fix's verb, or "it" for any word that points."""
    after = a.parts["f"][0][1:2]
    return "".join("it" if token.stem in _POINTERS else token.name for token in after)


def _swap_one_thing(a: Advice, b: Advice) -> bool:
    """Return whether both reject one piece of code, and each brings in another."""
    ours, theirs = (
        {token.code.partition("(")[0] for token, sign in zip(*side.parts["f"], strict=True) if sign < 0}
        for side in (a, b)
    )
    return other_code(a, b) and any(ours & theirs)


def _targets(a: Advice, b: Advice) -> Signals:
    """Return how much of the code that the first finding speaks of the second mentions."""
    theirs = b.everything
    quoted = a.everything & frozenset().union(*a.statements)
    return {
        "shared_quote": cover(quoted, theirs),
        "shared_target": cover(quoted & a.fix, theirs),
        "own_quote": some(quoted - theirs),
        "own_target": some(quoted & a.fix - theirs),
        "own_names": bool(a.names - b.names - theirs),
        "own_thing": _means_another(a, b),
        "vague": not (a.names or a.things - _general()),
        "points": _object(a) == "it",
    }


def _other_statements(a: Advice, b: Advice) -> float:
    """Return how far the two speak of different statements of the quoted code."""
    statements = max(a, b, key=lambda side: (len(side.key[2]), side.key[2])).statements
    uses = Counter(word for each in statements for word in each)
    ours, theirs = (
        [fsum(uses[word] ** -2 for word in each & side.everything) for each in statements] for side in (a, b)
    )
    lengths = hypot(*ours) * hypot(*theirs)
    return lengths and 1 - fsum(map(mul, ours, theirs)) / lengths


def _problems(a: Advice, b: Advice) -> Signals:
    """Return the signs that the claims state one problem, or two."""
    claims = a.key[1], b.key[1]
    ours, theirs = (side.claim.difference(*side.statements) for side in (a, b))
    one, other = map(concerns, claims)
    return {
        "alike_claims": (len(ours & theirs) ** 2 / (len(ours) * len(theirs) or 1)) ** 0.25,
        "one_concern": share_a_concern(*claims),
        "two_concerns": state_two_concerns(*claims),
    } | {f"{'both' if name in one & other else 'one'} {name}": 0.7 for name in one | other}


def read_features(a: Advice, b: Advice, contest: Contest) -> Signals:
    """Return the signs and the words of a pair, each by itself and with the kind of disagreement."""
    cues = a.cues | b.cues
    features = (
        {"opposed": contest.opposed, "log_opposed": log(contest.opposed), "agreed": agreement(a, b)}
        | {"own_statements": _other_statements(a, b), "one_swap": _swap_one_thing(a, b), "nature": 1}
        | one_thing(a, b)
        | opposition(a, b)
        | combine(_targets(a, b), _targets(b, a))
        | _problems(a, b)
        | dict.fromkeys([f"'{cue}" for cue in cues if " " not in cue], _WORDS * cue_value(cues))
    )
    features = {name: value for name, value in features.items() if value}
    return features | {f"{contest.nature[0]} {name}": _BY_NATURE * value for name, value in features.items()}


def conflict_chance(a: Advice, b: Advice, contest: Contest) -> float:
    """Return the chance that no edit can follow both."""
    return chances(read_features(a, b, contest), shipped_weights(WEIGHTS_FILE))[0]


def needed_chance(a: Advice, b: Advice, contest: Contest) -> float:
    """Return the chance from which the pair conflicts. It is lower where both plainly mean one thing."""
    if contest.opposed < _PROBABLE:
        return inf
    if contest.nature == REPLACEMENT:
        plain = _swap_one_thing(a, b) or (other_code(a, b) and state_two_concerns(a.key[1], b.key[1]))
        usual = _SURE_IF_REPLACED
    else:
        plain = contest.nature in OPPOSITE and _object(a) == _object(b) != ""
        usual = _SURE_IF_APART if _means_another(a, b) and _means_another(b, a) else _SURE
    return _SURE_IF_PLAIN if plain and contest.opposed >= _CLEAR else usual
