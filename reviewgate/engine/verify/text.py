"""A source file as lines, and as one string without whitespace."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, compress, count
from sys import intern
from zlib import crc32

import msgspec
from msgspec import Struct

from reviewgate.decoding import text as decoding
from reviewgate.engine.verify.tokens import CLOSES, OPENS, View, is_lexed, reduce, suffix

CODE_LINES = 12
_CODE_CHARS = 4000
"""Minified code is cut, or every finding on its one line would carry the whole file."""
_SHARED_FROM = 10_000
_REDUCED_AT_ONCE = 1000
"""So many lines. Reducing takes many times the memory of its text."""
_ASCII_SPACES = b" \t\r\f\v\x1c\x1d\x1e\x1f"


def squash(text: str) -> str:
    """The text without whitespace."""
    return "".join(text.split())


def _shared(lines: list[str]) -> list[str]:
    """The versions and views of a long file have most lines in common, and keep one copy of each."""
    return lines if len(lines) < _SHARED_FROM else list(map(intern, lines))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def decode(content: bytes | None, path: str = "") -> "Text | None":
    """Return a source file's text, or None if the file is absent or binary."""
    if content is None or decoding.is_binary(content):
        return None
    decoded = decoding.decode(content)
    if is_notebook(path) and not decoded.guessed:
        return _cells(decoded.text, path)
    return Text(decoded.text, path, guessed=decoded.guessed)


@lru_cache(maxsize=16)
def is_notebook(path: str) -> bool:
    return suffix(path) == ".ipynb"


