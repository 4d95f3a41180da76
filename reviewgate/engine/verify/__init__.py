"""Finds each member's code in a snapshot."""

from collections.abc import Sequence

from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import Snapshot


def verify(members: Sequence[Member], snapshot: Snapshot) -> list[Placement]:
    """One placement for each member, in the same order."""
    places = []
    for m in members:
        data = snapshot.tree.read(m.path) if m.path else None
        lines = (data or b"").decode("utf-8", "replace").splitlines()
        ok = data is not None and (m.line_start or 0) <= len(lines)
        code = "\n".join(lines[m.line_start - 1 : m.line_end][:12]) if ok and m.line_start else None
        places.append(
            Placement(
                status="verified" if ok else "unanchored",
                path=m.path,
                exists=data is not None,
                line_start=m.line_start,
                line_end=m.line_end,
                code=code,
            )
        )
    return places
