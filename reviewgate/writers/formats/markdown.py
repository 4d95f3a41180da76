"""Write the report for a pull request comment or a job summary."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from reviewgate.model.member import Advice
from reviewgate.model.report import Condition, Entry, Finding, LedgerRow, Pair, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import links, wording
from reviewgate.writers.common.blocks import CUT_TO_FIT, bullets, folded, heading, indent, more, table
from reviewgate.writers.common.escape import clip, code, markdown_block, prose
from reviewgate.writers.common.outline import (
    SET_ASIDE,
    Budget,
    Outline,
    by_severity,
    cut,
    frame,
    share,
    spread,
)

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
    outline, code_url = Outline(report), report.code_url()
    for budget in _BUDGETS:
        blocks = list(_Markdown(outline, budget, code_url, options.verbose).blocks())
        text = "\n\n".join(blocks) + "\n"
        if _fits(text):
            break
    # Each block is whole in itself, so any may go from the end. The verdict always stays.
    while not _fits(text) and len(blocks) > 1:
        blocks.pop()
        text = "\n\n".join([*blocks, CUT_TO_FIT]) + "\n"
    yield (text if _fits(text) else f"{blocks[0]}\n").encode()


def _fits(text: str) -> bool:
    return len(text.encode()) <= _STEP_SUMMARY_BYTES


def _linked(text: str, address: str | None) -> str:
    return f"[{text}]({address})" if address else text


def _rule(finding: Finding) -> str:
    return f" · {_linked(code(finding.rule_id), links.to_rule(finding))}" if finding.rule_id else ""


def _limit(condition: Condition | None) -> str:
    if condition is None:
        return ""
    return f"✓ {wording.limit(condition)}" if condition.met else f"❌ **{wording.limit(condition)}**"


class _Markdown:
    def __init__(self, outline: Outline, budget: Budget, code_url: str | None, verbose: bool) -> None:
        self.outline, self.report, self.budget = outline, outline.report, budget
        self.code_url, self.verbose = code_url, verbose

    def place(self, entry: Entry) -> str:
        if not entry.place.path:
            return "no file"
        return _linked(code(wording.where(entry)), links.to_lines(self.code_url, entry.place))

    def prose(self, text: str, limit: int | None = None) -> str:
        return prose(text, min(limit or self.budget.chars, self.budget.chars))

    def blocks(self) -> Iterator[str]:
        report, outline = self.report, self.outline
        yield heading(report.verdict, wording.outcome(report), wording.caveats(report))
        yield prose(report.why, 600)
        origins = prose(outline.origins())
        yield f"**Risk {wording.risk(report)}:** {wording.tally(report)}. {origins}"
        yield from self.cautions()
        (lead, rest), (waiting, settled) = outline.lead(), outline.split_pairs()
        if lead:
            yield "### What blocks" if lead[0][0].blocks else "### Worst findings"
            yield from self.findings(lead, self.budget.full)
        if waiting:
            yield f"### {'Conflicts' if waiting[-1].nature else 'Conflicts and overlaps'} to settle"
            yield from self.pairs(waiting)
        yield from self.steps()
        if rest:
            title = f"{wording.count(sum(map(len, rest)), 'more finding')} ({by_severity(rest)})"
            yield folded(title, self.findings(rest, self.budget.full if self.verbose else 0))
        if conflicts := [pair for pair in settled if pair.nature]:
            yield folded(f"Conflicts that do not block ({len(conflicts):,})", self.pairs(conflicts))
        if overlaps := [pair for pair in settled if not pair.nature]:
            title = f"Overlaps ({len(overlaps):,}): different fixes for the same lines"
            yield folded(title, self.pairs(overlaps))
        if outline.stale:
            yield folded(f"Stale ({len(outline.stale):,}): not counted", self.set_aside(outline.stale))
        if outline.filtered:
            yield folded(f"Filtered ({outline.filtered_counts()})", self.set_aside(outline.filtered))
        yield folded("Gate", self.gate())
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
            summary = wording.new_summary(pair)
            yield f"{head}\\\n{self.prose(summary)}" if summary else head
            sides = (pair.a, pair.b)
            yield table(
                ["", *(self.prose(wording.who(side), 200) for side in sides)],
                "<<<",
                [
                    ["Claim", *(self.prose(wording.claim(side), 400) for side in sides)],
                    ["Fix", *(self.prose(wording.advice(side) or "", 400) for side in sides)],
                ],
            )
            if pair.more:
                yield f"_And {pair.more:,} more with fixes for these lines._"
        yield from more(left)

    def row(self, entry: Entry) -> str:
        return f"**{entry.severity}** {self.place(entry)}: {self.prose(wording.claim(entry), 160)}"

    def findings(self, groups: Sequence[list[Finding]], full: int) -> Iterator[str]:
        detailed, listed, left = share(groups, full, self.budget.brief)
        for group in detailed:
            yield bullets(["\n\n".join(self.finding(group))])
        if listed:
            yield bullets(map(self.line, listed))
        yield from more(left)

    def line(self, group: list[Finding]) -> str:
        """Return a finding without its code, on one line of the source."""
        finding = group[0]
        claim = self.prose(wording.claim(finding.survivor), 400)
        times = f" · {spread(group)}" if len(group) > 1 else ""
        head = f"**{finding.severity}** {claim} · {self.place(finding.survivor)}{_rule(finding)}{times}"
        return "<br>".join([head, *self.advice(finding, fenced=False), self.remarks(finding)])

    def remarks(self, finding: Finding) -> str:
        remarks = [f"From {wording.reporters(finding)}", *self.outline.remarks(finding)]
        return f"<sub>{' · '.join(self.prose(remark, 300) for remark in remarks)}</sub>"

    def finding(self, group: list[Finding]) -> Iterator[str]:
        finding = group[0]
        title, description = wording.title_and_description(finding.claim)
        times = f" · **{spread(group)}**" if len(group) > 1 else ""
        where = f"{self.place(finding.survivor)}{_rule(finding)}{times}"
        head = f"**{finding.severity}** {self.prose(title)}"
        yield "\\\n".join(filter(None, (head, self.prose(description), where)))
        if lines := frame(wording.code(finding), finding.place.line_start):
            yield markdown_block("\n".join(clip(line, 160) for _, line in lines), _language(finding))
        # Lines share a paragraph, to keep a finding compact. Only a fenced block stands alone.
        for fenced, parts in groupby(self.advice(finding, fenced=True), key=lambda part: "\n" in part):
            yield ("\n\n" if fenced else "\\\n").join(parts)
        yield self.remarks(finding)
        if len(group) > 1 and self.budget.places:
            others, left = cut(group[1:], self.budget.places)
            places = [
                f"{self.place(other.survivor)} {code(other.id)}"
                + ("" if other.claim == finding.claim else f": {self.prose(other.claim, 160)}")
                for other in others
            ]
            yield folded(wording.count(len(group) - 1, "other place"), [bullets(places + more(left))])

    def advice(self, finding: Finding, *, fenced: bool) -> Iterator[str]:
        limit = None if fenced else 400
        fixes, left = cut(wording.new_fixes(finding), self.budget.members)
        for fix in fixes:
            if (literal := Advice.from_stored(fix).code) is None:
                yield f"**Fix:** {self.prose(fix, limit)}"
            elif fenced:
                block = markdown_block(clip(literal, self.budget.chars), _language(finding))
                yield f"**Fix:** replace with\n{block}"
            else:
                yield f"**Fix:** replace with {code(literal)}"
        yield from more(left)
        others, left = cut(wording.other_claims(finding), self.budget.members)
        for entry in others:
            reason = self.outline.reasons.get(entry.id)
            merged = f" _(merged: {self.prose(reason, 200)})_" if reason else ""
            said = self.prose(wording.claim(entry), limit)
            yield f"**Also** {self.prose(wording.who(entry), 200)}: {said}{merged}"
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
                self.place(row.entry),
                self.prose(wording.claim(row.entry), 200),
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
