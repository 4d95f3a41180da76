"""Find by rule how two fixes disagree.

`possible_conflict` names what a pair may disagree about. A pair for which it finds nothing can only be a
`textbook` conflict. `is_direct_opposite` recognises the short, opposed fixes, which need no score.
"""

import re

from reviewgate.matching.advice.action import reverses
from reviewgate.matching.advice.concerns import concerns, share_a_concern, state_two_concerns
from reviewgate.matching.advice.directions import AMOUNT, KEEPING, Direction, other_picks, pulls
from reviewgate.matching.advice.phrases import compare_numbers, exclude, is_amount, sorts
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.scorer import other_code, reverse_order
from reviewgate.matching.advice.textbook import FALLIBLE, LOCK, OPPOSITE, agreement

CLEAR, FAINT = 0.75, 0.3
"""Directions opposed by CLEAR name a disagreement at once. FAINT is enough if nothing else names one."""
VETO = "do-vs-do-not"
UNNAMED = "opposite-aims"
"""No rule names a disagreement, so only the scorer speaks for one."""
_TWO_REMEDIES = "strengthen-vs-delete"
MAX_WORDS = 7
"""A fix with more words than this, not counting code and filler, says more than one thing."""
_MAY_AGREE, _AGREE = 0.35, 0.7
"""These are chances that two stances agree."""
_RETRY, _OCCASION = "retry-vs-give-up", r"\b(?:on|if|when) (?:an? |the )?(\w+)"
_ON_FAILURE = frozenset({FALLIBLE, "swallow-vs-propagate", "strict-vs-lenient"})
_BUILDING = frozenset({"add", "keep", "improve"})


def _opposed_dimension(one: Direction, other: Direction, least: float) -> str | None:
    found = [(name != KEEPING, pull, name) for name, pull in pulls(one, other).items() if pull >= least]
    return max(found)[2] if found else None


def _veto(a: Advice, b: Advice) -> str | None:
    same_verb = a.action.verb == b.action.verb or _bans_code(a, b)
    return VETO if same_verb and a.action.forbids and not b.action.forbids else None


def _bans_code(a: Advice, b: Advice) -> bool:
    """Return whether the first fix says "do not" to a keyword, such as `await`, that the second brings in."""
    return a.action.forbids and a.action.verb in b.offered and a.code <= set(re.findall(r"\w+", b.key[0]))


def _undoing(a: Advice, b: Advice) -> str | None:
    """Name the disagreement if the first fix removes or forbids what the second asks for."""
    if a.rejected.isdisjoint(b.wanted) or b.action.kind == "improve":
        return None
    if b.action.kind == "add":
        return "add-vs-remove"
    if a.action.removes:
        return KEEPING if b.action.kind in ("keep", "use") else None
    return "use-vs-avoid"


def opposite(a: Advice, b: Advice) -> str | None:
    """Return the way in which one fix asks for the reverse of the other."""
    if nature := reverses(a.command, b.command):
        return nature
    nature = _opposed_dimension(a.directions.asked, b.directions.asked, CLEAR)
    if reverse_order(a, b) and nature in (None, "earlier-vs-later"):
        return "order"
    if nature not in (None, KEEPING):
        return nature
    return _veto(a, b) or _veto(b, a) or _undoing(a, b) or _undoing(b, a)


def _deletion(a: Advice, b: Advice) -> bool:
    return (
        a.action.removes
        and not b.action.removes
        and bool((a.rejected | a.subject) & b.everything or a.action.sweeps)
    )


def may_be_one_complaint(a: Advice, b: Advice) -> bool:
    """Return whether the claims have one concern, or speak of one thing and do not show two concerns."""
    claims = a.key[1], b.key[1]
    one_subject = bool(a.claim & b.everything or b.claim & a.everything)
    return share_a_concern(*claims) or (one_subject and not state_two_concerns(*claims))


