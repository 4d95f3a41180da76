"""Gather every claim on a pull or merge request, grade it against the code, and answer it.

By default it only reads, and writes .reviewgate/pr-NUMBER.md. The token comes from GH_TOKEN,
GITHUB_TOKEN or `gh auth token`, or for GitLab from GITLAB_TOKEN.

examples:
  reviewgate pr                         the pull request of this branch
  reviewgate pr 12 --agent claude --post
  reviewgate pr 12 --auto --stake medium+

exit status: 0 let through, 1 blocked, 2 could not judge, or halted"""

import argparse
import os
from typing import get_args

from msgspec.structs import replace

from reviewgate.api import Project
from reviewgate.cli.arguments import add_gate_options, add_output_options, adder, options_from
from reviewgate.cli.commands.publish import post
from reviewgate.cli.interaction import Terminal, show_progress
from reviewgate.cli.output import publish, tell
from reviewgate.model.errors import ReviewgateError
from reviewgate.workflows.pr import Request, Stake


def configure(parser: argparse.ArgumentParser) -> None:
    add = adder(parser)
    add("pull", nargs="?", metavar="NUMBER|URL", help="default: the pull request of this branch")
    add("--agent")
    add("--no-cache")
    add("--include-outdated", action="store_true", help="has no effect: outdated threads are always read")
    add("--no-review", action="store_true", help="skip the fresh review of the diff")
    add("--tests", action=argparse.BooleanOptionalAction, help="run its tests (default: if it is your own)")
    add("--report", metavar="FILE", help="default: .reviewgate/pr-NUMBER.md")
    add("--full", action="store_true", help="do not fold the low findings, or shorten claims")
    add = adder(parser, "acting")
    add("--post", action="store_true", help="answer the claims that are rejected or need investigation")
    add("--auto", action="store_true", help="post, fix, commit, push, and reply to what was fixed")
    add("--stake", choices=get_args(Stake), type=str.lower, help="the least severity that --auto fixes")
    add("--safe", action="store_true", help="ask before each step, and pick the fixes and replies")
    add("--comment", action="store_true", help="keep one summary comment on the pull request up to date")
    add("--from-report", metavar="FILE", help="with --comment: post this saved report, and judge nothing")
    add_output_options(parser)
    add_gate_options(parser)
    add = adder(parser, "config")
    add("--config", help="default: .reviewgate/config.yaml; the base's for someone else's")
    add("--config-from", help="read the config, rules and prompts from REV")


def run(args: argparse.Namespace) -> int:
    request = Request(**{name: getattr(args, name) for name in Request.__struct_fields__})
    if request.auto and not request.stake:
        raise ReviewgateError("--auto needs a floor", remedy="Add --stake blocker, high, medium+ or all.")
    if request.stake and not request.fixes:
        raise ReviewgateError("--stake says what is fixed", remedy="Add --auto or --safe.")
    if args.from_report and (request.replies or not request.comment):
        raise ReviewgateError("--from-report only posts a summary", remedy="Use it with --comment alone.")
    with Project(options=options_from(args)) as project:
        if args.from_report:
            return post(project, args.from_report, request.pull)
        from reviewgate.workflows.pr.run import run_pr

        with show_progress() as progress:
            outcome = run_pr(project, request, Terminal(), progress)
        # `list` cannot ask the host, so the text has to show every claim.
        status = publish(outcome.report, args, shown=replace(outcome.report, arguments=None))
        for line in (*outcome.said, f"wrote {os.path.relpath(outcome.page)}"):
            tell(line)
        return status
