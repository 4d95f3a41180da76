"""The entry point: the table of commands, and the one place where errors become exit statuses."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from reviewgate.model.errors import ReviewgateError
from reviewgate.version import __version__

COMMANDS = {
    "check": "judge reviewers' findings against the code, and report",
    "list": "list the findings, or the decisions, one on each line",
    "show": "show everything about one finding",
    "convert": "translate reviewers' files into SARIF, without judging",
    "capture": "save a review as a drop of this branch",
    "merge": "judge, write the plan, and remove the drops that it absorbed",
    "resolve": "settle a conflict or an overlap",
    "dismiss": "take a finding out of the count",
    "fixed": "record that a finding was fixed elsewhere",
    "mitigate": "record why a critical finding is tolerable for now",
    "undo": "take a decision back",
    "review": "run the tests and the reviewers on a change, and judge",
    "fix": "apply the fixes of the findings that count",
    "pr": "triage every claim on a pull or merge request",
    "publish": "post a report on a pull or merge request",
    "hook": "install, remove or run the pre-push hook",
    "init": "find the project's linters, and set up the config, the hook and CI",
    "prompt": "print a prompt for any AI reviewer",
    "completion": "print a script that completes commands in your shell",
}

_MODULE_OF = {
    "convert": "check",
    **dict.fromkeys(("resolve", "dismiss", "fixed", "mitigate", "undo"), "decide"),
    **dict.fromkeys(("list", "show"), "lookup"),
}
"""A command's module has `configure` and `run`. These share one, with `configure_NAME` and `run_NAME`."""

_EPILOG = """\
start with:
  ruff check | reviewgate check -    judge any tool's output
  reviewgate init --hook             run the project's linters at every push

exit status: 0 let through, 1 blocked, 2 could not judge"""


def command_parser(name: str) -> argparse.ArgumentParser:
    return _configured(name, argparse.ArgumentParser(prog=f"reviewgate {name}"))


def parse_command(name: str, words: Sequence[str]) -> argparse.Namespace:
    parser = command_parser(name)
    args, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        from difflib import get_close_matches

        close = get_close_matches(unknown[0].partition("=")[0], list(parser._option_string_actions), n=1)
        hint = f". Did you mean {close[0]}?" if close else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    return args


def main_parser(*, whole: bool = False) -> argparse.ArgumentParser:
    """Build the parser that lists the commands, and with `whole` their arguments too."""
    parser = argparse.ArgumentParser(
        prog="reviewgate",
        description="One verdict from many code reviewers.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"reviewgate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        child = commands.add_parser(name, help=summary)
        if whole:
            _configured(name, child)
    return parser


def _configured(name: str, parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    module = import_module(f"reviewgate.cli.commands.{_MODULE_OF.get(name, name)}")
    suffix = f"_{name}" if name in _MODULE_OF else ""
    parser.description = module.__doc__
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.allow_abbrev = False  # An abbreviation in a script would break when a flag is added.
    parser.set_defaults(run=getattr(module, f"run{suffix}"))
    getattr(module, f"configure{suffix}")(parser)
    return parser


COULD_NOT_JUDGE = 2
INTERRUPTED = 130


def run() -> None:
    """The `reviewgate` program."""
    gc.disable()  # We build millions of objects and almost no cycles, and collecting would double the time.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115, PTH123
    status = main(sys.argv[1:])
    gc.freeze()  # This skips the collection at exit.
    sys.exit(status)


def main(argv: Sequence[str]) -> int:
    try:
        if not any(word.startswith("--out") for word in argv):
            return _dispatch(argv)
        from reviewgate.cli.output import out_folder
        from reviewgate.workflows.old_reports import removed_on_failure

        with removed_on_failure(out_folder(argv), argv) as remove:
            if (status := _dispatch(argv)) not in (0, 1):
                remove()
            return status
    except ReviewgateError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        _fail("interrupted.")
        return INTERRUPTED
    except OSError as error:
        return _fail(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        )
    except Exception as error:
        # Python would exit 1, which callers take for "blocked".
        return _fail(internal_error(error))


def internal_error(error: Exception) -> str:
    """Return the message for a bug of ours. REVIEWGATE_DEBUG also prints its traceback."""
    if os.environ.get("REVIEWGATE_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return f"internal error: {error!r}. Run again with REVIEWGATE_DEBUG=1, and report the output."


def _dispatch(argv: Sequence[str]) -> int:
    if argv and argv[0] == "help":
        argv = [*argv[1:2], "--help"]
    if argv and argv[0] in COMMANDS:
        args = parse_command(argv[0], argv[1:])
        status: int = args.run(args)
        return status
    if argv and not argv[0].startswith("-"):
        from reviewgate.store.validate import suggest

        raise ReviewgateError(f"unknown command `{argv[0]}`", remedy=suggest(argv[0], COMMANDS))
    parser = main_parser()
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return COULD_NOT_JUDGE


def _fail(message: str) -> int:
    from reviewgate.cli.output import tell

    tell(f"error: {message}")
    return COULD_NOT_JUDGE
