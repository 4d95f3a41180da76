"""What two fixes may disagree about. A pair that gives no grounds is never scored, and never a conflict."""

import msgspec

from reviewgate.matching.advice.leanings import KEEPING, Leaning, other_picks, pulls
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.rules import apply_rules
from reviewgate.matching.advice.scorer import Features, Model, read_features, weigh
from reviewgate.matching.advice.sketch import Sketch
from reviewgate.matching.advice.stances import count_sides

CLEAR, FAINT = 0.75, 0.3
"""How hard two leanings must pull apart to name the disagreement first, and to name it at all."""
MAX_PLAIN = 7
"""The most telling words in a fix that says nothing but the opposite of another."""
MAX_HEADLINES = 6
"""The most terms in two claims, together, that are only headlines."""
_CODE_ONLY = frozenset({"use", "insteadof"})
"""All the prose that a literal replacement is read with. Like "this", it means the very lines."""
_CLASSIC = frozenset({
    "inline-vs-extract", "fallible-vs-infallible", "swallow-vs-propagate", "cache-vs-fresh",
    "visibility", "rename",
})  # fmt: skip
"""The rules for these are seldom wrong, unless each fix has an object of its own."""


class Suspicion(msgspec.Struct, frozen=True):
    """Grounds to think that two fixes conflict."""

    nature: str
    quotes: tuple[str, str]
    plain: bool
    """The fixes break a rule, and are clearly about one thing. It needs no score."""
    features: Features

    def chance(self, model: Model) -> float:
        """How likely the conflict is."""
        return 1.0 if self.plain else weigh(self.features, model)


def _tugged(one: Leaning, other: Leaning, least: float) -> str | None:
    found = [(name != KEEPING, pull, name) for name, pull in pulls(one, other).items() if pull >= least]
    return max(found)[2] if found else None


def _objection(a: Sketch, b: Sketch) -> str | None:
    if a.removes and not b.removes and (a.rejected or a.subject) & b.everything:
        return KEEPING
    if a.rejected & b.wanted:
        return "use-vs-avoid"
    if a.keeps and not b.keeps and a.everything & b.everything:
        return "keep-vs-change"
    return "opposite-aims" if (a.blamed - a.wanted) & b.proposed else None


def _grounds(a: Advice, b: Advice, same_problem: bool) -> str | None:
    """The likeliest nature of a disagreement. About one problem, only opposite directions are one."""
    x, y = a.sketch, b.sketch
    if same_problem:
        nature = _tugged(x.leanings.asked, y.leanings.asked, CLEAR)
        return None if nature == KEEPING else nature
    return (
        _tugged(x.leanings.overall, y.leanings.overall, CLEAR)
        or min(count_sides(a.stances, b.stances)[0], default=None)
        or min((f"different-{name}" for name in other_picks(x.leanings, y.leanings)), default=None)
        or ("different-value" if x.value and y.value and x.value != y.value else None)
        or _objection(x, y)
        or _objection(y, x)
        or _tugged(x.leanings.overall, y.leanings.overall, FAINT)
    )


def _within(a: Sketch, b: Sketch) -> bool:
    """Whether the first fix can only mean what the second does: it says "this", or names the same thing."""
    if len(a.said) > MAX_PLAIN:
        return False
    if not a.objects:
        return a.sweeps or "this" in a.said or a.said <= _CODE_ONLY or b.objects <= a.everything
    return a.objects <= b.everything and (a.objects <= b.target.terms or b.objects <= a.everything)


def _is_plain(one: Advice, other: Advice, nature: str) -> bool:
    if nature == "rename" and one.naming and other.naming and one.naming.old & other.naming.old:
        return True
    a, b = one.sketch, other.sketch
    if nature == "lock-scope":  # A few lines seldom have two locks, but may have two things to move.
        return a.objects & a.topic <= b.everything or b.objects & b.topic <= a.everything
    if a.case - b.everything and b.case - a.everything:
        return False
    if nature in _CLASSIC:
        return a.objects <= b.everything or b.objects <= a.everything
    # Full claims give the scorer enough to go on. Beside bare headlines it finds too little in common.
    headlines = len(a.claim) + len(b.claim) <= MAX_HEADLINES
    return (headlines or a.sweeps or b.sweeps) and (_within(a, b) or _within(b, a))


def suspect(a: Advice, b: Advice, same_problem: bool) -> Suspicion | None:
    """The grounds against a pair, which are the same in either order."""
    if a.key[0] == b.key[0]:
        return None
    if b.key < a.key:
        a, b = b, a
    if ruling := apply_rules(a, b, same_problem):
        plain = _is_plain(a, b, ruling.nature)
        return Suspicion(ruling.nature, ruling.quotes, plain, read_features(a, b, ruling))
    if nature := _grounds(a, b, same_problem):
        return Suspicion(nature, (a.gist, b.gist), False, read_features(a, b, None))
    return None
