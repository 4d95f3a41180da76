"""Turn groups into findings: priority, category, rule and fixes, worst first."""

from collections.abc import Collection, Mapping, Sequence

from reviewgate.engine.case import Case
from reviewgate.engine.dedupe import Group
from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.related import relate
from reviewgate.engine.waves import assign_waves
from reviewgate.model.report import Entry, Finding, Pair
from reviewgate.model.scales import CATEGORIES, SEVERITY_RANK, Priority, RiskLevel, Severity

_RISK: dict[Severity, RiskLevel] = {"critical": "CRITICAL", "high": "HIGH", "medium": "MODERATE"}


def rank(
    entries: Sequence[Entry],
    groups: Sequence[Group],
    pairs: Sequence[Pair],
    mitigated: Mapping[Entry, str],
    case: Case,
    knowledge: Knowledge,
) -> list[Finding]:
    """The findings by priority, then severity, then place. `entries` gives the order of places."""
    group_of = {group[0]: group for group in groups}
    survivors = [entry for entry in entries if entry in group_of]
    waves = assign_waves(survivors)
    related = relate(survivors, knowledge) if case.related else {}
    rejected = _rejected_fixes(pairs, groups)
    escalating = {name.lower() for name in case.policy.escalating}
    findings = []
    for survivor in survivors:
        group = group_of[survivor]
        member = survivor.member
        sources: tuple[str, ...]
        if len(group) == 1:  # By far the commonest case, and worth keeping cheap.
            sources, category, rule_id, advice = (
                (member.source.slug,),
                survivor.category,
                member.rule_id,
                survivor.advice,
            )
            rule_ids: tuple[str, ...] = (rule_id,) if rule_id else ()
            fixes: tuple[str, ...] = (advice,) if advice and survivor not in rejected else ()
            mitigation = member.mitigation
        else:
            sources = tuple(dict.fromkeys(entry.member.source.slug for entry in group))
            binding = [entry for entry in group if entry.advisory == survivor.advisory]
            category = min((entry.category for entry in binding), key=CATEGORIES.index)
            ruled = [entry.member for entry in group if entry.member.rule_id]
            rule_id = max(ruled, key=lambda each: knowledge.rule(each).specificity).rule_id if ruled else None
            rule_ids = tuple(dict.fromkeys(each.rule_id for each in ruled if each.rule_id))
            fixes = tuple(dict.fromkeys(filter(None, (e.advice for e in group if e not in rejected))))
            mitigation = next(filter(None, (entry.member.mitigation for entry in binding)), None)
        findings.append(
            Finding(
                entries=group,
                category=category,
                priority=_priority(survivor.severity, sources, escalating),
                sources=sources,
                rule_id=rule_id,
                related_rule_ids=rule_ids,
                suggested_fix=fixes,
                wave=waves[survivor],
                related_to=related.get(survivor, ()),
                mitigation=mitigated.get(survivor, mitigation if case.policy.reviewer_mitigation else None),
                advisory=survivor.advisory,
            )
        )
    findings.sort(key=lambda finding: (finding.priority, SEVERITY_RANK[finding.entries[0].severity]))
    return findings


def _priority(severity: Severity, sources: tuple[str, ...], escalating: Collection[str]) -> Priority:
    if severity == "critical":
        return "P0"
    if severity == "high":
        return "P1" if len(sources) > 1 or sources[0].lower() in escalating else "P2"
    return "P2" if len(sources) >= 3 and severity != "info" else "P3"


def _rejected_fixes(pairs: Sequence[Pair], groups: Sequence[Group]) -> set[Entry]:
    """The sides that a person rejected, or that lost to another member of their own finding."""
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


def risk_level(findings: Sequence[Finding]) -> RiskLevel:
    if not findings:
        return "CLEAN"
    worst = min({finding.entries[0].severity for finding in findings}, key=SEVERITY_RANK.__getitem__)
    return _RISK.get(worst, "LOW")
