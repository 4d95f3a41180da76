"""Take a finding out of the count: it is wrong, or accepted.

The decision holds when lines move or the finding is reworded, and lapses if a more severe report joins it.

example:
  reviewgate dismiss sec-002 --reason "Input is an enum, checked by the caller" --until 2027-06-30"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import options_from
from reviewgate.cli.deciding import add_finding_arguments, confirm, current_report
from reviewgate.workflows.decide import dismiss


def configure(parser: argparse.ArgumentParser) -> None:
    add_finding_arguments(parser)
    parser.add_argument("--until", metavar="DATE", help="count it again from this day, as YYYY-MM-DD (UTC)")


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        report = current_report(project, args.inputs, args.id)
        decision = dismiss(project, report, args.id, args.reason, args.until)
        return confirm(project, f"Dismissed {', '.join(mark.id for mark in decision.members)}.", decision)
