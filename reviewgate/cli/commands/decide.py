"""The commands that record a decision: `dismiss`, `fixed`, `mitigate`, `resolve` and `undo`."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reviewgate.api import Project, Report, ReviewgateError
from reviewgate.cli.arguments import add_inputs, add_project_options, add_request, options_from
from reviewgate.cli.interaction import can_ask
from reviewgate.cli.output import say, tell, tell_all
from reviewgate.model.decision import Decision
from reviewgate.model.report import Pair
from reviewgate.model.results import Recorded
from reviewgate.project.local import with_local_config
from reviewgate.workflows import decide
from reviewgate.writers.common.escape import one_line

_DISMISS = """\
Take a finding out of the count: it is wrong, or accepted.

The decision holds when lines move or the finding is reworded, and lapses if a more severe report joins it.

example:
  reviewgate dismiss sec-002 --reason "Input is an enum, checked by the caller" --until 2027-06-30"""

_FIXED = """\
Record that a finding was fixed elsewhere. It counts again if a later review repeats it.

example:
  reviewgate fixed sec-001 --reason 'The caller now passes a bound parameter'"""

_MITIGATE = """\
Record why a critical finding is tolerable for now. It still counts, but allows a CONDITIONAL verdict.

example:
  reviewgate mitigate sec-001 --reason 'The endpoint is behind a flag that is off in production'"""

_RESOLVE = """\
Settle a conflict or an overlap, by choosing between its fixes.

A side that you reject is dismissed. If it is critical or high, or both sides are one finding, it loses only
its fix and still counts.

examples:
  reviewgate resolve C-1a2b3c4d --keep perf-001 --reason "This is the hot path"
  reviewgate resolve                  on a terminal: walk through the open ones"""

_UNDO = """\
Take back the decisions on a finding or a conflict, or one decision by its own id.

This adds an entry to the decisions file, so it holds when branches merge.

