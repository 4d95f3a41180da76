"""Decide whom we speak for, and whose words and code may be trusted."""

import os
import posixpath
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from reviewgate.decoding.text import decode
from reviewgate.git.repository import Repository
from reviewgate.hosts import Host
from reviewgate.model.host import ChangeRequest, Comment
from reviewgate.writers.common.escape import markdown

_INTERPRETER = r"(python[\d.]*|node|bun|(ba|z|da)?sh|ruby|perl|php|pwsh)(\.exe)?"
_LOADERS = (
    r"make|just|rake|tox|nox|pre-commit|npm|npx|pnpm|yarn|bunx|uv run|poetry|pdm|hatch|pip install|bundle"
    r"|composer|cargo|go (?:run|test|generate)|gradlew?|mvnw?|sbt|dotnet|bazel|cmake|docker|pytest"
    r"|unittest|jest"
    r"|eslint|stylelint|prettier|pylint|mypy|flake8|rubocop|phpstan|psalm|golangci-lint|checkov"
)
"""Programs that build or test the checkout, or load plugins that a file in it names."""

Kind = Literal["rejected", "follow-up", "fixed", "reverted"]

_SIGNATURE = "agent on behalf of"
_MARK = r"<!-- reviewgate:(rejected|follow-up|fixed|reverted)((?: [\w=-]+)*) -->"


def script_of(command: str) -> str | None:
    """Return the file that a command line starts by its path, or hands to an interpreter."""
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
    """Say how the command, or the script that it starts in `root`, would come to run the change."""
    script, text, folders = script_of(command) or "", command, []
    with suppress(OSError, ValueError):
        if (root / script).is_file():
            with (root / script).open("rb") as stream:
                content = stream.read(200_000)
            text += "" if b"\0" in content else f"\n{decode(content).text}"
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


def stated_handle() -> str:
    return os.environ.get("RESPOND_GH_HANDLE", "").strip().lstrip("@")


class Signer:
    """Sign our replies, and recognise them again. The host is the only record of what was posted."""

    def __init__(self, host: Host, repo: Repository) -> None:
        self._host = host
        self.handle = (
            stated_handle() or host.user or repo.run("config", "user.name", check=False) or "reviewgate"
        )

    def sign(self, text: str, kind: Kind, claims: list[str]) -> str:
        """`text` is Markdown."""
        handle = self.handle if re.fullmatch(r"[\w-]+(\[bot\])?", self.handle) else markdown(self.handle)
        return f"{text}\n\n<!-- reviewgate:{kind} {' '.join(claims)} -->\n\n---\n{_SIGNATURE} {handle}"

    def is_me(self, login: str | None) -> bool:
        return (login or "").lower().removesuffix("[bot]") == self.handle.lower().removesuffix("[bot]")

    def is_ours(self, comment: Comment) -> bool:
        """Tell whether a comment in a thread is ours. Anyone can copy a signature, so that is no proof."""
        by_token = comment.by_token or (comment.login and comment.login == self._host.user)
        return self.is_me(comment.login) or bool(by_token and _SIGNATURE in comment.body)

    def said_in_thread(self, comments: Sequence[Comment]) -> set[str]:
        """Return the kinds of reply that the thread has had from us."""
        bodies = (each.body for each in comments if self.is_ours(each))
        return {kind for body in bodies for kind, _ in re.findall(_MARK, body)}

    def said_in_conversation(self, comments: list[Comment]) -> dict[str, set[str]]:
        """Return the kinds of reply that each claim in a review's body has had from us."""
        said: dict[str, set[str]] = {}
        for comment in comments:
            marks = re.findall(_MARK, comment.body)
            if marks and (self.is_me(comment.login) or self._host.is_ours(comment)):
                for kind, claims in marks:
                    for claim in claims.split():
                        said.setdefault(claim, set()).add(kind)
        return said


class Trust:
    """Trust the people who could push the change themselves, and the config's bots."""

    def __init__(self, host: Host, bots: Sequence[str]) -> None:
        self._host = host
        self._bots = {host.author_name(name.lstrip("@")).lower() for name in bots}
        self._writers: dict[str, bool | None] = {}

    def __call__(self, written: Comment | ChangeRequest) -> bool:
        """An insider may have read access only, so that counts only where the host says no more."""
        author = written.author.removesuffix("[bot]")
        if author.lower() in self._bots:
            return True
        if author not in self._writers:
            self._writers[author] = self._host.can_write(author)
        known = self._writers[author]
        return written.by_insider if known is None else known
