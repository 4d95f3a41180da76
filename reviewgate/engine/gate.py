"""Give the verdict, which is a pure function of the counts, the scores and the policy."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.model.config import CountLimits, Policy, Thresholds
from reviewgate.model.member import Source
from reviewgate.model.report import Condition, Finding, Pair
from reviewgate.model.scales import CATEGORIES, SEVERITIES, Category, Severity, Verdict, blocked_by


def current_scores(
    sources: Sequence[Source], policy: Policy, lacked: Callable[[str, str], bool]
) -> dict[str, float]:
    """Give each reviewer that is not advisory the lowest of its scores that no later review replaces."""
    advisory = {name.lower() for name in policy.advisory}
    scored = [s for s in sources if s.score is not None and s.slug.lower() not in advisory]
    scored.sort(key=lambda source: source.captured_at or "", reverse=True)

    def replaces(new: Source, old: Source) -> bool:
        return bool(
            (new.slug, new.target) == (old.slug, old.target)
            and old.captured_at
            and old.captured_at < (new.captured_at or "")
            and not (old.commit and new.commit and lacked(old.commit, new.commit))
        )

    scores: dict[str, float] = {}
    for source in scored:
        if source.score is not None and not any(replaces(new, source) for new in scored):
            scores[source.slug] = min(source.score, scores.get(source.slug, source.score))
    return dict(sorted(scores.items()))


def _weights(scores: Mapping[str, float], policy: Policy) -> dict[str, Decimal]:
    """A reviewer without a weight gets the mean of the others', so that its score is not lost."""
    given = {name.lower(): Decimal(str(weight)) for name, weight in policy.weights.items()}
    known = [given[slug.lower()] for slug in scores if slug.lower() in given]
    usual = sum(known, Decimal(0)) / len(known) if any(known) else Decimal(1)
    weights = {slug: given.get(slug.lower(), usual) for slug in scores}
    return weights if any(weights.values()) else dict.fromkeys(scores, Decimal(1))


def shares(scores: Mapping[str, float], policy: Policy) -> dict[str, float]:
    """Return the weights, normalised over the reviewers present."""
    weights = _weights(scores, policy)
    return {slug: round(float(weight / sum(weights.values())), 4) for slug, weight in weights.items()}


def aggregate(scores: Mapping[str, float], policy: Policy) -> float | None:
    """Return the weighted mean. Decimals keep a mean of exactly 3.495 from rounding either way by chance."""
    if not scores:
        return None
    weights = _weights(scores, policy)
    total = sum((Decimal(str(score)) * weights[slug] for slug, score in scores.items()), Decimal(0))
    return float((total / sum(weights.values())).quantize(Decimal("0.01"), ROUND_HALF_UP))


class GateInput(Struct, frozen=True, kw_only=True):
    findings: Sequence[Finding]
    conflicts: Sequence[Pair]
    overlaps: Sequence[Pair]
    scores: Mapping[str, float]
    aggregate: float | None
    problems: int
    """How many reasons there are to call the run incomplete, unless the user allowed that."""


def conditions(evidence: GateInput, policy: Policy) -> tuple[Condition, ...]:
    """Test every condition of PASS, then of CONDITIONAL."""
    counts = Counter(
        (finding.entries[0].severity, finding.category, finding.mitigation is not None)
        for finding in evidence.findings
        if not finding.advisory
    )
    return (
        *_conditions("PASS", policy.gate.passing, counts, evidence),
        _at_most("PASS", "max_problems", "problems with the inputs", 0, evidence.problems),
        *_conditions("CONDITIONAL", policy.gate.conditional, counts, evidence),
    )


def verdict(tested: Sequence[Condition]) -> Verdict:
    unmet = {condition.verdict for condition in tested if not condition.met}
    return "PASS" if "PASS" not in unmet else "FAIL" if "CONDITIONAL" in unmet else "CONDITIONAL"


def blockers(outcome: Verdict, evidence: GateInput, policy: Policy) -> tuple[str, ...]:
    """Return the `fail_on` words that are triggered."""
    triggered = {
        "fail": outcome == "FAIL",
        "conditional": outcome != "PASS",
        "conflicts": any(pair.open for pair in evidence.conflicts),
        "overlaps": any(pair.open for pair in evidence.overlaps),
    }
    for severity in SEVERITIES:
        triggered[severity] = severity in policy.fail_on and any(
            not each.advisory and blocked_by(each.severity, [severity]) for each in evidence.findings
        )
    return tuple(word for word, hit in triggered.items() if hit and word in policy.fail_on)


def mark_findings(
    findings: Sequence[Finding], tested: Sequence[Condition], triggered: Sequence[str]
) -> list[Finding]:
    """Set `blocks` on each finding that a blocking condition counts, or whose severity `fail_on` names."""
    limits = {each.name for each in tested if each.blocks(triggered)}
    barred = {each for each in SEVERITIES if blocked_by(each, triggered) or f"max_{each}" in limits}

    def blocks(finding: Finding) -> bool:
        severity = finding.entries[0].severity
        return not finding.advisory and (
            severity in barred
            or f"{finding.category}.max_{severity}" in limits
            or (severity == "critical" and not finding.mitigation and "max_unmitigated_critical" in limits)
        )

    return [replace(each, blocks=True) if blocks(each) else each for each in findings]


Counts = Mapping[tuple[Severity, Category, bool], int]


def _conditions(aim: Verdict, limits: Thresholds, counts: Counts, evidence: GateInput) -> Iterator[Condition]:
    yield from _count_conditions(aim, limits, counts, None)
    if limits.max_unmitigated_critical is not None:
        bare = sum(
            n for (severity, _, mitigated), n in counts.items() if severity == "critical" and not mitigated
        )
        label = "critical findings with no mitigation"
        yield _at_most(aim, "max_unmitigated_critical", label, limits.max_unmitigated_critical, bare)
    for category in CATEGORIES:
        if category in limits.categories:
            yield from _count_conditions(aim, limits.categories[category], counts, category)
    if limits.min_aggregate is not None:
        yield _at_least(aim, "min_aggregate", "aggregate score", limits.min_aggregate, evidence.aggregate)
    if limits.min_perspective is not None:
        lowest = min(evidence.scores.values(), default=None)
        yield _at_least(aim, "min_perspective", "lowest perspective score", limits.min_perspective, lowest)
    if limits.max_unresolved_conflicts is not None:
        waiting = sum(pair.open for pair in evidence.conflicts)
        yield _at_most(
            aim, "max_unresolved_conflicts", "unresolved conflicts", limits.max_unresolved_conflicts, waiting
        )


def _count_conditions(
    aim: Verdict, limits: CountLimits, counts: Counts, only: str | None
) -> Iterator[Condition]:
    for severity in ("critical", "high", "medium", "low"):
        if (limit := getattr(limits, f"max_{severity}")) is not None:
            actual = sum(
                n for (each, kind, _), n in counts.items() if each == severity and only in (None, kind)
            )
            name = f"{only}.max_{severity}" if only else f"max_{severity}"
            yield _at_most(aim, name, " ".join(filter(None, (severity, only, "findings"))), limit, actual)


def _at_most(aim: Verdict, name: str, label: str, limit: int, actual: int) -> Condition:
    return Condition(
        verdict=aim, name=name, label=label, bound="at most", limit=limit, actual=actual, met=actual <= limit
    )


def _at_least(aim: Verdict, name: str, label: str, limit: float, actual: float | None) -> Condition:
    met = actual is None or actual >= limit
    return Condition(
        verdict=aim, name=name, label=label, bound="at least", limit=limit, actual=actual, met=met
    )
