"""What `action.yml` and `templates/reviewgate.yml` run: `check`, set up from a CI service's variables."""

import argparse
import io
import os
import shlex
from contextlib import redirect_stderr
from pathlib import Path

from msgspec.structs import replace

from reviewgate.cli.arguments import options_from
from reviewgate.cli.main import command_parser, internal_error
from reviewgate.cli.output import publish, tell
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.host import Change
from reviewgate.model.report import Report
from reviewgate.project.inputs import named_inputs
from reviewgate.project.project import Project
from reviewgate.store.files import write_atomically
from reviewgate.workflows.check import check
from reviewgate.workflows.ci import config_notes, guarded
from reviewgate.writers import OUT_FILES
from reviewgate.writers.common.escape import markdown


def text(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def switch(name: str) -> bool:
    word = text(name).lower()
    if word not in ("", "true", "false"):
        raise ReviewgateError(f"the input `{name}` is `{text(name)}`", remedy="Give true or false.")
    return word == "true"


def given_words() -> list[str]:
    """Return the words of `args` and the lines of `inputs`, even where `args` will be refused."""
    try:
        words = shlex.split(text("args"))
    except ValueError:
        words = text("args").split()
    return [*words, "--", *map(str.strip, text("inputs").splitlines())]


def check_arguments(format: str) -> argparse.Namespace:
    """Return the arguments of `check` that the inputs stand for."""
    flags = [f"--{name}={text(name)}" for name in ("policy", "fail-on", "against", "config") if text(name)]
    flags += ["--run"] * switch("run")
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
    """Take a line for one path, spaces included, unless only its words name files."""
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


def run_check(args: argparse.Namespace, change: Change | None, number: int | None) -> Report:
    """Do what `reviewgate check` does with these arguments. `number` is that of the job's request."""
    options, changed_only = options_from(args), switch("changed-only")
    if change:
        options = guarded(options, change, changed_only=changed_only)
    if switch("pr-comments") and number:
        options = replace(options, pr=str(number))
    with Project(options=options) as project:
        report = check(project, args.inputs, notes=config_notes(project) if change else (), fetch=True)
        publish(report, args)
    return report


def wants_comment() -> bool:
    """Inline comments leave the rest to the summary, so they come with it."""
    return any([switch("comment"), switch("inline")])


def comment(report: Path, number: int) -> bool:
    """Do what `reviewgate publish` does, and tell whether it posted. The job has its annotations already."""
    from reviewgate.workflows.publish import run

    try:
        with Project() as project:
            done = run.publish(project, report, str(number), inline=switch("inline"))
    except Exception as error:  # Publishing never changes the verdict.
        done = run.Published(errors=[_message(error)])
    for line in (*done.said, *(f"warning: {each}" for each in (*done.errors, *done.warnings))):
        tell(line)
    return not done.errors


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, ReviewgateError | OSError) else internal_error(error)


def explain(error: Exception, folder: Path) -> str:
    """Say why nothing was judged, also in a Markdown report that replaces any earlier verdict."""
    message = _message(error)
    tell(f"error: {message}")
    page = f"## reviewgate: could not judge\n\n{markdown(capitalised(message))}\n"
    write_atomically(folder / OUT_FILES["markdown"], [page.encode()], durable=False)
    return message
