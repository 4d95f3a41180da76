"""The git hook, which judges each pushed branch's drops and plan against the pushed commit.

actions:
  install     add the pre-push hook; one that is there already goes on running
  uninstall   remove it, and put the earlier one back
  pre-push    what git and pre-commit run at a push
  staged      what pre-commit runs at a commit: the same, against the index

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os
import shlex
import sys

from reviewgate.api import Project
from reviewgate.cli.output import put, say, screen_options, tell_all
from reviewgate.workflows.hook import Outcome, judge_pushes, judge_staged, read_pushes
from reviewgate.writers import render


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall", "pre-push", "staged"), help="see above")
    parser.add_argument("remote", nargs="*", metavar="REMOTE", help="what git passes to the hook; not used")


def run(args: argparse.Namespace) -> int:
    with Project() as project:
        if args.action == "staged":
            return _show(judge_staged(project))
        if args.action == "pre-push":
            stdin = None if not sys.stdin or sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
            return max(map(_show, judge_pushes(project, read_pushes(stdin, os.environ))), default=0)
        from reviewgate.workflows.hook_install import install, uninstall

        if args.action == "install":
            say(f"Installed {os.path.relpath(install(project))}.")
        else:
            removed = uninstall(project)
            say(
                f"Removed reviewgate from {os.path.relpath(removed)}." if removed else "It was not installed."
            )
    return 0


def _show(outcome: Outcome) -> int:
    report, start = outcome.report, f"reviewgate: {outcome.branch}:"
    tell_all("note", outcome.notes)
    if report is None and outcome.required:
        say(f"{start} blocked: it has no reviews, and the config has `require_review: true`. Save one with:")
        say(f"  reviewgate capture FILE --source NAME --branch {shlex.quote(outcome.branch)}")
    elif report is None:
        say(f"{start} no reviews: not judged")
    else:
        tell_all("warning", report.warnings)
        if outcome.status:
            say(f"{start} blocked. {outcome.age}")
            put(render(report, "text", screen_options()))
            if os.environ.get("PRE_COMMIT"):
                say("pre-commit sets unstaged changes aside, so stage or commit .reviewgate/ after deciding.")
        else:
            say(f"{start} {report.verdict}. {report.why} {outcome.age}")
            if names := ", ".join(entry.id for entry in report.unconfirmed[:10]):
                say(f"{start} changed, not confirmed fixed ({len(report.unconfirmed):,}): {names}")
    return outcome.status
