"""Record why a critical finding is tolerable for now. It still counts, but allows a CONDITIONAL verdict.

example:
  reviewgate mitigate sec-001 --reason 'The endpoint is behind a flag that is off in production'"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.arguments import options_from
from reviewgate.cli.deciding import add_finding_arguments, confirm, current_report
from reviewgate.cli.output import tell
from reviewgate.workflows.decide import mitigate


def configure(parser: argparse.ArgumentParser) -> None:
    add_finding_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        report = current_report(project, args.inputs, args.id)
        decision = mitigate(project, report, args.id, args.reason)
        if (severity := decision.members[0].severity) != "critical":
            tell(
                f"warning: {args.id} is {severity}. The gate looks only at mitigations of critical findings."
            )
        return confirm(project, f"Mitigated {args.id}.", decision)
