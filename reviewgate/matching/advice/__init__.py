"""Whether two pieces of advice can both be followed.

Each finding gets one `reading`. A pair that gives grounds for `suspicion` is a conflict if it is a
`textbook` case, or if the `scorer` finds enough in its `signals` and its `wording`.
"""

import re

import msgspec

from reviewgate.matching.advice.direct_opposites import is_textbook
from reviewgate.matching.advice.prefilter import grounds
from reviewgate.matching.advice.reading import Advice, parse_advice
from reviewgate.matching.advice.scorer import is_likely, shipped_model
from reviewgate.matching.advice.tokens import lexicon, stem

__all__ = ["Advice", "Clash", "find_clash", "parse_advice"]

MAX_QUOTE = 90


class Clash(msgspec.Struct, frozen=True):
    """Why two fixes cannot both be followed."""

    nature: str
    summary: str


def _quote(fix: str) -> str:
    """A short fix word for word, and of a long one the first sentence that gives an order."""
    text = " ".join(fix.split())
    if len(text) > MAX_QUOTE:
        sentences = re.split(r"(?<=[.!?]) ", text)
        text = next((each for each in sentences if stem(each.split()[0].lower()) in lexicon().verbs), text)
    text = text.removesuffix(".")
    return text if len(text) <= MAX_QUOTE else text[: MAX_QUOTE - 3] + "..."


def find_clash(a: Advice, b: Advice, *, same_problem: bool = False) -> Clash | None:
    """The evidence that no edit can follow both fixes, if there is enough. It is the same in either order.

    With `same_problem`, two different remedies are no clash; only opposite advice is.
    """
    if b.key < a.key:
        a, b = b, a
    if not (nature := grounds(a, b, same_problem)):
        return None
    if not (is_textbook(a, b) or is_likely(a, b, shipped_model())):
        return None
    return Clash(nature, f'One fix says "{_quote(a.key[0])}", the other "{_quote(b.key[0])}".')
