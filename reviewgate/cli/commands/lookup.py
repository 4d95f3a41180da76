"""The commands that look at findings: `list` and `show`."""

import argparse

from reviewgate.api import Project, Report
from reviewgate.cli.arguments import (
    add_gate_options,
    add_inputs,
    add_project_options,
    add_request,
    adder,
    options_from,
)
from reviewgate.cli.output import put, screen_options, tell, tell_all
from reviewgate.model.scales import SEVERITIES
from reviewgate.project.local import with_local_config
from reviewgate.workflows import decide, lookup
from reviewgate.writers.views import details, listing

_LIST = """\
List the findings that count, worst first, one on each line. Nothing changes.

examples:
  reviewgate list --severity high+ --path src
  reviewgate list --decisions

exit status: 0 whatever the verdict, or 2 if an input could not be read"""

_SHOW = """\
Show one finding: each reviewer's words, the evidence, and why it counts or does not. Nothing changes.

example:
  reviewgate show sec-002

exit status: 0 whatever the verdict, or 2 if an input could not be read"""


def configure_list(parser: argparse.ArgumentParser) -> None:
    parser.description = _LIST
    add_inputs(parser)
    add_request(parser)
    add = adder(parser, "what to list")
    several = {"action": "extend", "default": [], "metavar": "LIST"}
    add("--severity", **several, type=_severities, help="these severities; high+ is high and worse")
    add("--source", **several, type=_words, help="what these reviewers reported")
    add("--path", action="append", default=[], help="a file, a folder or a glob; it can be repeated")
    add("--all", action="store_true", help="also what does not count: stale, dismissed and so on")
    add("--decisions", action="store_true", help="the decisions, in place of the findings")
    _add_shared(parser)


def run_list(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as whole:
        project = with_local_config(whole)
        report = (lookup.report_of_decisions if args.decisions else decide.report_for)(project, args.inputs)
        wanted = lookup.filter_for(project, report, args.severity, args.source, args.path)
    if args.decisions:
        put(listing.decisions(lookup.select_decisions(report, wanted), args.format, screen_options()))
        return _status(report)
    findings, uncounted = lookup.select_findings(report, wanted)
    put(listing.findings(report, findings, uncounted if args.all else (), args.format, screen_options()))
    if uncounted and not args.all:
        tell(f"note: --all adds the {len(uncounted):,} that left the count.")
    if note := listing.unlisted_blocker(report):
        tell(f"note: {note}")
    return _status(report)


def configure_show(parser: argparse.ArgumentParser) -> None:
    parser.description = _SHOW
    parser.add_argument("id", metavar="ID", help="the finding, by the id of any of its members")
    add_inputs(parser)
    add_request(parser)
    _add_shared(parser)


def run_show(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        report = decide.report_for(with_local_config(project), args.inputs, args.id)
    status = _status(report)  # An unread input may be why the id is unknown, so that is told first.
    members = lookup.members_of(report, lookup.find_row(report, args.id).entry)
    put(details.render(report, members, args.format, screen_options()))
    return status


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("text", "json"), type=str.lower, default="text", help="default: text"
    )
    add_gate_options(parser)
    add_project_options(parser)


def _status(report: Report) -> int:
    tell_all("warning", report.warnings)
    tell_all("warning" if report.partial_allowed else "error", map(str, report.problems))
    return 2 if report.exit_status == 2 else 0


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _severities(text: str) -> list[str]:
    found: list[str] = []
    for word in _words(text.lower()):
        if (name := word.removesuffix("+")) not in SEVERITIES:
            raise argparse.ArgumentTypeError(
                f"unknown severity {word!r}; choose from {', '.join(SEVERITIES)}"
            )
        found += SEVERITIES[: SEVERITIES.index(name) + 1] if word.endswith("+") else [name]
    return found