def mend_one_fault(a: Advice, b: Advice, nature: str) -> bool:
    """Return whether the claims state a fault for which both sides of this disagreement are remedies."""
    ours, theirs = (concerns(side.key[1], "faults") for side in (a, b))
    if nature in _ON_FAILURE:
        return ("crash" in ours & theirs or "accident" in ours | theirs) and not reverses(
            a.command, b.command
        )
    if nature == LOCK:
        return "lock left held" in ours | theirs
    if nature.startswith("different-"):
        return bool(a.offered or b.offered) and share_a_concern(a.key[1], b.key[1])
    return nature == KEEPING and "dead code" in ours & theirs


def rival(a: Advice, b: Advice) -> str | None:
    """Return how the fixes want two different results for one thing, as two remedies do."""
    if a.action.renames and b.action.renames and (other_code(a, b) or a.action.keeps != b.action.keeps):
        return "rename"
    if picks := other_picks(a.directions, b.directions):
        return f"different-{min(picks)}"
    if a.value and b.value and compare_numbers(a.value, b.value):
        return "different-value"
    if (
        _deletion(a, b)
        or _deletion(b, a)
        or _opposed_dimension(a.directions.asked, b.directions.asked, CLEAR)
    ):
        return KEEPING
    return "different-replacement" if other_code(a, b) and a.action.verb == b.action.verb else None


def _is_unreadable(a: Advice) -> bool:
    """Return whether most of the fix is in a script that the word lists and weights do not cover."""
    letters = "".join(a.said)
    return not letters.isascii() and 2 * sum(map(str.isascii, letters)) < len(letters)


def are_comparable(a: Advice, b: Advice) -> bool:
    """Return whether the fixes differ, and each is readable and leaves no choice."""
    return a.key[0] != b.key[0] and not any(side.action.hedges or _is_unreadable(side) for side in (a, b))


def possible_conflict(a: Advice, b: Advice, same_problem: bool) -> str | None:
    """Return the likeliest kind of disagreement, or None if no rule suggests one."""
    nature = _suspected(a, b, same_problem) if are_comparable(a, b) else None
    if not nature or mend_one_fault(a, b, nature):
        return None
    if nature == _RETRY and len({tuple(re.findall(_OCCASION, side.key[0])) for side in (a, b)}) > 1:
        return None  # Some failures are worth a retry, and others are not.
    agreed = agreement(a, b) >= (_MAY_AGREE if nature in OPPOSITE else _AGREE)
    return None if agreed and not is_direct_opposite(a, b) else nature


def _suspected(a: Advice, b: Advice, same_problem: bool) -> str | None:
    nature = opposite(a, b)
    if nature or same_problem:
        two_remedies = nature == _TWO_REMEDIES or _deletes_or_mends(a, b) or _deletes_or_mends(b, a)
        return None if same_problem and two_remedies else nature
    if a.bound and b.bound and a.bound[0] != b.bound[0] and exclude(a.bound, b.bound) is False:
        return None  # One asks for a value that lies within the other's limit.
    strangers = a.everything & b.everything <= sorts()
    least = CLEAR if strangers and a.objects and b.objects else FAINT
    if (
        nature := rival(a, b) or _opposed_dimension(a.directions.overall, b.directions.overall, least)
    ) or strangers:
        return nature
    if a.value and a.value == b.value:
        return None
    return "keep-vs-change" if a.action.keeps != b.action.keeps else UNNAMED


def _deletes_work(a: Advice, b: Advice) -> bool:
    """Return whether the first fix deletes, and the second builds."""
    return a.action.kind == "remove" and b.action.kind in _BUILDING and not b.action.removes


def _deletes_or_mends(a: Advice, b: Advice) -> bool:
    """Return whether the first fix deletes a thing, and the second adds something else to that thing."""
    added, _, host = b.key[0].lower().partition(" to the ")
    gone = set(a.key[0].lower().rstrip(".").partition(" the ")[2].split())
    return (
        _deletes_work(a, b)
        and gone.isdisjoint(added.split())
        and not gone.isdisjoint(host.rstrip(".").split())
    )


