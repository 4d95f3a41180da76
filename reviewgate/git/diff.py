"""Find what differs between a commit and another, the index or the working tree.

The user's diff settings have no effect: the commands are plumbing, or have options that override them.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from reviewgate.git.repository import Repository

INDEX, WORKTREE = "index", "worktree"
_RENAMES = ("-M", "-l5000")
_HUNKS = ("-p", "-U0", "--inter-hunk-context=0", "--indent-heuristic")
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty")


class Change(Struct, frozen=True):
    """One file's fate. An added file has no `old`, and a deleted one no `new`."""

    old: str | None
    new: str | None


class Patch(Struct, frozen=True):
    """The changed lines by new path."""

    ranges: dict[str, list[tuple[int, int]]]
    binary: dict[str, str]
    """The files that git would not compare as text, each with its old path."""
    renamed: set[str]


def changed_files(repo: Repository, commit: str, target: str) -> list[Change]:
    """In the working tree, untracked files are left out, and files that were only touched may be listed."""
    return list(_changes(repo.run(*_command(commit, target, "--name-status", "-z"))))


def renames_by_commit(repo: Repository, commit: str, head: str) -> list[Change]:
    """Every rename on the way, oldest first, for files that changed too much to be paired at the ends."""
    options = ("--no-commit-id", *_RENAMES, "--diff-filter=R", "--name-status")
    return list(_changes(_each_commit(repo, commit, head, None, *options)))


def blobs_by_path(repo: Repository, commit: str, head: str, limit: int) -> dict[str, list[str]]:
    """The object ids that the first `limit` commits on the way gave to each file, oldest first."""
    listing = _each_commit(repo, commit, head, limit, "--no-commit-id", "--raw", "--diff-filter=AM")
    fields = listing.split("\0")[:-1]
    blobs: dict[str, list[str]] = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, oid, _ = header.split()
        if mode.startswith("100"):
            blobs.setdefault(path, []).append(oid)
    return blobs


