"""Check a commit out in a temporary folder. Git runs as a child that never sees the token."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewgate.git.export import INSTALLED
from reviewgate.git.repository import Repository, run_git
from reviewgate.model.errors import ReviewgateError
from reviewgate.runners import process

_TIMEOUT = 1800
_PREFIX = "reviewgate-pr-"


def git(folder: Path, *args: str, hooks: bool = True) -> process.Finished:
    """In a worktree, pass `hooks=False`: with a relative `core.hooksPath` they are the request's own code."""
    return run_git(folder, *args, timeout=_TIMEOUT, hooks=hooks)


def must(done: process.Finished, what: str, remedy: str | None = None) -> str:
    if done.status or done.stopped:
        raise ReviewgateError(f"{what}: git {done.failure()}", remedy=remedy)
    return done.stdout.decode("utf-8", "replace").strip()


@contextmanager
def worktree(repo: Repository, commit: str) -> Iterator[Path]:
    """Check `commit` out away from the repository, and remove the checkout whatever happens."""
    with process.interruptible():
        # Git names its record after the last part of the path, and a project's tools may read that too.
        folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-")).resolve() / repo.root.name
        try:
            done = git(repo.root, "worktree", "add", "--quiet", "--detach", str(folder), commit, hooks=False)
            must(done, f"{commit[:7]} cannot be checked out", "Check the space in the temporary folder.")
            yield folder
        finally:
            _remove(repo, folder)


def lend_dependencies(root: Path, folder: Path) -> None:
    """Tests and linters need what is installed in the user's checkout, and git does not bring it along."""
    for name in INSTALLED:
        if (root / name).is_dir() and not os.path.lexists(folder / name):
            with suppress(OSError):
                # A folder of links, since `node_modules/` in .gitignore does not match one link.
                (folder / name).mkdir()
                for entry in (root / name).iterdir():
                    (folder / name / entry.name).symlink_to(entry, entry.is_dir())


def _remove(repo: Repository, folder: Path) -> None:
    shutil.rmtree(folder.parent, ignore_errors=True)
    repo.run("worktree", "remove", "--force", "--force", str(folder), check=False)


def remove_abandoned(repo: Repository) -> None:
    """Remove the worktrees that a killed run left behind."""
    listing = repo.run("worktree", "list", "--porcelain", check=False)
    for path, pid in re.findall(
        rf"(?m)^worktree (.*/{_PREFIX}(\d{{1,9}})-\w{{8}}/[^/\n]+)\nHEAD \w+\ndetached", listing
    ):
        if process.has_ended(pid):
            _remove(repo, Path(path))
