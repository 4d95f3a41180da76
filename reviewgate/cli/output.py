"""Write results to stdout and to `--out`, and warnings and errors to stderr."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterable, Sequence

from reviewgate.model.report import Report
from reviewgate.workflows.check import write_files
from reviewgate.writers import RenderOptions, render
from reviewgate.writers.common.escape import terminal

_MOST_MESSAGES = 20


def tell(message: str) -> None:
    """Write one line to stderr. Messages quote inputs, so they are made harmless first."""
    print(f"reviewgate: {terminal(message)}", file=sys.stderr)


def say(message: str) -> None:
    """Write a line of a command's result to stdout."""
    put([f"{terminal(message)}\n".encode()])


def tell_all(label: str, messages: Iterable[str]) -> None:
    messages = list(messages)
    for message in messages[:_MOST_MESSAGES]:
        tell(f"{label}: {message}")
    if len(messages) > _MOST_MESSAGES:
        tell(f"{label}: and {len(messages) - _MOST_MESSAGES:,} more.")


def put(chunks: Iterable[bytes]) -> None:
    """Write to stdout. A reader that leaves early, such as `head`, does not change the exit status."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def screen_options(max_results: int | None = None, *, verbose: bool = False) -> RenderOptions:
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    on_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return RenderOptions(
        color=not os.environ.get("NO_COLOR") and (forced or on_terminal),
        width=min(shutil.get_terminal_size().columns, 120) if on_terminal else 100,
        max_results=max_results,
        verbose=verbose,
    )


def publish(
    report: Report,
    args: argparse.Namespace,
    *,
    shown: Report | None = None,
    text: Iterable[bytes] | None = None,
) -> int:
    """Write the report as `add_output_options` asked, and return the exit status.

    On stdout, the report `shown` or else `text` takes its place.
    """
    tell_all("warning", report.warnings)
    on_screen = text is None and args.format == "text" and sys.stdout.isatty()
    if not on_screen:  # There the report shows them itself.
        label = "warning" if report.partial_allowed else "error"
        tell_all(label, map(str, report.problems))
    if args.max_results and len(report.findings) > args.max_results and (args.out or args.format == "sarif"):
        tell(f"warning: the SARIF holds the worst {args.max_results:,} of {len(report.findings):,} findings.")
    options = screen_options(args.max_results, verbose=args.verbose)
    put(render(shown or report, args.format, options) if text is None else text)
    if args.out:
        write_files(report, args.out, max_results=args.max_results)
    _keep_until_exit(report)
    return report.exit_status


def _keep_until_exit(report: Report) -> None:
    """Freeing a large report takes 5% of the run. Only the collector frees a cycle, and it is off."""
    cycle: list[object] = [report]
    cycle.append(cycle)


def out_folder(words: Sequence[str]) -> str | None:
    """Find the value of `--out` without the parser, which may refuse the other words."""
    folder = None
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word == "--":
            break
        if word == "--out" or word.startswith("--out="):
            folder = following if word == "--out" else word.partition("=")[2]
    return folder
