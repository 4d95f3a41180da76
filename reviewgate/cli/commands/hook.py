"""The git hook, which judges each pushed branch's drops and plan against the pushed commit.

actions:
  install     add the pre-push hook; under a hook manager, print what to add to it
  uninstall   remove it, and put the earlier one back
  pre-push    what git and pre-commit run at a push
  staged      what pre-commit runs at a commit: the same, against the index

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from reviewgate.workflows.pushes import NOT_RUN, Push, find_pushes, lists_reviewers, unreviewed

if TYPE_CHECKING:
    from reviewgate.model.results import BranchResult


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall", "pre-push", "staged"), help="see above")
    parser.add_argument(
        "remote", nargs="*", default=[], metavar="REMOTE", help="what git passes to the hook; not used"
    )
    parser.add_argument(
        "--run",
        action="store_true",
        dest="run_reviewers",
        help="also run the config's reviewers on the pushed code",
    )


def run(args: argparse.Namespace) -> int:
    pushes: list[Push] = []
    if args.action == "pre-push":
        stdin = None if not sys.stdin or sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
        pushes, note = find_pushes(stdin, os.environ, sys.argv)
        if note:
            print(f"reviewgate: note: {note}", file=sys.stderr)
        if (branches := unreviewed(Path.cwd(), pushes, run=args.run_reviewers)) is not None:
            lines = (f"reviewgate: {branch}: no reviews: not judged\n" for branch in branches)
            sys.stdout.buffer.writelines(map(os.fsencode, lines))
            if branches and lists_reviewers(Path.cwd()):
                sys.stdout.flush()
                print(f"reviewgate: note: {NOT_RUN}", file=sys.stderr)
            return 0

    # Importing these takes several times as long as all of the above.
    from reviewgate.api import Options, Project
    from reviewgate.cli.interaction import show_progress
    from reviewgate.cli.output import say, tell_all
    from reviewgate.workflows.hook import judge_pushes, judge_staged

    with Project(options=Options(run_reviewers=args.run_reviewers)) as project, show_progress() as progress:
        if args.action == "pre-push":
            return max(map(_show, judge_pushes(project, pushes, progress)), default=0)
        if args.action == "staged":
            return _show(judge_staged(project, progress))
        from reviewgate.workflows.hook_install import install, uninstall

        if args.action == "install":
            hook = install(project)
            name = os.path.relpath(hook.path)
            say(f"Installed {name}." if hook.written else f"Kept {name}, which already calls reviewgate.")
            tell_all("warning", hook.warnings)
        elif removed := uninstall(project):
            say(f"Removed reviewgate from {os.path.relpath(removed)}.")
        else:
            say("It was not installed.")
    return 0


def _show(result: "BranchResult") -> int:
    from reviewgate.cli.output import put, screen_options, tell_all
    from reviewgate.writers.views.summaries import render_branch

    tell_all("note", result.notes)
    tell_all("warning", result.warnings)
    put(render_branch(result, screen_options(), under_pre_commit=bool(os.environ.get("PRE_COMMIT"))))
    return result.status
