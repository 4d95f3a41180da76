"""Read and write unified diffs: git's patches, and the hunk that a host saves with a review comment."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from reviewgate.decoding.text import decode

_HUNK_HEADER = r"(?m)^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))?.*\n?"


class Line(Struct, frozen=True, gc=False):
    """One line of a hunk. In the file that lacks it, it has the number of the line that follows it."""

    sign: str
    """`+`, `-` or a space."""
    old_number: int
    number: int
    """The number in the new file."""
    text: str


class Hunk(Struct, frozen=True, dict=True):
    """One `@@` section. Its lines are parsed only when they are asked for."""

    old: range
    new: range
    """The numbers of its lines in the new file. If there are none, the range starts after the gap."""
    body: str

    @property
    def span(self) -> tuple[int, int]:
        """The first and last new line. A deletion is given as the lines on either side of it."""
        return (self.new[0], self.new[-1]) if self.new else (max(self.new.start - 1, 1), self.new.start)

    @cached_property
    def lines(self) -> list[Line]:
        lines, old, new = [], self.old.start, self.new.start
        for row in self.body.removesuffix("\n").split("\n") if self.body else ():
            # With diff.suppressBlankEmpty, an empty line has no sign.
            if row.startswith(("+", "-", " ")) or (new in self.new and not row.startswith("\\")):
                sign = row[0] if row.startswith(("+", "-")) else " "
                lines.append(Line(sign, old, new, readable(row[1:].removesuffix("\r"))))
                old, new = old + (sign != "+"), new + (sign != "-")
        return lines


class Block(Struct, frozen=True):
    """A run of changed lines, with the unchanged ones on either side."""

    removed: list[Line]
    added: list[Line]
    around: list[Line]

    @property
    def span(self) -> tuple[int, int]:
        """The first and last added line. A deletion is given as the lines on either side of it."""
        if self.added:
            return self.added[0].number, self.added[-1].number
        return max(self.removed[0].number - 1, 1), max(self.removed[0].number, 1)


class FileDiff(Struct):
    """What a patch does to one file. A new file has no `old_path`."""

    path: str
    old_path: str | None
    deleted: bool = False
    binary: bool = False
    new_mode: bool = False
    hunks: list[Hunk] = []

    def blocks(self) -> Iterator[Block]:
        for hunk in self.hunks:
            runs = [list(run) for _, run in groupby(hunk.lines, lambda line: line.sign == " ")]
            for index, run in enumerate(runs):
                if run[0].sign != " ":
                    before = runs[index - 1][-3:] if index else []
                    after = runs[index + 1][:3] if index + 1 < len(runs) else []
                    removed = [line for line in run if line.sign == "-"]
                    yield Block(removed, [line for line in run if line.sign == "+"], before + after)


def parse_patch(text: str) -> list[FileDiff]:
    """Parse a patch that git made with `--no-prefix`, and whose stray bytes are escaped as surrogates."""
    files = []
    for section in f"\n{text}".split("\ndiff --git ")[1:]:
        names, *header = section.partition("\n@@ ")[0].split("\n")
        # Unless the file was renamed, the first line holds the same name twice.
        path = _unquote(names[len(names) // 2 + 1 :])
        files.append(FileDiff(path, path, hunks=parse_hunks(f"{section}\n")))
        for line in header:
            _read_header(files[-1], line)
    return files


def parse_hunks(text: str) -> list[Hunk]:
    """Parse the hunks of one file. The last may be cut short, as it is in a saved comment."""
    parts = re.split(_HUNK_HEADER, text)
    return [
        Hunk(_numbers(*parts[n : n + 2]), _numbers(*parts[n + 2 : n + 4]), parts[n + 4])
        for n in range(1, len(parts), 5)
    ]


def readable(text: str) -> str:
    """Decode git's output, whose stray bytes are escaped as surrogates, as a file would be decoded."""
    if text.isascii() or not re.search("[\ufeff\udc80-\udcff]", text):
        return text
    return decode(text.encode("utf-8", "surrogateescape")).text


def _numbers(first: str, count: str | None) -> range:
    start = int(first) + (count == "0")
    return range(start, start + int(count or 1))


def _read_header(file: FileDiff, line: str) -> None:
    if line.startswith("rename to "):
        file.path = _unquote(line.removeprefix("rename to "))
    elif line.startswith("rename from "):
        file.old_path = _unquote(line.removeprefix("rename from "))
    elif line.startswith("new file mode "):
        file.old_path = None
    elif line.startswith("new mode "):
        file.new_mode = True
    elif line.startswith("deleted file mode "):
        file.deleted = True
    elif line.startswith("Binary files "):
        file.binary = True


def _unquote(name: str) -> str:
    """Git writes an unusual path as a C string."""
    if len(name) > 1 and name.startswith('"') and name.endswith('"'):
        raw = codecs.decode(name[1:-1].encode("utf-8", "surrogateescape"), "unicode_escape")
        return raw.encode("latin-1").decode("utf-8", "surrogateescape")
    return name


def write_patch(files: Mapping[str, tuple[bytes | None, bytes]]) -> Iterator[bytes]:
    """Yield the lines of a patch for `git apply`, given each path's old content, or None, and its new."""
    from difflib import diff_bytes, unified_diff

    for path, contents in files.items():
        a, b = _quote(f"a/{path}"), _quote(f"b/{path}")
        yield b"diff --git %s %s\n" % (a, b)
        end = b"\t" * (b" " in a)
        if is_new := contents[0] is None:
            yield b"new file mode 100644\n"
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", content or b"") for content in contents)
        for line in diff_bytes(unified_diff, old, new, b"/dev/null" if is_new else a + end, b + end):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quote(path: str) -> bytes:
    name = os.fsencode(path)
    quoted = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda found: b"\\%03o" % found[0][0], name)
    return name if quoted == name else b'"%s"' % quoted
