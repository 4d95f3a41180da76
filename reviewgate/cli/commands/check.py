"""Judge reviewers' findings against the code, and report. Nothing in the repository changes.

examples:
  reviewgate check                            this branch's drops, and the config's inputs
  reviewgate check ruff.sarif reviews/        these files
  reviewgate check *.sarif --base main --out reports

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse

from reviewgate.api import Project, judge, load
from reviewgate.cli.arguments import (
    add_arbitration,
    add_gate_options,
    add_inputs,
    add_output_options,
    add_project_options,
    options_from,
)
from reviewgate.cli.output import publish


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_arbitration(parser, "ask the agent about overlaps and near duplicates")
    add_output_options(parser)
    add_gate_options(parser)
    add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        reviews = load(project, args.inputs)
        report = judge(project, reviews, inputs=args.inputs)
        if args.arbitrate:
            from reviewgate.cli.interaction import show_progress
            from reviewgate.workflows.arbitrate import arbitrate

            with show_progress() as progress:
                reviews = arbitrate(project, reviews, report, args.agent, progress)
            report = judge(project, reviews, inputs=args.inputs)
        return publish(report, args)
