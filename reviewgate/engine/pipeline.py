"""Judge reviews in four stages: place the members, group them, apply the decisions, assemble the report."""

from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.engine import explain, gate, intake, totals
from reviewgate.engine.conflicts import find_pairs
from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.decisions import (
    AppliedDecisions,
    Fixed,
    Rematched,
    in_baseline,
    in_force,
    outgrown_baseline,
    ruled_duplicates,
    standings,
)
from reviewgate.engine.dedupe import Group, Grouping, covered_by, dedupe
from reviewgate.engine.exclusion import exclude_findings, exclude_members
from reviewgate.engine.identify import identify
from reviewgate.engine.rank import rank
from reviewgate.engine.rematch import rematch
from reviewgate.engine.supersede import retried_runs
from reviewgate.engine.verify import as_meant, root_notes, verify
from reviewgate.model.config import Policy
from reviewgate.model.decision import Decision
from reviewgate.model.member import Member, Note, Problem, Reviews, Source
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry, Finding, LedgerRow, Pair, Report, Standing
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.model.snapshot import Snapshot


def judge(reviews: Reviews, snapshot: Snapshot, context: JudgeContext) -> Report:
    """Judge the reviews against the code."""
    matches = MatchCache(context.policy)
    placed = _place(reviews, snapshot, context, matches)
    grouped = _group(placed, (*context.decisions, *reviews.rulings), snapshot, context, matches)
    decided = _decide(placed, grouped, snapshot, context, matches)
    report = _assemble(reviews, placed, grouped, decided, snapshot, context)
    notes = (Note("plain", text) for text in (*reviews.notes, *placed.notes, *grouped.notes, *decided.notes))
    return report.with_notes(sorted({*reviews.typed_notes, *notes}, key=str))


class _Placed(Struct, frozen=True):
    sources: list[Source]
    entries: list[Entry]
    live: list[Entry]
    """The entries that no evidence takes out of the count. `excluded` has a row for each of the others."""
    excluded: list[LedgerRow]
    problems: tuple[Problem, ...]
    notes: list[str]


def _place(reviews: Reviews, snapshot: Snapshot, context: JudgeContext, matches: MatchCache) -> _Placed:
    """Find each member's code, and set aside the members that are stale, suppressed or superseded."""
    sources, members = intake.distinct(reviews)
    retried = retried_runs(sources, members)
    current = [source for source in sources if source not in retried]
    problems = intake.problems(reviews.problems, current, members, context.policy.require)
    entries = identify(members, _verify(members, snapshot), context.policy, matches)
    entries = _with_misquotes_placed(entries, snapshot, context.policy)
    live, excluded = exclude_members(entries, sources, snapshot, context, matches)
    notes = [
        f"A run of {old.slug} failed, and that of {new.captured_at} replaces it."
        for old, new in retried.items()
    ]
    return _Placed(sources, entries, live, excluded, problems, [*notes, *root_notes(entries)])


class _Grouped(Struct, frozen=True):
    grouping: Grouping
    decisions: list[Decision]
    """The decisions that have not lapsed."""
    rematched: Rematched
    in_baseline: Rematched
    notes: list[str]


def _group(
    placed: _Placed,
    recorded: Sequence[Decision],
    snapshot: Snapshot,
    context: JudgeContext,
    matches: MatchCache,
) -> _Grouped:
    """Merge duplicates. The decisions are matched to members first, because one may rule on a duplicate."""
    decisions, lapsed = in_force(recorded, context.today)
    refs = chain.from_iterable(decision.members for decision in (*decisions, *lapsed))
    rematched = rematch(refs, placed.live, snapshot, matches)
    before = rematch(context.baseline, placed.live, snapshot, matches)
    covered = covered_by(decisions, rematched, before)
    grouping = dedupe(placed.live, matches, ruled_duplicates(decisions, rematched), covered)
    notes = [
        f"Decision {d.id} lapsed on {d.until}." for d in lapsed if any(m in rematched for m in d.members)
    ]
    return _Grouped(grouping, decisions, rematched, before, notes)


class _Decided(Struct, frozen=True):
    findings: list[Finding]
    conflicts: tuple[Pair, ...]
    overlaps: tuple[Pair, ...]
    excluded: list[LedgerRow]
    """The rows of `_Placed.excluded`, in which a `fixed` decision has confirmed stale members."""
    ledger: tuple[LedgerRow, ...]
    uncounted: tuple[tuple[Entry, ...], ...]
    standings: tuple[Standing, ...]
    notes: list[str]


def _decide(
    placed: _Placed, grouped: _Grouped, snapshot: Snapshot, context: JudgeContext, matches: MatchCache
) -> _Decided:
    """Apply the baseline and the decisions, then find the conflicts and rank the findings that count."""
    live, groups, excluded = placed.live, grouped.grouping.groups, placed.excluded
    applied = AppliedDecisions(grouped.decisions, grouped.rematched, groups)
    known = in_baseline(groups, context.baseline, grouped.in_baseline)
    new, old = exclude_findings(groups, known)
    fixed = Fixed(grouped.decisions, placed.entries, live, snapshot, context, matches)
    counted, decided = exclude_findings(new, fixed.among(new) | applied.dismissed)
    stale = [(row.entry,) for row in excluded if row.disposition == "stale"]
    if confirmed := exclude_findings(stale, fixed.among(stale))[1]:
        excluded = list({row.entry: row for row in (*excluded, *confirmed)}.values())

    dismissed = {row.entry for row in decided}
    conflicts, overlaps = (_remaining(pairs, dismissed) for pairs in find_pairs(live, new, applied, matches))
    findings = rank(live, counted, [*conflicts, *overlaps], applied.mitigated, context, matches)
    ledger = _ledger(placed.entries, chain(excluded, old, decided, _rows(counted, grouped.grouping, applied)))
    held = standings(context.decisions, set(grouped.decisions) - applied.outgrown, grouped.rematched, fixed)
    gone = {row.entry for row in (*old, *decided)}
    uncounted = tuple(tuple(group) for group in (groups if gone else ()) if group[1:] and group[0] in gone)
    notes = [*applied.notes, *fixed.notes, *outgrown_baseline(counted, grouped.in_baseline)]
    return _Decided(findings, conflicts, overlaps, excluded, ledger, uncounted, held, notes)


