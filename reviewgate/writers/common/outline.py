"""Choose what the reports for people show, in what order, and what they leave out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from reviewgate.model.report import Condition, Finding, LedgerRow, Pair, Report, SourceSummary
from reviewgate.model.scales import PRIORITIES, SEVERITY_RANK, Priority
from reviewgate.writers.common import wording

T = TypeVar("T")

EVERYTHING = "--format json lists everything"
PRIORITY_MEANS = {"P0": "fix now", "P1": "fix first", "P2": "should fix", "P3": "consider"}
SET_ASIDE = {
    "dismissed": "dismissed",
    "suppressed": "suppressed",
    "pre_existing": "pre-existing",
    "below_threshold": "below the confidence threshold",
    "superseded": "superseded",
    "malformed": "malformed",
}
_GROUP_FROM = 4
"""A tool's rule that fires this often at one priority is shown once."""
_WORST = 3


class Budget(Struct, frozen=True, kw_only=True):
    """How much a report shows."""

    full: int
    """Findings, or groups of one rule, shown with their code and fixes."""
    brief: int
    """Those after them, shown on one line each."""
    places: int
    """Further places listed for a group."""
    rows: int
    """Items of any other list."""
    chars: int
    """The length of a claim or a fix."""
    members: int = 5
    """The fixes of one finding, and the claims of its other members."""
    code: int = 4
    """The lines of a code frame."""


class Section(Struct, frozen=True):
    """The findings of one priority. A group is one finding, or those of one tool's rule."""

    priority: Priority
    total: int
    groups: list[list[Finding]]


class GateRow(Struct, frozen=True):
    """One measure, with what PASS and CONDITIONAL ask of it."""

    label: str
    actual: float
    limits: dict[str, Condition]


class Outline:
    """A report, sorted once into the lists that text and Markdown print."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.sections = list(_sections(report.findings))
        self.reasons = {row.entry.id: row.reason for row in report.ledger if row.reason}
        self.stale = _worst_first([row for row in report.ledger if row.disposition == "stale"])
        self.filtered = _worst_first([row for row in report.ledger if row.disposition in SET_ASIDE])
        self.conflicts = sorted(report.conflicts, key=lambda pair: not pair.open)
        self.overlaps = sorted(report.overlaps, key=lambda pair: not pair.open)
        self.in_conflict: dict[str, list[Pair]] = {}
        for pair in self.conflicts:
            for side in (pair.a, pair.b):
                self.in_conflict.setdefault(side.id, []).append(pair)

    def lead(self) -> tuple[list[list[Finding]], list[list[Finding]]]:
        """Split the groups into those that a report leads with, and the rest.

        It leads with what blocks. If neither a finding nor a pair does, it leads with the worst few.
        """
        groups = [group for section in self.sections for group in section.groups]
        blocking = [group for group in groups if group[0].blocks]
        if blocking or {"conflicts", "overlaps"}.intersection(self.report.blockers):
            return blocking, [group for group in groups if not group[0].blocks]
        return groups[:_WORST], groups[_WORST:]

    def split_pairs(self) -> tuple[list[Pair], list[Pair]]:
        """Split the pairs into those that wait for a person, and the rest."""
        barred = "overlaps" in self.report.blockers
        waiting = [pair for pair in (*self.conflicts, *(self.overlaps if barred else ())) if pair.open]
        shown = set(waiting)
        return waiting, [pair for pair in (*self.conflicts, *self.overlaps) if pair not in shown]

    def gate(self) -> list[GateRow]:
        rows: dict[tuple[str, float], GateRow] = {}
        for condition in self.report.conditions:
            if condition.actual is not None:
                key = (condition.label, condition.actual)
                rows.setdefault(key, GateRow(*key, {})).limits[condition.verdict] = condition
        subjects = [label.partition(" ")[0] for label, _ in rows]
        return sorted(rows.values(), key=lambda row: subjects.index(row.label.partition(" ")[0]))

    def skipped(self) -> str | None:
        """Return a sentence on the conditions that had no score to test."""
        labels = dict.fromkeys(each.label for each in self.report.conditions if each.actual is None)
        return f"No scores were given, so these were skipped: {', '.join(labels)}." if labels else None

    def scores(self) -> str | None:
        report = self.report
        if report.aggregate_score is None:
            return None
        each = wording.some((f"{slug} {wording.number(score)}" for slug, score in report.scores.items()), 20)
        return f"Aggregate score {wording.number(report.aggregate_score)}, from {each}."

    def origins(self) -> str:
        """Say how the findings that were read became those that count."""
        report = self.report
        active = {source.slug for source in report.sources if not source.idle}
        if report.sources and not active:
            return f"No reviewer had a file to check in {report.against}."
        reviewers = wording.count(len(active), "reviewer")
        merged = sum(len(finding.entries) - 1 for finding in report.findings)
        fates = {"merged": merged, "stale": len(self.stale), "filtered": len(self.filtered)}
        lost = ", ".join(f"{n:,} {fate}" for fate, n in fates.items() if n)
        if not lost:
            return f"From {reviewers}, checked against {report.against}."
        return f"{reviewers} reported {len(report.ledger):,} ({lost}), checked against {report.against}."

    def filtered_counts(self) -> str:
        counts = Counter[str](row.disposition for row in self.filtered)
        return ", ".join(f"{counts[key]:,} {words}" for key, words in SET_ASIDE.items() if key in counts)

    def reviewer(self, card: SourceSummary) -> str:
        """Return a scorecard's name, with its commit if the reviewer has several."""
        several = sum(other.slug == card.slug for other in self.report.scorecards) > 1
        name = f"{card.slug} at {card.commit[:7]}" if several and card.commit else card.slug
        return f"{name} (advisory)" if card.advisory else name

    def remarks(self, finding: Finding) -> Iterator[str]:
        """Yield what else a reader should know about a finding, a phrase each."""
        entry = finding.survivor
        if finding.advisory:
            yield "advisory, never blocks"
        if checked := wording.verification(entry):
            yield checked
        if any(map(wording.concealed, finding.entries)):
            yield "code withheld: it may hold a secret"
        if entry.calibration:
            yield f"calibrated: {entry.calibration}"
        if finding.related_to:
            yield f"related to {wording.some(finding.related_to, 3)}"

    def conflicts_of(self, finding: Finding) -> str | None:
        pairs = {pair.id: pair for entry in finding.entries for pair in self.in_conflict.get(entry.id, ())}
        named = (f"{pair.id} ({'unresolved' if pair.open else 'not blocking'})" for pair in pairs.values())
        return wording.some(named, 3) or None


