"""The totals, and a scorecard for each reviewer."""

from collections import Counter
from collections.abc import Mapping, Sequence

from reviewgate.model.member import Source
from reviewgate.model.placement import Status
from reviewgate.model.policy import Policy
from reviewgate.model.report import Finding, LedgerRow, Pair, SourceSummary, Summary
from reviewgate.model.scales import CATEGORIES, PRIORITIES, SEVERITIES


def summarise(ledger: Sequence[LedgerRow], findings: Sequence[Finding], conflicts: Sequence[Pair]) -> Summary:
    status = Counter(row.entry.place.status for row in ledger if row.disposition != "malformed")
    severity = Counter(finding.entries[0].severity for finding in findings)
    priority = Counter(finding.priority for finding in findings)
    category = Counter(finding.category for finding in findings)
    return Summary(
        total_raw_findings=len(ledger),
        verified=status["verified"],
        stale=status["stale"],
        unanchored=status["unanchored"],
        after_dedup=len(findings),
        conflicts=len(conflicts),
        unresolved_conflicts=sum(pair.open for pair in conflicts),
        waves=max((finding.wave for finding in findings), default=0),
        by_severity={each: severity[each] for each in SEVERITIES},
        by_priority={each: priority[each] for each in PRIORITIES},
        by_category={each: category[each] for each in CATEGORIES},
    )


def scorecards(
    sources: Sequence[Source],
    ledger: Sequence[LedgerRow],
    findings: Sequence[Finding],
    shares: Mapping[str, float],
    policy: Policy,
) -> tuple[SourceSummary, ...]:
    places = Counter((r.entry.member.source, r.entry.place.status, r.entry.place.never_there) for r in ledger)
    company = Counter((e.member.source, len(f.sources) > 1) for f in findings for e in f.entries)
    runs: dict[tuple[str, str], list[Source]] = {}
    for source in sources:
        runs.setdefault((source.slug, source.commit or ""), []).append(source)
    roots = {(r.entry.member.source, r.entry.place.root) for r in ledger if r.entry.place.path}
    folders: dict[Source, set[str]] = {source: set() for source in sources}
    for source, root in roots:
        folders[source].update([root.folder or "."] if root else ())
    advisory = {name.lower() for name in policy.advisory}

    def count(own: list[Source], statuses: Sequence[Status], never: Sequence[bool] = (False, True)) -> int:
        return sum(places[source, status, flag] for source in own for status in statuses for flag in never)

    return tuple(
        SourceSummary(
            slug=slug,
            commit=commit or None,
            score=min((source.score for source in own if source.score is not None), default=None),
            weight=shares.get(slug),
            total=count(own, ("verified", "stale", "unanchored")),
            verified=count(own, ("verified",)),
            stale=count(own, ("stale",)),
            never_there=count(own, ("stale",), (True,)),
            confirmed=sum(company[source, True] for source in own),
            unique=sum(company[source, False] for source in own),
            advisory=slug.lower() in advisory,
            roots=tuple(sorted({folder for source in own for folder in folders[source]})),
        )
        for (slug, commit), own in sorted(runs.items())
    )
