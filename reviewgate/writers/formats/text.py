"""Write the report for a terminal."""

from collections.abc import Iterator, Sequence

from reviewgate.model.member import Advice
from reviewgate.model.report import Condition, Entry, Finding, LedgerRow, Pair, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import clip, one_line, printable
from reviewgate.writers.common.outline import (
    EVERYTHING,
    PRIORITY_MEANS,
    SET_ASIDE,
    Budget,
    Outline,
    cut,
    frame,
    spread,
)
from reviewgate.writers.common.terminal import Screen, Span

_BUDGET = Budget(full=25, brief=0, places=3, rows=20, chars=600)
_CROWDED = Budget(full=10, brief=60, places=3, rows=20, chars=600)
"""For a run that the first cannot show whole: fewer code frames, and a line for each rule."""
_BRIEF = Budget(full=3, brief=10, places=3, rows=20, chars=600)
_FEW = 5
"""Rows shown of a list that asks nothing of the reader."""


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    screen = Screen(options.width, options.color)
    _Text(Outline(report), screen, options.brief).write()
    yield ("\n".join(screen.lines) + "\n").encode()


def _name(text: str) -> str:
    return one_line(text, 200)


def _place(entry: Entry) -> str:
    return _name(wording.where(entry))


def _limit(condition: Condition | None) -> Span:
    if condition is None:
        return ""
    return (
        (f"✓ {wording.limit(condition)}", "dim")
        if condition.met
        else (f"✗ {wording.limit(condition)}", "bad")
    )