def cut(items: Sequence[T], limit: int) -> tuple[Sequence[T], int]:
    """Return the items to show, and how many are left out. A single item is never left out."""
    return (items, 0) if limit and len(items) <= limit + 1 else (items[:limit], max(len(items) - limit, 0))


def share(
    groups: Sequence[list[Finding]], full: int, brief: int
) -> tuple[Sequence[list[Finding]], Sequence[list[Finding]], int]:
    """Return the groups to show in full, those to show on one line, and how many findings are left out."""
    return groups[:full], groups[full : full + brief], sum(map(len, groups[full + brief :]))


def by_severity(groups: Sequence[list[Finding]]) -> str:
    """Count the groups' findings: `1 high, 2 low`."""
    counts = Counter(finding.severity for group in groups for finding in group)
    return ", ".join(f"{counts[each]:,} {each}" for each in SEVERITY_RANK if counts[each])


def spread(group: list[Finding]) -> str:
    """Say how often a rule fired: `40 times in 3 files`."""
    files = {finding.place.path for finding in group} - {None}
    return f"{len(group):,} times" + (f" in {wording.count(len(files), 'file')}" if files else "")


def frame(code: str | None, first: int | None, most: int = 4) -> list[tuple[int | None, str]]:
    """Return the first lines of code, numbered and without their common indent. None marks a gap."""
    if not code or not code.strip() or not first:
        return []
    lines = [line[:400].rstrip().expandtabs(4) for line in code.rstrip().split("\n")]
    shown, hidden = cut(lines, most)
    indent = min((len(line) - len(line.lstrip()) for line in shown if line), default=0)
    numbered: list[tuple[int | None, str]] = [(n, line[indent:]) for n, line in enumerate(shown, first)]
    return [*numbered, (None, "…")] if hidden else numbered


def _sections(findings: Sequence[Finding]) -> Iterator[Section]:
    by_priority: dict[Priority, dict[object, list[Finding]]] = {priority: {} for priority in PRIORITIES}
    for n, finding in enumerate(findings):
        entry = finding.entries[0]
        alone = entry.member.prose or not finding.rule_id or finding.mitigation
        key = n if alone else (finding.rule_id, entry.severity, finding.sources, finding.blocks)
        by_priority[finding.priority].setdefault(key, []).append(finding)
    for priority, by_rule in by_priority.items():
        groups: list[list[Finding]] = []
        for same in by_rule.values():
            groups += [same] if len(same) >= _GROUP_FROM else [[finding] for finding in same]
        if groups:
            yield Section(priority, sum(map(len, groups)), groups)


def _worst_first(rows: list[LedgerRow]) -> list[LedgerRow]:
    return sorted(
        rows, key=lambda row: (row.disposition == "pre_existing", SEVERITY_RANK[row.entry.severity])
    )
