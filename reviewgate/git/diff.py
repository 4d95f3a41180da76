"""Find what differs between commits, the index and the working tree, and keep what is uncommitted.

The user's diff settings have no effect: the commands are plumbing, or have options that override them.
"""

import re
import shutil
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from reviewgate.decoding.diff import FileDiff, parse_hunks, parse_patch
from reviewgate.git.repository import Repository
from reviewgate.model.errors import ReviewgateError

INDEX, WORKTREE = "index", "worktree"
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color")
PATCH_OPTIONS = ("-p", *_PLAIN, "--no-prefix", "--inter-hunk-context=0")
"""The options that make git write a patch which `parse_patch` can read."""
_RENAMES = ("-M", "-l5000")
_NO_CONTEXT = (*PATCH_OPTIONS, "-U0", "--indent-heuristic")


class Change(Struct, frozen=True):
    """What happened to one file. An added file has no `old`, and a deleted one no `new`."""

    old: str | None
    new: str | None


def changed_files(repo: Repository, commit: str, target: str) -> list[Change]:
    """List them. In the working tree, this leaves out untracked files and may list merely touched ones."""
    fixed = all(re.fullmatch(r"[0-9a-f]{40,64}", each) for each in (commit, target))
    run = _run_once if fixed else Repository.run
    return list(_changes(run(repo, *_command(commit, target, "--name-status", "-z"))))


_run_once = lru_cache(maxsize=4)(Repository.run)
"""Several steps of one run ask what differs between the same two commits."""


def renames_by_commit(repo: Repository, commit: str, head: str) -> list[Change]:
    """List each rename on the way, oldest first. It finds files that differ too much at the two ends."""
    options = ("--no-commit-id", *_RENAMES, "--diff-filter=R", "--name-status")
    return list(_changes(_each_commit(repo, commit, head, None, *options)))


def blobs_by_path(repo: Repository, commit: str, head: str, limit: int) -> dict[str, list[str]]:
    """List the object ids that the first `limit` commits on the way gave to each file, oldest first."""
    listing = _each_commit(repo, commit, head, limit, "--no-commit-id", "--raw", "--diff-filter=AM")
    fields = listing.split("\0")[:-1]
    blobs: dict[str, list[str]] = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, oid, _ = header.split()
        if mode.startswith("100"):
            blobs.setdefault(path, []).append(oid)
    return blobs


def changed_lines(repo: Repository, commit: str, target: str) -> list[FileDiff]:
    """Return the patch, without context, of each file that is new or changed."""
    return parse_patch(repo.run(*_command(commit, target, *_NO_CONTEXT, "--diff-filter=d")))


def compare_contents(repo: Repository, old: bytes, new: bytes) -> list[tuple[int, int]]:
    """Return the changed lines of two contents. They are compared where no git attribute applies."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "old"), Path(folder, "new")
        files[0].write_bytes(old)
        files[1].write_bytes(new)
        options = ("--no-index", "--text", "--diff-algorithm=myers", *_NO_CONTEXT)
        patch = repo.run("diff", *options, "--", *map(str, files), check=False)
    # Git exits with 1 for a difference and for some failures, so the lack of a hunk proves nothing.
    whole = [] if old == new else [(1, new.count(b"\n") + 1)]
    return [hunk.span for hunk in parse_hunks(patch)] or whole


def _each_commit(repo: Repository, commit: str, head: str, limit: int | None, *options: str) -> str:
    if commit == head:
        return ""
    commits = repo.run("rev-list", "--reverse", "--topo-order", "--no-merges", f"{commit}..{head}", "--")
    lines = "".join(f"{sha}\n" for sha in commits.split()[:limit])
    return repo.run("diff-tree", "--stdin", "-r", "-z", *options, stdin=lines)


def _command(commit: str, target: str, *options: str) -> tuple[str, ...]:
    options = (*_RENAMES, *_PLAIN, "--ignore-submodules=dirty", *options)
    if target in (INDEX, WORKTREE):
        return ("diff-index", *["--cached"] * (target == INDEX), *options, commit, "--")
    return ("diff-tree", "-r", *options, commit, target, "--")


def _changes(listing: str) -> Iterator[Change]:
    fields = iter(listing.split("\0")[:-1])
    for status in fields:
        path = next(fields)
        if status[0] == "R":
            yield Change(path, next(fields))
        else:
            yield Change(None if status == "A" else path, None if status == "D" else path)


_AUTHOR = {f"GIT_{who}_{what}": "reviewgate" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def uncommitted_files(repo: Repository) -> dict[str, bool]:
    """Map each file that differs in the index or the working tree to whether HEAD has it."""
    rows = repo.run_list("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {row[3:]: not {"A", "?"} & set(row[:2]) for row in rows}


def commit_uncommitted(repo: Repository, *, staged: bool, new: Collection[str] = ()) -> str | None:
    """Commit the index, or else the tracked files and those in `new`. Return None if git refuses."""
    import tempfile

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
