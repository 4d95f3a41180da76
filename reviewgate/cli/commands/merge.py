"""Judge, write the plan, and remove the drops that it absorbed. The newest plan is always an input.

examples:
  reviewgate merge                    this branch's drops and plan, and the config's inputs
  reviewgate merge --allow-diverged   after a rebase or an amend

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os

from reviewgate.api import Project
from reviewgate.cli.arguments import (
    add_arbitration,
    add_gate_options,
    add_inputs,
    add_output_options,
    add_project_options,
    adder,
    options_from,
)
from reviewgate.cli.interaction import Terminal, can_ask, show_progress
from reviewgate.cli.output import publish, say, tell, tell_all
from reviewgate.workflows.merge import merge
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.views.summaries import merge_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add = adder(parser)
    add("--allow-diverged", action="store_true", help="accept drops whose commit is no ancestor of HEAD")
    add_arbitration(parser, "ask the agent about overlaps; the plan keeps its rulings")
    add_output_options(parser)
    add_gate_options(parser)
    add_project_options(parser, run=False)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project, show_progress() as progress:
        merged = merge(
            project,
            args.inputs,
            accept=lambda warnings: args.allow_diverged or _ask(warnings),
            arbitrate=args.arbitrate,
            agent=args.agent,
            progress=progress,
        )
    status = publish(merged.report, args)
    if args.format == "text":
        say("")
    for line in merge_lines(merged, os.path.relpath(merged.plan)):
        (say if args.format == "text" else tell)(one_line(line))
    return status


def _ask(warnings: list[str]) -> bool:
    if not can_ask():
        return False
    tell_all("warning", warnings)
    return Terminal().confirm("Merge anyway?")
