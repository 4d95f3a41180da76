"""How the engine sees code. Paths are relative to the root, with forward slashes."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

MAX_SOURCE_BYTES = 64 * 2**20
"""Larger files are not read: a finding in one is counted without a check of its lines."""
OWN_FOLDERS = (".reviewgate/", ".claude/review-drops/")
"""Decisions and drops quote code, and are no part of it."""


class Tree(Hashable, Protocol):
    """One state of the files. It never reads outside the root."""

    def paths(self) -> Collection[str]:
        """Every file. This may be slow, so prefer `locate`."""

    def locate(self, path: str) -> str | None:
        """The file that `path` names, after symbolic links. None if there is none under the root."""

    def is_opaque(self, path: str) -> bool:
        """Whether `path` is a folder, or leads into a submodule or through a link to no file of ours."""

    def read(self, path: str) -> bytes | None:
        """The content of a located file, as a reviewer sees it. None if that cannot be had."""

    def is_filtered(self, path: str) -> bool:
        """Whether git stores the file through a filter, so that its lines may be numbered otherwise."""


class History(Hashable, Protocol):
    """The way from a reviewed commit to a snapshot."""

    @property
    def commit(self) -> str:
        """The reviewed commit, in full."""

    @property
    def tree(self) -> Tree:
        """The files as they were reviewed."""

    def renamed(self, path: str) -> str | None:
        """What a file that the snapshot lacks is called now."""

    def touched(self) -> Mapping[str, str | None]:
        """Each file that was added or changed since, with its path at the time; None for a new one."""

    def deleted(self) -> Collection[str]:
        """The files that were deleted since, and not renamed."""

    def versions(self, path: str) -> Iterator[bytes]:
        """The file's content in the first few commits that changed it since."""


class Snapshot(Protocol):
    """The code that is judged: a commit, the index, the working tree, or a folder outside git."""

    @property
    def root(self) -> Path: ...

    @property
    def label(self) -> str:
        """In words: `HEAD (1a2b3c4)`, `the index`, `the working tree`, `the files on disk`."""

    @property
    def commit(self) -> str | None:
        """Its commit, or the one that it builds on."""

    @property
    def tree(self) -> Tree: ...

    @property
    def uncommitted(self) -> Tree | None:
        """The working tree, when HEAD is judged only because the user named nothing."""

    @property
    def is_shallow(self) -> bool:
        """Whether this clone lacks some history."""

    def anchor(self) -> str:
        """A file that exists, for results with no place."""

    def history(self, commit: str) -> History | None:
        """None if the commit is not in this clone."""

    def fork(self, commit: str) -> History | None:
        """From where a commit's work left the main branch. None if it is on that branch, or if unknown."""

    def earlier(self, path: str) -> Sequence[History]:
        """From the file's last few versions, newest first, for a review whose commit is not known."""

    def changed_after(self, path: str, moment: float) -> bool:
        """Whether both the file on disk and the judged commit are later than this time."""

    def changes_since(self, base_rev: str) -> Mapping[str, Sequence[tuple[int, int]]]:
        """The first and last line of every change since the merge base, in order, by path.

        A deletion is the lines on either side of it, and a new file is whole. A binary change has no
        ranges. A new name is a range before the first line.
        """

    def file_changed(self, path: str, commit_a: str, commit_b: str) -> bool | None:
        """Whether the file differs between two commits. None if this clone cannot tell."""
