"""Let an agent work in the real checkout, then put its files and git back as they were.

The caller reads the edits that it wants before the guard closes. An edit of the agent's cannot be told from
one that a person made meanwhile, so whatever is undone is moved aside, never deleted.
"""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, structs

from reviewgate.git.repository import Repository, worktrees
from reviewgate.project.project import Project
from reviewgate.runners.process import uninterrupted
from reviewgate.store.files import write_atomically
from reviewgate.store.fix_runs import Journal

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
        places = dict(zip(names, repo.git_paths(*names), strict=True))
        self._hooks, self._index = places["config"].with_name("hooks"), places["index"]
        self._places = [place for name, place in places.items() if name != "hooks"]
        self._files = self._read()
        self._staged = self._list_staged()
        self._refs = self._list_refs()
        self.other_worktrees = set(self._worktrees())

    def restore(self) -> bool:
        """Put git back, and return whether anything had changed. An undone commit stays in the reflog."""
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

    def save_index(self, copy: Path) -> None:
        if self._index in self._files:
            write_atomically(copy, [self._files[self._index][0]])

    def load_index(self, copy: Path) -> bool:
        """Swap the index with its copy, and return whether that changes what is staged."""
        if copy.is_file():
            self.save_index(copy.with_suffix(".replaced"))
            write_atomically(self._index, [copy.read_bytes()])
        return self._list_staged() != self._staged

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
        """Return the other worktrees, each with its branch."""
        found = worktrees(self._repo.run)
        return {root: branch for root, branch in found.items() if root != self._repo.root}


_IGNORED_BYTES = 512 * 2**20
_IGNORED_FILES = 10_000
"""Ignored files are copied up to these totals, the smallest folders first. The rest get a hard link."""
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


class _Stamp(Struct, frozen=True):
    mode: int
    size: int = 0
    modified: int = 0
    changed: int = 0
    """The ctime, which no program can set back. It is unused for linked files, since linking moves it."""


class Undone(Struct):
    """What the guard found on closing."""

    paths: list[str] = []
    folder: Path | None = None
    """Where those paths lie as the agent left them, unless it removed them."""
    git: bool = False
    lost: list[str] = []
    """What it could not put back."""


