"""Save a review as a drop of this branch, stamped with HEAD, for `check`, `merge` and the hook to find.

examples:
  ruff check --no-fix --output-format sarif | reviewgate capture - --source ruff
  reviewgate capture review.md --source alice --target src/auth

exit status: 0 saved, whatever the review says; 2 nothing saved"""

import argparse
import os

from reviewgate.api import Project, ReviewgateError
from reviewgate.cli.arguments import add_inputs, adder, options_from
from reviewgate.cli.output import say, tell_all
from reviewgate.workflows.capture import capture


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, required=True)
    add = adder(parser)
    add("--source", metavar="SLUG", help="the reviewer's short name (default: the one that the input gives)")
    add("--target", metavar="TEXT", help="what was reviewed; a later drop supersedes only the same target")
    add("--against", help="the code that was reviewed (default: worktree)")
    add("--branch", help="whose drop it is (default: the branch checked out, or the CI's)")
    add("--config")


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        result = capture(project, args.inputs, (args.source or "").strip() or None, args.target)
    tell_all("warning", result.warnings)
    if result.errors:
        tell_all("error", map(str, result.errors))
        raise ReviewgateError("nothing was captured.")
    tell_all("warning", (f"the drop is incomplete: {each}" for each in result.gaps))
    advice = "is a registry, which a drop cannot hold. Name it under `registry` in the config."
    tell_all("warning", (f"{name} {advice}" for name in result.registries))
    for path in result.drops:
        say(os.path.relpath(path))
    return 0
