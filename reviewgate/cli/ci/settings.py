"""The inputs of the Action and of the GitLab job, which arrive as `INPUT_*` variables."""

import argparse
import io
import os
import shlex
from contextlib import redirect_stderr
from pathlib import Path

from reviewgate.api.inputs import named_inputs
from reviewgate.cli.parser import command_parser
from reviewgate.model.errors import ReviewgateError


def text(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def switch(name: str) -> bool:
    word = text(name).lower()
    if word not in ("", "true", "false"):
        raise ReviewgateError(f"the input `{name}` is `{text(name)}`", remedy="Give true or false.")
    return word == "true"


def given_words() -> list[str]:
    """The words of `args` and the lines of `inputs`, even where `args` will be refused."""
    try:
        words = shlex.split(text("args"))
    except ValueError:
        words = text("args").split()
    return [*words, "--", *map(str.strip, text("inputs").splitlines())]


def check_arguments(format: str) -> argparse.Namespace:
    """The arguments of `check` that the inputs stand for."""
    flags = [f"--{name}={text(name)}" for name in ("policy", "fail-on", "against", "config") if text(name)]
    try:
        words = shlex.split(text("args"))
    except ValueError as error:
        raise ReviewgateError(
            f"the input `args` cannot be split: {error}", remedy="Mend its quotes."
        ) from None
    if "--arbitrate" in words:
        raise ReviewgateError(
            "the input `args` cannot hold --arbitrate",
            remedy="Run `check --arbitrate --out DIR` in an earlier step, and name DIR in `inputs`.",
        )
    args = _parse([f"--format={format}", *flags, *words])
    # Paths never meet the parser, so none is taken for an option.
    args.inputs = [*args.inputs, *(path for line in text("inputs").splitlines() for path in _paths(line))]
    return args


def _parse(words: list[str]) -> argparse.Namespace:
    said = io.StringIO()  # argparse repeats a bad word as it is, which a runner could take for a command.
    try:
        with redirect_stderr(said):
            return command_parser("check").parse_intermixed_args(words)
    except SystemExit:  # `--help` ends here too, and must not pass for a verdict.
        cause = said.getvalue().partition(": error: ")[2].strip() or "it asks for help"
        raise ReviewgateError(
            f"the inputs do not make a `reviewgate check` command: {cause}",
            remedy="Correct `args`, `policy` or `fail-on`.",
        ) from None


def _paths(line: str) -> list[str]:
    """One path, spaces and all, unless only its words name files."""
    line = line.strip()
    try:
        words = shlex.split(line)
    except ValueError:
        return [line]
    return (
        words if not line or (words != [line] and not _exists(line) and any(map(_exists, words))) else [line]
    )


def _exists(word: str) -> bool:
    return any(each.path and each.path.exists() for each in named_inputs([word], Path.cwd()).inputs)
