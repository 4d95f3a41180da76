"""A run of `fix`, as lines of text."""

from collections.abc import Collection, Iterator, Sequence

from reviewgate.model.report import Finding, Fix, Report
from reviewgate.writers import wording
from reviewgate.writers.escape import one_line


def selection_lines(report: Report, chosen: Collection[Finding], cheap: Collection[Finding]) -> Iterator[str]:
    """The list whose numbers a selection may use."""
    marked, width = set(chosen).intersection(report.findings), len(str(len(report.findings)))
    for number, finding in enumerate(report.findings, 1):
        traits = f"{finding.severity}, cheap" if finding in cheap else finding.severity
        yield f"{'*' if finding in marked else ' '} {number:>{width}}  [{traits}] {_named(finding)}"
    yield f"{len(marked):,} of {wording.tally(report)} selected (*)."


def outcome_lines(fixes: Sequence[Fix], *, dry_run: bool) -> Iterator[str]:
    """A line for each finding, then the reason that they share. Those that still need a person come last."""
    for status in ("applied", "skipped", "deferred"):
        label = "to apply" if dry_run and status == "applied" else status
        by_reason: dict[str | None, list[Finding]] = {}
        for fix in fixes:
            if fix.status == status:
                by_reason.setdefault(fix.reason, []).append(fix.finding)
        for reason, findings in sorted(by_reason.items(), key=lambda group: -len(group[1])):
            yield from (f"{label:<8}  {_named(finding)}" for finding in findings)
            if reason:
                these = f"these {len(findings):,}: " * (len(findings) > 1)
                yield f"{'':<8}  {these}{one_line(reason, 1000)}"


def verdict_lines(report: Report) -> Iterator[str]:
    if report.unconfirmed:
        yield f"Changed, not confirmed fixed: {wording.some(entry.id for entry in report.unconfirmed)}."
    yield f"{report.verdict}, {wording.outcome(report)}: {wording.tally(report)} left. {wording.why(report)}"


def _named(finding: Finding) -> str:
    place, claim = wording.where(finding.survivor), one_line(finding.claim, 100)
    return "  ".join([one_line(finding.id, 200), one_line(place, 200), claim])