class _Text:
    def __init__(self, outline: Outline, screen: Screen, brief: bool) -> None:
        self.outline, self.report, self.out, self.brief = outline, outline.report, screen, brief

    def write(self) -> None:
        report, outline, out = self.report, self.outline, self.out
        self.verdict()
        self.cautions()
        self.steps()
        self.gate()
        self.pairs("Conflicts", outline.conflicts, _BUDGET.rows)
        self.findings()
        self.pairs("Overlaps", outline.overlaps, _BUDGET.rows if "overlaps" in report.blockers else _FEW)
        self.set_aside("Stale", f"{len(outline.stale):,}, not counted", outline.stale, 50)
        if not self.brief:
            self.set_aside("Filtered", outline.filtered_counts(), outline.filtered, _FEW)
            self.scorecards()
        # The top of a long report has scrolled away by the time that the prompt is back.
        if len(out.lines) > 30:
            out.gap()
            steps = ' What to do is under "Next", at the top.' if report.steps else ""
            said = f"{wording.outcome(report).capitalize()}. {wording.why(report)}{steps}"
            out.prose(self.badge(), " ", text=said)

    def badge(self) -> Span:
        verdict = self.report.verdict
        return (f" {verdict} ", verdict) if self.out.color else f"{verdict}:"

    def more(self, n: int, indent: str = "  ") -> None:
        if n:
            where = "reviewgate check shows more" if self.brief else EVERYTHING
            self.out.line((f"{indent}… and {n:,} more; {where}", "dim"))

    def verdict(self) -> None:
        report, out = self.report, self.out
        if wording.caveats(report):  # They must not wrap out of the first line.
            out.line(self.badge(), " ", (one_line(wording.why(report), 1500), "bold"))
        else:
            out.prose(self.badge(), " ", text=report.why, style="bold")
        outcome = wording.outcome(report).capitalize()
        out.prose(text=f"{outcome}. Risk {wording.risk(report)}: {wording.tally(report)}.")
        out.prose(text=self.outline.funnel(), style="dim")

    def cautions(self) -> None:
        report, out = self.report, self.out
        for doubt in report.doubts:
            out.prose(("Caution: ", "warn"), text=doubt, limit=1000)
        for note in report.notes[: _BUDGET.rows]:
            out.prose(("Note: ", "warn"), text=note)
        self.more(max(len(report.notes) - _BUDGET.rows, 0))
        if report.problems:
            out.heading(
                "Incomplete", "allowed by --allow-partial" if report.partial_allowed else "", "critical"
            )
            problems, left = cut(report.problems, _BUDGET.rows)
            for problem in problems:
                out.prose("  - ", text=str(problem), limit=1000)
            self.more(left)
        if report.unconfirmed:
            out.heading("Changed, not confirmed fixed", "no longer counted: review these again", "warn")
            entries, left = cut(report.unconfirmed, _BUDGET.rows)
            for entry in entries:
                self.row(entry)
            self.more(left)
        if report.new_decisions:
            out.heading("Decisions that this change adds", style="warn")
            decisions, left = cut(report.new_decisions, _BUDGET.rows)
            for decision in decisions:
                out.prose("  - ", text=wording.decided(decision))
            self.more(left)

    def steps(self) -> None:
        if self.report.steps:
            self.out.heading("Next")
        steps, left = cut(self.report.steps, _BUDGET.rows)
        for n, step in enumerate(steps, 1):
            self.out.prose(f"{n:>3}. ", text=step.text)
            if step.command:
                self.out.line("     ", (wording.command(step), "command"))
        self.more(left)

    def gate(self) -> None:
        out = self.out
        rows: list[list[Span]] = [
            [("Gate", "bold"), *((word, "dim") for word in ("now", "PASS", "CONDITIONAL"))]
        ]
        for row in self.outline.gate():
            limits = (_limit(row.limits.get(verdict)) for verdict in ("PASS", "CONDITIONAL"))
            rows.append([f"  {one_line(row.label, 60)}", wording.number(row.actual), *limits])
        out.gap()
        out.table(rows, "<><<")
        if scores := self.outline.scores():
            out.prose("  ", text=scores)
        if skipped := self.outline.skipped():
            out.prose("  ", text=skipped, style="dim")

    def pairs(self, title: str, pairs: Sequence[Pair], most: int) -> None:
        if not pairs:
            return
        out = self.out
        out.heading(title, f"{sum(pair.open for pair in pairs):,} unresolved of {len(pairs):,}")
        shown, left = cut(pairs, most)
        for n, pair in enumerate(shown):
            if n:
                out.gap()
            style = "dim" if not pair.open else "bad" if pair.nature else "warn"
            out.line(
                "  ", (pair.id, style), "  ", (_name(pair.region), "bold"), "  ", _name(pair.nature or "")
            )
            if pair.summary:
                out.prose("    ", text=pair.summary)
            for side in (pair.a, pair.b):
                out.prose("    - ", text=f"{wording.who(side)}: {side.member.claim}", limit=300)
                if fix := wording.advice(side):
                    self.fix("      ", fix)
            if pair.more:
                out.line((f"    and {pair.more:,} more with fixes for these lines", "dim"))
            if not pair.open:
                out.prose("    ", text=wording.standing(pair), style="good")
        self.more(left)

    def fix(self, indent: str, fix: str) -> None:
        code = Advice.from_stored(fix).code
        if code and "\n" in code:
            self.out.verbatim(indent, ("fix: ", "good"), text=f"Replace with:\n{code}")
        else:
            self.out.prose(indent, ("fix: ", "good"), text=fix)

    def findings(self) -> None:
        out = self.out
        if not self.brief and (top := self.outline.top()):
            out.heading("Top three")
            for group in top:
                self.row(group[0].survivor, len(group))
        crowded = sum(len(section.groups) for section in self.outline.sections) > _BUDGET.full
        budget = _BRIEF if self.brief else _CROWDED if crowded else _BUDGET
        for section, detailed, listed, left in self.outline.share(budget):
            title = f"{section.priority} {PRIORITY_MEANS[section.priority]}"
            out.heading(title, wording.count(section.total, "finding"))
            for group in detailed:
                self.finding(group)
                out.gap()
            for group in listed:
                self.row(group[0].survivor, len(group), group[0].rule_id)
            self.more(left)

    def row(self, entry: Entry, times: int = 1, rule: str | None = None) -> None:
        others = f" (+{times - 1:,})" if times > 1 else ""
        self.out.brief(
            *("  ", (f"{entry.severity:<8}", entry.severity), "  ", _place(entry), (others, "dim"), "  "),
            tail=f"{rule}: {entry.member.claim}" if rule else entry.member.claim,
        )

    def finding(self, group: list[Finding]) -> None:
        finding, out = group[0], self.out
        label = "  ".join(_name(part) for part in (finding.rule_id, wording.who(finding.survivor)) if part)
        out.line(
            "  ",
            (finding.severity, finding.severity),
            "  ",
            (_place(finding.survivor), "bold"),
            (f"  {label}", "dim"),
        )
        out.prose("    ", text=finding.claim)
        lines = frame(finding)
        digits = max((len(str(n)) for n, _ in lines if n), default=0)
        for n, code in lines:
            out.line((f"    {n or '':>{digits}} │ ", "dim"), clip(printable(code), out.width - digits - 7))
        others, left = cut(finding.entries[1:], _FEW)
        for entry in others:
            out.prose(("    also: ", "dim"), text=f"{wording.who(entry)}: {entry.member.claim}", limit=400)
            if reason := self.outline.reasons.get(entry.id):
                out.prose(" " * 10, text=f"merged: {reason}", style="dim")
        self.more(left, "    ")
        fixes, left = cut(wording.fixes(finding), _FEW)
        for fix in fixes:
            self.fix("    ", fix)
        self.more(left, "    ")
        if finding.mitigation:
            out.prose(("    mitigation: ", "good"), text=finding.mitigation)
        elif offered := wording.own_mitigation(finding):
            out.prose(("    reviewer's mitigation, not counted: ", "warn"), text=offered)
        if conflicts := self.outline.conflicts_of(finding):
            out.prose(("    conflict: ", "bad"), text=conflicts)
        if remarks := "; ".join(self.outline.remarks(finding)):
            out.prose("    ", text=remarks, style="dim")
        if len(group) > 1:
            self.repeats(group)

    def repeats(self, group: list[Finding]) -> None:
        self.out.line("    ", (f"{_name(group[0].rule_id or '')} fires {spread(group)}:", "bold"))
        others, left = cut(group[1:], _BUDGET.places)
        for other in others:
            claim = "" if other.claim == group[0].claim else other.claim
            self.out.brief("      ", _place(other.survivor), (f"  {_name(other.id)}  ", "dim"), tail=claim)
        if left:
            self.out.line((f"      … and {left:,} more", "dim"))

    def set_aside(self, title: str, aside: str, rows: Sequence[LedgerRow], most: int) -> None:
        if not rows:
            return
        self.out.heading(title, aside)
        shown, left = cut(rows, most)
        for row in shown:
            self.row(row.entry)
            fate = SET_ASIDE.get(row.disposition, "stale")
            self.out.prose(
                " " * 12, text=f"{wording.who(row.entry)}: {row.reason or fate}", style="dim", limit=300
            )
        self.more(left)

    def scorecards(self) -> None:
        if not self.report.ledger:
            return
        heads = ("findings", "confirmed", "unique", "stale", "never there")
        rows: list[list[Span]] = [[("Reviewers", "bold"), *((head, "dim") for head in heads)]]
        cards, left = cut(self.report.scorecards, _BUDGET.rows)
        for card in cards:
            numbers = (card.total, card.confirmed, card.unique, card.stale, card.never_there)
            rows.append([f"  {one_line(self.outline.reviewer(card), 50)}", *(f"{n:,}" for n in numbers)])
        self.out.gap()
        self.out.table(rows, "<>>>>>")
        self.more(left)