def _assemble(
    reviews: Reviews,
    placed: _Placed,
    grouped: _Grouped,
    decided: _Decided,
    snapshot: Snapshot,
    context: JudgeContext,
) -> Report:
    """Apply the gate, and explain its verdict."""
    policy, sources, problems = context.policy, placed.sources, placed.problems
    findings, ledger = decided.findings, decided.ledger
    scores = gate.current_scores(sources, policy, context.lacked)
    partial_allowed = context.allow_partial and bool(sources)
    tested = gate.GateInput(
        findings=findings,
        conflicts=decided.conflicts,
        overlaps=decided.overlaps,
        scores=scores,
        aggregate=gate.aggregate(scores, policy),
        problems=0 if partial_allowed else len(problems),
    )
    conditions = gate.conditions(tested, policy)
    verdict = gate.verdict(conditions)
    blockers = gate.blockers(verdict, tested, policy)
    waived = {ref.fingerprint for d in grouped.decisions if d.action == "dismiss" for ref in d.members}
    outcomes = totals.tally(ledger)
    summary = totals.summarise(outcomes, findings, decided.conflicts)
    return Report(
        verdict=verdict,
        why=explain.why(verdict, conditions, tested),
        complete=not problems,
        partial_allowed=partial_allowed,
        blockers=blockers,
        risk_level=totals.risk_level(summary),
        aggregate_score=tested.aggregate,
        scores=scores,
        conditions=conditions,
        steps=explain.steps(verdict, conditions, tested, blockers, context.arguments),
        summary=summary,
        scorecards=totals.scorecards(sources, outcomes, findings, gate.shares(scores, policy), policy),
        findings=tuple(gate.mark_findings(findings, conditions, blockers)),
        conflicts=decided.conflicts,
        overlaps=decided.overlaps,
        ledger=ledger,
        unconfirmed=tuple(
            row.entry for row in decided.excluded if _unconfirmed(row) and row.entry.fingerprint not in waived
        ),
        doubts=(
            *explain.cautions(placed.entries, decided.excluded, context, snapshot),
            *explain.unexplained_rejections(sources, placed.entries, findings),
        ),
        problems=problems,
        unread=tuple(sorted(set(reviews.problems))),
        sources=tuple(sources),
        against=snapshot.label,
        commit=snapshot.commit,
        anchor=snapshot.anchor(),
        uncounted=decided.uncounted,
        decisions=decided.standings,
        new_decisions=context.new_decisions,
        rulings=tuple(sorted(set(reviews.rulings), key=lambda each: (each.when, each.id))),
        near_misses=tuple(grouped.grouping.near_misses),
        warnings=tuple(sorted(set(reviews.warnings))),
    )


def _verify(members: Sequence[Member], snapshot: Snapshot) -> list[Placement]:
    places = iter(verify([member for member in members if not member.malformed], snapshot))
    return [Placement(status="unanchored", path=m.path) if m.malformed else next(places) for m in members]


def _with_misquotes_placed(entries: list[Entry], snapshot: Snapshot, policy: Policy) -> list[Entry]:
    """From the severity of `recheck` up, a close misquote stands for the code that it is like."""
    if not policy.recheck:
        return entries
    least = SEVERITY_RANK[policy.recheck]
    lost = [e for e in entries if e.place.meant and SEVERITY_RANK[e.severity] <= least]
    places = as_meant([e.member for e in lost], [e.place for e in lost], snapshot)
    placed = {e: replace(e, place=place) for e, place in zip(lost, places, strict=True)}
    return [placed.get(entry, entry) for entry in entries] if placed else entries


def _remaining(pairs: list[Pair], dismissed: set[Entry]) -> tuple[Pair, ...]:
    """Drop each pair that has a dismissed side, unless a person settled that very pair."""
    return tuple(
        pair
        for pair in pairs
        if (pair.resolution and pair.resolution.by) or not (pair.a in dismissed or pair.b in dismissed)
    )


def _rows(groups: Sequence[Group], grouping: Grouping, applied: AppliedDecisions) -> list[LedgerRow]:
    rows = []
    for group in groups:
        survivor = group[0]
        rows.append(
            LedgerRow(survivor, "kept", None, applied.mitigated.get(survivor) or survivor.place.reason)
        )
        for entry in group[1:]:
            rows.append(LedgerRow(entry, "merged", survivor.id, grouping.reasons[entry]))
    return rows


def _ledger(entries: Sequence[Entry], rows: Iterable[LedgerRow]) -> tuple[LedgerRow, ...]:
    row_of = {row.entry.member: row for row in rows}
    return tuple([row_of[entry.member] for entry in entries])


def _unconfirmed(row: LedgerRow) -> bool:
    return (
        row.disposition == "stale" and row.entry.place.edited and row.entry.severity in ("critical", "high")
    )
