"""Finds each member's code in a snapshot, by text and history alone."""

from collections.abc import Sequence

from reviewgate.engine.verify.moves import find_moved
from reviewgate.engine.verify.outcomes import Lost, as_cited
from reviewgate.engine.verify.placer import Placer
from reviewgate.engine.verify.site import Sites
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import History, Snapshot

__all__ = ["verify"]


def verify(members: Sequence[Member], snapshot: Snapshot) -> list[Placement]:
    """One placement for each member, in the same order. None depends on the other members."""
    places: dict[int, Placement] = {}
    by_file: dict[tuple[str, str | None], list[int]] = {}
    for index, member in enumerate(members):
        if path := member.path:
            if member.section and snapshot.tree.locate(f"{path}:{member.section}"):
                path = f"{path}:{member.section}"  # The colon is part of the file's name.
            by_file.setdefault((path, member.commit), []).append(index)
        else:
            places[index] = as_cited("unanchored", member, None, False, "it names no file")

    sites = Sites(snapshot)
    lost: dict[History, dict[int, Lost]] = {}
    for (path, commit), indices in by_file.items():
        # One file at a time, so that memory stays bounded; and once for members that cite the same thing.
        placer = Placer(sites.find(path, commit), snapshot, has_commit=bool(commit))
        known: dict[tuple[object, ...], Placement | Lost] = {}
        for index in indices:
            m = members[index]
            key = m.line_start, m.line_end, m.quote, m.quote_is_own, m.kind, m.section, m.source.format
            outcome = known.get(key) or known.setdefault(key, placer.place(m))
            if isinstance(outcome, Placement):
                places[index] = outcome
            else:
                lost.setdefault(outcome.history, {})[index] = outcome

    for history, items in lost.items():
        moved = find_moved({item: members[index] for index, item in items.items()}, history, snapshot)
        places |= {index: moved.get(item, item.otherwise) for index, item in items.items()}
    return [places[index] for index in range(len(members))]
