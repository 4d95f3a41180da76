"""Gather every claim on a GitHub pull request, and grade it against the code."""

import argparse
from pathlib import Path

from reviewgate.api import Project
from reviewgate.cli.output import say
from reviewgate.workflows.pr.access import branch_pull, connect, read_reference, target_of
from reviewgate.workflows.pr.summary import keep_summary, saved_summary


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pull", nargs="?", metavar="NUMBER|URL", help="default: the pull request of this branch")
    add("--comment", action="store_true", required=True, help="keep one summary comment up to date")
    add("--from-report", metavar="FILE", required=True, help="only post this saved report as that comment")


def run(args: argparse.Namespace) -> int:
    text = saved_summary(Path(args.from_report))
    number, url = read_reference(args.pull)
    with Project() as project, connect(target_of(project, url)) as github:
        number = number or branch_pull(project, github)
        say(f"The summary comment on #{number} is {keep_summary(github, number, text)}.")
    return 0