class Guard:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project, self._journal, self._root = project, journal, project.root
        self._saved: dict[str, _Stamp] = {}
        self._linked: set[str] = set()
        self._rounds = 0

    @property
    def aside(self) -> Path:
        """Where undone edits go."""
        return self._journal.run_folder / "undone"

    @property
    def has_undone(self) -> bool:
        return bool(self._rounds) and self.aside.exists()

    @contextmanager
    def watching(self, expected: Collection[str]) -> Iterator[Undone]:
        """Put back whatever the block changes. The `expected` files are put back too, but not reported."""
        repo = self._project.repo
        git = GitState(repo) if repo else None
        skipped = {self._journal.folder, *(git.other_worktrees if git else ())}
        before = self._save(skipped, expected)
        self._rounds += 1
        undone = Undone(folder=self.aside / str(self._rounds))
        if git:
            git.save_index(self._journal.run_folder / "index")
        watched = {
            "stamps": {path: structs.astuple(stamp) for path, stamp in before.items()},
            "linked": sorted(self._linked),
            "head": repo and repo.run("rev-parse", "--quiet", "--verify", "HEAD", check=False),
        }
        self._journal.note(watched=watched)
        try:
            yield undone
        finally:
            with uninterrupted():
                self._restore(before, self._scan(skipped), undone)
                undone.paths = [path for path in undone.paths if path not in expected]
                undone.git = bool(git and git.restore())
                self._journal.note(watched=None)

    def recover(self) -> Undone:
        """Put back what the agent of a killed run changed. Branches stay: the user may have moved on."""
        undone, repo = Undone(), self._project.repo
        if watched := self._journal.state["watched"]:
            self._saved = {path: _Stamp(*stamp) for path, stamp in watched["stamps"].items()}
            self._linked, self._rounds = set(watched["linked"]), 0
            git = GitState(repo) if repo else None
            skipped = {self._journal.folder, *(git.other_worktrees if git else ())}
            self._restore(self._saved, self._scan(skipped), undone)
            if git and repo and repo.resolve("HEAD") == watched["head"]:
                undone.git = git.load_index(self._journal.run_folder / "index")
        return undone

    def close(self) -> None:
        if self._saved:
            shutil.rmtree(self._backup, ignore_errors=True)

    @property
    def _backup(self) -> Path:
        return self._journal.run_folder / "checkout"

    def _scan(self, skipped: Collection[Path]) -> dict[str, _Stamp]:
        """List every file, link and folder, parents first, except a file that our own output goes to."""
        ours = set()
        for stream in (1, 2):
            with suppress(OSError):
                ours.add((os.fstat(stream).st_dev, os.fstat(stream).st_ino))
        found, folders = {}, [""]
        while folders:
            prefix = folders.pop()
            with suppress(OSError), os.scandir(self._root / prefix) as entries:
                for entry in entries:
                    with suppress(OSError):
                        path, status = prefix + entry.name, entry.stat(follow_symlinks=False)
                        if path == ".git":
                            continue
                        if stat.S_ISDIR(status.st_mode):
                            if entry.name not in _CACHES and Path(entry.path) not in skipped:
                                found[path] = _Stamp(status.st_mode)
                                folders.append(f"{path}/")
                        elif entry.is_symlink() or (
                            entry.is_file() and (status.st_dev, status.st_ino) not in ours
                        ):
                            changed = 0 if path in self._linked else status.st_ctime_ns
                            found[path] = _Stamp(status.st_mode, status.st_size, status.st_mtime_ns, changed)
        return found

    def _save(self, skipped: Collection[Path], expected: Collection[str]) -> dict[str, _Stamp]:
        """Bring the backup up to date. After the first time, only what has changed is copied."""
        found = self._scan(skipped)
        if not self._saved:
            self._linked = self._too_large(found).difference(expected)
            found = self._scan(skipped) if self._linked else found
        self._backup.mkdir(exist_ok=True)
        for path, stamp in found.items():
            if self._saved.get(path) == stamp and path not in expected:
                continue
            place, copy = self._root / path, self._backup / path
            if copy.is_symlink() or copy.is_file():
                copy.unlink()
            self._saved[path] = stamp
            if stat.S_ISDIR(stamp.mode):
                copy.mkdir(exist_ok=True)
                continue
            if copy.is_dir():
                shutil.rmtree(copy)
            if path in self._linked:
                with suppress(OSError):
                    copy.hardlink_to(place)
            else:
                with suppress(PermissionError, FileNotFoundError):
                    shutil.copy2(place, copy, follow_symlinks=False)
        return found

    def _too_large(self, found: dict[str, _Stamp]) -> set[str]:
        repo = self._project.repo
        query = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
        groups: dict[str, list[str]] = {
            name.rstrip("/"): [] for name in (repo.run_list(*query) if repo else ())
        }
        for path, stamp in found.items():
            top = path
            while top and top not in groups:
                top = top.rpartition("/")[0]
            if top and stat.S_ISREG(stamp.mode):
                groups[top].append(path)

        def share(paths: list[str]) -> float:
            return max(sum(found[path].size for path in paths) / _IGNORED_BYTES, len(paths) / _IGNORED_FILES)

        spent, large = 0.0, set()
        for paths in sorted(groups.values(), key=share):
            if (spent := spent + share(paths)) > 1:
                large.update(paths)
        return large

    def _restore(self, before: dict[str, _Stamp], after: dict[str, _Stamp], undone: Undone) -> None:
        gone: set[str] = set()
        for path, stamp in after.items():
            old = before.get(path)
            if path.rpartition("/")[0] in gone:
                gone.add(path)
            elif old is None or stat.S_IFMT(old.mode) != stat.S_IFMT(stamp.mode):
                gone.add(path)
                self._attempt(undone, path, None)
        for path, stamp in before.items():
            if after.get(path) != stamp:
                self._attempt(undone, path, stamp)
        undone.paths = sorted(set(undone.paths))

    def _attempt(self, undone: Undone, path: str, stamp: _Stamp | None) -> None:
        try:
            if self._put_back(path, stamp):
                undone.paths.append(path)
        except OSError:
            undone.lost.append(path)

    def _put_back(self, path: str, stamp: _Stamp | None) -> bool:
        """Put the entry back, and return whether there was a difference."""
        place, copy = self._root / path, self._backup / path
        if place.parent.resolve() != place.parent:
            raise NotADirectoryError(path)
        if stamp and stat.S_ISDIR(stamp.mode):
            place.mkdir(exist_ok=True)
            place.chmod(stat.S_IMODE(stamp.mode))
            return True
        saved = copy.lstat() if stamp else None
        if stamp and saved and path in self._linked and saved.st_mtime_ns != stamp.modified:
            raise FileNotFoundError(path)  # It was written in place, and so was its link.
        if stamp and _is_same(place, copy, stamp.mode):
            return False
        if os.path.lexists(place):
            target = self.aside / str(self._rounds) / path
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(place, target)
        if stamp and path in self._linked:
            place.hardlink_to(copy)
            place.chmod(stat.S_IMODE(stamp.mode))
        elif stamp:
            shutil.copy2(copy, place, follow_symlinks=False)
            if not place.is_symlink():
                place.chmod(stat.S_IMODE(stamp.mode))
        return True


def _is_same(place: Path, copy: Path, mode: int) -> bool:
    if not os.path.lexists(place) or place.lstat().st_mode != mode:
        return False
    if place.is_symlink():
        return place.readlink() == copy.readlink()
    filecmp.clear_cache()
    return filecmp.cmp(place, copy, shallow=False)
