"""Keep uncommitted code as a commit that nothing refers to. No file, ref or index of the user's changes."""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from reviewgate.git.repository import Repository
from reviewgate.model.errors import ReviewgateError

_AUTHOR = {f"GIT_{who}_{what}": "reviewgate" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def uncommitted_files(repo: Repository) -> dict[str, bool]:
    """Map each file that differs in the index or the working tree to whether HEAD has it."""
    rows = repo.run_list("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {row[3:]: not {"A", "?"} & set(row[:2]) for row in rows}


def keep(repo: Repository, *, staged: bool, new: Collection[str] = ()) -> str | None:
    """Commit the index, or else the tracked files and those in `new`. Return None if git refuses."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index")), **_AUTHOR}
        try:
            shutil.copy2(repo.git_paths("index")[0], env["GIT_INDEX_FILE"])
            if not staged:
                repo.run("add", "--update", env=env)
                repo.run("update-index", "--add", "--remove", "-z", "--stdin", stdin="\0".join(new), env=env)
            tree = repo.run("write-tree", env=env)
            return repo.run("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "As reviewed", tree, env=env)
        except (OSError, ReviewgateError):
            return None
