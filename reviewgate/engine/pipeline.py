"""The stages in order: verify, filter, dedupe, decisions, conflicts, rank, gate."""

from collections.abc import Sequence
from itertools import chain

from reviewgate.engine import explain, gate, intake
from reviewgate.engine import explain as tally
from reviewgate.engine import gate as scores
from reviewgate.engine.conflicts import find_pairs
from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.decisions import AppliedDecisions, Fixed, in_baseline, in_force, ruled_duplicates
from reviewgate.engine.dedupe.group import Group, Grouping, dedupe
from reviewgate.engine.exclusion import exclude_findings, exclude_members
from reviewgate.engine.explain import cautions
from reviewgate.engine.identify import identify
from reviewgate.engine.rank import rank, risk_level
from reviewgate.engine.rematch import rematch
from reviewgate.engine.supersede import retried_runs
from reviewgate.engine.verify import root_notes, verify
from reviewgate.model.member import Member, Note, Reviews
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry, LedgerRow, Pair, Report
from reviewgate.model.snapshot import Snapshot


def judge(reviews: Reviews, snapshot: Snapshot, case: JudgeContext) -> Report:
    """Judge the reviews against the code."""
    policy = case.policy
    knowledge = MatchCache(policy)
    sources, members = intake.distinct(reviews)
    redone = retried_runs(sources, members)
    problems = intake.problems(
        reviews.problems, [s for s in sources if s not in redone], members, policy.require
    )
    retried = (
        f"A run of {old.slug} failed, and that of {new.captured_at} replaces it."
        for old, new in redone.items()
    )

    entries = identify(members, _verify(members, snapshot), policy, knowledge)
    live, rows = exclude_members(entries, sources, snapshot, case, knowledge)

    decisions, lapsed = in_force((*case.decisions, *reviews.rulings), case.today)
    marks = chain.from_iterable(decision.members for decision in (*decisions, *lapsed))
    recalled = rematch(marks, live, snapshot, knowledge)
    grouping = dedupe(live, knowledge, ruled_duplicates(decisions, recalled))
    docket = AppliedDecisions(decisions, recalled, grouping.groups)
    known = in_baseline(grouping.groups, case.baseline, rematch(case.baseline, live, snapshot, knowledge))
    new, old = exclude_findings(grouping.groups, known)
    fixed = Fixed(decisions, entries, live, snapshot, case, knowledge)
    counted, decided = exclude_findings(new, fixed.among(new) | docket.dismissed)
    stale = [(row.entry,) for row in rows if row.disposition == "stale"]
    _, confirmed = exclude_findings(stale, fixed.among(stale))
    rows = list({row.entry: row for row in (*rows, *confirmed)}.values()) if confirmed else rows

    dismissed = {row.entry for row in decided}
    conflicts, overlaps = (_standing(pairs, dismissed) for pairs in find_pairs(live, new, docket, knowledge))
    findings = rank(live, counted, [*conflicts, *overlaps], docket.mitigated, case, knowledge)
    ledger = _ledger(entries, [*rows, *old, *decided, *_rows(counted, grouping, docket)])

    current = scores.current_scores(sources, policy)
    partial_allowed = case.allow_partial and bool(sources)
    evidence = gate.GateInput(
        findings=findings,
        conflicts=conflicts,
        overlaps=overlaps,
        scores=current,
        aggregate=scores.aggregate(current, policy),
        problems=0 if partial_allowed else len(problems),
    )
    conditions = gate.conditions(evidence, policy)
    verdict = gate.verdict(conditions)
    blockers = gate.blockers(verdict, evidence, policy)
    findings = gate.mark_findings(findings, conditions, blockers)
    expired = [
        f"Decision {each.id} lapsed on {each.until}."
        for each in lapsed
        if any(m in recalled for m in each.members)
    ]
    waived = {mark.fingerprint for each in decisions if each.action == "dismiss" for mark in each.members}
    notes = (*reviews.notes, *root_notes(entries), *docket.notes, *fixed.notes, *expired, *retried)
    return Report(
        verdict=verdict,
        why=explain.why(verdict, conditions, evidence),
        complete=not problems,
        partial_allowed=partial_allowed,
        blockers=blockers,
        risk_level=risk_level(findings),
        aggregate_score=evidence.aggregate,
        scores=current,
        conditions=conditions,
        steps=explain.steps(verdict, conditions, evidence, blockers, case.arguments),
        summary=tally.summarise(ledger, findings, conflicts),
        scorecards=tally.scorecards(sources, ledger, findings, scores.shares(current, policy), policy),
        findings=tuple(findings),
        conflicts=conflicts,
        overlaps=overlaps,
        ledger=ledger,
        unconfirmed=tuple(
            row.entry for row in rows if _unconfirmed(row) and row.entry.fingerprint not in waived
        ),
        doubts=tuple(cautions(entries, rows, case, snapshot)),
        problems=problems,
        unread=tuple(sorted(set(reviews.problems))),
        sources=tuple(sources),
        against=snapshot.label,
        commit=snapshot.commit,
        anchor=snapshot.anchor(),
        new_decisions=case.new_decisions,
        rulings=tuple(sorted(set(reviews.rulings), key=lambda each: (each.when, each.id))),
        near_misses=tuple(grouping.near_misses),
        warnings=tuple(sorted(set(reviews.warnings))),
    ).with_notes(sorted({*reviews.typed_notes, *(Note("plain", text) for text in notes)}, key=str))


def _verify(members: Sequence[Member], snapshot: Snapshot) -> list[Placement]:
    places = iter(verify([member for member in members if not member.malformed], snapshot))
    return [Placement(status="unanchored", path=m.path) if m.malformed else next(places) for m in members]


def _standing(pairs: list[Pair], dismissed: set[Entry]) -> tuple[Pair, ...]:
    """A pair goes when a side is dismissed, unless it is the pair that a person settled."""
    return tuple(
        pair
        for pair in pairs
        if (pair.resolution and pair.resolution.by) or not (pair.a in dismissed or pair.b in dismissed)
    )


def _rows(groups: Sequence[Group], grouping: Grouping, docket: AppliedDecisions) -> list[LedgerRow]:
    rows = []
    for group in groups:
        survivor = group[0]
        rows.append(
            LedgerRow(survivor, "kept", None, docket.mitigated.get(survivor) or survivor.place.reason)
        )
        for entry in group[1:]:
            rows.append(LedgerRow(entry, "merged", survivor.id, grouping.reasons[entry]))
    return rows


def _ledger(entries: Sequence[Entry], rows: Sequence[LedgerRow]) -> tuple[LedgerRow, ...]:
    row_of = {row.entry.member: row for row in rows}
    return tuple([row_of[entry.member] for entry in entries])


def _unconfirmed(row: LedgerRow) -> bool:
    return (
        row.disposition == "stale" and row.entry.place.edited and row.entry.severity in ("critical", "high")
    )
