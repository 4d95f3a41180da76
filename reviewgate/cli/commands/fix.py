"""Apply the fixes of the findings that count, and undo each that breaks a test. Nothing is committed.

SELECTION joins, with commas:
  ID, 3, 2-4                          findings by id, or by their number in --list
  all-blocker, all-high, all-medium   that severity and worse
  cheap                               literal or contained fixes, of any severity
  skip N                              leave one out; alone, everything else
  all, none

examples:
  reviewgate fix ruff.sarif --select all --dry-run
  reviewgate fix --select all-high,cheap --agent claude

exit status, for the findings that are left: 0 let through, 1 blocked, 2 could not judge
"""

import argparse
import sys
from collections.abc import Iterable

from msgspec.structs import replace

from reviewgate.api import Project, load
from reviewgate.cli.arguments import add_gate_options, add_inputs, add_output_options, adder, options_from
from reviewgate.cli.interaction import show_progress
from reviewgate.cli.output import publish, tell
from reviewgate.model.report import Report
from reviewgate.workflows.agent import open_agent
from reviewgate.workflows.fix.recovery import restore
from reviewgate.workflows.fix.run import Result, Session
from reviewgate.workflows.fix.select import DEFAULT, is_cheap
from reviewgate.writers.common.escape import printable, terminal
from reviewgate.writers.views.summaries import outcome_lines, selection_lines, verdict_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add = adder(parser)
    add("--select", metavar="SELECTION", action="append", help=f"which findings to fix (default: {DEFAULT})")
    add("--list", action="store_true", help="number the findings, mark the selected ones, and fix nothing")
    add("--dry-run", action="store_true", help="print the diff, and change nothing")
    add("--restore", action="store_true", help="put your files back after a run that was killed")
    add("--agent")
    add("--no-tests", action="store_true", help="keep the fixes without running the tests")
    add_output_options(parser)
    add_gate_options(parser)
    add = adder(parser, "config")
    add("--branch")
    add("--config")
    add("--config-from", help="read the config and the prompt from REV")
    add("--fresh")


def run(args: argparse.Namespace) -> int:
    with Project(options=replace(options_from(args), against="worktree")) as project:
        if args.restore:
            for line in restore(project):
                tell(line)
            return 0
        session = Session(project, load(project, args.inputs), args.inputs)
        report, chosen = session.report, session.select(",".join(args.select or [DEFAULT]))
        if args.list:
            cheap = set(filter(is_cheap, report.findings))
            return publish_lines(report, selection_lines(report, chosen, cheap), args)
        agent = open_agent(project, args.agent, cache=False)
        with show_progress() as progress:
            left, result = session.fix(
                chosen, agent=agent, tests=not args.no_tests, dry_run=args.dry_run, progress=progress
            )
        return publish_fixes(left, result, args)


def publish_lines(report: Report, lines: Iterable[str], args: argparse.Namespace) -> int:
    """Publish with the lines as the text report. Beside another format, they go to stderr."""
    if args.format == "text":
        return publish(report, args, text=(f"{terminal(line)}\n".encode() for line in lines))
    for line in lines:
        tell(line)
    return publish(report, args)


def publish_fixes(report: Report, result: Result, args: argparse.Namespace) -> int:
    """Publish the outcomes and the verdict. In a dry run, the diff has stdout to itself."""
    outcomes = outcome_lines(result.fixes, dry_run=result.dry_run)
    lines = [*outcomes, result.summary, *map(str, result.notes), *verdict_lines(report)]
    if not (result.dry_run and args.format == "text"):
        return publish_lines(report, lines, args)
    diff = printable(result.diff.decode("utf-8", "replace")).encode() if sys.stdout.isatty() else result.diff
    status = publish(report, args, text=[diff])
    for line in lines:
        tell(line)
    return status
