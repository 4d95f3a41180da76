"""Undo what an agent did to git: commits, staging, branches, tags, stashes, settings and hooks."""

from pathlib import Path

from reviewgate.services.git import Repository, worktrees
from reviewgate.store.atomic import write_atomically

_FILES = (
    "HEAD",
    "index",
    "config",
    "info/exclude",
    "MERGE_HEAD",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
)
_STASHES = "logs/refs/stash"


class GitState:
    """Git as it is now. Branches that other worktrees have checked out are theirs, and are left alone."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        names = (*_FILES, _STASHES, "hooks")
        listed = repo.run("rev-parse", *(word for name in names for word in ("--git-path", name)))
        places = dict(zip(names, (repo.root / line for line in listed.split("\n")), strict=True))
        self._hooks, self._index = places["config"].with_name("hooks"), places["index"]
        self._places = [place for name, place in places.items() if name != "hooks"]
        self._files = self._read()
        self._staged = self._list_staged()
        self._refs = self._list_refs()
        self.other_worktrees = set(self._worktrees())

    def restore(self) -> bool:
        """Returns whether anything had changed. An undone commit stays in the reflog."""
        changed = self._list_staged() != self._staged
        refs = self._list_refs()
        theirs = {f"refs/heads/{branch}" for branch in self._worktrees().values() if branch}
        for name in sorted({*refs, *self._refs} - theirs, key=lambda name: name in self._refs):
            if (old := self._refs.get(name)) != refs.get(name):
                changed = True
                move = (name, old) if old else ("-d", name)
                self._repo.run("update-ref", "--no-deref", "-m", "reviewgate fix: undo the agent", *move)
        files = self._read()
        for place in {*files, *self._files}:
            if (before := self._files.get(place)) == files.get(place):
                continue
            changed |= place != self._index  # Even `git status` rewrites the index.
            if before is None:
                place.unlink()
            else:
                write_atomically(place, [before[0]])
                place.chmod(before[1])
        return changed

    def _read(self) -> dict[Path, tuple[bytes, int]]:
        places = (*self._places, *self._hooks.glob("*"))
        return {p: (p.read_bytes(), p.stat().st_mode) for p in places if p.is_file() and not p.is_symlink()}

    def _list_staged(self) -> bytes:
        return self._repo.run_bytes("ls-files", "--stage", "-z", check=False)

    def _list_refs(self) -> dict[str, str]:
        kinds = ("refs/heads", "refs/tags", "refs/stash")
        listed = self._repo.run("for-each-ref", "--format=%(refname) %(objectname)", *kinds)
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def _worktrees(self) -> dict[Path, str | None]:
        """The other ones."""
        found = worktrees(self._repo.run("worktree", "list", "--porcelain"))
        return {root: branch for root, branch in found.items() if root != self._repo.root}
