"""Write the report for a pull request comment or a job summary."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from reviewgate.model.member import Advice
from reviewgate.model.report import Condition, Entry, Finding, LedgerRow, Pair, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import (
    CUT_TO_FIT,
    bullets,
    clip,
    code,
    folded,
    heading,
    indent,
    length,
    markdown_block,
    more,
    prose,
    table,
)
from reviewgate.writers.common.outline import PRIORITY_MEANS, SET_ASIDE, Budget, Outline, cut, frame, spread

_STEP_SUMMARY_BYTES = 1_000_000
"""GitHub drops a step summary over 1 MiB whole."""
_BUDGETS = (
    Budget(full=40, brief=150, places=20, rows=100, chars=1200),
    Budget(full=25, brief=75, places=5, rows=30, chars=600),
    Budget(full=10, brief=30, places=3, rows=10, chars=300),
    Budget(full=3, brief=10, places=0, rows=3, chars=200),
    Budget(full=0, brief=0, places=0, rows=1, chars=100),
)


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    def fits(text: str) -> bool:
        short = options.max_chars is None or length(text) <= options.max_chars
        return short and len(text.encode()) <= _STEP_SUMMARY_BYTES

    outline = Outline(report)
    for budget in _BUDGETS:
        blocks = list(_Markdown(outline, budget).blocks())
        text = "\n\n".join(blocks) + "\n"
        if fits(text):
            break
    # Each block is whole in itself, so any may go from the end. The verdict always stays.
    while not fits(text) and len(blocks) > 1:
        blocks.pop()
        text = "\n\n".join([*blocks, CUT_TO_FIT]) + "\n"
    yield (text if fits(text) else f"{blocks[0]}\n").encode()


def _place(entry: Entry) -> str:
    return code(wording.where(entry)) if entry.place.path else "no file"


def _limit(condition: Condition | None) -> str:
    if condition is None:
        return ""
    return f"✓ {wording.limit(condition)}" if condition.met else f"❌ **{wording.limit(condition)}**"


class _Markdown:
    def __init__(self, outline: Outline, budget: Budget) -> None:
        self.outline, self.report, self.budget = outline, outline.report, budget

    def prose(self, text: str, limit: int | None = None) -> str:
        return prose(text, min(limit or self.budget.chars, self.budget.chars))

    def blocks(self) -> Iterator[str]:
        report, outline = self.report, self.outline
        yield heading(report.verdict, wording.outcome(report), wording.caveats(report))
        yield prose(report.why, 600)
        funnel = prose(outline.funnel())
        yield f"**Risk {wording.risk(report)}:** {wording.tally(report)}. {funnel}"
        yield from self.cautions()
        yield from self.steps()
        yield from self.gate()
        if outline.conflicts:
            waiting = report.summary.unresolved_conflicts
            yield f"### Conflicts ({waiting:,} unresolved of {len(outline.conflicts):,})"
            yield from self.pairs(outline.conflicts)
        yield from self.findings()
        if outline.overlaps:
            title = f"Overlaps ({len(outline.overlaps):,}): different fixes for the same lines"
            yield folded(title, self.pairs(outline.overlaps))
        if outline.stale:
            yield folded(f"Stale ({len(outline.stale):,}): not counted", self.set_aside(outline.stale))
        if outline.filtered:
            yield folded(f"Filtered ({outline.filtered_counts()})", self.set_aside(outline.filtered))
        if report.scorecards:
            yield folded(f"Reviewers ({len(report.scorecards):,})", self.scorecards())

    def callout(self, title: str, items: list[str], left: int) -> str:
        return "> " + "\n".join([f"**{title}**", "", bullets(items + more(left))]).replace("\n", "\n> ")

    def cautions(self) -> Iterator[str]:
        report, most = self.report, min(self.budget.rows, 20)
        if report.problems:
            problems, left = cut(report.problems, most)
            title = "Incomplete, which was allowed" if report.partial_allowed else "Incomplete"
            yield self.callout(title, [f"{code(p.input)}: {self.prose(p.message)}" for p in problems], left)
        if report.doubts:
            yield self.callout("Caution", [self.prose(doubt) for doubt in report.doubts], 0)
        if report.unconfirmed:
            entries, left = cut(report.unconfirmed, most)
            yield self.callout("Changed, not confirmed fixed", [self.row(entry) for entry in entries], left)
        if report.new_decisions:
            decisions, left = cut(report.new_decisions, self.budget.rows)
            said = [self.prose(wording.decided(decision)) for decision in decisions]
            yield self.callout("Decisions that this change adds", said, left)
        if report.notes:
            notes, left = cut(report.notes, most)
            yield self.callout("Notes", [self.prose(note) for note in notes], left)

    def steps(self) -> Iterator[str]:
        steps, left = cut(self.report.steps, min(self.budget.rows, 20))
        items = []
        for n, step in enumerate(steps, 1):
            block = f"\n{markdown_block(wording.command(step), 'sh')}" if step.command else ""
            items.append(f"{n}. {indent(self.prose(step.text) + block, len(f'{n}. '))}")
        if items:
            yield from ("### Next", "\n".join(items), *more(left))

    def gate(self) -> Iterator[str]:
        verdicts = ("PASS", "CONDITIONAL")
        rows = (
            [
                self.prose(row.label),
                wording.number(row.actual),
                *(_limit(row.limits.get(v)) for v in verdicts),
            ]
            for row in self.outline.gate()
        )
        yield table(["Gate", "Now", *verdicts], "<><<", rows)
        if sentences := " ".join(filter(None, (self.outline.scores(), self.outline.skipped()))):
            yield prose(sentences, 1000)

    def pairs(self, pairs: Sequence[Pair]) -> Iterator[str]:
        shown, left = cut(pairs, min(self.budget.rows, 30))
        for pair in shown:
            nature = f" · {self.prose(pair.nature, 80)}" if pair.nature else ""
            head = f"{code(pair.id)} at {code(pair.region)}{nature} · {self.prose(wording.standing(pair))}"
            yield f"{head}\\\n{self.prose(pair.summary)}" if pair.summary else head
            sides = (pair.a, pair.b)
            yield table(
                ["", *(self.prose(wording.who(side), 200) for side in sides)],
                "<<<",
                [
                    ["Claim", *(self.prose(side.member.claim, 400) for side in sides)],
                    ["Fix", *(self.prose(wording.advice(side) or "", 400) for side in sides)],
                ],
            )
            if pair.more:
                yield f"_And {pair.more:,} more with fixes for these lines._"
        yield from more(left)

    def row(self, entry: Entry, times: int = 1) -> str:
        others = f" and {times - 1:,} more" if times > 1 else ""
        return f"**{entry.severity}** {_place(entry)}{others}: {self.prose(entry.member.claim, 160)}"

    def findings(self) -> Iterator[str]:
        if top := self.outline.top():
            yield "### Top three"
            yield "\n".join(
                f"{n}. {self.row(group[0].survivor, len(group))}" for n, group in enumerate(top, 1)
            )
        for section, detailed, listed, left in self.outline.share(self.budget):
            yield f"### {section.priority}: {PRIORITY_MEANS[section.priority]} ({section.total:,})"
            for group in detailed:
                yield bullets(["\n\n".join(self.finding(group))])
            if listed:
                rows = (
                    [
                        group[0].severity,
                        code(group[0].rule_id or group[0].id),
                        f"{len(group):,}",
                        _place(group[0].survivor),
                        self.prose(group[0].claim, 160),
                    ]
                    for group in listed
                )
                yield table(["Severity", "Rule or id", "Count", "First at", "Claim"], "<<><<", rows)
            yield from more(left)

    def finding(self, group: list[Finding]) -> Iterator[str]:
        finding = group[0]
        rule = f" · {code(finding.rule_id)}" if finding.rule_id else ""
        times = f" · **{spread(group)}**" if len(group) > 1 else ""
        yield f"**{finding.severity}** {_place(finding.survivor)}{rule}{times}\\\n{self.prose(finding.claim)}"
        if lines := frame(finding):
            yield markdown_block("\n".join(clip(line, 160) for _, line in lines), _language(finding))
        # Lines share a paragraph, to keep a finding compact. Only a fenced block stands alone.
        for fenced, parts in groupby(self.advice(finding), key=lambda part: "\n" in part):
            yield ("\n\n" if fenced else "\\\n").join(parts)
        remarks = [wording.who(finding.survivor), *self.outline.remarks(finding)]
        yield f"<sub>{' · '.join(self.prose(remark, 300) for remark in remarks)}</sub>"
        if len(group) > 1 and self.budget.places:
            others, left = cut(group[1:], self.budget.places)
            places = [
                f"{_place(other.survivor)} {code(other.id)}"
                + ("" if other.claim == finding.claim else f": {self.prose(other.claim, 160)}")
                for other in others
            ]
            yield folded(wording.count(len(group) - 1, "other place"), [bullets(places + more(left))])

    def advice(self, finding: Finding) -> Iterator[str]:
        others, left = cut(finding.entries[1:], 5)
        for entry in others:
            reason = self.outline.reasons.get(entry.id)
            merged = f" _(merged: {self.prose(reason, 200)})_" if reason else ""
            yield f"**Also** {self.prose(wording.who(entry), 200)}: {self.prose(entry.member.claim)}{merged}"
        yield from more(left)
        fixes, left = cut(wording.fixes(finding), 5)
        for fix in fixes:
            if (code := Advice.from_stored(fix).code) is not None:
                literal = clip(code, self.budget.chars)
                yield f"**Fix:** replace with\n{markdown_block(literal, _language(finding))}"
            else:
                yield f"**Fix:** {self.prose(fix)}"
        yield from more(left)
        if finding.mitigation:
            yield f"**Mitigation:** {self.prose(finding.mitigation)}"
        elif offered := wording.own_mitigation(finding):
            yield f"**Reviewer's mitigation, not counted:** {self.prose(offered)}"
        if conflicts := self.outline.conflicts_of(finding):
            yield f"**Conflict:** {self.prose(conflicts)}"

    def set_aside(self, rows: Sequence[LedgerRow]) -> Iterator[str]:
        shown, left = cut(rows, self.budget.rows)
        cells = (
            [
                self.prose(wording.who(row.entry), 200),
                row.entry.severity,
                _place(row.entry),
                self.prose(row.entry.member.claim, 200),
                self.prose(row.reason or SET_ASIDE.get(row.disposition, "stale"), 300),
            ]
            for row in shown
        )
        yield table(["Finding", "Severity", "Place", "Claim", "Why"], "<<<<<", cells)
        yield from more(left)

    def scorecards(self) -> Iterator[str]:
        cards, left = cut(self.report.scorecards, self.budget.rows)
        rows = (
            [
                self.prose(self.outline.reviewer(card), 100),
                *(f"{n:,}" for n in (card.total, card.confirmed, card.unique, card.stale, card.never_there)),
            ]
            for card in cards
        )
        heads = ["Reviewer", "Findings", "Confirmed by others", "Unique", "Stale", "Never there"]
        yield table(heads, "<>>>>>", rows)
        yield from more(left)


def _language(finding: Finding) -> str:
    """Return the file's extension, which code hosts take as the name of its language."""
    _, dot, extension = (finding.place.path or "").rpartition(".")
    return extension if dot and extension.isascii() and extension.isalnum() and len(extension) <= 5 else ""
