"""The arguments that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any, get_args

from reviewgate.model.config import FailOn, PolicyName
from reviewgate.project.project import Options
from reviewgate.writers import FORMATS

_FAIL_ON = get_args(FailOn)
_SHARED: dict[str, dict[str, Any]] = {
    "--agent": {"metavar": "COMMAND", "help": "claude, codex, gemini, llm, ollama, a command line, or none"},
    "--no-cache": {"action": "store_true", "help": "ask the agent again, whatever it answered before"},
    "--against": {"metavar": "REV|index|worktree", "help": "the code to verify against (default: HEAD)"},
    "--branch": {
        "metavar": "NAME",
        "help": "whose drops to read (default: the branch checked out, or the CI's)",
    },
    "--config": {"metavar": "FILE", "help": "default: .reviewgate/config.yaml"},
    "--config-from": {"metavar": "REV", "help": "read the config, with its baseline and registry, from REV"},
    "--run": {
        "action": "store_true",
        "dest": "run_reviewers",
        "help": "also run the config's reviewers, and judge what they find",
    },
    "--fresh": {"action": "store_true", "help": "leave out the branch's plan"},
    "--policy": {
        "metavar": "|".join(get_args(PolicyName)),
        "help": "under strict, any high finding is FAIL (default: the config's, else standard)",
    },
}


def adder(parser: argparse.ArgumentParser, group: str | None = None) -> Callable[..., None]:
    """`add_argument`, of a new group if one is named. A shared flag needs only the settings that differ."""
    home = parser.add_argument_group(group) if group else parser

    def add(name: str, **settings: Any) -> None:
        home.add_argument(name, **_SHARED.get(name, {}) | settings)

    return add


def add_inputs(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    text = "a file, folder or glob, or - for stdin; SLUG=INPUT names its source"
    default = "" if required else " (default: the config's inputs, and this branch's drops and plan)"
    parser.add_argument("inputs", nargs="+" if required else "*", metavar="INPUT", help=text + default)
    add = adder(parser)
    add("--allow-empty", action="store_true", help="take an empty input for a tool that found nothing")
    add("--input-format", metavar="F", type=str.lower, help="read the inputs as F (default: detect it)")


def reference(text: str) -> str:
    """An unset variable in a script must not turn the gate off without a word."""
    if not text:
        raise ValueError
    return text


def add_request(parser: argparse.ArgumentParser) -> None:
    text = "also judge the open threads of this pull or merge request"
    adder(parser)("--pr", metavar="NUMBER|URL", type=reference, help=text)


def add_arbitration(parser: argparse.ArgumentParser, help: str) -> None:
    add = adder(parser)
    add("--arbitrate", action="store_true", help=help)
    add("--agent", help="the agent for --arbitrate (default: the config's)")


def add_project_options(parser: argparse.ArgumentParser, *, run: bool = True) -> None:
    """Those that decide which findings there are."""
    add = adder(parser, "code and config")
    add("--against")
    add("--branch")
    add("--config")
    add("--config-from")
    add("--fresh")
    if run:
        add("--run")
    if "--policy" not in parser._option_string_actions:  # The gate's options have it too.
        add("--policy", type=_policy)


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    """Those that decide what counts and what blocks."""
    add = adder(parser, "gate")
    add("--policy", type=_policy)
    add("--base", metavar="REV", help="leave out findings over 3 lines from what changed since REV")
    add("--baseline", metavar="FILE", help="leave out the findings of this earlier report")
    add(
        "--fail-on",
        metavar="LIST",
        type=_fail_on,
        help="of fail, conditional, conflicts, overlaps, a severity, or never (default: fail,conflicts)",
    )
    add("--decisions-from", metavar="REV", help="read the decisions from REV, not from the working tree")
    add("--registry", metavar="FILE", help="take limits and weights from a review-registry.json")
    add("--allow-partial", action="store_true", help="let a run pass although an input could not be read")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = adder(parser, "output")
    add(
        "--format",
        choices=FORMATS,
        type=str.lower,
        default="text",
        metavar="F",
        help=f"{', '.join(FORMATS)} (default: text)",
    )
    add("--verbose", action="store_true", help="also show what does not block, the gate and the scorecards")
    add(
        "--out",
        metavar="DIR",
        help="also write the JSON, SARIF, JUnit, Markdown, HTML and Code Quality reports there",
    )
    add(
        "--max-results",
        metavar="N",
        type=_count,
        help="cut the SARIF to the worst N; the verdict rests on all",
    )


def options_from(args: argparse.Namespace) -> Options:
    """The options among `args`. An empty value, as an unset CI variable gives, means not given."""
    return Options(
        **{name: value for name in Options.__struct_fields__ if (value := getattr(args, name, None))}
    )


def _fail_on(text: str) -> tuple[str, ...]:
    words = tuple(text.lower().replace(",", " ").split())
    for word in words:
        if word not in _FAIL_ON:
            raise argparse.ArgumentTypeError(f"unknown word {word!r}; choose from {', '.join(_FAIL_ON)}")
    if "never" in words and len(set(words)) > 1:
        raise argparse.ArgumentTypeError("never cannot be joined with other words")
    return words


def _policy(text: str) -> str:
    word = text.strip().lower()
    if word and word not in get_args(PolicyName):
        raise argparse.ArgumentTypeError(f"unknown policy {text!r}; choose standard or strict")
    return word


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
