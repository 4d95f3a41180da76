"""Read git's patches whole, with the text of every line."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from reviewgate.services.diff import unquote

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
