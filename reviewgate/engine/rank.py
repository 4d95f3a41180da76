"""Turn groups into findings, worst first, each with its priority, its wave and its related findings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from heapq import heappop, heappush

from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.dedupe import Group
from reviewgate.engine.dedupe.candidates import by_file
from reviewgate.engine.related import relate
from reviewgate.model.report import Entry, Finding, Pair
from reviewgate.model.scales import CATEGORIES, SEVERITY_RANK, Category, Priority, Severity


def assign_waves(survivors: Iterable[Entry]) -> Iterator[int]:
    """In order of file and line, yield for each the first wave that has no overlap with it."""
    for here in by_file(survivors):
        busy: list[tuple[int, int]] = []
        free: list[int] = []
        for entry in here:
            start, end = entry.place.line_start, entry.place.line_end
            if not (start and end):
                yield 1
                continue
            while busy and busy[0][0] < start:
                heappush(free, heappop(busy)[1])
            wave = heappop(free) if free else len(busy) + 1
            heappush(busy, (end, wave))
            yield wave


def rank(
    entries: Sequence[Entry],
    groups: Sequence[Group],
    pairs: Sequence[Pair],
    mitigated: Mapping[Entry, str],
    context: JudgeContext,
    matches: MatchCache,
) -> list[Finding]:
    """Return the findings by priority, severity and harm, then in the order of `entries`."""
    group_of = {group[0]: group for group in groups}
    survivors = [entry for entry in entries if entry in group_of]
    related = relate(survivors, matches) if context.related else {}
    rejected = _rejected_fixes(pairs, groups)
    escalating = {name.lower() for name in context.policy.escalating}
    alone = cache(lambda name: (name,))  # Thousands of findings share one such tuple.
    places: dict[tuple[str, float], list[Finding]] = defaultdict(list)

    @cache
    def standing(
        severity: Severity, category: Category, prose: bool, sources: tuple[str, ...]
    ) -> tuple[Priority, list[Finding]]:
        # The agreement of other linters makes a point of style no worse.
        hygiene = category == "style" and not prose and severity not in ("critical", "high")
        priority: Priority = "P3" if hygiene else _priority(severity, sources, escalating)
        return priority, places[_order(priority, severity, category, prose)]

    for survivor, wave in zip(survivors, assign_waves(survivors), strict=True):
        group = group_of[survivor]
        member = survivor.member
        sources: tuple[str, ...]
        if len(group) == 1:  # This is by far the commonest case, so it is kept cheap.
            sources, category, rule_id = alone(member.source.slug), survivor.category, member.rule_id
            rule_ids: tuple[str, ...] = alone(rule_id) if rule_id else ()
            advice = survivor.advice
            fixes: tuple[str, ...] = (advice,) if advice and survivor not in rejected else ()
            mitigation = member.mitigation
        else:
            sources = tuple(dict.fromkeys(entry.member.source.slug for entry in group))
            binding = [entry for entry in group if entry.advisory == survivor.advisory]
            category = min((entry.category for entry in binding), key=CATEGORIES.index)
            ruled = [entry.member for entry in group if entry.member.rule_id]
            rule_id = max(ruled, key=lambda each: matches.rule(each).specificity).rule_id if ruled else None
            rule_ids = tuple(dict.fromkeys(each.rule_id for each in ruled if each.rule_id))
            fixes = tuple(dict.fromkeys(filter(None, (e.advice for e in group if e not in rejected))))
            mitigation = next(filter(None, (entry.member.mitigation for entry in binding)), None)
        priority, peers = standing(survivor.severity, category, member.prose, sources)
        peers.append(
            Finding(
                entries=group,
                category=category,
                priority=priority,
                sources=sources,
                rule_id=rule_id,
                related_rule_ids=rule_ids,
                suggested_fix=fixes,
                wave=wave,
                related_to=related.get(survivor, ()),
                mitigation=mitigated.get(
                    survivor, mitigation if context.policy.reviewer_mitigation else None
                ),
                advisory=survivor.advisory,
            )
        )
    return [finding for place in sorted(places) for finding in places[place]]


def _order(priority: Priority, severity: Severity, category: Category, prose: bool) -> tuple[str, float]:
    """Order by severity, with what tools say of harm, and first of security, above their hygiene."""
    rank: float = SEVERITY_RANK[severity]
    if prose or category == "other":
        return priority, rank
    if category == "style":
        return priority, rank + 0.9
    if severity == "low":
        rank -= 0.4
    return priority, rank - 0.1 * (category == "security")


def _priority(severity: Severity, sources: tuple[str, ...], escalating: Collection[str]) -> Priority:
    if severity == "critical":
        return "P0"
    if severity == "high":
        return "P1" if len(sources) > 1 or sources[0].lower() in escalating else "P2"
    return "P2" if len(sources) >= 3 and severity != "info" else "P3"


def _rejected_fixes(pairs: Sequence[Pair], groups: Sequence[Group]) -> set[Entry]:
    """Return the sides that a person rejected, or that lost to another member of their own finding."""
    settled = [pair for pair in pairs if pair.resolution]
    survivor = {entry: group[0] for group in groups for entry in group} if settled else {}
    return {
        side
        for pair in settled
        if pair.resolution
        and (pair.resolution.by or survivor.get(pair.a, pair.a) is survivor.get(pair.b, pair.b))
        for side in (pair.a, pair.b)
        if pair.resolution.keep not in ("both", side.id)
    }
