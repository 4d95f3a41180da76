"""Whether two pieces of advice can both be followed.

Each finding is read twice (`reading`): exactly, as clauses, and loosely, as a `sketch`. A pair comes under
`suspicion` if it breaks one of the exact `rules` or leans opposite ways. A `scorer` weighs its `signals`.
"""

import msgspec

from reviewgate.matching.advice.reading import Advice, parse_advice
from reviewgate.matching.advice.scorer import shipped_model
from reviewgate.matching.advice.suspicion import suspect

__all__ = ["Advice", "Clash", "find_clash", "parse_advice"]


class Clash(msgspec.Struct, frozen=True):
    """Why two fixes cannot both be followed."""

    nature: str
    summary: str


def find_clash(a: Advice, b: Advice, *, same_problem: bool = False) -> Clash | None:
    """The evidence that no edit can follow both fixes, if there is enough.

    With `same_problem`, two different remedies are no clash; only opposite advice is.
    """
    found = suspect(a, b, same_problem)
    if found is None or found.chance(shipped_model()) < shipped_model().threshold:
        return None
    one, other = found.quotes
    return Clash(found.nature, f'One fix says "{one}", the other "{other}".')
