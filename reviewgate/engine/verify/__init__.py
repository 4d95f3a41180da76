"""Finds each member's code in a snapshot, by text and history alone."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from reviewgate.engine.verify.moves import find_moved
from reviewgate.engine.verify.paths import Candidates, Site, Sites
from reviewgate.engine.verify.placer import Lost, Placer, as_cited
from reviewgate.engine.verify.roots import Cited, Reading, Roots, root_notes
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import TOP, Placement
from reviewgate.model.snapshot import History, Snapshot

__all__ = ["as_meant", "root_notes", "verify"]

_Placed = dict[tuple[Site, bool], dict[Member, Placement]]
"""By site, and by whether the members name a reviewed commit."""
_CITATION = attrgetter("source", "path", "section", "commit")
_QUOTE = attrgetter("quote")
_MISQUOTED = "the quote is not exact, but the reviewed file has code much like it"
_TELLING = {"verified": 0, "unanchored": 1, "stale": 2}


def verify(members: Sequence[Member], snapshot: Snapshot, *, from_top: bool = False) -> list[Placement]:
    """One placement for each member, in the same order.

    A source's members choose their root together, and in no other way does one depend on another. With
    `from_top`, the paths are known to start at the repository's root.
    """
    places: dict[Member, Placement] = {}
    reports: dict[Source, dict[Cited, list[Member]]] = {}
    for (source, path, section, commit), run in groupby(members, _CITATION):
        if not path:
            places.update((m, as_cited("unanchored", m, None, False, "it names no file")) for m in run)
            continue
        whole = f"{path}:{section}"  # The colon may be part of the file's name.
        name = whole if section and snapshot.tree.locate(whole) else path
        reports.setdefault(source, {}).setdefault((name, commit), []).extend(run)

    sites = Sites(snapshot)
    candidates = Candidates(snapshot, sites)
    readings: dict[Source, dict[Cited, list[Reading]]] = {}
    unweighed: dict[Source, Roots] = {}
    for source, cited in reports.items():
        roots = Roots(source, cited, snapshot, sites, candidates)
        if from_top:
            readings[source] = {key: [Reading(sites.as_written(*key))] for key in cited}
        elif plain := roots.plain():
            readings[source], unweighed[source] = plain, roots
        else:
            readings[source] = roots.weighed()
    placed: _Placed = {}
    _place(reports, readings, snapshot, placed)

    # A quote that the file at the top never held may be a namesake's.
    second = {
        source: roots.weighed()
        for source, roots in unweighed.items()
        if any(
            _lost_a_quote(reports[source][key], placed[only.site, bool(key[1])])
            and roots.misquotes(key, only.site)
            for key, (only,) in readings[source].items()
        )
    }
    _place(reports, second, snapshot, placed)

    for source, own in (readings | second).items():
        for key, found in own.items():
            outcomes = [placed[each.site, bool(key[1])] for each in found]
            if len(found) == 1 and found[0].root == TOP and not found[0].site.doubt:
                citing = reports[source][key]
                places.update(zip(citing, map(outcomes[0].__getitem__, citing), strict=True))
            else:
                places.update(
                    (m, _choose(found, [each[m] for each in outcomes])) for m in reports[source][key]
                )
    return [places[member] for member in members]


def as_meant(members: Sequence[Member], places: Sequence[Placement], snapshot: Snapshot) -> list[Placement]:
    """Replace the placement of each misquote with that of the reviewed code which is much like it."""
    meant, found = {}, list(places)
    for index, (member, place) in enumerate(zip(members, places, strict=True)):
        if place.meant:
            (first, code), path = place.meant, place.renamed_from or place.path
            last = first + code.count("\n")
            meant[index] = replace(member, path=path, line_start=first, line_end=last, quote=code)
    for index, place in zip(meant, verify([*meant.values()], snapshot, from_top=True), strict=True):
        reason = _MISQUOTED if place.located else place.reason
        found[index] = replace(place, meant=places[index].meant, reason=reason, root=places[index].root)
    return found


def _lost_a_quote(members: Iterable[Member], places: Mapping[Member, Placement]) -> bool:
    return any(not places[member].content_checked for member in filter(_QUOTE, members))


def _choose(readings: Sequence[Reading], places: Sequence[Placement]) -> Placement:
    """The most telling of a member's placements, with the others as its rivals."""
    rooted = [
        replace(place, root=None if reading.site.doubt else reading.root)
        for reading, place in zip(readings, places, strict=True)
    ]
    first, *rivals = sorted(rooted, key=lambda place: (_TELLING[place.status], not place.content_checked))
    return replace(first, rivals=tuple(rivals)) if rivals else first


def _place(
    reports: Mapping[Source, Mapping[Cited, list[Member]]],
    readings: Mapping[Source, Mapping[Cited, list[Reading]]],
    snapshot: Snapshot,
    placed: _Placed,
) -> None:
    """Add to `placed` each member's placement under each reading of its path."""
    by_file: dict[tuple[Site, bool], list[Member]] = {}
    for source, own in readings.items():
        for key, found in own.items():
            for reading in found:
                file = reading.site, bool(key[1])
                if reports[source][key][0] not in placed.setdefault(file, {}):
                    by_file.setdefault(file, []).extend(reports[source][key])

    lost: dict[History | None, list[tuple[Lost, Member, dict[Member, Placement]]]] = {}
    for (site, has_commit), members in by_file.items():
        # One file at a time, so that memory stays bounded; and once for members that cite the same thing.
        placer, places = Placer(site, snapshot, has_commit=has_commit), placed[site, has_commit]
        known: dict[tuple[object, ...], Placement | Lost] = {}
        for m in members:
            same = m.line_start, m.line_end, m.quote, m.quote_is_own, m.kind, m.section, m.source.format
            if (outcome := known.get(same)) is None:
                outcome = known[same] = placer.place(m)
            if isinstance(outcome, Placement):
                places[m] = outcome
            else:
                lost.setdefault(outcome.history, []).append((outcome, m, places))

    for history, items in lost.items():
        moved = find_moved({item: member for item, member, _ in items}, history, snapshot)
        for item, member, places in items:
            places[member] = moved.get(item, item.otherwise)
        # A reviewer may name the wrong file for code that the change has put in another.
        astray = [(Lost(places[m], None), m, places) for _, m, places in items if places[m].never_there]
        if astray and history and (fork := snapshot.fork(history.commit)):
            moved = find_moved({item: member for item, member, _ in astray}, fork, snapshot)
            for item, member, places in astray:
                places[member] = moved.get(item, item.otherwise)
