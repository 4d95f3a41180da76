"""Settle a conflict or an overlap, by choosing between its fixes.

A side that you reject is dismissed. If it is critical or high, or both sides are one finding, it loses only
its fix and still counts.

examples:
  reviewgate resolve C-1a2b3c4d --keep perf-001 --reason "This is the hot path"
  reviewgate resolve                  on a terminal: walk through the open ones"""

import argparse
import re

from reviewgate.api import Project, ReviewgateError
from reviewgate.cli.arguments import add_inputs, add_project_options, options_from
from reviewgate.cli.deciding import confirm, current_report
from reviewgate.cli.interaction import can_ask
from reviewgate.cli.output import say
from reviewgate.model.decision import Decision
from reviewgate.model.report import Pair
from reviewgate.workflows.decide import open_pairs, resolve
from reviewgate.writers.common.escape import one_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the conflict or overlap")
    add_inputs(parser)
    parser.add_argument("--keep", metavar="FINDING|both|neither", help="whose advice stands")
    parser.add_argument("--reason", metavar="TEXT", help="why; the reports show it")
    add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    with Project(options=options_from(args)) as project:
        if args.id and args.keep and args.reason is not None:
            report = current_report(project, args.inputs, args.id)
            decision = resolve(project, report, args.id, args.keep, args.reason)
            return confirm(project, f"Settled {args.id}: keep {args.keep}.{_left(decision)}", decision)
        if args.keep or args.reason or re.fullmatch(r"[CO]-\w{8}", args.id or "") or not can_ask():
            remedy = (
                "Give all three, or none on a terminal to be asked. `reviewgate check` prints the command."
            )
            raise ReviewgateError("resolve needs ID, --keep and --reason", remedy=remedy)
        return _walk(project, [args.id, *args.inputs] if args.id else [])


def _walk(project: Project, inputs: list[str]) -> int:
    seen: set[str] = set()
    report = current_report(project, inputs)
    while pair := next((pair for pair in open_pairs(report) if pair.id not in seen), None):
        seen.add(pair.id)
        _show(pair)
        choices = {"1": pair.a.id, "2": pair.b.id, "b": "both", "n": "neither"}
        answer = _ask("Keep [1], [2], [b]oth or [n]either? Or [s]kip, [q]uit: ", (*choices, "s", "q"))
        if answer == "s":
            continue
        if answer in (None, "q") or not (reason := _ask("Why? ")):
            break
        decision = resolve(project, report, pair.id, choices[answer], reason)
        confirm(project, f"Settled {pair.id}.{_left(decision)}", decision)
        report = current_report(project, inputs)  # Rejecting one side may settle other pairs too.
    say(f"{len(open_pairs(report))} left open. The verdict is {report.verdict}.")
    return 0


def _left(decision: Decision) -> str:
    staying = (side for side in decision.rejected if decision.fix_only or side.fix_only)
    return "".join(f" {side.id} loses its fix, and still counts." for side in staying)


def _show(pair: Pair) -> None:
    kind = f"Conflict {pair.id} ({pair.nature})" if pair.nature else f"Overlap {pair.id}"
    say(f"\n{one_line(f'{kind} at {pair.region}')}")
    for number, side in enumerate((pair.a, pair.b), 1):
        say(f"  [{number}] {one_line(f'{side.id} ({side.severity}): {side.member.claim}')}")
        say(f"      fix: {one_line(side.advice or '')}")


def _ask(prompt: str, letters: tuple[str, ...] = ()) -> str | None:
    """An answer that is not empty, or None at the end of input."""
    try:
        while True:
            answer = input(prompt).strip()
            if answer[:1].lower() in letters:
                return answer[:1].lower()
            if answer and not letters:
                return answer
    except EOFError:
        return None
