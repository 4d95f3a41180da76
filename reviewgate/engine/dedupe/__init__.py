"""Group the members that describe one problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, product

from msgspec import Struct

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.candidates import by_file, candidates
from reviewgate.engine.dedupe.compare import REACH, Sameness, gap, sameness
from reviewgate.engine.dedupe.prose import far_candidates, is_stated_neighbour, likeness
from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK

Group = tuple[Entry, ...]
"""The members of one finding, the survivor first."""

Link = tuple[Entry, Entry, Sameness]
Ruled = Mapping[frozenset[Entry], str]
Covered = Mapping[Entry, frozenset[str]]
"""For each entry that a decision or the baseline may take out of the count, which of them do."""

_AVERAGE = 0.51
"""Groups of prose join if their pairs score this on average. One pair that misses fully outweighs a match."""


class Grouping(Struct):
    groups: list[Group] = []
    reasons: dict[Entry, str] = {}
    """Why each member of a group of several belongs to it."""
    near_misses: list[tuple[Entry, Entry]] = []


def dedupe(
    entries: Sequence[Entry], matches: MatchCache, ruled: Ruled, covered: Covered | None = None
) -> Grouping:
    """`ruled` holds the pairs that a ruling calls duplicates, with its reason."""
    grouping = Grouping()
    for here in by_file(entries):
        units = _identical(here, grouping)
        if len({entry.member.source.slug for entry in units}) > 1:
            _join(units, matches, ruled, covered or {}, grouping)
        grouping.groups += [
            (g[0],) if len(g) == 1 else tuple(sorted(g, key=_standing)) for g in units.values()
        ]
    return grouping


def covered_by(
    decisions: Iterable[Decision], rematched: Mapping[FindingRef, Entry], baseline: Mapping[FindingRef, Entry]
) -> Covered:
    """Return what excuses each entry. `rematched` and `baseline` give the entries that they remember."""
    covered: dict[Entry, frozenset[str]] = dict.fromkeys(baseline.values(), frozenset({"baseline"}))
    for decision in decisions:
        dropped = (ref for ref in decision.rejected if not (ref.fix_only or decision.fix_only))
        for ref in dropped if decision.is_on_pair else decision.members:
            if entry := rematched.get(ref):
                covered[entry] = covered.get(entry, frozenset()) | {decision.id}
    return covered


def best_links(
    pairs: Iterable[tuple[Entry, Entry]], order: Iterable[Entry], matches: MatchCache
) -> list[Link]:
    """The pairs that are or may be one problem: the best evidence first, then the closest."""
    return _ranked(pairs, order, lambda a, b: sameness(a.member, a.place, b.member, b.place, matches))


def _ranked(
    pairs: Iterable[tuple[Entry, Entry]],
    order: Iterable[Entry],
    compare: Callable[[Entry, Entry], Sameness | None],
) -> list[Link]:
    position = {entry: index for index, entry in enumerate(order)}
    ranked = []
    for a, b in dict.fromkeys((a, b) if position[a] < position[b] else (b, a) for a, b in pairs):
        if found := compare(a, b):
            lines: float = min(abs((a.place.line_start or 0) - (b.place.line_start or 0)), 8)
            if a.member.prose and b.member.prose:  # A comment hangs on the last line of its range.
                lines = min(abs((a.place.line_end or 0) - (b.place.line_end or 0)), lines)
                if found.sure and is_stated_neighbour(a, b):
                    lines = min(lines, REACH)
                lines /= 2  # Reviewers choose a line more freely than tools do.
            columns = abs((a.member.column_start or 0) - (b.member.column_start or 0))
            ranked.append((0.04 * lines - found.score, columns, position[a], position[b], (a, b, found)))
    ranked.sort()
    return [each[4] for each in ranked]


def _identical(entries: list[Entry], grouping: Grouping) -> dict[Entry, list[Entry]]:
    """One reviewer's repeats, under the first of them."""
    units: dict[tuple[object, ...], list[Entry]] = {}
    fixes: dict[tuple[object, ...], dict[str | None, int]] = {}
    for entry in entries:
        member, place = entry.member, entry.place
        where = (place.line_start, place.line_end, member.column_start, member.column_end, member.section)
        said = member.source.slug, member.rule_id, member.claim, where
        # A later review may reword a fix, but within one review another fix is another problem.
        own = fixes.setdefault((member.source, said), {}) if member.prose else None
        unit = units.setdefault((said, 0 if own is None else own.setdefault(member.fix, len(own))), [])
        unit.append(entry)
        if len(unit) > 1:
            grouping.reasons[entry] = grouping.reasons[unit[0]] = "the same reviewer said it twice"
    return {unit[0]: unit for unit in units.values()}


def _join(
    units: dict[Entry, list[Entry]], matches: MatchCache, ruled: Ruled, covered: Covered, grouping: Grouping
) -> None:
    """Merge units across reviewers, in place.

    Clusters join only if they share no reviewer and each of one matches each of the other, so that
    similarity does not chain. In prose a pair may fall short, if all pairs are alike on average.
    """

    def is_judged_apart(a: Entry, b: Entry) -> bool:
        """Whether a merge would extend a decision or the baseline, which takes the narrower test."""
        return covered.get(a) != covered.get(b)

    def compare(a: Entry, b: Entry) -> Sameness | None:
        if covered and is_judged_apart(a, b):
            return sameness(a.member, a.place, b.member, b.place, matches)
        return likeness(a, b, matches)

    def can_join(ours: list[Entry], theirs: list[Entry]) -> bool:
        scores = []
        for a, b in product(ours, theirs):
            found = compare(a, b)
            if (found and found.sure) or frozenset((a, b)) in ruled:
                scores.append(max(found.score if found else 0, _AVERAGE))
            elif a.member.prose and b.member.prose and not is_judged_apart(a, b):
                scores.append(found.score if found else 0)
            else:
                return False
        return sum(score - _AVERAGE for score in scores) >= 0

    heads = list(units)
    cluster_of: dict[Entry, list[Entry]] = {}
    near = []
    pairs = chain(candidates(heads, matches), far_candidates(heads, matches))
    for a, b, found in _ranked(pairs, heads, compare):
        reason = found.reason if found.sure else ruled.get(frozenset((a, b)))
        ours, theirs = cluster_of.get(a) or [a], cluster_of.get(b) or [b]
        if any(x.member.source.slug == y.member.source.slug for x in ours for y in theirs):
            continue
        if reason is None:
            if (gap(a.place, b.place) or 0) <= REACH:
                near.append((a, b))
        elif len(ours) + len(theirs) == 2 or can_join(ours, theirs):
            units[ours[0]] += units.pop(theirs[0])
            cluster = ours + theirs
            cluster_of.update(dict.fromkeys(cluster, cluster))
            grouping.reasons[a] = grouping.reasons[b] = reason
    grouping.near_misses += [(a, b) for a, b in near if b not in cluster_of.get(a, ())]


def _standing(entry: Entry) -> tuple[bool, int, bool, bool, str]:
    """The most severe member survives. An advisory one cannot, or its severity would reach the gate."""
    verified = entry.place.status == "verified"
    return entry.advisory, SEVERITY_RANK[entry.severity], not verified, not entry.member.prose, entry.id
