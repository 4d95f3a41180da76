"""What `dismiss`, `fixed`, `mitigate` and `resolve` have in common."""

import argparse

from reviewgate.api import Project, Report
from reviewgate.cli.arguments import add_inputs, add_project_options
from reviewgate.cli.output import say, tell_all
from reviewgate.model.decision import Decision
from reviewgate.store.decisions import decisions_path
from reviewgate.workflows.decide import report_for


def add_finding_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the finding, by the id of any of its members")
    add_inputs(parser)
    parser.add_argument("--reason", metavar="TEXT", required=True, help="why; the reports show it")
    add_project_options(parser)


def current_report(project: Project, inputs: list[str], name: str | None = None) -> Report:
    report = report_for(project, inputs, name)
    tell_all("warning", map(str, report.problems))
    return report


def confirm(project: Project, done: str, decision: Decision) -> int:
    path = project.relative(decisions_path(project.root))
    say(f"{done} Recorded as {decision.id} in {path}; commit .reviewgate/ to share it.")
    tell_all("warning", project.warnings)
    return 0
