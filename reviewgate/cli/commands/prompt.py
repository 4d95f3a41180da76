"""Print a prompt for any AI reviewer. It asks for JSON, which `capture` and `check` read.

example:
  reviewgate prompt | claude -p | reviewgate capture - --source claude"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import adder, options_from
from reviewgate.cli.output import put
from reviewgate.workflows.prompt import reviewer_prompt


def configure(parser: argparse.ArgumentParser) -> None:
    add = adder(parser)
    add("--base", metavar="REV", help="what the change is compared with (default: the config's base)")
    add("--config")


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        put([reviewer_prompt(project).encode("utf-8", "replace")])
    return 0
