"""Translate reviewers' files into SARIF on stdout, one run for each source. Nothing is verified or merged.

exit status: 0, or 2 if an input could not be read in full"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import add_inputs, adder, options_from
from reviewgate.cli.output import put, tell_all
from reviewgate.project.load import gather, read_all
from reviewgate.workflows.check import convert


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, required=True)
    add = adder(parser)
    add("--config", help="for its limits (default: .reviewgate/config.yaml)")


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        reviews = read_all(gather(project, args.inputs), project.config.limits, project)
    sarif, problems = convert(reviews)
    tell_all("warning", reviews.warnings)
    tell_all("error", map(str, problems))
    put(sarif)
    return 2 if problems else 0
