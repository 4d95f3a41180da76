"""Edit a source file by ranges of characters, keeping every other byte."""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Literal

from msgspec import Struct

from reviewgate.decoding.text import Decoded, decode, looks_binary
from reviewgate.decoding.values import as_int
from reviewgate.model.member import Json, Member, Source
from reviewgate.sarif.access import array, obj
from reviewgate.sarif.places import Paths, span_of

_DECLARED = rb"\A(?:[^\n]*\n)??[ \t]*(?:#|<\?xml)[^\n]*?coding[:=][ \t]*[\"']?([-\w.]+)"

Block = tuple[int, int, int, int]
"""A range of old lines and one of new lines, from 0 and without their ends."""


class SourceFile:
    """A file's exact text, which `encode` turns back into the same bytes.

    Lines are counted from 0. They end where git ends them, or at a carriage return if there is no line feed.
    """

    def __init__(self, content: str, encoding: Decoded) -> None:
        self.content, self.encoding = content, encoding

    @classmethod
    def decode(cls, data: bytes) -> "SourceFile | None":
        """Return None for a binary file. An encoding that the file declares outranks the detected one."""
        found = decode(data)
        if not found.has_bom and looks_binary(data):
            return None
        for name in () if found.has_bom else re.findall(_DECLARED, data[:500]):
            with suppress(UnicodeError, LookupError):
                declared = Decoded(data.decode(name.decode()), name.decode(), False)
                if declared.encode(declared.text) == data:
                    found = declared
        return cls(found.text, found) if found.encode(found.text) == data else None

    def encode(self, text: str | None = None) -> bytes:
        """Return `text`, or else the content, in this file's encoding."""
        try:
            return self.encoding.encode(self.content if text is None else text)
        except UnicodeError:
            name = self.encoding.encoding.replace("_", "-")
            raise NotFixedError(f"the new text cannot be written in the file's encoding, {name}") from None

    @cached_property
    def whole_lines(self) -> list[str]:
        end = "\n" if "\n" in self.content else "\r"
        return re.findall(f"[^{end}]*{end}|[^{end}]+", self.content)

    @cached_property
    def lines(self) -> list[str]:
        """The lines without their endings."""
        return [line.removesuffix("\n").removesuffix("\r") for line in self.whole_lines]

    @cached_property
    def starts(self) -> list[int]:
        """Where each line starts, and then where the text ends."""
        return [0, *accumulate(map(len, self.whole_lines))]

    def line_at(self, offset: int) -> int:
        """Return the line of an offset. The end of a text that ends in a line break is a line of its own."""
        line = bisect_right(self.starts, offset) - 1
        return line - (line == len(self.lines) and self.is_unterminated)

    @property
    def is_unterminated(self) -> bool:
        return bool(self.lines) and self.lines[-1] == self.whole_lines[-1]

    def with_endings(self, text: str, line: int) -> str:
        """Give `text` the line ending that is used at this line."""
        near = min(line, len(self.lines) - 1 - self.is_unterminated)
        ending = self.whole_lines[near][len(self.lines[near]) :] if near >= 0 else "\n"
        return text.replace("\r\n", "\n").replace("\n", ending)

    def splices_to(self, new: "SourceFile") -> "tuple[Splice, ...]":
        """Return the splices that turn these lines into those of `new`, keeping the line endings."""
        ours, theirs = (
            [line + "\n" * (line != whole) for line, whole in zip(t.lines, t.whole_lines, strict=True)]
            for t in (self, new)
        )
        return tuple(
            Splice(self.starts[a], self.starts[b], self.with_endings("".join(theirs[c:d]), a))
            for a, b, c, d in changed_blocks(ours, theirs)
        )


def changed_blocks(old: list[str], new: list[str]) -> list[Block]:
    """Return the blocks in which two lists of lines differ, in order."""
    limit = min(len(old), len(new))
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 3000).get_opcodes()
    return [(a + head, b + head, c + head, d + head) for step, a, b, c, d in steps if step != "equal"]


class NotFixedError(Exception):
    """One fix cannot be made. The message is the reason that the user reads."""


class RefusedError(NotFixedError):
    """The fix cannot be made as it is written, whatever the code is like."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"refused: {reason}")


class Splice(Struct, frozen=True, order=True):
    """`text` takes the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str

    def clashes(self, other: "Splice") -> bool:
        """Equal splices are one edit. Of those that only touch, an insertion must be whole lines."""
        if self == other or self.end < other.start or other.end < self.start:
            return False
        if self.start < other.end and other.start < self.end:
            return True
        return any(each.start == each.end and not each.text.endswith(("\n", "\r")) for each in (self, other))


def apply(text: str, splices: Iterable[Splice]) -> str:
    """Make splices that do not clash. Insertions at one point keep their order."""
    parts, done = [], 0
    for splice in sorted(dict.fromkeys(splices), key=lambda each: (each.start, each.end)):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]])


def shift(start: int, made: Iterable[Splice]) -> int:
    """Return where a position is once the splices are made."""
    return start + sum(len(each.text) - (each.end - each.start) for each in made if each.end <= start)


