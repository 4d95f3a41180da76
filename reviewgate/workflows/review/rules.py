"""Read the project's written rules: REVIEW.md, then CLAUDE.md and AGENTS.md with their `@` imports."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from reviewgate.decoding.text import decode
from reviewgate.git.diff import WORKTREE
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.member import Note
from reviewgate.model.snapshot import Tree
from reviewgate.project.project import Project
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.common.wording import listing

_MOST_BYTES = 2**20


def gather_rules(
    project: Project, paths: Sequence[str], scope: Scope | None = None
) -> tuple[dict[str, str], list[Note]]:
    """Return the text of each rule file for these paths, highest rank first, and notes.

    Rules come from where the config does. Only a `scope` of the user's own may import private files.
    """
    repo = project.repo
    tree = open_snapshot(repo, project.root, project.options.config_from or WORKTREE).tree
    own = bool(repo and scope and not project.options.config_from and _is_own(repo, scope))
    folders = {folder.as_posix() for path in paths for folder in Path(path).parents} | {"."}
    names = ["REVIEW.md", ".claude/CLAUDE.md"] + [
        posixpath.normpath(f"{folder}/{name}")
        for folder in sorted(folders)
        for name in ("CLAUDE.md", "AGENTS.md")
    ]
    queue = deque(filter(None, map(tree.locate, names)))
    rules: dict[str, str] = {}
    refused: list[str] = []
    while queue:
        name = queue.popleft()
        if name in rules or not (text := _read(tree, name)):
            continue
        rules[name] = text
        for word in _imports(text):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), os.path.expanduser(word)))  # noqa: PTH111 (Path's raises on an unknown user)
            if path.startswith(("/", "../")):
                (queue if own else refused).append(os.path.realpath(project.root / path) if own else word)
            elif found := tree.locate(path):
                # An ignored file, such as .env, is as private as one outside.
                (queue if own or found in tree.paths() else refused).append(found)
    note = "rules from outside the repository, as this is not your own local change"
    return rules, [Note("skipped", f"{note}: {listing(refused)}.")] if refused else []


def _is_own(repo: Repository, scope: Scope) -> bool:
    if os.environ.get("CI"):
        return False
    head = repo.resolve("HEAD")
    commits = f"{scope.base}..HEAD" if scope.base else "HEAD"
    authors = repo.run("log", "--no-show-signature", "--format=%ae", commits, "--").split() if head else []
    me = repo.run("var", "GIT_AUTHOR_IDENT", check=False)
    return all(f"<{author}>" in me for author in authors)


def _read(tree: Tree, name: str) -> str:
    content = None
    if not name.startswith("/"):
        content = tree.read(name)
    elif os.access(name, os.R_OK) and Path(name).is_file():
        with Path(name).open("rb") as stream:
            content = stream.read(_MOST_BYTES)
    return "" if not content or b"\0" in content else decode(content).text.strip()


def _imports(text: str) -> list[str]:
    prose = re.sub(r"`[^`\n]*`", " ", " ".join(text.split("```")[::2]))
    return [word.rstrip(".,;:!?)") for word in re.findall(r"(?<![^\s(])@([\w~./][^\s\0]{0,300})", prose)]
