"""Run the tests and the reviewers on a change, and judge what they find.

examples:
  reviewgate review                     the unstaged changes, else the staged ones, else the last commit
  reviewgate review --base main         this branch
  reviewgate review 12                  a pull request
  reviewgate review src/app.py --agent claude

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os
from functools import partial

from reviewgate.api import Project, Report
from reviewgate.cli.arguments import add_gate_options, add_output_options, adder, options_from
from reviewgate.cli.interaction import Terminal, can_ask, show_progress
from reviewgate.cli.output import publish, put, say, screen_options, tell
from reviewgate.model.report import Finding
from reviewgate.workflows.agent import open_agent
from reviewgate.workflows.pr.subject import open_subject
from reviewgate.workflows.review.run import Fixing, run_review
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.views.summaries import render_briefing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.conflict_handler = "resolve"  # Here --base chooses the change, where in `check` it filters.
    add_output_options(parser)
    add_gate_options(parser)
    text = "files, folders or globs to review whole, or a pull request's number or URL"
    parser.add_argument("scope", nargs="*", metavar="SCOPE", help=text)
    add = adder(parser, "review")
    add("--base", metavar="REV", help="review what changed since the merge base with REV")
    add("--agent")
    add("--intent", metavar="TEXT", help="what the change is for (default: read from its message and diff)")
    text = "run the test baseline (default: yes, except for someone else's pull request)"
    add("--tests", action=argparse.BooleanOptionalAction, help=text)
    add("--no-cache")
    add("--capture", action="store_true", help="save the findings as a drop of this branch")
    add("--fix", action="store_true", help="fix the critical findings, and offer the important ones")
    add = adder(parser, "config")
    add("--branch", help="whose drop --capture writes (default: the branch checked out)")
    add("--config")
    add("--config-from", help="read the config, rules and prompts from REV")


def run(args: argparse.Namespace) -> int:
    with (
        Project(options=options_from(args)) as user,
        open_subject(
            user, args.scope, agent=args.agent, cache=not args.no_cache, tests=args.tests
        ) as subject,
    ):
        fixing = None
        if args.fix:
            fixing = Fixing(
                agent=open_agent(subject.project, args.agent, cache=not args.no_cache),
                show=partial(_show_before_fixes, args=args),
                offer=partial(_offer, captured=args.capture),
            )
        with show_progress() as progress:
            report, result = run_review(
                subject,
                intent=args.intent,
                capture=args.capture,
                fixing=fixing,
                progress=progress,
                on_saved=lambda path: tell(f"saved {os.path.relpath(path)}"),
            )
        if result is None:
            return _publish(report, args)
        from reviewgate.cli.commands.fix import publish_fixes

        return publish_fixes(report, result, args)


def _show_before_fixes(report: Report, args: argparse.Namespace) -> None:
    if args.format == "text":
        _publish(report, args)
        say("")


def _offer(findings: list[Finding], *, captured: bool) -> list[Finding]:
    """Return the findings that the user accepts, or none if there is no terminal to ask on."""
    if findings and not can_ask():
        how = f"{'' if captured else 'reviewgate review --capture, then '}reviewgate fix --select all-high"
        tell(f"important, and left as they are: {wording.some(f.id for f in findings)}. To fix them: {how}")
        return []
    chosen = []
    for index, finding in enumerate(findings):
        tell(one_line(f"{finding.id} at {wording.where(finding.survivor)}: {finding.claim}", 300))
        line = Terminal().ask("Fix it? [y]es, [N]o, [a]ll the rest, [q]uit:")
        answer = "q" if line is None else line[:1].lower()
        chosen += findings[index:] if answer == "a" else [finding] * (answer == "y")
        if answer in ("a", "q"):
            break
    return chosen


def _publish(report: Report, args: argparse.Namespace) -> int:
    if args.format != "text":
        return publish(report, args)
    put(render_briefing(report.typed_notes, screen_options()))
    return publish(report, args, shown=report.with_notes(()))
