"""Write the report for a terminal."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby

from reviewgate.model.member import Advice
from reviewgate.model.report import Condition, Entry, Finding, LedgerRow, Pair, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.outline import (
    EVERYTHING,
    PRIORITY_MEANS,
    SET_ASIDE,
    Budget,
    Outline,
    by_severity,
    cut,
    frame,
    share,
    spread,
)
from reviewgate.writers.common.terminal import Screen, Span

_VERBOSE = Budget(full=25, brief=60, places=3, rows=20, chars=600)
_USUAL = Budget(full=10, brief=20, places=3, rows=20, chars=600, members=3)
_BRIEF = Budget(full=3, brief=10, places=3, rows=20, chars=600, members=3)
_TIGHT = Budget(full=1, brief=0, places=1, rows=20, chars=200, members=1, code=2)
"""For a lone blocker that would not fit on one screen."""
_SCREEN = 29
"""The lines of one screen, less the line with which the hook begins."""
_FEW = 5
"""Rows shown of a list that asks nothing of the reader."""


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    outline = Outline(report)
    text = _Text(outline, options, _VERBOSE if options.verbose else _BRIEF if options.brief else _USUAL)
    if len(text.write()) > _SCREEN and len(text.lead) == 1 and not text.whole:
        text = _Text(outline, options, _TIGHT)
        text.write()
    out = text.out
    # The top of a long report has scrolled away by the time that the prompt is back.
    if len(out.lines) > _SCREEN + 10:
        out.gap()
        out.prose(text.badge(), " ", text=f"{wording.outcome(report).capitalize()}. {wording.why(report)}")
    yield ("\n".join(out.lines) + "\n").encode()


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
    def __init__(self, outline: Outline, options: RenderOptions, budget: Budget) -> None:
        self.outline, self.report, self.options, self.budget = outline, outline.report, options, budget
        self.out = Screen(options.width, options.color)
        self.lead, self.rest = outline.lead()
        self.whole = options.verbose or self.report.arguments is None
        """Whether to show every finding, which is also due when no later command could list them."""

    def write(self) -> list[str]:
        outline, budget = self.outline, self.budget
        waiting, settled = outline.split_pairs()
        self.verdict()
        self.cautions()
        self.findings(self.lead, budget.full, budget.brief)
        self.pairs(waiting, budget.rows if self.whole else _FEW)
        self.steps()
        if not self.whole:
            self.the_rest(settled)
            return self.out.lines
        self.by_priority()
        if settled:
            self.out.heading("Pairs of fixes that do not block", f"{len(settled):,}")
            self.pairs(settled, budget.rows)
        self.set_aside("Stale", f"{len(outline.stale):,}, not counted", outline.stale, 50)
        self.set_aside("Filtered", outline.filtered_counts(), outline.filtered, _FEW)
        if self.options.verbose:
            self.gate()
            self.scorecards()
        return self.out.lines

    def badge(self) -> Span:
        verdict = self.report.verdict
        words, style = str(verdict), str(verdict)
        if self.report.exit_status == 2:
            words, style = (
                f"INCOMPLETE, {'and already' if verdict == 'FAIL' else 'at best'} {verdict}",
                "FAIL",
            )
        return (f" {words} ", style) if self.out.color else f"{words}:"

    def more(self, n: int) -> None:
        if n:
            where = "reviewgate check shows more" if self.options.brief else EVERYTHING
            self.out.line((f"  … and {n:,} more; {where}", "dim"))

    def verdict(self) -> None:
        report, out = self.report, self.out
        if wording.caveats(report):  # They must not wrap out of the first line.
            out.line(self.badge(), " ", (one_line(wording.why(report), 1500), "bold"))
        else:
            out.prose(self.badge(), " ", text=report.why, style="bold")
        outcome = wording.outcome(report).capitalize()
        out.prose(text=f"{outcome}. Risk {wording.risk(report)}: {wording.tally(report)}.")
        out.prose(text=self.outline.origins(), style="dim")

    def cautions(self) -> None:
        report, out = self.report, self.out
        for doubt in report.doubts:
            out.prose(("Caution: ", "warn"), text=doubt, limit=1000)
        for note in report.notes[: self.budget.rows]:
            out.prose(("Note: ", "warn"), text=note)
        self.more(max(len(report.notes) - self.budget.rows, 0))
        if report.problems:
            out.heading(
                "Incomplete", "allowed by --allow-partial" if report.partial_allowed else "", "critical"
            )
            problems, left = cut(report.problems, self.budget.rows)
            for problem in problems:
                out.prose("  - ", text=str(problem), limit=1000)
            self.more(left)
        if report.unconfirmed:
            out.heading("Changed, not confirmed fixed", "no longer counted: review these again", "warn")
            entries, left = cut(report.unconfirmed, self.budget.rows)
            for entry in entries:
                self.row(entry)
            self.more(left)
        if report.new_decisions:
            out.heading("Decisions that this change adds", style="warn")
            decisions, left = cut(report.new_decisions, self.budget.rows)
            for decision in decisions:
                out.prose("  - ", text=wording.decided(decision))
            self.more(left)

    def steps(self) -> None:
        if self.report.steps:
            self.out.heading("Next")
        steps, left = cut(self.report.steps, self.budget.rows)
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

    def pairs(self, pairs: Sequence[Pair], most: int) -> None:
        out = self.out
        shown, left = cut(pairs, most)
        for pair in shown:
            out.gap()
            style = "dim" if not pair.open else "bad" if pair.nature else "warn"
            kind = f"{'conflict' if pair.nature else 'overlap':<10}"
            out.line((kind, style), (_name(pair.region), "bold"), (f"  {_name(pair.nature or '')}", ""))
            if summary := wording.new_summary(pair):
                out.prose("  ", text=summary)
            for side in (pair.a, pair.b):
                out.prose("  - ", text=f"{wording.who(side)}: {wording.claim(side)}", limit=300)
                if fix := wording.advice(side):
                    self.fix("    ", fix)
            if pair.more:
                out.line((f"  and {pair.more:,} more with fixes for these lines", "dim"))
            if self.whole or not pair.open:
                out.prose("  ", text=f"{pair.id}, {wording.standing(pair)}", style="dim")
        self.more(left)

    def fix(self, indent: str, fix: str) -> None:
        code = Advice.from_stored(fix).code
        if code and "\n" in code:
            text = f"Replace with:\n{code}"
            self.out.verbatim(indent, ("fix: ", "good"), text=text, most=self.budget.code + 2)
        else:
            self.out.prose(indent, ("fix: ", "good"), text=fix, limit=self.budget.chars)

    def findings(self, groups: Sequence[list[Finding]], full: int, brief: int) -> None:
        detailed, listed, left = share(groups, full, brief)
        for group in detailed:
            self.out.gap()
            self.finding(group)
        if detailed and listed:
            self.out.gap()
        for group in listed:
            self.row(group[0].survivor, len(group), group[0].rule_id)
        self.more(left)

    def by_priority(self) -> None:
        full, brief = max(_VERBOSE.full - len(self.lead), 0), _VERBOSE.brief
        for priority, same in groupby(self.rest, key=lambda group: group[0].priority):
            groups = list(same)
            total = wording.count(sum(map(len, groups)), "finding")
            self.out.heading(f"{priority} {PRIORITY_MEANS[priority]}", total)
            self.findings(groups, full, brief)
            full, brief = max(full - len(groups), 0), max(brief - max(len(groups) - full, 0), 0)

    def the_rest(self, pairs: Sequence[Pair]) -> None:
        """Sum up all that does not block. A few stale findings are named, as they have left the count."""
        outline, out = self.outline, self.out
        total, conflicts = sum(map(len, self.rest)), sum(bool(pair.nature) for pair in pairs)
        parts = [
            total and f"{wording.count(total, 'more finding')} ({by_severity(self.rest)})",
            conflicts and wording.count(conflicts, "settled or advisory conflict"),
            len(pairs) - conflicts and wording.count(len(pairs) - conflicts, "overlap"),
            len(outline.stale) and f"{len(outline.stale):,} stale",
            outline.filtered_counts(),
        ]
        if not (said := ", ".join(str(part) for part in parts if part)):
            return
        out.gap()
        command = shlex.join(("reviewgate", "list", *(self.report.arguments or ())))
        out.line(("Not blocking: ", "bold"), f"{said}. See: ", (command, "command"))
        for row in outline.stale[: self.budget.places]:
            place = f"{_place(row.entry)}  {_name(row.entry.id)}  "
            out.brief((f"  stale  {place}", "dim"), tail=wording.claim(row.entry), style="dim")

    def row(self, entry: Entry, times: int = 1, rule: str | None = None) -> None:
        others = f" (+{times - 1:,})" if times > 1 else ""
        self.out.brief(
            *("  ", (f"{entry.severity:<8}", entry.severity), "  ", _place(entry), (others, "dim"), "  "),
            tail=f"{rule}: {wording.claim(entry)}" if rule else wording.claim(entry),
        )

    def finding(self, group: list[Finding]) -> None:
        finding, out, budget = group[0], self.out, self.budget
        title, description = wording.title_and_description(finding.claim)
        out.prose((f"{finding.severity:<10}", finding.severity), text=title, style="bold", limit=budget.chars)
        if description:
            out.prose(" " * 10, text=description, limit=budget.chars)
        out.line("  ", (_place(finding.survivor), "command"), (f"  {_name(finding.rule_id or '')}", "dim"))
        out.code("  ", frame(wording.code(finding), finding.place.line_start, budget.code))
        fixes = wording.new_fixes(finding)
        for fix in fixes[: budget.members]:
            self.fix("  ", fix)
        if finding.mitigation:
            out.prose(("  mitigation: ", "good"), text=finding.mitigation, limit=budget.chars)
        elif offered := wording.own_mitigation(finding):
            out.prose(("  reviewer's mitigation, not counted: ", "warn"), text=offered, limit=budget.chars)
        if conflicts := self.outline.conflicts_of(finding):
            out.prose(("  conflict: ", "bad"), text=conflicts)
        remarks = [wording.reporters(finding), *self.outline.remarks(finding)]
        if len(fixes) > budget.members:
            remarks.append(f"`reviewgate show` has all {len(fixes):,} fixes")
        out.prose(("  from: ", "dim"), text="; ".join(remarks), style="dim", limit=budget.chars)
        self.other_claims(finding)
        if len(group) > 1:
            self.repeats(group)

    def other_claims(self, finding: Finding) -> None:
        out = self.out
        for entry in (finding.entries[1:] if self.whole else wording.other_claims(finding))[
            : self.budget.members
        ]:
            said = f"{wording.who(entry)}: {wording.claim(entry)}"
            if not self.whole:
                out.brief(("  also: ", "dim"), tail=said, style="dim")
                continue
            out.prose(("  also: ", "dim"), text=said, limit=400)
            if reason := self.outline.reasons.get(entry.id):
                out.prose(" " * 8, text=f"merged: {reason}", style="dim")

    def repeats(self, group: list[Finding]) -> None:
        self.out.line("  ", (f"{_name(group[0].rule_id or '')} fires {spread(group)}:", "bold"))
        others, left = cut(group[1:], self.budget.places)
        for other in others:
            claim = "" if other.claim == group[0].claim else other.claim
            self.out.brief("    ", _place(other.survivor), (f"  {_name(other.id)}  ", "dim"), tail=claim)
        if left:
            self.out.line((f"    … and {left:,} more", "dim"))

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
        cards, left = cut(self.report.scorecards, self.budget.rows)
        for card in cards:
            numbers = (card.total, card.confirmed, card.unique, card.stale, card.never_there)
            rows.append([f"  {one_line(self.outline.reviewer(card), 50)}", *(f"{n:,}" for n in numbers)])
        self.out.gap()
        self.out.table(rows, "<>>>>>")
        self.more(left)