def _forbids(a: Advice, b: Advice) -> bool:
    """Return whether the first fix says "do not" to the very verb of the second."""
    return a.action.forbids and a.action.verb == b.action.verb and not b.action.denies


def _deletes_all(a: Advice, b: Advice) -> bool:
    """Return whether the first fix deletes all of the quoted code, and the second works on it."""
    return (
        a.action.sweeps
        and not b.action.removes
        and (b.action.kind in _BUILDING or b.stance["check"] > 0.5 or bool(b.names & a.everything))
    )


def _renames_apart(a: Advice, b: Advice) -> bool:
    """Return whether each offers another name for the same identifier."""
    if (
        not (a.action.renames and b.action.renames and len(a.offered) == len(b.offered) == 1)
        or a.offered == b.offered
    ):
        return False
    if a.action.kind == b.action.kind == "rename" and a.code - a.offered == b.code - b.offered != frozenset():
        return True
    offers = {a.action.kind, b.action.kind} <= {"", "other", "rename"} and (a.code, b.code) == (
        a.offered,
        b.offered,
    )
    return offers and a.claimed_names == b.claimed_names != frozenset()


def _mirrored(a: Advice, b: Advice) -> bool:
    """Return whether the same words have changed places, as in "X instead of Y" and "Y instead of X"."""
    swapped = reverse_order(a, b) or bool(a.rejected & b.wanted and b.rejected & a.wanted)
    return swapped and a.fix == b.fix and not _apart(a, b)


def _own(a: Advice, b: Advice) -> bool:
    """Return whether the first finding is about something that the second never mentions."""
    meant = a.objects if "it" in a.said else a.objects & a.topic
    return not (meant <= b.everything and a.names <= b.names)


def _apart(a: Advice, b: Advice) -> bool:
    """Return whether each is about something of its own."""
    return _own(a, b) and _own(b, a)


def _same_words(a: Advice, b: Advice) -> bool:
    """Return whether the fixes differ only in their direction, as "add a check" and "remove the check" do."""
    anchored = a.fix & b.fix or "this" in a.said & b.said
    return bool(anchored) and (a.things, a.case, a.code) == (b.things, b.case, b.code)


def _numbers_exclude(a: Advice, b: Advice) -> bool:
    """Return whether one thing gets two values that cannot both hold, unless both move it one way."""
    if not (a.bound and b.bound and exclude(a.bound, b.bound)) or opposite(a, b) not in (None, AMOUNT, VETO):
        return False  # With another opposition, the numbers tell two things or two cases apart.
    ours, theirs = ({word for word in x.things | x.case | x.code if not is_amount(word)} for x in (a, b))
    return bool(ours) and ours == theirs and pulls(a.directions.asked, b.directions.asked).get(AMOUNT, 0) >= 0


def is_direct_opposite(a: Advice, b: Advice) -> bool:
    """Return whether the fixes are short, opposed and about one thing."""
    if reverses(a.command, b.command) and not _apart(a, b):
        return True
    if _bans_code(a, b) or _bans_code(b, a):
        return True
    if max(len(a.said), len(b.said)) > MAX_WORDS:
        return False
    if _mirrored(a, b) or _numbers_exclude(a, b):
        return True
    if a.action.denies or b.action.denies:
        return (_forbids(a, b) or _forbids(b, a)) and _same_words(a, b)
    if _deletes_all(a, b) or _deletes_all(b, a) or _renames_apart(a, b):
        return True
    nature = opposite(a, b) or (KEEPING if _deletes_work(a, b) or _deletes_work(b, a) else None)
    by_dimension = pulls(a.directions.asked, b.directions.asked)
    if not nature or any(by_dimension[name] <= -CLEAR for name in by_dimension.keys() - {KEEPING}):
        return False
    return not _apart(a, b) and (_same_words(a, b) or (nature == FALLIBLE and bool(a.case & b.case)))
