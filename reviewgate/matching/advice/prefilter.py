"""What two fixes may disagree about. A pair that gives no grounds is never scored, and never a conflict."""

from reviewgate.matching.advice.action import reverses
from reviewgate.matching.advice.directions import KEEPING, Leaning, other_picks, pulls
from reviewgate.matching.advice.phrases import compare_numbers, exclude, sorts
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.scorer import other_code, reverse_order

CLEAR, FAINT = 0.75, 0.3
"""How hard two leanings must pull apart to name the disagreement first, and to name it at all."""
VETO = "do-vs-do-not"
_TWO_REMEDIES = "strengthen-vs-delete"


def _tugged(one: Leaning, other: Leaning, least: float) -> str | None:
    found = [(name != KEEPING, pull, name) for name, pull in pulls(one, other).items() if pull >= least]
    return max(found)[2] if found else None


def _veto(a: Advice, b: Advice) -> str | None:
    return VETO if a.manner.verb == b.manner.verb and a.manner.forbids and not b.manner.forbids else None


def _undoing(a: Advice, b: Advice) -> str | None:
    """The first fix takes away or forbids what the second asks for."""
    if a.rejected.isdisjoint(b.wanted) or b.manner.kind == "improve":
        return None
    if b.manner.kind == "add":
        return "add-vs-remove"
    if a.manner.removes:
        return KEEPING if b.manner.kind in ("keep", "use") else None
    return "use-vs-avoid"


def opposite(a: Advice, b: Advice) -> str | None:
    """The way in which one fix asks for the reverse of the other."""
    if nature := reverses(a.command, b.command):
        return nature
    nature = _tugged(a.leanings.asked, b.leanings.asked, CLEAR)
    if reverse_order(a, b) and nature in (None, "earlier-vs-later"):
        return "order"
    if nature not in (None, KEEPING):
        return nature
    return _veto(a, b) or _veto(b, a) or _undoing(a, b) or _undoing(b, a)


def _deletion(a: Advice, b: Advice) -> bool:
    return (
        a.manner.removes
        and not b.manner.removes
        and bool((a.rejected | a.subject) & b.everything or a.manner.sweeps)
    )


def rival(a: Advice, b: Advice) -> str | None:
    """The way in which the fixes want two futures for one thing. About one problem, these are remedies."""
    if a.manner.renames and b.manner.renames and (other_code(a, b) or a.manner.keeps != b.manner.keeps):
        return "rename"
    if picks := other_picks(a.leanings, b.leanings):
        return f"different-{min(picks)}"
    if a.value and b.value and compare_numbers(a.value, b.value):
        return "different-value"
    if _deletion(a, b) or _deletion(b, a) or _tugged(a.leanings.asked, b.leanings.asked, CLEAR):
        return KEEPING
    return "different-replacement" if other_code(a, b) and a.manner.verb == b.manner.verb else None


def _is_unreadable(a: Advice) -> bool:
    """Whether most of the fix is in another script, of which the word lists and weights know nothing."""
    letters = "".join(a.said)
    return 2 * sum(map(str.isascii, letters)) < len(letters)


def grounds(a: Advice, b: Advice, same_problem: bool) -> str | None:
    """The likeliest nature of a disagreement."""
    if a.key[0] == b.key[0] or a.manner.hedges or b.manner.hedges or _is_unreadable(a) or _is_unreadable(b):
        return None
    if (nature := opposite(a, b)) or same_problem:
        return None if same_problem and nature == _TWO_REMEDIES else nature
    if a.bound and b.bound and a.bound[0] != b.bound[0] and exclude(a.bound, b.bound) is False:
        return None  # One asks for a value that lies within the other's limit.
    strangers = a.everything & b.everything <= sorts()
    least = CLEAR if strangers and a.objects and b.objects else FAINT
    if (nature := rival(a, b) or _tugged(a.leanings.overall, b.leanings.overall, least)) or strangers:
        return nature
    if a.value and a.value == b.value:
        return None
    return "keep-vs-change" if a.manner.keeps != b.manner.keeps else "opposite-aims"
