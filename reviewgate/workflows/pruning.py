"""What a plan need not hand on, so that it does not grow with each round of review."""

from collections.abc import Collection

from msgspec.structs import replace

from reviewgate.api.judging import judge
from reviewgate.api.project import Project
from reviewgate.model.evidence import Repeated
from reviewgate.model.member import Reviews, Source
from reviewgate.model.report import LedgerRow, Report
from reviewgate.sarif.access import facts_of


def pruned(project: Project, reviews: Reviews, report: Report, lasting: Collection[Source]) -> Report:
    """The report without the members that a later review repeats, and the earlier runs that this empties.

    `lasting` has the runs that later plans carry. Whatever is left out, the rest must be judged the same.
    """
    # A run that the plan does not carry cannot stand in for another.
    passing = {source.slug for source in report.sources if source not in lasting and not source.failures}
    settled = {s for s in report.sources if s.captured_at and not s.failures and s.slug not in passing}
    rows = [
        row
        for row in report.ledger
        if not (isinstance(row.evidence, Repeated) and row.entry.member.source in settled)
    ]
    needed = {row.entry.member.source for row in rows} | _latest(settled)
    fewer = tuple(source for source in report.sources if source in needed or source not in settled)
    for sources in dict.fromkeys((fewer, report.sources)):  # An empty run may be what supersedes a member.
        if (len(sources), len(rows)) == (len(report.sources), len(report.ledger)):
            break
        rest = replace(reviews, sources=sources, members=tuple(row.entry.member for row in rows))
        if _result(again := judge(project, rest), list(again.ledger)) == _result(report, rows):
            return replace(report, sources=sources, ledger=tuple(rows))
    return report


def _latest(sources: Collection[Source]) -> set[Source]:
    """The last run of each kind, which holds the reviewer's score and shows that it has reported."""

    def kind(source: Source) -> tuple[object, ...]:
        scope = (source.score is None, bool(facts_of(source.run).get("no_agent")))
        return (source.slug, source.target, source.format, source.tool, *scope)

    last = {kind(each): each.captured_at for each in sorted(sources, key=lambda s: s.captured_at or "")}
    return {each for each in sources if each.captured_at == last[kind(each)]}


def _result(report: Report, rows: list[LedgerRow]) -> object:
    fates = {row.entry.member: (row.disposition, row.entry.severity) for row in rows}
    return (report.verdict, report.exit_status, report.scores, report.problems, fates)
