"""Run the tests and the reviewers on a change, and judge what they find.

examples:
  reviewgate review                     the unstaged changes, else the staged ones, else the last commit
  reviewgate review --base main         this branch
  reviewgate review src/app.py --agent claude

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os

from msgspec.structs import replace

from reviewgate.api import Project, Report, judge
from reviewgate.api.inputs import own_folder
from reviewgate.cli.arguments import add_gate_options, add_output_options, options_from
from reviewgate.cli.output import publish, put, screen_options, tell
from reviewgate.cli.progress import show_progress
from reviewgate.workflows.capture import save_drops
from reviewgate.workflows.review import find_scope, review, scoped, with_summary
from reviewgate.workflows.seam import open_agent
from reviewgate.writers.briefing import render_briefing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.conflict_handler = "resolve"  # Here --base chooses the change, where in `check` it filters.
    add_output_options(parser)
    add_gate_options(parser)
    parser.add_argument("scope", nargs="*", metavar="SCOPE", help="files, folders or globs to review whole")
    add = parser.add_argument_group("review").add_argument
    add("--base", metavar="REV", help="review what changed since the merge base with REV")
    add("--agent", metavar="COMMAND", help="claude, codex, gemini, llm, ollama, a command line, or none")
    add("--intent", metavar="TEXT", help="what the change is for (default: read from its message and diff)")
    add("--no-tests", action="store_true", help="skip the test baseline")
    add("--no-cache", action="store_true", help="ask the agent again, whatever it answered before")
    add("--capture", action="store_true", help="save the findings as a drop of this branch")
    add("--fix", action="store_true", help="fix the critical findings, and offer the important ones")
    add = parser.add_argument_group("config").add_argument
    add("--branch", metavar="NAME", help="whose drop --capture writes (default: the branch checked out)")
    add("--config", metavar="FILE", help="default: .reviewgate/config.yaml")
    add("--config-from", metavar="REV", help="read the config, rules and prompts from REV")


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        agent = open_agent(project, args.agent, cache=not args.no_cache)
        scope = find_scope(project, args.scope, args.base)
        if args.capture:
            own_folder(project, "review --capture")  # With no branch, fail before the slow steps.
        with show_progress() as progress:
            reviews = review(
                project, scope, agent=agent, tests=not args.no_tests, intent=args.intent, progress=progress
            )
        with scoped(project, scope) as reviewed:
            report = with_summary(judge(reviewed, reviews), scope)
            if args.capture:
                for path in save_drops(reviewed, reviews, "review", scope.target):
                    tell(f"saved {os.path.relpath(path)}")
            return _publish(report, args)


def _publish(report: Report, args: argparse.Namespace) -> int:
    if args.format != "text":
        return publish(report, args)
    put(render_briefing(report.notes, screen_options()))
    return publish(report, args, shown=replace(report, notes=()))
