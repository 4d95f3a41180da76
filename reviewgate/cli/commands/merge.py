"""Judge, write the plan, and remove the drops that it absorbed. The newest plan is always an input.

examples:
  reviewgate merge                    this branch's drops and plan, and the config's inputs
  reviewgate merge --allow-diverged   after a rebase or an amend

exit status: 0 let through, 1 blocked, 2 could not judge"""

import argparse
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from reviewgate.api import Project, Report
from reviewgate.cli.arguments import (
    add_gate_options,
    add_inputs,
    add_output_options,
    add_project_options,
    options_from,
)
from reviewgate.cli.output import publish, say, tell, tell_all
from reviewgate.cli.progress import show_progress
from reviewgate.model.member import Reviews
from reviewgate.workflows.merge import Merged, merge
from reviewgate.writers.escape import one_line

_LISTED = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add = parser.add_argument
    add("--allow-diverged", action="store_true", help="accept drops whose commit is no ancestor of HEAD")
    add("--arbitrate", action="store_true", help="ask the agent about overlaps; the plan keeps its rulings")
    add("--agent", metavar="COMMAND", help="the agent for --arbitrate (default: the config's)")
    add_output_options(parser)
    add_gate_options(parser)
    add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project, show_progress() as progress:

        def refine(reviews: Reviews, report: Report) -> Reviews:
            from reviewgate.workflows.arbitrate import arbitrate

            return arbitrate(project, reviews, report, args.agent, progress)

        merged = merge(
            project,
            args.inputs,
            accept=lambda doubts: args.allow_diverged or _ask(doubts),
            refine=refine if args.arbitrate else None,
            progress=progress,
        )
    status = publish(merged.report, args)
    if args.format == "text":
        say("")
    for line in _summary(merged):
        (say if args.format == "text" else tell)(one_line(line))
    return status


def _ask(doubts: list[str]) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    tell_all("warning", doubts)
    print("Merge anyway? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _some(items: Iterable[str]) -> str:
    items = list(items)
    more = f", and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more or "none"


def _summary(merged: Merged) -> Iterator[str]:
    report = merged.report
    sources = Counter({source.slug: 0 for source in report.sources})
    sources.update(row.entry.member.source.slug for row in report.ledger)
    waves = Counter(finding.wave for finding in report.findings)
    yield f"Plan: {os.path.relpath(merged.plan)}"
    yield f"Sources: {_some(f'{slug} ({count:,})' for slug, count in sources.items())}"
    yield f"Merges: {_some(' + '.join(f.merged_from) for f in report.findings if len(f.entries) > 1)}"
    yield f"Conflicts: {_some(f'{p.id} at {p.region}' + ' (unresolved)' * p.open for p in report.conflicts)}"
    yield f"Waves: {_some(f'wave {wave} has {waves[wave]:,}' for wave in sorted(waves))}"
    yield f"Drops removed: {len(merged.removed):,}"
    yield from (f"Kept: {why}." for why in merged.left)
    if merged.passing:
        yield f"Not carried into the next merge: {_some(merged.passing)}. To keep one, capture it."
    yield f"Next: {_next_step(report)}"


def _next_step(report: Report) -> str:
    if report.exit_status == 2:
        return "mend or remove the inputs that are listed as problems, and merge again."
    if step := next((each for each in report.steps if each.command[1:2] == ("resolve",)), None):
        return f"fill in `resolution:` in the plan, or run: {shlex.join(step.command)}"
    if report.blocked:
        return "fix the findings wave by wave, commit, and run `reviewgate check`."
    return "push, or fix the findings wave by wave first." if report.findings else "push."
