"""Find findings and decisions in a report, by id or by filter."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from reviewgate.engine.identify import id_as_reviewed
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Entry, Finding, LedgerRow, Report, Standing
from reviewgate.project.inputs import default_inputs
from reviewgate.project.judge import judge
from reviewgate.project.load import load, read_all
from reviewgate.project.project import Project


class Filter(Struct, frozen=True):
    """What `list` keeps. An empty field keeps everything."""

    severities: Sequence[str] = ()
    sources: Sequence[str] = ()
    paths: Sequence[str] = ()
    """Files, folders or globs, as seen from the root."""

    def keeps(self, severity: str, sources: Iterable[str], path: str | None) -> bool:
        return (
            (not self.severities or severity in self.severities)
            and (not self.sources or any(source.lower() in self.sources for source in sources))
            and (not self.paths or any(_is_under(path, pattern) for pattern in self.paths))
        )


def _is_under(path: str | None, pattern: str) -> bool:
    if path is None:
        return False
    literal = pattern == "." or f"{path}/".startswith(f"{pattern}/")
    return literal or any(fnmatchcase(path, each) for each in (pattern, pattern.replace("**/", "")))


def filter_for(
    project: Project, report: Report, severities: Sequence[str], sources: Sequence[str], paths: Sequence[str]
) -> Filter:
    """Build a filter from what the user typed. A misspelt source must not pass for one with no findings."""
    known = {card.slug.lower() for card in report.scorecards}
    known |= {ref.source.lower() for each in report.decisions for ref in each.decision.members}
    for source in sources:
        if source.lower() not in known:
            remedy = f"The sources are: {', '.join(sorted(known)) or 'none'}."
            raise ReviewgateError(f"there is no source `{source}`", remedy=remedy, where="--source")
    rooted = [project.relative(project.cwd / path.replace("\\", "/")) for path in paths]
    return Filter(severities, [source.lower() for source in sources], rooted)


def report_of_decisions(project: Project, inputs: Sequence[str]) -> Report:
    """Judge whatever there is, because decisions can be listed where no review is left."""
    reviews = load(project, inputs) if inputs else read_all(default_inputs(project), project.config)
    return judge(project, reviews, inputs=inputs)


def select_findings(report: Report, wanted: Filter) -> tuple[list[Finding], list[LedgerRow]]:
    """Return the findings that count, and the rows of the members that do not."""
    findings = [f for f in report.findings if wanted.keeps(f.severity, f.sources, f.place.path)]
    return findings, [
        row
        for row in report.ledger
        if row.disposition not in ("kept", "merged")
        and wanted.keeps(row.entry.severity, [row.entry.member.source.slug], row.entry.place.path)
    ]


def select_decisions(report: Report, wanted: Filter) -> list[Standing]:
    return [
        each
        for each in report.decisions
        if any(wanted.keeps(ref.severity, [ref.source], ref.path) for ref in each.decision.members)
    ]


def find_row(report: Report, name: str) -> LedgerRow:
    """Return the row of the member with this id or fingerprint, or that had this id when it was reviewed."""
    current = sorted(report.ledger, key=lambda row: row.disposition == "superseded")
    rows = [row for row in current if row.entry.id == name]
    rows = rows or [row for row in current if row.entry.fingerprint == name] or _called(report, name)
    rows = rows or [row for row in current if row.entry.member.prose and id_as_reviewed(row.entry) == name]
    if rows:
        return rows[0]
    if any(pair.id == name for pair in (*report.conflicts, *report.overlaps)):
        raise ReviewgateError(f"{name} is a pair of findings", remedy="Settle it with `reviewgate resolve`.")
    remedy = hint(name, (row.entry.id for row in report.ledger))
    raise ReviewgateError(f"there is no finding `{name}`", remedy=remedy)


def members_of(report: Report, entry: Entry) -> Sequence[Entry]:
    """Return the members of its finding, the survivor first, whether or not that counts."""
    for finding in report.findings:
        if entry in finding.entries:
            return finding.entries
    return next((group for group in report.uncounted if entry in group), (entry,))


def _called(report: Report, name: str) -> list[LedgerRow]:
    """Find a member by its reviewer's own id. Where reviews reuse an id, it means the one not superseded."""
    rows = [row for row in report.ledger if row.entry.member.own_id == name]
    live = [row for row in rows if row.disposition != "superseded"]
    if len(live) > 1:
        ids = ", ".join(row.entry.id for row in live[:5])
        raise ReviewgateError(f"several findings are called `{name}`", remedy=f"Name one: {ids}.")
    return live


def hint(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches
    from itertools import islice

    close = get_close_matches(name, list(islice(known, 5000)), n=1)
    if close and re.search(r"-[0-9a-f]{8}$", close[0]):
        close = get_close_matches(name, close, cutoff=0.9)  # Any two hashes of one source look alike.
    guess = f"Did you mean {close[0]}? " if close else ""
    return f"{guess}`reviewgate list` has the ids; give this command the same inputs."
