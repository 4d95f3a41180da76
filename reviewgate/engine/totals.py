"""Count the members and the findings, in all and for each reviewer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from reviewgate.model.config import Policy
from reviewgate.model.evidence import Disposition
from reviewgate.model.member import Source
from reviewgate.model.placement import Root, Status
from reviewgate.model.report import Finding, LedgerRow, Pair, SourceSummary, Summary
from reviewgate.model.scales import CATEGORIES, PRIORITIES, SEVERITIES, RiskLevel, Severity

T = TypeVar("T")

_RISK: dict[Severity, RiskLevel] = {"critical": "CRITICAL", "high": "HIGH", "medium": "MODERATE"}


class Outcome(NamedTuple):
    """What became of some members, and where they were sought."""

    source: Source
    disposition: Disposition
    status: Status
    never_there: bool
    root: Root | None


def tally(ledger: Sequence[LedgerRow]) -> dict[Outcome, int]:
    """Count the members by outcome. Every total is a sum of these, so a long ledger is read only once."""
    counts = Counter(
        (
            row.entry.member.source,
            row.disposition,
            (place := row.entry.place).status,
            place.absence is not None and place.never_there,
            place.root if place.path else None,
        )
        for row in ledger
    )
    return {Outcome(*key): count for key, count in counts.items()}


def summarise(
    outcomes: Mapping[Outcome, int], findings: Sequence[Finding], conflicts: Sequence[Pair]
) -> Summary:
    def members(status: Status) -> int:
        return sum(n for o, n in outcomes.items() if o.status == status and o.disposition != "malformed")

    kinds = Counter((f.entries[0].severity, f.priority, f.category, f.wave) for f in findings)

    def by(field: int, values: Sequence[T]) -> dict[T, int]:
        return {value: sum(n for kind, n in kinds.items() if kind[field] == value) for value in values}

    return Summary(
        total_raw_findings=sum(outcomes.values()),
        verified=members("verified"),
        stale=members("stale"),
        unanchored=members("unanchored"),
        after_dedup=len(findings),
        conflicts=len(conflicts),
        unresolved_conflicts=sum(pair.open for pair in conflicts),
        waves=max((wave for *_, wave in kinds), default=0),
        by_severity=by(0, SEVERITIES),
        by_priority=by(1, PRIORITIES),
        by_category=by(2, CATEGORIES),
    )


def risk_level(summary: Summary) -> RiskLevel:
    return next((_RISK.get(each, "LOW") for each in SEVERITIES if summary.by_severity[each]), "CLEAN")


def scorecards(
    sources: Sequence[Source],
    outcomes: Mapping[Outcome, int],
    findings: Sequence[Finding],
    shares: Mapping[str, float],
    policy: Policy,
) -> tuple[SourceSummary, ...]:
    shared = Counter(_review(e.member.source) for f in findings if len(f.sources) > 1 for e in f.entries)
    reviews: dict[tuple[str, str], dict[Outcome, int]] = {_review(source): {} for source in sources}
    for outcome, count in outcomes.items():
        reviews[_review(outcome.source)][outcome] = count
    scores: dict[tuple[str, str], list[float]] = {review: [] for review in reviews}
    for source in sources:
        scores[_review(source)] += [] if source.score is None else [source.score]
    advisory = {name.lower() for name in policy.advisory}
    return tuple(
        SourceSummary(
            slug=slug,
            commit=commit or None,
            score=min(scores[slug, commit], default=None),
            weight=shares.get(slug),
            total=sum(own.values()),
            verified=sum(n for o, n in own.items() if o.status == "verified"),
            stale=sum(n for o, n in own.items() if o.status == "stale"),
            never_there=sum(n for o, n in own.items() if o.status == "stale" and o.never_there),
            confirmed=shared[slug, commit],
            unique=sum(n for o, n in own.items() if o.disposition in ("kept", "merged"))
            - shared[slug, commit],
            advisory=slug.lower() in advisory,
            roots=tuple(sorted({outcome.root.folder or "." for outcome in own if outcome.root})),
        )
        for (slug, commit), own in sorted(reviews.items())
    )


def _review(source: Source) -> tuple[str, str]:
    return source.slug, source.commit or ""
