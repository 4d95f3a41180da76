"""Whether a command from the config would run code that a pull request brings. It judges by text alone."""

import os
import posixpath
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_INTERPRETER = r"(python[\d.]*|node|bun|(ba|z|da)?sh|ruby|perl|php|pwsh)(\.exe)?"
_LOADERS = (
    r"make|just|rake|tox|nox|pre-commit|npm|npx|pnpm|yarn|bunx|uv run|poetry|pdm|hatch|pip install|bundle"
    r"|composer|cargo|go (?:run|test|generate)|gradlew?|mvnw?|sbt|dotnet|bazel|cmake|docker|pytest"
    r"|unittest|jest"
    r"|eslint|stylelint|prettier|pylint|mypy|flake8|rubocop|phpstan|psalm|golangci-lint|checkov"
)
"""Programs that build or test the checkout, or load plugins that a file in it names."""


def script_of(command: str) -> str | None:
    """The file that a command line starts by its path, or hands to an interpreter."""
    words: Sequence[str] = ()
    with suppress(ValueError):
        words = [word for word in shlex.split(command) if "=" not in word and not word.startswith("-")]
    if words and re.fullmatch(_INTERPRETER, words[0].rpartition("/")[2]):
        return next(iter(words[1:]), None)
    return words[0] if words and "/" in words[0] else None


def changed_script(command: str, changed: Sequence[str]) -> str | None:
    script = script_of(command)
    return script if script and os.path.normpath(script).replace("\\", "/") in changed else None


def loaded_code(command: str, root: Path, changed: Sequence[str]) -> str | None:
    """How the command, or the script that it starts in `root`, would come to run the change."""
    script, text, folders = script_of(command) or "", command, []
    with suppress(OSError, ValueError):
        if (root / script).is_file():
            with (root / script).open("rb") as stream:
                content = stream.read(200_000)
            text += "" if b"\0" in content else f"\n{content.decode('utf-8', 'replace')}"
            folders.append(posixpath.join(posixpath.dirname(posixpath.normpath(script)), ""))
    started = r"""(?m)(?:^\s*|[;&|(`]\s*|\b(?:exec|env|xargs|run) |-m |bin/|\./|-c ["']|[(\[]\s*["'])"""
    if program := re.search(rf"""{started}({_LOADERS})(?=[\s"']|$)""", text):
        return f"{program[1]} can load code from the pull request"
    if re.search(r"python[\d.]* +-", text):
        folders.append("")
    imported = {*sys.stdlib_module_names, *re.findall(r"(?:-m|\bimport|\bfrom)\s+(\w+)", text)}
    for path in changed:
        # Python looks for a module beside the script, or with -m and -c in the working folder, first.
        modules = (re.fullmatch(rf"{re.escape(folder)}(\w+)(?:/.*)?\.py", path) for folder in folders)
        is_imported = "python" in text and any(module and module[1] in imported for module in modules)
        is_started = re.search(rf"(?:sh|source|\.|python[\d.]*|node|ruby) +(?:\./)?{re.escape(path)}\b", text)
        if is_imported or is_started or re.search(rf"(?m)(?:^|[;&|])\s*\./{re.escape(path)}\b", text):
            return f"it would run {path}, which this pull request changes"
    return None
