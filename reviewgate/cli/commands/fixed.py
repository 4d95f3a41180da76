"""Record that a finding was fixed elsewhere. It counts again if a later review repeats it.

example:
  reviewgate fixed sec-001 --reason 'The caller now passes a bound parameter'"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import options_from
from reviewgate.cli.deciding import add_finding_arguments, confirm, current_report
from reviewgate.workflows.decide import fixed


def configure(parser: argparse.ArgumentParser) -> None:
    add_finding_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        decision = fixed(project, current_report(project, args.inputs, args.id), args.id, args.reason)
        names = ", ".join(mark.id for mark in decision.members)
        return confirm(project, f"Marked {names} as fixed, unless a later review repeats it.", decision)
