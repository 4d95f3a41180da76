"""How the commands that fix show what they did."""

import argparse
import sys
from collections.abc import Iterator, Sequence

from reviewgate.api.writing import write_files
from reviewgate.cli.output import publish, put, say, tell, tell_all
from reviewgate.model.report import Finding, Report
from reviewgate.workflows.fix import Result, is_cheap, summary
from reviewgate.writers import wording
from reviewgate.writers.escape import one_line


def list_findings(report: Report, chosen: Sequence[Finding]) -> int:
    """The list whose numbers a selection may use."""
    _warn(report)
    marked, width = set(chosen), len(str(len(report.findings)))
    for number, finding in enumerate(report.findings, 1):
        traits = f"{finding.severity}, cheap" if is_cheap(finding) else finding.severity
        say(f"{'*' if finding in marked else ' '} {number:>{width}}  [{traits}] {_named(finding)}")
    say(f"{len(marked.intersection(report.findings)):,} of {wording.tally(report)} selected (*).")
    return report.exit_status


def outcome_lines(result: Result) -> Iterator[str]:
    """A line or two for each finding, with those that still need a person last."""
    for status in ("applied", "skipped", "deferred"):
        label = "to apply" if result.dry_run and status == "applied" else status
        for fix in (fix for fix in result.fixes if fix.status == status):
            yield f"{label:<8}  {_named(fix.finding)}"
            if fix.reason:
                yield f"{'':<8}  {one_line(fix.reason, 1000)}"


def publish_fixes(report: Report, result: Result, args: argparse.Namespace) -> int:
    """As `publish`. The text is the outcomes and the verdict; in a dry run, the diff has stdout to itself."""
    closing = [summary(result), *result.notes]
    if args.format != "text":
        for line in (*outcome_lines(result), *closing):
            tell(line)
        return publish(report, args)
    _warn(report)
    if result.dry_run:
        say(result.diff.decode("utf-8", "replace").rstrip("\n")) if sys.stdout.isatty() else put(
            [result.diff]
        )
    if report.unconfirmed:
        closing.append(f"Changed, not confirmed fixed: {wording.some(e.id for e in report.unconfirmed)}.")
    closing.append(f"{report.verdict}, {wording.outcome(report)}: {wording.tally(report)} left. {report.why}")
    for line in (*outcome_lines(result), *closing):
        (tell if result.dry_run else say)(line)
    if args.out:
        write_files(report, args.out, max_results=args.max_results)
    return report.exit_status


def _warn(report: Report) -> None:
    tell_all("warning", report.warnings)
    label = "warning" if report.partial_allowed else "error"
    tell_all(label, (f"{problem.input}: {problem.message}" for problem in report.problems))


def _named(finding: Finding) -> str:
    place, claim = wording.where(finding.survivor), one_line(finding.claim, 100)
    return "  ".join([one_line(finding.id, 200), one_line(place, 200), claim])
