"""How the commands that fix show what they did."""

import argparse
import sys
from collections.abc import Iterator, Sequence

from reviewgate.api.writing import write_files
from reviewgate.cli.output import publish, put, say, tell, tell_all
from reviewgate.model.report import Finding, Report
from reviewgate.workflows.fix import Result, is_cheap, summary
from reviewgate.writers import wording
from reviewgate.writers.escape import one_line, printable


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
    """A line for each finding, then the reason that they share. Those that still need a person come last."""
    for status in ("applied", "skipped", "deferred"):
        label = "to apply" if result.dry_run and status == "applied" else status
        by_reason: dict[str | None, list[Finding]] = {}
        for fix in result.fixes:
            if fix.status == status:
                by_reason.setdefault(fix.reason, []).append(fix.finding)
        for reason, findings in sorted(by_reason.items(), key=lambda group: -len(group[1])):
            yield from (f"{label:<8}  {_named(finding)}" for finding in findings)
            if reason:
                these = f"these {len(findings):,}: " * (len(findings) > 1)
                yield f"{'':<8}  {these}{one_line(reason, 1000)}"


def publish_fixes(report: Report, result: Result, args: argparse.Namespace) -> int:
    """As `publish`. The text is the outcomes and the verdict; in a dry run, the diff has stdout to itself."""
    closing = [summary(result), *result.notes]
    if args.format != "text":
        for line in (*outcome_lines(result), *closing):
            tell(line)
        return publish(report, args)
    _warn(report)
    if result.dry_run:
        shown = printable(result.diff.decode("utf-8", "replace")).encode()
        put([shown if sys.stdout.isatty() else result.diff])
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