def carry(splices: Iterable[Splice], history: Sequence[frozenset[Splice]]) -> tuple[Splice, ...] | None:
    """Move splices past the earlier ones, and drop those already made. Return None if one is in the way."""
    left = tuple(splices)
    for made in history:
        left = tuple(splice for splice in left if splice not in made)
        if any(splice.clashes(other) for splice in left for other in made):
            return None
        starts = (shift(splice.start, made) for splice in left)
        left = tuple(Splice(at, at + s.end - s.start, s.text) for at, s in zip(starts, left, strict=True))
    return left


Unit = Literal["utf-32-le", "utf-16-le", "utf-8"]
"""The encoding whose code units a tool counts. Those of UTF-32 are characters."""

_WIDTH: dict[Unit, int] = {"utf-32-le": 4, "utf-16-le": 2, "utf-8": 1}
_STATED: dict[str, Unit] = {"unicodeCodePoints": "utf-32-le", "utf16CodeUnits": "utf-16-le"}
_UNITS_OF_TOOL: dict[str, tuple[Unit, ...]] = {
    "ruff": ("utf-32-le",),
    "eslint": ("utf-16-le",),
    "semgrep": ("utf-8", "utf-32-le"),
}


class Replacement(Struct, frozen=True):
    path: str | None
    region: Json
    inserted: Json


def replacements_of(member: Member) -> list[Replacement]:
    """Return the first fix that is literal throughout. Unlike `member.edits`, it may hold offsets."""
    for fix in array(member.raw.get("fixes")):
        paths = Paths(member.source.run)
        found = [
            Replacement(
                paths.of(obj(change).get("artifactLocation")) or member.path,
                obj(each, "deletedRegion"),
                obj(each, "insertedContent"),
            )
            for change in array(obj(fix).get("artifactChanges"))
            for each in array(obj(change).get("replacements"))
        ]
        if found and all(span_of(each.region)[0] or _offsets(each.region) for each in found):
            return found
    return []


def units_of(source: Source) -> tuple[Unit, ...]:
    """Return the units that a source's columns may count. If there are several, the code decides."""
    if stated := _STATED.get(str(source.run.get("columnKind"))):
        return (stated,)
    if source.format == "rdjson":
        return ("utf-8",)
    return _UNITS_OF_TOOL.get(source.tool.lower().partition(" ")[0], ("utf-32-le", "utf-16-le"))


def to_splice(replacement: Replacement, text: SourceFile, unit: Unit, source: Source) -> Splice | None:
    """Place a replacement in the text, or return None if the text has no such place."""
    span, new = to_span(replacement.region, text, unit), _inserted(replacement.inserted, text)
    if span is None or new is None:
        return None
    first, _, left, right = span_of(replacement.region)
    # Such a region stops before its line break. A tool that sends one all the same wants no blank line.
    is_comment = source.format in ("github-comments", "gitlab-comments")
    if first and not (left or right) and not is_comment and span[1] < len(text.content):
        new = new.replace("\r\n", "\n").removesuffix("\n")
    return Splice(*span, new)


def to_span(region: Json, text: SourceFile, unit: Unit) -> tuple[int, int] | None:
    """Return a region's first character and the one after its last, if the text has such a place."""
    first, last, left, right = span_of(region)
    if first and last:
        start, end = _position(text, first - 1, left or 1, unit), _position(text, last - 1, right, unit)
    elif offsets := _offsets(region):
        kind, *ends = offsets
        start, end = (_byte(text, at) if kind == "byte" else _index(text.content, at, unit) for at in ends)
    else:
        return None
    return None if start is None or end is None or end < start else (start, end)


def _offsets(region: Json) -> tuple[str, int, int] | None:
    for kind in ("char", "byte"):
        start, length = as_int(region.get(f"{kind}Offset")), as_int(region.get(f"{kind}Length")) or 0
        if start is not None and start >= 0 and length >= 0:
            return kind, start, start + length
    return None


def _position(text: SourceFile, line: int, column: int | None, unit: Unit) -> int | None:
    if line >= len(text.lines):
        return len(text.content) if (line, column) == (len(text.lines), 1) else None
    if column is None:
        return text.starts[line] + len(text.lines[line])
    index = _index(text.whole_lines[line], column - 1, unit)
    if index is None:
        return None
    return text.starts[line + 1] if index > len(text.lines[line]) else text.starts[line] + index


def _index(text: str, units: int, unit: Unit) -> int | None:
    if unit == "utf-32-le" or text.isascii():
        return units if units <= len(text) else None
    return _characters(text.encode(unit), units * _WIDTH[unit], unit)


def _byte(text: SourceFile, offset: int) -> int | None:
    """Byte offsets count the byte order mark, and character offsets do not."""
    name, mark = text.encoding.encoding, text.encode("")
    return _characters(text.content.encode(name), max(offset - len(mark), 0), name)


def _characters(data: bytes, size: int, encoding: str) -> int | None:
    try:
        return len(data[:size].decode(encoding)) if size <= len(data) else None
    except UnicodeError:  # In the middle of a character.
        return None


def _inserted(content: Json, text: SourceFile) -> str | None:
    if "text" in content or "binary" not in content:
        new = content.get("text", "")
        return new if isinstance(new, str) else None
    try:
        return base64.b64decode(content["binary"], validate=True).decode(text.encoding.encoding)
    except (ValueError, TypeError):
        return None
