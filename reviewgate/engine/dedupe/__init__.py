"""Group the members that describe one problem."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.candidates import by_file, candidates
from reviewgate.engine.dedupe.compare import Sameness, sameness
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK

Group = tuple[Entry, ...]
"""The members of one finding, the survivor first."""

Link = tuple[Entry, Entry, Sameness]
Ruled = Mapping[frozenset[Entry], str]


class Grouping(Struct):
    groups: list[Group] = []
    reasons: dict[Entry, str] = {}
    """Why each member of a group of several belongs to it."""
    near_misses: list[tuple[Entry, Entry]] = []


def dedupe(entries: Sequence[Entry], matches: MatchCache, ruled: Ruled) -> Grouping:
    """`ruled` holds the pairs that a ruling calls duplicates, with its reason."""
    grouping = Grouping()
    for here in by_file(entries):
        units = _identical(here, grouping)
        if len({entry.member.source.slug for entry in units}) > 1:
            _join(units, matches, ruled, grouping)
        grouping.groups += [
            (g[0],) if len(g) == 1 else tuple(sorted(g, key=_standing)) for g in units.values()
        ]
    return grouping


def best_links(
    pairs: Iterable[tuple[Entry, Entry]], order: Iterable[Entry], matches: MatchCache
) -> list[Link]:
    """The pairs that are or may be one problem: the best evidence first, then the closest."""
    position = {entry: index for index, entry in enumerate(order)}
    ranked = []
    for a, b in dict.fromkeys((a, b) if position[a] < position[b] else (b, a) for a, b in pairs):
        if found := sameness(a.member, a.place, b.member, b.place, matches):
            lines = min(abs((a.place.line_start or 0) - (b.place.line_start or 0)), 8)
            columns = abs((a.member.column_start or 0) - (b.member.column_start or 0))
            ranked.append((0.04 * lines - found.score, columns, position[a], position[b], (a, b, found)))
    ranked.sort()
    return [each[4] for each in ranked]


def _identical(entries: list[Entry], grouping: Grouping) -> dict[Entry, list[Entry]]:
    """One reviewer's repeats, under the first of them."""
    units: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        member, place = entry.member, entry.place
        where = (place.line_start, place.line_end, member.column_start, member.column_end, member.section)
        unit = units.setdefault((member.source.slug, member.rule_id, member.claim, where), [])
        unit.append(entry)
        if len(unit) > 1:
            grouping.reasons[entry] = grouping.reasons[unit[0]] = "the same reviewer said it twice"
    return {unit[0]: unit for unit in units.values()}


def _join(units: dict[Entry, list[Entry]], matches: MatchCache, ruled: Ruled, grouping: Grouping) -> None:
    """Merge units across reviewers, in place.

    Clusters join only if they share no reviewer and each of one matches each of the other, so that
    similarity does not chain.
    """

    def can_join(a: Entry, b: Entry) -> bool:
        found = sameness(a.member, a.place, b.member, b.place, matches)
        return bool(found and found.sure) or frozenset((a, b)) in ruled

    heads = list(units)
    cluster_of: dict[Entry, list[Entry]] = {}
    near = []
    for a, b, found in best_links(candidates(heads, matches), heads, matches):
        reason = found.reason if found.sure else ruled.get(frozenset((a, b)))
        ours, theirs = cluster_of.get(a) or [a], cluster_of.get(b) or [b]
        if any(x.member.source.slug == y.member.source.slug for x in ours for y in theirs):
            continue
        if reason is None:
            near.append((a, b))
        elif all((x is a and y is b) or can_join(x, y) for x in ours for y in theirs):
            units[ours[0]] += units.pop(theirs[0])
            cluster = ours + theirs
            cluster_of.update(dict.fromkeys(cluster, cluster))
            grouping.reasons[a] = grouping.reasons[b] = reason
    grouping.near_misses += [(a, b) for a, b in near if b not in cluster_of.get(a, ())]


def _standing(entry: Entry) -> tuple[bool, int, bool, bool, str]:
    """The most severe member survives. An advisory one cannot, or its severity would reach the gate."""
    verified = entry.place.status == "verified"
    return entry.advisory, SEVERITY_RANK[entry.severity], not verified, not entry.member.prose, entry.id
