"""A snapshot that goes on showing the files as it first read them, while the fixes change them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from reviewgate.api.project import Project
from reviewgate.model.snapshot import History, Snapshot, Tree


def hold(project: Project) -> None:
    """Keep the code that is judged from now on, so that it can be judged again after the fixes."""
    project.snapshot = _HeldSnapshot(project.snapshot)


class _HeldTree:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._read = tree, cache(tree.read)

    def paths(self) -> Collection[str]:
        return self._tree.paths()

    def locate(self, path: str) -> str | None:
        return self._tree.locate(path)

    def is_opaque(self, path: str) -> bool:
        return self._tree.is_opaque(path)

    def read(self, path: str) -> bytes | None:
        return self._read(path)

    def is_filtered(self, path: str) -> bool:
        return self._tree.is_filtered(path)


class _HeldSnapshot:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._changes = snapshot, cache(snapshot.changes_since)
        self.root, self.label, self.commit = snapshot.root, snapshot.label, snapshot.commit
        self._changed_after = cache(snapshot.changed_after)
        self.is_shallow = snapshot.is_shallow
        self.tree = _HeldTree(snapshot.tree)
        self.uncommitted = snapshot.uncommitted and _HeldTree(snapshot.uncommitted)

    def anchor(self) -> str:
        return self._snapshot.anchor()

    def history(self, commit: str) -> History | None:
        return self._snapshot.history(commit)

    def earlier(self, path: str) -> Sequence[History]:
        return self._snapshot.earlier(path)

    def changed_after(self, path: str, moment: float) -> bool:
        return self._changed_after(path, moment)

    def changes_since(self, base_rev: str) -> Mapping[str, Sequence[tuple[int, int]]]:
        return self._changes(base_rev)

    def file_changed(self, path: str, commit_a: str, commit_b: str) -> bool | None:
        return self._snapshot.file_changed(path, commit_a, commit_b)