examples:
  reviewgate undo sec-002
  reviewgate undo D-165fd6be          `reviewgate list --decisions` has these ids"""

_SEVERAL = "the finding, by the id of any of its members; join several with commas"


def configure_dismiss(parser: argparse.ArgumentParser) -> None:
    _add_finding_arguments(parser, _DISMISS, _SEVERAL)
    parser.add_argument("--until", metavar="DATE", help="count it again from this day, as YYYY-MM-DD (UTC)")


def run_dismiss(args: argparse.Namespace) -> int:
    with _project(args) as project:
        report = _report(project, args.inputs, args.id)
        for name in decide.split_ids(report, args.id):
            recorded = decide.dismiss(project, report, name, args.reason, args.until)
            _confirm(f"Dismissed {_ids(recorded)}.", recorded)
    return 0


def configure_fixed(parser: argparse.ArgumentParser) -> None:
    _add_finding_arguments(parser, _FIXED, _SEVERAL)


def run_fixed(args: argparse.Namespace) -> int:
    with _project(args) as project:
        report = _report(project, args.inputs, args.id)
        for name in decide.split_ids(report, args.id):
            recorded = decide.fixed(project, report, name, args.reason)
            _confirm(f"Marked {_ids(recorded)} as fixed, unless a later review repeats it.", recorded)
    return 0


def configure_mitigate(parser: argparse.ArgumentParser) -> None:
    _add_finding_arguments(parser, _MITIGATE, "the finding, by the id of any of its members")


def run_mitigate(args: argparse.Namespace) -> int:
    with _project(args) as project:
        recorded = decide.mitigate(project, _report(project, args.inputs, args.id), args.id, args.reason)
    if (severity := recorded.decision.members[0].severity) != "critical":
        tell(f"warning: {args.id} is {severity}. The gate looks only at mitigations of critical findings.")
    return _confirm(f"Mitigated {args.id}.", recorded)


def configure_undo(parser: argparse.ArgumentParser) -> None:
    parser.description = _UNDO
    parser.add_argument("id", metavar="ID", help="a finding, a pair or a decision; join several with commas")
    add_inputs(parser)
    add_request(parser)
    parser.add_argument("--reason", metavar="TEXT", help="why; the reports show it")
    add_project_options(parser)


def run_undo(args: argparse.Namespace) -> int:
    with _project(args) as project:
        for decision in decide.undoable(project, args.inputs, args.id):
            what = one_line(
                f"{decision.id} ({decision.action} {', '.join(ref.id for ref in decision.members)})"
            )
            _confirm(f"Took back {what}.", decide.undo(project, decision, args.reason))
    return 0


def configure_resolve(parser: argparse.ArgumentParser) -> None:
    parser.description = _RESOLVE
    parser.add_argument("id", nargs="?", metavar="ID", help="the conflict or overlap")
    add_inputs(parser)
    add_request(parser)
    parser.add_argument("--keep", metavar="FINDING|both|neither", help="whose advice stands")
    parser.add_argument("--reason", metavar="TEXT", help="why; the reports show it")
    add_project_options(parser)


def run_resolve(args: argparse.Namespace) -> int:
    with _project(args) as project:
        if args.id and args.keep and args.reason is not None:
            report = _report(project, args.inputs, args.id)
            recorded = decide.resolve(project, report, args.id, args.keep, args.reason)
            return _confirm(f"Settled {args.id}: keep {args.keep}.{_left(recorded.decision)}", recorded)
        if args.keep or args.reason or re.fullmatch(r"[CO]-\w{8}", args.id or "") or not can_ask():
            remedy = (
                "Give all three, or none on a terminal to be asked. `reviewgate check` prints the command."
            )
            raise ReviewgateError("resolve needs ID, --keep and --reason", remedy=remedy)
        return _walk(project, [args.id, *args.inputs] if args.id else [])


def _walk(project: Project, inputs: list[str]) -> int:
    seen: set[str] = set()
    report = _report(project, inputs)
    while pair := next((pair for pair in decide.open_pairs(report) if pair.id not in seen), None):
        seen.add(pair.id)
        _show(pair)
        choices = {"1": pair.a.id, "2": pair.b.id, "b": "both", "n": "neither"}
        answer = _ask("Keep [1], [2], [b]oth or [n]either? Or [s]kip, [q]uit: ", (*choices, "s", "q"))
        if answer == "s":
            continue
        if answer in (None, "q") or not (reason := _ask("Why? ")):
            break
        recorded = decide.resolve(project, report, pair.id, choices[answer], reason)
        _confirm(f"Settled {pair.id}.{_left(recorded.decision)}", recorded)
        report = _report(project, inputs)  # Rejecting one side may settle other pairs too.
    say(f"{len(decide.open_pairs(report))} left open. The verdict is {report.verdict}.")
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
    with suppress(EOFError):
        while True:
            answer = input(prompt).strip()
            if answer and (not letters or answer[0].lower() in letters):
                return answer[0].lower() if letters else answer
    return None


def _add_finding_arguments(parser: argparse.ArgumentParser, description: str, ids: str) -> None:
    parser.description = description
    parser.add_argument("id", metavar="ID", help=ids)
    add_inputs(parser)
    add_request(parser)
    parser.add_argument("--reason", metavar="TEXT", required=True, help="why; the reports show it")
    add_project_options(parser)


@contextmanager
def _project(args: argparse.Namespace) -> Iterator[Project]:
    with Project(options=options_from(args)) as project:
        yield with_local_config(project)


def _report(project: Project, inputs: list[str], name: str | None = None) -> Report:
    report = decide.report_for(project, inputs, name)
    tell_all("warning", map(str, report.problems))
    return report


def _ids(recorded: Recorded) -> str:
    return ", ".join(ref.id for ref in recorded.decision.members)


def _confirm(done: str, recorded: Recorded) -> int:
    say(f"{done} Recorded as {recorded.decision.id} in {recorded.path}; commit .reviewgate/ to share it.")
    if merged := decide.merged_claims(recorded.decision):
        tell_all("covers", (f"{ref.id}: {one_line(ref.claim, 160)}" for ref in merged))
        tell(f"If these are not one problem, run: reviewgate undo {recorded.decision.id}")
    tell_all("warning", recorded.warnings)
    return 0
