"""The table of commands. Only the one that is run gets imported."""

import argparse
from collections.abc import Sequence
from importlib import import_module

from reviewgate.version import __version__

COMMANDS = {
    "check": "judge reviewers' findings against the code, and report",
    "convert": "translate reviewers' files into SARIF, without judging",
    "capture": "save a review as a drop of this branch",
    "merge": "judge, write the plan, and remove the drops that it absorbed",
    "resolve": "settle a conflict or an overlap",
    "dismiss": "take a finding out of the count",
    "fixed": "record that a finding was fixed elsewhere",
    "mitigate": "record why a critical finding is tolerable for now",
    "review": "run the tests and the reviewers on a change, and judge",
    "fix": "apply the fixes of the findings that count",
    "pr": "triage every claim on a GitHub pull request",
    "hook": "install, remove or run the pre-push hook",
    "init": "write a starting config, and on request the hook and a CI file",
    "completion": "print a script that completes commands in your shell",
}

_EPILOG = """\
start with:
  ruff check --no-fix --output-format sarif > ruff.sarif
  reviewgate check ruff.sarif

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
    """The list of commands, and with `whole` their arguments too."""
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
    module = import_module(f"reviewgate.cli.commands.{name}")
    parser.description = module.__doc__
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.allow_abbrev = False  # An abbreviation in a script would break when a flag is added.
    parser.set_defaults(run=module.run)
    module.configure(parser)
    return parser
