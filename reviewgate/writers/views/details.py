"""Draw what `show` prints: everything about one finding, whether or not it counts."""

from collections.abc import Iterator, Sequence

from reviewgate.model.member import Json
from reviewgate.model.report import Entry, LedgerRow, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import links, wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.outline import frame
from reviewgate.writers.common.terminal import Screen
from reviewgate.writers.formats.json import finding_data, pair_data, row_data
from reviewgate.writers.views.listing import decision_data, document

_LONGEST = 20_000


def render(report: Report, members: Sequence[Entry], format: str, options: RenderOptions) -> Iterator[bytes]:
    """Draw the finding that has these members, the survivor first."""
    details = _Details(report, members)
    if format == "json":
        return document(**details.data())
    screen = Screen(options.width, options.color)
    details.write(screen)
    return iter([("\n".join(screen.lines) + "\n").encode()])


class _Details:
    def __init__(self, report: Report, members: Sequence[Entry]) -> None:
        self.report, self.survivor = report, members[0]
        row_of = {row.entry: row for row in report.ledger if row.entry in members}
        self.rows = [row_of[entry] for entry in members]
        self.finding = next((each for each in report.findings if each.survivor is self.survivor), None)
        self.pairs = [p for p in (*report.conflicts, *report.overlaps) if p.a in members or p.b in members]
        self.standings = [each for each in report.decisions if each.concerns(members)]
        self.secret = any(map(wording.concealed, members))
        self.code = None if self.secret else self.survivor.place.code
        self.docs = links.to_rule(self.finding) if self.finding else None

    def why(self) -> str:
        finding, row = self.finding, self.rows[0]
        if not finding:
            return f"It does not count, as it is {row.disposition.replace('_', ' ')}: {row.reason}"
        if finding.advisory:
            return "It is advisory, so it is listed and never blocks."
        if finding.blocks:
            return f"It counts, and blocks. The verdict is {self.report.verdict}: {wording.why(self.report)}"
        waits = any(pair.open and pair.nature for pair in self.pairs)
        rest = "Its conflict is unresolved." if waits else "It does not block."
        return f"It counts, as no evidence or decision takes it out. {rest}"

    def member(self, row: LedgerRow) -> Json:
        entry, member = row.entry, row.entry.member
        literal = self.secret and not member.fix
        return row_data(row) | {
            "fingerprint": entry.fingerprint,
            "input": member.source.input,
            "reviewed_commit": member.commit,
            "rule_id": member.rule_id,
            "original_severity": member.severity_word,
            "calibration": entry.calibration,
            "confidence": member.confidence,
            "cited_file": member.path,
            "cited_line": member.line_start,
            "quote": None if self.secret else member.quote,
            "status": entry.place.status,
            "verification": wording.verification(entry) or "found where it was cited",
            "fix": None if literal else wording.advice(entry),
            "mitigation": member.mitigation,
        }

    def data(self) -> Json:
        return {
            **row_data(self.rows[0]),
            "fingerprint": self.survivor.fingerprint,
            **(finding_data(self.finding) if self.finding else {}),
            "counts": self.finding is not None,
            "blocks": bool(self.finding and self.finding.blocks),
            "why": self.why(),
            "code": self.code,
            "rule_docs": self.docs,
            "members": list(map(self.member, self.rows)),
            "conflicts": [pair_data(pair) for pair in self.pairs if pair.nature],
            "overlaps": [pair_data(pair) for pair in self.pairs if not pair.nature],
            "decisions": list(map(decision_data, self.standings)),
            "complete": self.report.complete,
        }

    def write(self, out: Screen) -> None:
        entry, finding = self.survivor, self.finding
        traits = f"  {finding.priority}  {finding.category}" if finding else ""
        place = (f"  {one_line(wording.where(entry), 200)}", "command")
        out.line((one_line(entry.id, 200), "bold"), "  ", (entry.severity, entry.severity), place, traits)
        out.prose(text=self.why(), style="bad" if finding and finding.blocks else "", limit=2000)
        out.gap()
        out.code("  ", frame(self.code, entry.place.line_start, 12))
        if self.secret:
            out.line(("  The code is withheld, as it may hold a secret.", "dim"))
        for row in self.rows:
            self.write_member(out, row)
        for pair in self.pairs:
            out.heading("Conflict" if pair.nature else "Overlap", one_line(f"{pair.id} at {pair.region}"))
            if summary := wording.new_summary(pair):
                out.prose("  ", text=summary)
            for side in (pair.a, pair.b):
                out.prose("  - ", text=f"{wording.who(side)}: {wording.advice(side) or wording.claim(side)}")
            out.prose("  ", text=wording.standing(pair), style="warn" if pair.open else "good")
        for standing in self.standings:
            decision, undo = standing.decision, standing.undo
            out.heading("Decision", one_line(f"{decision.id} of {decision.when[:10]}, {standing.state}"))
            for each in (decision, undo) if undo else (decision,):
                out.prose("  ", text=wording.decided(each), limit=_LONGEST)
        out.gap()
        related = finding and ", ".join(finding.related_to)
        for label, text in (("Docs", self.docs), ("Related", related), ("Fingerprint", entry.fingerprint)):
            if text:
                out.prose((f"{label}: ", "dim"), text=text, limit=2000)

    def write_member(self, out: Screen, row: LedgerRow) -> None:
        entry, facts = row.entry, self.member(row)
        at = f" at {entry.member.commit[:7]}" if entry.member.commit else ""
        out.heading(one_line(wording.who(entry), 200), one_line(f"in {facts['input']}{at}", 200))
        for part in wording.title_and_description(entry.member.claim):
            _paragraphs(out, "  ", part)
        cited = ":".join(str(facts[key]) for key in ("cited_file", "cited_line") if facts[key])
        severity = facts["original_severity"] or entry.member.severity
        for label, text in (
            ("fix", facts["fix"]),
            ("mitigation", facts["mitigation"]),
            ("rule", facts["rule_id"]),
            ("severity", f"{severity}; {entry.calibration}" if entry.calibration else severity),
            ("confidence", facts["confidence"] and wording.number(facts["confidence"])),
            ("cited", cited),
            ("quote", facts["quote"]),
            ("evidence", facts["verification"]),
            (row.disposition.replace("_", " "), row.reason != entry.place.reason and row.reason),
        ):
            if text:
                _paragraphs(out, f"  {label}: ", text)


def _paragraphs(out: Screen, label: str, text: str) -> None:
    """Add text whole. Its lines and their indents stay, as it may hold code."""
    for n, line in enumerate(text[:_LONGEST].expandtabs(4).splitlines()):
        indent = " " * min(len(line) - len(line.lstrip()), 40)
        out.prose((" " * len(label) if n else label, "dim"), indent, text=line, limit=_LONGEST)