def _cells(notebook: str, path: str) -> "Text | None":
    """What a notebook's cells hold, the code first. None if it is damaged."""

    class Cell(Struct):
        cell_type: str = ""
        source: str | list[str] = ""

    class Notebook(Struct):
        cells: list[Cell]

    try:
        cells = msgspec.json.decode(notebook, type=Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        return None
    cells.sort(key=lambda cell: cell.cell_type != "code")
    return Text("".join("".join(cell.source) + "\n" for cell in cells), path)


def bracket_balance(marked: str) -> tuple[int, int]:
    """Of a view's text: how many brackets it leaves open, and how many it closes after its last token."""
    depth = 0
    for mark in re.findall(f"[{OPENS}{CLOSES}]", marked):
        depth = depth + 1 if mark == OPENS else max(depth - 1, 0)
    return depth, marked.count(CLOSES, len(marked.rstrip()))


class Text:
    """Lines are numbered from 1, and end where git and editors end them: not at a form feed."""

    def __init__(self, text: str, path: str = "", *, guessed: bool = False) -> None:
        self.path = path
        self.guessed = guessed
        """Its encoding is unknown, so only its ASCII can be trusted."""
        if "\r" in text:
            text = text.replace("\r\n" if "\n" in text else "\r", "\n")
        self.is_lexed = is_lexed(text)
        self.lines = _shared(text.removesuffix("\n").split("\n")) if text else []
        self._runs: dict[tuple[str, ...], list[int]] = {}
        self._breaks: dict[int, set[int]] = {}

    @cached_property
    def keys(self) -> list[str]:
        """Each line without whitespace."""
        text = "\n".join(self.lines)
        if not text or not text.isascii():
            return _shared([squash(line) for line in self.lines])
        return _shared(text.encode().translate(None, _ASCII_SPACES).decode().split("\n"))

    @cached_property
    def joined(self) -> str:
        return "".join(self.keys)

    @cached_property
    def starts(self) -> Sequence[int]:
        """Where each line starts in `joined`, and then where the last ends."""
        return array("I", accumulate(map(len, self.keys), initial=0))

    @cached_property
    def filled(self) -> Sequence[int]:
        """The numbers of the lines that are not blank."""
        return array("I", compress(count(1), self.keys))

    @cached_property
    def repeats(self) -> dict[str, list[int]]:
        """The numbers of the lines that stand more than once, by key."""
        first: dict[str, int] = {}
        index: dict[str, list[int]] = {}
        for number, key in enumerate(self.keys, 1):
            if key in index:
                index[key].append(number)
            elif key in first:
                index[key] = [first[key], number]
            else:
                first[key] = number
        return index

    @cached_property
    def lines_by_word(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, line in enumerate(self.lines, 1):
            for word in set(words(line)):
                index.setdefault(word, []).append(number)
        return index

    def reduced(self, view: View) -> "Text":
        size = len(self.lines) or 1
        step = size if view == "code" else _REDUCED_AT_ONCE  # Only the lexer looks beyond a line.
        parts = ("\n".join(self.lines[start : start + step]) for start in range(0, size, step))
        return Text("".join([reduce(part, self.path, view) + "\n" for part in parts]), self.path)

    def between(self, start: int, end: int) -> str:
        """The text at these offsets of `joined`, with its white space and that which follows it."""
        first, last = self.line_at(start), self.line_at(end - 1)
        text = "\n".join(self.lines[first - 1 : last + 20])
        found = re.match(
            rf"(?:\s*+\S){{{start - self.starts[first - 1]}}}\s*+((?:\S\s*+){{{end - start}}})", text
        )
        return found[1] if found else ""

    def line_at(self, offset: int) -> int:
        """The line that holds this character of `joined`."""
        return bisect_right(self.starts, offset)

    def starts_line(self, offset: int) -> bool:
        return self.starts[self.line_at(offset) - 1] == offset

    def splits_word(self, offset: int) -> bool:
        """Whether this offset of `joined` lies inside a name or a number."""
        pair = self.joined[offset - 1 : offset + 1] if offset else ""
        if len(pair) < 2 or not pair.replace("_", "a").isalnum():
            return False
        line = self.line_at(offset)
        if line not in self._breaks:
            self._breaks[line] = {0, *accumulate(map(len, self.lines[line - 1].split()))}
        return offset - self.starts[line - 1] not in self._breaks[line]

    def filled_between(self, first: int, last: int, limit: int) -> list[int]:
        start = bisect_left(self.filled, first)
        return list(self.filled[start : min(bisect_right(self.filled, last), start + limit)])

    def excerpt(self, first: int, last: int) -> tuple[str, int, int]:
        """The code of these lines, how often it stands earlier, and how often in all."""
        if first == last:
            code = self.lines[first - 1][:_CODE_CHARS]
            places = self.repeats.get(self.keys[first - 1])
        else:
            last = min(last, first + CODE_LINES - 1)
            code = "\n".join([line[:_CODE_CHARS] for line in self.lines[first - 1 : last]])[:_CODE_CHARS]
            places = self._places(tuple(filter(None, self.keys[first - 1 : last])) or ("",))
        return (code, bisect_left(places, first), len(places)) if places else (code, 0, 1)

    def _places(self, run: tuple[str, ...]) -> list[int] | None:
        """The first line of each copy of these lines, blank ones aside. None if one of them is unique."""
        if len(run) == 1:
            return self.repeats.get(run[0])
        if not all(map(self.repeats.__contains__, run)):
            return None
        if run not in self._runs:
            _, rarest = min((len(self.repeats[key]), index) for index, key in enumerate(run))
            places = self._runs[run] = []
            for line in self.repeats[run[rarest]]:
                start = bisect_left(self.filled, line) - rarest
                numbers = self.filled[start : start + len(run)] if start >= 0 else []
                if tuple([self.keys[number - 1] for number in numbers]) == run:
                    places.append(numbers[0])
        return self._runs[run]


_WIDTH = 60
_SHORT = "-"


def surroundings(joined: str, start: int, end: int) -> str:
    """`BEFORE:AFTER` for this span of a file without whitespace. Decisions and baselines store it."""
    before, after = joined[start - _WIDTH : start], joined[end : end + _WIDTH]
    if start >= _WIDTH == len(after) and before.isascii() and after.isascii():  # This runs for every member.
        return "%06x:%06x" % (crc32(before.encode()) >> 8, crc32(after.encode()) >> 8)  # noqa: UP031
    return f"{_side(joined[max(start - _WIDTH, 0) : start])}:{_side(joined[end : end + _WIDTH])}"


def is_short(side: str) -> bool:
    """Whether the file's edge cut this side off, so that it proves nothing by itself."""
    return side.startswith(_SHORT)


def _side(code: str) -> str:
    return f"{_SHORT * (len(code) < _WIDTH)}{crc32(code.encode('utf-8', 'replace')) >> 8:06x}"
