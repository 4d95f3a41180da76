"""Find the members whose code frame or snippet would show a line that holds a secret."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from reviewgate.model.member import Member
from reviewgate.model.placement import Placement

_CONTEXT = 3
"""Tools quote up to this many lines around a result."""


def concealed(placed: Sequence[tuple[Member, Placement]]) -> set[Member]:
    """Of one file's members, in order of line: the secrets, and whatever stands at or beside one."""
    hidden = {member for member, _ in placed if member.secret}
    spans = [(p.line_start, p.line_end or 0) for member, p in placed if member.secret and p.line_start]
    if not spans:
        return hidden
    reach = list(accumulate((end for _, end in spans), max))
    for member, place in placed:
        if place.line_start and place.line_end:
            margin = 0 if member.prose else _CONTEXT
            first = bisect_left(reach, place.line_start - margin)
            if first < len(spans) and spans[first][0] <= place.line_end + margin:
                hidden.add(member)
    return hidden
