"""Read files as git lists them, and as they lie on disk."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Collection
from functools import cached_property, lru_cache
from pathlib import Path

from reviewgate.git.repository import Repository
from reviewgate.model.snapshot import MAX_SOURCE_BYTES

_LINK, _SUBMODULE = "120000", "160000"
_LFS_POINTER = b"version https://git-lfs."
_MAX_LINKS = 40
_NOT_SOURCE = frozenset({".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"})


class _Filters:
    """The files that git stores through a filter, such as git-crypt's or that of Git LFS.

    A filter is a configured command, which judging does not run. Its output is known only from the checkout.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    @cached_property
    def paths(self) -> dict[str, str]:
        """The object ids that the index has for these files."""
        rows = self._repo.run_list("ls-files", "--stage", "-z", "--", ".", ":(exclude,attr:!filter)")
        return {row.partition("\t")[2]: row.split()[1] for row in rows}

    def checked_out(self, path: str, oid: str) -> bytes | None:
        """Return what the filter makes of this object, if the checkout holds just that."""
        if self.paths[path] != oid or path in self._modified:
            return None
        driver = self._repo.run_list("check-attr", "-z", "filter", "--", path)[2]
        configured = self._repo.run("config", "--get-regexp", rf"^filter\.{re.escape(driver)}\.", check=False)
        return DiskTree(self._repo.root).read(path) if configured else None

    @cached_property
    def _modified(self) -> set[str]:
        return set(self._repo.run_list("ls-files", "--modified", "-z"))


_filters = lru_cache(1)(_Filters)


class GitTree:
    """The files of a commit, or of the index if `commit` is None."""

    def __init__(self, repo: Repository, commit: str | None) -> None:
        self._repo = repo
        self._commit = commit
        self._disk = DiskTree(repo.root)

    @cached_property
    def entries(self) -> dict[str, tuple[str, str]]:
        """The mode and object id of each path."""
        if self._commit:
            listing, column = self._repo.run_list("ls-tree", "-r", "-z", "--full-tree", self._commit), 2
        else:
            listing, column = self._repo.run_list("ls-files", "--stage", "-z"), 1
        entries: dict[str, tuple[str, str]] = {}
        for row in listing:
            head, _, path = row.partition("\t")
            fields = head.split()
            if path not in entries or fields[2] == "2":  # In a conflict, stage 2 is our side.
                entries[path] = fields[0], fields[column]
        return entries

    @cached_property
    def _folders(self) -> set[str]:
        folders = {""}
        for path in self.entries:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        return folders

    def paths(self) -> Collection[str]:
        return [path for path, (mode, _) in self.entries.items() if mode not in (_LINK, _SUBMODULE)]

    def locate(self, path: str) -> str | None:
        for _ in range(_MAX_LINKS):
            head = self._entry_on(path)
            if head is None:
                return None
            mode, oid = self.entries[head]
            if mode != _LINK:
                return path if head == path and mode != _SUBMODULE else None
            target = os.fsdecode(self._repo.blob(oid, 4096) or b"/")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(head), target) + path[len(head) :])
        return None

    def is_opaque(self, path: str) -> bool:
        head = self._entry_on(path)
        return path in self._folders if head is None else self.entries[head][0] in (_LINK, _SUBMODULE)

    def read(self, path: str) -> bytes | None:
        mode, oid = self.entries.get(path, (_LINK, ""))
        if mode in (_LINK, _SUBMODULE):
            return None
        if self.is_filtered(path) and not path.endswith(".ipynb"):  # A notebook's filters leave its cells.
            return _filters(self._repo).checked_out(path, oid)
        # The checkout mostly holds this very object, which its hash proves, and is quicker to read.
        content = self._disk.read(path) or b""
        digest = hashlib.new("sha1" if len(oid) == 40 else "sha256", b"blob %d\0" % len(content) + content)
        return content if digest.hexdigest() == oid else self._repo.blob(oid, MAX_SOURCE_BYTES)

    def is_filtered(self, path: str) -> bool:
        return self._has_attributes and path in _filters(self._repo).paths

    @cached_property
    def _has_attributes(self) -> bool:
        local = self._repo.common_dir / "info" / "attributes"
        return any(path.endswith(".gitattributes") for path in self.entries) or local.exists()

    def _entry_on(self, path: str) -> str | None:
        """Return the path itself, or the link or submodule that it leads through."""
        while path and path not in self.entries:
            path = path.rpartition("/")[0]
        return path or None


class DiskTree:
    """The files under a folder. In a checkout, ignored ones are found by their exact path only."""

    def __init__(self, root: Path, repo: Repository | None = None) -> None:
        self._root = root.resolve()
        self._repo = repo
        self._real_folders: dict[str, str | None] = {}
        self._located: dict[str, str | None] = {}

    @cached_property
    def _paths(self) -> list[str]:
        if self._repo:
            listing = self._repo.run_list("ls-files", "--cached", "--others", "--exclude-standard", "-z")
            found = set(listing)
        else:
            found = set()
            for folder, folders, files in os.walk(self._root):
                folders[:] = [name for name in folders if name not in _NOT_SOURCE]
                prefix = Path(folder).relative_to(self._root)
                found.update((prefix / name).as_posix() for name in files)
        return sorted(path for path in found if self.locate(path) == path)

    def paths(self) -> Collection[str]:
        return self._paths

    def locate(self, path: str) -> str | None:
        if path not in self._located:
            self._located[path] = self._locate(path)
        return self._located[path]

    def _locate(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        try:
            if folder not in self._real_folders:
                self._real_folders[folder] = self._real(folder)
            parent = self._real_folders[folder]
            if parent is None or name == ".git":
                return None
            file = self._root / f"{parent}/{name}"
            mode = file.lstat().st_mode
            if stat.S_ISLNK(mode):
                real = self._real(path)
                return real if real and file.is_file() else None
            return f"{parent}/{name}".removeprefix("./") if stat.S_ISREG(mode) else None
        except (OSError, ValueError, RuntimeError):  # Absent, too long, a NUL, or a loop of links.
            return None

    def is_opaque(self, path: str) -> bool:
        try:
            file = self._root / path
            if self._real(path) is None or file.is_symlink() or file.exists():
                return True
        except (OSError, ValueError, RuntimeError):
            return True
        # A submodule that is not checked out, or a file that a sparse checkout leaves out.
        return self._repo is not None and (self._index.is_opaque(path) or path in self._sparse)

    def read(self, path: str) -> bytes | None:
        real = self.locate(path)
        if real is None:
            return None
        file = self._root / real
        try:
            content = file.read_bytes() if file.stat().st_size <= MAX_SOURCE_BYTES else None
        except OSError:
            return None
        return None if content and content.startswith(_LFS_POINTER) else content

    def is_filtered(self, path: str) -> bool:
        return self._repo is not None and path in _filters(self._repo).paths

    @cached_property
    def _index(self) -> GitTree:
        assert self._repo
        return GitTree(self._repo, None)

    @cached_property
    def _sparse(self) -> set[str]:
        assert self._repo
        return set(self._repo.sparse())

    def _real(self, path: str) -> str | None:
        real = (self._root / path).resolve()
        if not real.is_relative_to(self._root):
            return None
        inside = real.relative_to(self._root)
        return None if ".git" in inside.parts else inside.as_posix()
