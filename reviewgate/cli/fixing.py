"""Which stream gets what from the commands that fix."""

import argparse
import sys
from collections.abc import Iterable

from reviewgate.cli.output import publish, tell
from reviewgate.model.report import Report
from reviewgate.workflows.fix import Result, summary
from reviewgate.writers.escape import printable, terminal
from reviewgate.writers.fixes import outcome_lines, verdict_lines


def publish_lines(report: Report, lines: Iterable[str], args: argparse.Namespace) -> int:
    """As `publish`, with the lines as the text report. Beside another format, they go to stderr."""
    if args.format == "text":
        return publish(report, args, text=(f"{terminal(line)}\n".encode() for line in lines))
    for line in lines:
        tell(line)
    return publish(report, args)


def publish_fixes(report: Report, result: Result, args: argparse.Namespace) -> int:
    """The outcomes and the verdict. In a dry run, the diff has stdout to itself."""
    outcomes = outcome_lines(result.fixes, dry_run=result.dry_run)
    lines = [*outcomes, summary(result), *result.notes, *verdict_lines(report)]
    if not (result.dry_run and args.format == "text"):
        return publish_lines(report, lines, args)
    diff = printable(result.diff.decode("utf-8", "replace")).encode() if sys.stdout.isatty() else result.diff
    status = publish(report, args, text=[diff])
    for line in lines:
        tell(line)
    return status
