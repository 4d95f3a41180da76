"""Judge reviewers' findings against the code, and report. Nothing in the repository changes.

examples:
  reviewgate check                            this branch's drops, and the config's inputs
  reviewgate check --run                      those, and what the config's reviewers find now
  reviewgate check ruff.sarif reviews/        these files
  reviewgate check *.sarif --base main --out reports

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import (
    add_arbitration,
    add_gate_options,
    add_inputs,
    add_output_options,
    add_project_options,
    add_request,
    adder,
    options_from,
)
from reviewgate.cli.interaction import show_progress
from reviewgate.cli.output import publish, put, tell_all
from reviewgate.workflows.check import check, convert
from reviewgate.writers import WITHOUT_LINKS

_CONVERT = """\
Translate reviewers' files into SARIF on stdout, one run for each source. Nothing is verified or merged.

exit status: 0, or 2 if an input could not be read in full"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_request(parser)
    add_arbitration(parser, "ask the agent about overlaps and near duplicates")
    add_output_options(parser)
    add_gate_options(parser)
    add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        with show_progress() as progress:
            report = check(
                project,
                args.inputs,
                arbitrate=args.arbitrate,
                agent=args.agent,
                progress=progress,
                related=bool(args.out) or args.format not in WITHOUT_LINKS,
            )
        return publish(report, args)


def configure_convert(parser: argparse.ArgumentParser) -> None:
    parser.description = _CONVERT
    add_inputs(parser, required=True)
    adder(parser)("--config", help="for its limits (default: .reviewgate/config.yaml)")


def run_convert(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        sarif, warnings, problems = convert(project, args.inputs)
    tell_all("warning", warnings)
    tell_all("error", map(str, problems))
    put(sarif)
    return 2 if problems else 0
