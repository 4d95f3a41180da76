"""A fix that is one plain order, as "Inline the compute helper" is, and the orders that reverse each other.

Leanings take a direction from every word, so a thing's own name can cancel the verb. Here it cannot.
"""

import re
from functools import cache

from reviewgate.matching.advice.tables import read_sections

Command = tuple[str, str]
"""The verb, and the words of its object."""

_ORDER = (
    r"(?P<verb>\w+) (?:the |an? |this )?(?P<thing>(?:[^\s;,]+ ){0,3}?[^\s;,]+?)"
    r"(?: (?P<state>held|(?:in)?fallible|a?sync(?:hronous)?|public|private))?"
    # Only what says how, or why, may follow. "From", "in" or "when" could name another place or case.
    r"(?: (?P<how>here|entirely|early|earlier|longer|against|into|across|until|before|at the call"
    r"|as soon|for the whole|so|because)\b.*|[;,].*)?\.?"
)
_NO_THING = frozenset({"it", "this", "that", "them", "one", "not", "in", "on", "from", "to", "when", "if"})


@cache
def _opposites() -> dict[tuple[str, str], str]:
    natures: dict[tuple[str, str], str] = {}
    for nature, sides in read_sections("opposites.txt")["opposites"].items():
        ones, others = (side.split() for side in sides.split("/"))
        natures |= {pair: nature for one in ones for other in others for pair in ((one, other), (other, one))}
    return natures


def read_command(fix: str) -> Command | None:
    """None unless the fix is a verb and a named thing."""
    order = re.fullmatch(_ORDER, fix.strip().replace("`", "").lower())
    if not order or _NO_THING.intersection(order["thing"].split()):
        return None
    if order["verb"] in ("add", "remove", "delete") and order["how"] in ("before", "into", "across"):
        return None  # Adding it in one place and removing it in another is a move.
    return order["state"] or order["verb"], order["thing"]


def reverses(one: Command | None, other: Command | None) -> str | None:
    """The nature of the conflict, if the two do opposite things to the same thing."""
    return _opposites().get((one[0], other[0])) if one and other and one[1] == other[1] else None
