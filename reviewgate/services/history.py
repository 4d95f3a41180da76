"""The way from a reviewed commit to the code that is judged."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from reviewgate.model.snapshot import MAX_SOURCE_BYTES, Tree
from reviewgate.services import diff
from reviewgate.services.git import Repository

_VERSIONS = 10
_EARLY_COMMITS = 100


class GitHistory:
    """Asks git nothing until a file is missing or a quote is lost."""

    def __init__(
        self, repo: Repository, commit: str, tree: Tree, *, target: str, head: str | None, now: Tree
    ) -> None:
        self.commit = commit
        self.tree = tree
        self._repo = repo
        self._target = target
        self._head = head
        self._now = now

    def renamed(self, path: str) -> str | None:
        if path in self._renames:
            return self._renames[path]
        name = self._stepwise.get(path, path)
        if name != path and self._now.locate(name):
            return name
        # Git pairs neither a file that was moved without `git add`, nor a small one that was also edited.
        namesakes = self._new_by_name.get(name.rpartition("/")[2], [])
        return next((new for new in namesakes if self._resembles(path, new)), None)

    def touched(self) -> Mapping[str, str | None]:
        return self._touched

    def deleted(self) -> Collection[str]:
        return [change.old for change in self._changes if change.old and not change.new]

    def versions(self, path: str) -> Iterator[bytes]:
        for oid in self._early_blobs.get(path, [])[:_VERSIONS]:
            if (content := self._repo.blob(oid, MAX_SOURCE_BYTES)) is not None:
                yield content

    @cached_property
    def _early_blobs(self) -> dict[str, list[str]]:
        return diff.blobs_by_path(self._repo, self.commit, self._head or self.commit, _EARLY_COMMITS)

    @cached_property
    def _changes(self) -> list[diff.Change]:
        return (
            [] if self._target == self.commit else diff.changed_files(self._repo, self.commit, self._target)
        )

    @cached_property
    def _touched(self) -> dict[str, str | None]:
        touched = {change.new: change.old for change in self._changes if change.new}
        if self._target == diff.WORKTREE:
            touched |= dict.fromkeys(untracked(self._repo))
        return dict(sorted(touched.items()))

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {old: new for new, old in self._touched.items() if old and old != new}

    @cached_property
    def _stepwise(self) -> dict[str, str]:
        first_names: dict[str, str] = {}
        for change in diff.renames_by_commit(self._repo, self.commit, self._head or self.commit):
            if change.old and change.new:
                first_names[change.new] = first_names.pop(change.old, change.old)
        return {first: last for last, first in first_names.items()}

    @cached_property
    def _new_by_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for new, old in self._touched.items():
            if old is None:
                names.setdefault(new.rpartition("/")[2], []).append(new)
        return names

    def _resembles(self, old: str, new: str) -> bool:
        before = set((self.tree.read(old) or b"").split())
        return 2 * len(before.intersection((self._now.read(new) or b"").split())) > len(before)


def untracked(repo: Repository) -> list[str]:
    """The files of the working tree that git neither tracks nor ignores."""
    return repo.run_list("ls-files", "--others", "--exclude-standard", "-z")