def changed_lines(repo: Repository, commit: str, target: str) -> Patch:
    """A deletion is given as the lines on either side of it."""
    options = (*_HUNKS, "--no-prefix", "--diff-filter=d")
    patch = Patch({}, {}, set())
    ranges: list[tuple[int, int]] = []
    path, old, in_header = "", "", False
    for line in repo.run_bytes(*_command(commit, target, *options)).split(b"\n"):
        if line.startswith(b"diff --git "):
            # Unless the file was renamed, the line holds the same name twice.
            names = line.removeprefix(b"diff --git ")
            path, old, in_header = unquote(names[len(names) // 2 + 1 :]), "", True
        elif line.startswith(b"@@ "):
            if in_header:
                ranges, in_header = patch.ranges.setdefault(path, []), False
            first, _, count = line.split(b" ", 3)[2].partition(b",")
            ranges.append(_range(int(first), int(count or 1)))
        elif not in_header:
            continue
        elif line.startswith(b"rename from "):
            old = unquote(line.removeprefix(b"rename from "))
        elif line.startswith(b"rename to "):
            path = unquote(line.removeprefix(b"rename to "))
            patch.renamed.add(path)
        elif line.startswith(b"Binary files "):
            patch.binary[path] = old or path
        elif line.startswith((b"new file mode ", b"new mode ")):
            patch.ranges.setdefault(path, [])
    return patch


def compare_contents(repo: Repository, old: bytes, new: bytes) -> list[tuple[int, int]]:
    """The changed lines of two contents, compared where no attribute of the repository applies."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        files = Path(folder, "old"), Path(folder, "new")
        files[0].write_bytes(old)
        files[1].write_bytes(new)
        options = ("--no-index", "--text", "--diff-algorithm=myers", *_HUNKS, *_PLAIN)
        patch = repo.run_bytes("diff", *options, "--", *map(str, files), check=False)
    hunks = re.findall(rb"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch)
    # Git exits with 1 for a difference and for some failures, so the lack of a hunk proves nothing.
    whole = [] if old == new else [(1, new.count(b"\n") + 1)]
    return [_range(int(first), int(count or 1)) for first, count in hunks] or whole


def _range(start: int, length: int) -> tuple[int, int]:
    return (start, start + length - 1) if length else (max(start, 1), start + 1)


def _each_commit(repo: Repository, commit: str, head: str, limit: int | None, *options: str) -> str:
    if commit == head:
        return ""
    commits = repo.run("rev-list", "--reverse", "--topo-order", "--no-merges", f"{commit}..{head}", "--")
    lines = "".join(f"{sha}\n" for sha in commits.split()[:limit])
    return repo.run("diff-tree", "--stdin", "-r", "-z", *options, stdin=lines)


def _command(commit: str, target: str, *options: str) -> tuple[str, ...]:
    if target in (INDEX, WORKTREE):
        cached = ("--cached",) if target == INDEX else ()
        return ("diff-index", *cached, *_RENAMES, *_PLAIN, *options, commit, "--")
    return ("diff-tree", "-r", *_RENAMES, *_PLAIN, *options, commit, target, "--")


def _changes(listing: str) -> Iterator[Change]:
    fields = iter(listing.split("\0")[:-1])
    for status in fields:
        path = next(fields)
        if status[0] == "R":
            yield Change(path, next(fields))
        else:
            yield Change(None if status == "A" else path, None if status == "D" else path)


def unquote(name: bytes) -> str:
    """A path from a patch's header, where git writes an unusual one as a C string."""
    if len(name) > 1 and name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode("utf-8", "surrogateescape")


PATCH_OPTIONS = (
    "-p",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-prefix",
    "--inter-hunk-context=0",
)


class Line(Struct, frozen=True, gc=False):
    sign: str
    """`+`, `-` or a space."""
    number: int
    """In the new file. A removed line has the number of the one that follows it."""
    text: str


class Block(Struct, frozen=True):
    """A run of changed lines, with the unchanged ones on either side."""

    removed: list[Line]
    added: list[Line]
    around: list[Line]

    @property
    def span(self) -> tuple[int, int]:
        """A deletion is the lines on either side of it."""
        if self.added:
            return self.added[0].number, self.added[-1].number
        return max(self.removed[0].number - 1, 1), max(self.removed[0].number, 1)


class FileDiff(Struct):
    path: str
    old_path: str | None
    """None for a new file."""
    deleted: bool = False
    binary: bool = False
    hunks: list[list[Line]] = []

    def blocks(self) -> Iterator[Block]:
        for hunk in self.hunks:
            runs = [list(run) for _, run in groupby(hunk, lambda line: line.sign == " ")]
            for index, run in enumerate(runs):
                if run[0].sign != " ":
                    before = runs[index - 1][-3:] if index else []
                    after = runs[index + 1][:3] if index + 1 < len(runs) else []
                    removed = [line for line in run if line.sign == "-"]
                    yield Block(removed, [line for line in run if line.sign == "+"], before + after)


def parse_patch(text: str) -> list[FileDiff]:
    """The files of a patch that was made with `PATCH_OPTIONS`."""
    files: list[FileDiff] = []
    number = end = 0
    for line in text.split("\n"):
        if line.startswith("diff --git "):
            # Unless the file was renamed, the line holds the same name twice.
            names = line.removeprefix("diff --git ")
            path = _unquote(names[len(names) // 2 + 1 :])
            files.append(FileDiff(path, path))
        elif not files:
            continue
        elif line.startswith("@@ "):
            first, _, count = line.split(" ", 3)[2].partition(",")
            number = int(first) + (count == "0")
            end = number + int(count or 1)
            files[-1].hunks.append([])
        elif not files[-1].hunks:
            _read_header(files[-1], line)
        elif line.startswith(("+", "-", " ")) or (not line and number < end):
            sign = line[:1] or " "  # With diff.suppressBlankEmpty, an empty line has no sign.
            files[-1].hunks[-1].append(Line(sign, number, readable(line[1:].removesuffix("\r"))))
            number += sign != "-"
    return files


def readable(text: str) -> str:
    """Git's output as the engine reads a file: UTF-8, else Windows-1252."""
    if text.isascii():
        return text
    data = text.encode("utf-8", "surrogateescape")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _read_header(file: FileDiff, line: str) -> None:
    if line.startswith("rename to "):
        file.path = _unquote(line.removeprefix("rename to "))
    elif line.startswith("rename from "):
        file.old_path = _unquote(line.removeprefix("rename from "))
    elif line.startswith("new file mode "):
        file.old_path = None
    elif line.startswith("deleted file mode "):
        file.deleted = True
    elif line.startswith("Binary files "):
        file.binary = True


def _unquote(name: str) -> str:
    return unquote(name.encode("utf-8", "surrogateescape"))
