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

exit status, for the findings that are left: 0 let through, 1 blocked, 2 could not judge"""

import argparse

from msgspec.structs import replace

from reviewgate.api import Project, judge, load
from reviewgate.cli.arguments import add_gate_options, add_inputs, add_output_options, options_from
from reviewgate.cli.fixing import list_findings, publish_fixes
from reviewgate.cli.progress import show_progress
from reviewgate.workflows.fix import DEFAULT, apply_fixes, hold, remaining, select
from reviewgate.workflows.seam import open_agent


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add = parser.add_argument
    add("--select", metavar="SELECTION", action="append", help=f"which findings to fix (default: {DEFAULT})")
    add("--list", action="store_true", help="number the findings, mark the selected ones, and fix nothing")
    add("--dry-run", action="store_true", help="print the diff, and change nothing")
    add("--agent", metavar="COMMAND", help="claude, codex, gemini, llm, ollama, a command line, or none")
    add("--no-tests", action="store_true", help="keep the fixes without running the tests")
    add_output_options(parser)
    add_gate_options(parser)
    add = parser.add_argument_group("config").add_argument
    add("--branch", metavar="NAME", help="whose drops to read (default: the branch checked out, or the CI's)")
    add("--config", metavar="FILE", help="default: .reviewgate/config.yaml")
    add("--config-from", metavar="REV", help="read the config and the prompt from REV")
    add("--fresh", action="store_true", help="leave out the branch's plan")


def run(args: argparse.Namespace) -> int:
    options = options_from(args)
    with Project(options=replace(options, against="worktree")) as project, Project(options=options) as head:
        hold(project)
        reviews = load(project, args.inputs)
        report = judge(project, reviews, inputs=args.inputs)
        chosen = select(report, ",".join(args.select or [DEFAULT]), earlier=lambda: judge(head, reviews))
        if args.list:
            return list_findings(report, chosen)
        with show_progress() as progress:
            result = apply_fixes(
                project,
                report,
                chosen,
                agent=open_agent(project, args.agent, cache=False),
                tests=not args.no_tests,
                dry_run=args.dry_run,
                progress=progress,
            )
        return publish_fixes(remaining(project, reviews, result, inputs=args.inputs), result, args)
