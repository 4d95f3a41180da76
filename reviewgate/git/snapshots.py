"""Open the code that findings are verified against, with the history that leads to it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from reviewgate.decoding.text import decode_text, looks_binary
from reviewgate.git import diff
from reviewgate.git.likeness import Phrases, is_within, phrases
from reviewgate.git.repository import Repository
from reviewgate.git.trees import DiskTree, GitTree
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.snapshot import MAX_SOURCE_BYTES, History, Snapshot, Tree

MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_VERSIONS = 10
_EARLY_COMMITS = 100
_DEEPEN = (
    "Fetch the whole history: set fetch-depth: 0 on actions/checkout, or GIT_DEPTH: 0 on GitLab, "
    "or run git fetch --unshallow."
)
_MOST_NEW = 200
"""With more new files than this, none is read to see whether it is a reformatted old one."""
_NEW_NAME = (-2, -2)
"""A rename counts as a change near line 1 alone, which is where tools report on a whole file."""
_EARLIER = 10
_READMES = ("README.md", "README.rst", "README.txt", "README", "readme.md")


def open_snapshot(repo: Repository | None, root: Path, against: str | None) -> Snapshot:
    """Open a commit, `index` or `worktree`; by default HEAD, or the working tree before the first commit."""
    if repo is None:
        if against not in (None, diff.WORKTREE):
            raise ReviewgateError(
                f"--against {against} needs a git repository",
                remedy="Run it in a checkout, or leave the option out to use the files on disk.",
                where=str(root),
            )
        return DiskSnapshot(root)
    if against == diff.INDEX:
        return GitSnapshot(repo, diff.INDEX, "the index", GitTree(repo, None))
    commit = None if against == diff.WORKTREE else repo.resolve("HEAD" if against is None else against)
    disk = DiskTree(repo.root, repo)
    if commit is None:
        if against not in (None, diff.WORKTREE):
            raise _unknown(repo, "--against", against or "")
        return GitSnapshot(repo, diff.WORKTREE, "the working tree", disk)
    name = against or "HEAD"
    label = commit[:7] if commit.startswith(name) else f"{name} ({commit[:7]})"
    return GitSnapshot(repo, commit, label, GitTree(repo, commit), disk if against is None else None)


class DiskSnapshot:
    """A folder outside git, which has no history."""

    label = "the files on disk"
    commit = None
    uncommitted = None
    is_shallow = False

    def __init__(self, root: Path) -> None:
        self.root = root
        self.tree = DiskTree(root)

    def anchor(self) -> str:
        return _anchor(self.tree)

    def history(self, commit: str) -> History | None:
        return None

    def fork(self, commit: str) -> History | None:
        return None

    def earlier(self, path: str) -> Sequence[History]:
        return ()

    def changed_after(self, path: str, moment: float) -> bool:
        return False

    def changes_since(self, base_rev: str) -> Mapping[str, Sequence[tuple[int, int]]]:
        raise ReviewgateError(
            f"--base {base_rev} needs a git repository",
            remedy="Run it in a checkout, or use --baseline.",
            where=str(self.root),
        )

    def file_changed(self, path: str, commit_a: str, commit_b: str) -> bool | None:
        return None


class GitSnapshot:
    """A commit, the index or the working tree."""

    def __init__(
        self, repo: Repository, target: str, label: str, tree: Tree, uncommitted: Tree | None = None
    ) -> None:
        self.root = repo.root
        self.label = label
        self.tree = tree
        self.uncommitted = uncommitted
        self.commit = repo.resolve("HEAD") if target in (diff.INDEX, diff.WORKTREE) else target
        self.is_shallow = repo.is_shallow
        self._repo = repo
        self._target = target
        self._commits: dict[str, str | None] = {}
        self._trees = {target: tree} if isinstance(tree, GitTree) else {}
        self._histories: dict[str, History] = {}
        self._forks: dict[str, History | None] = {}

    def anchor(self) -> str:
        return _anchor(self.tree)

    def history(self, commit: str) -> History | None:
        full = self._resolve(commit)
        if full is None:
            return None
        if full not in self._histories:
            self._histories[full] = GitHistory(
                self._repo, full, self._tree_of(full), target=self._target, head=self.commit, now=self.tree
            )
        return self._histories[full]

    def fork(self, commit: str) -> History | None:
        if commit not in self._forks:
            main = next(filter(None, map(self._resolve, MAIN_BRANCHES)), None)
            base = self._repo.merge_base(main, commit) if main else None
            self._forks[commit] = self.history(base) if base and base != commit else None
        return self._forks[commit]

    def earlier(self, path: str) -> Sequence[History]:
        if self.commit is None or "\0" in path:
            return ()
        query = ("log", f"-{_EARLIER}", "--format=%P", self.commit, "--", f":(literal){path}")
        commits = dict.fromkeys([self.commit, *self._repo.run(*query, check=False).split()])
        return [each for each in map(self.history, commits) if each and each.tree.locate(path)]

    def changed_after(self, path: str, moment: float) -> bool:
        try:
            return (self.root / path).stat().st_mtime > moment and self._committed_at > moment
        except OSError:
            return False

    @cached_property
    def _committed_at(self) -> int:
        return int(self._repo.run("rev-list", "-1", "--timestamp", self.commit or "HEAD").split()[0])

    def changes_since(self, base_rev: str) -> Mapping[str, Sequence[tuple[int, int]]]:
        base = self._merge_base(base_rev)
        files = diff.changed_lines(self._repo, base, self._target)
        changes: dict[str, list[tuple[int, int]]] = {}
        for file in files:
            if file.hunks or file.new_mode or file.old_path is None:
                changes.setdefault(file.path, []).extend(hunk.span for hunk in file.hunks)
        added = untracked(self._repo) if self._target == diff.WORKTREE else ()
        # Git also calls UTF-16 binary, and any file marked `-diff`, which must not hide a change.
        binary = {file.path: file.old_path or file.path for file in files if file.binary}
        for path, old_path in (dict.fromkeys(added, "") | binary).items():
            new = _as_utf8(self.tree.read(path))
            old = _as_utf8(self._tree_of(base).read(old_path)) if new and old_path else b""
            if old:
                changes[path] = diff.compare_contents(self._repo, old, new)
            else:
                changes[path] = [(1, new.count(b"\n") + (not new.endswith(b"\n")))] if new else []
        renamed = (file.path for file in files if file.old_path not in (None, file.path))
        return changes | {path: [_NEW_NAME, *changes.get(path, ())] for path in renamed}

    def file_changed(self, path: str, commit_a: str, commit_b: str) -> bool | None:
        first, second = self._resolve(commit_a), self._resolve(commit_b)
        if first is None or second is None:
            return None
        if first == second:
            return False
        before, after = (self._tree_of(commit).entries.get(path) for commit in (first, second))
        if before is None or after is None:
            return None if before is after else True
        return before[1] != after[1]

    def _resolve(self, commit: str) -> str | None:
        if commit not in self._commits:
            self._commits[commit] = self._repo.resolve(commit)
        return self._commits[commit]

    def _tree_of(self, commit: str) -> GitTree:
        return self._trees.setdefault(commit, GitTree(self._repo, commit))

    def _merge_base(self, rev: str) -> str:
        if self._repo.resolve(rev) is None:
            raise _unknown(self._repo, "--base", rev)
        base = self._repo.merge_base(rev, self.commit) if self.commit else None
        if base is None:
            shallow = self._repo.is_shallow
            raise ReviewgateError(
                f"--base {rev} has no merge base with {self.label}" + " in this shallow clone" * shallow,
                remedy=_DEEPEN if shallow else "Name the branch that this one started from.",
            )
        return base


class GitHistory:
    """The way from an earlier commit to the snapshot. Git is asked only once a file or quote is missing."""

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
        return next((new for new in namesakes if self._resembles(path, new)), None) or self._reformatted(path)

    def _reformatted(self, path: str) -> str | None:
        """Return the one new file that holds the same code in another layout."""
        old = _phrases_of(self.tree, path) if not self._now.locate(path) else None
        alike = self._new_phrases.items() if old else ()
        found = [name for name, new in alike if old and is_within(old, new) and is_within(new, old)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _new_phrases(self) -> dict[str, Phrases]:
        names = [new for new, old in self._touched.items() if old is None]
        return {name: _phrases_of(self._now, name) for name in names} if len(names) <= _MOST_NEW else {}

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


def _phrases_of(tree: Tree, path: str) -> Phrases:
    return phrases(_as_utf8(tree.read(path)).decode(errors="replace"))


def untracked(repo: Repository) -> list[str]:
    """List the files of the working tree that git neither tracks nor ignores."""
    return repo.run_list("ls-files", "--others", "--exclude-standard", "-z")


def _unknown(repo: Repository, option: str, rev: str) -> ReviewgateError:
    if repo.resolve(f"origin/{rev}"):
        remedy = f"Did you mean origin/{rev}?"
    elif repo.is_shallow:
        remedy = f"This clone is shallow. {_DEEPEN}"
    else:
        remedy = "Check the name, or fetch it. In CI, set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)."
    return ReviewgateError(f"{option} {rev} names no commit of this repository", remedy=remedy)


def _anchor(tree: Tree) -> str:
    for name in _READMES:
        if found := tree.locate(name):
            return found
    return min(tree.paths(), key=lambda path: (path[0] == ".", path.count("/"), path), default=_READMES[0])


def _as_utf8(content: bytes | None) -> bytes:
    """Return the content as UTF-8, or nothing for a file that is absent or binary."""
    if content and content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode_text(content, "").encode()
    return b"" if not content or looks_binary(content) else content


def remembering(snapshot: Snapshot) -> Snapshot:
    """Return a copy that keeps what it has read, so that the same code can be judged again after a fix."""

    def cached(original: Any, *methods: str) -> Any:
        copied = copy(original)
        vars(copied).update({name: cache(getattr(original, name)) for name in methods})
        return copied

    held: Snapshot = cached(snapshot, "changes_since", "changed_after")
    dirty = snapshot.uncommitted and cached(snapshot.uncommitted, "read")
    vars(held).update(tree=cached(snapshot.tree, "read"), uncommitted=dirty)
    return held
