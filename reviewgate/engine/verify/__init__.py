"""Finds each member's code in a snapshot, by text and history alone."""

from collections.abc import Sequence

from reviewgate.engine.verify.moves import find_moved
from reviewgate.engine.verify.outcomes import Lost, as_cited
from reviewgate.engine.verify.placer import Placer
from reviewgate.engine.verify.site import Site, Sites
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import History, Snapshot

__all__ = ["verify"]


def verify(members: Sequence[Member], snapshot: Snapshot) -> list[Placement]:
    """One placement for each member, in the same order. None depends on the other members."""
    places: dict[int, Placement] = {}
    by_file: dict[tuple[str, str | None], list[int]] = {}
    for index, member in enumerate(members):
        if member.path:
            by_file.setdefault((member.path, member.commit), []).append(index)
        else:
            places[index] = as_cited("unanchored", member, None, False, "it names no file")

    sites = Sites(snapshot)
    lost: dict[History, dict[Lost, list[int]]] = {}
    for (path, commit), indices in by_file.items():
        site = sites.find(path, commit)
        for outcome, alike in _place(members, indices, site, snapshot):
            if isinstance(outcome, Lost):
                lost.setdefault(outcome.history, {})[outcome] = alike
            else:
                for index in alike:
                    places[index] = outcome

    for history, items in lost.items():
        moved = find_moved({item: members[alike[0]] for item, alike in items.items()}, history, snapshot)
        for item, alike in items.items():
            places.update(dict.fromkeys(alike, moved.get(item, item.otherwise)))
    return [places[index] for index in range(len(members))]


def _place(
    members: Sequence[Member], indices: list[int], site: Site, snapshot: Snapshot
) -> list[tuple[Placement | Lost, list[int]]]:
    """Place one file's members, once for all that cite the same thing. The file is then let go."""
    groups: dict[tuple[object, ...], list[int]] = {}
    for index in indices:
        m = members[index]
        key = m.line_start, m.line_end, m.quote, m.quote_is_own, m.kind, m.section, m.source.format
        groups.setdefault(key, []).append(index)
    placer = Placer(site, snapshot, has_commit=bool(members[indices[0]].commit))
    return [(placer.place(members[alike[0]]), alike) for alike in groups.values()]
