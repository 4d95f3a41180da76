"""A source file as text that encodes back to the very same bytes."""

import codecs
import re
from bisect import bisect_right
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from msgspec import Struct

from reviewgate.decoding.text import looks_binary
from reviewgate.workflows.fix.splices import NotFixedError, Splice

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECLARED = rb"\A(?:[^\n]*\n)??[ \t]*(?:#|<\?xml)[^\n]*?coding[:=][ \t]*[\"']?([-\w.]+)"

Block = tuple[int, int, int, int]
"""A range of old lines and one of new lines, from 0 and without their ends."""


class Encoding(Struct, frozen=True):
    name: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.name)
        except UnicodeError:
            raise NotFixedError(
                f"the new text cannot be written in the file's encoding, {self.name}"
            ) from None


class Text:
    """Lines are counted from 0, and end where git ends them, or at a carriage return if no line feed does."""

    def __init__(self, content: str, encoding: Encoding) -> None:
        self.content, self.encoding = content, encoding

    @classmethod
    def decode(cls, data: bytes) -> "Text | None":
        """None for a binary file."""
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        if not mark and looks_binary(data):
            return None
        declared = [name.decode() for name in re.findall(_DECLARED, data[:500])]
        for name in [_MARKS[mark]] if mark else [*declared, "utf-8", "cp1252", "latin-1"]:
            with suppress(UnicodeError, LookupError):
                content = data[len(mark) :].decode(name)
                if mark + content.encode(name) == data:
                    return cls(content, Encoding(name, mark))
        return None

    @cached_property
    def whole_lines(self) -> list[str]:
        end = "\n" if "\n" in self.content else "\r"
        return re.findall(f"[^{end}]*{end}|[^{end}]+", self.content)

    @cached_property
    def lines(self) -> list[str]:
        """Without their endings."""
        return [line.removesuffix("\n").removesuffix("\r") for line in self.whole_lines]

    @cached_property
    def starts(self) -> list[int]:
        """Where each line starts, and then where the text ends."""
        return [0, *accumulate(map(len, self.whole_lines))]

    def line_at(self, offset: int) -> int:
        """The end of a text that ends in a line break is on a line of its own."""
        line = bisect_right(self.starts, offset) - 1
        return line - (line == len(self.lines) and self.is_unterminated)

    @property
    def is_unterminated(self) -> bool:
        return bool(self.lines) and self.lines[-1] == self.whole_lines[-1]

    def with_endings(self, text: str, line: int) -> str:
        """`text` with the line ending that is used at this line."""
        near = min(line, len(self.lines) - 1 - self.is_unterminated)
        ending = self.whole_lines[near][len(self.lines[near]) :] if near >= 0 else "\n"
        return text.replace("\r\n", "\n").replace("\n", ending)

    def splices_to(self, new: "Text") -> tuple[Splice, ...]:
        """What makes the lines of `new` out of ours, keeping our line endings."""
        ours, theirs = (
            [line + "\n" * (line != whole) for line, whole in zip(t.lines, t.whole_lines, strict=True)]
            for t in (self, new)
        )
        return tuple(
            Splice(self.starts[a], self.starts[b], self.with_endings("".join(theirs[c:d]), a))
            for a, b, c, d in changed_blocks(ours, theirs)
        )


def changed_blocks(old: list[str], new: list[str]) -> list[Block]:
    """Where two lists of lines differ, in order."""
    limit = min(len(old), len(new))
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 3000).get_opcodes()
    return [(a + head, b + head, c + head, d + head) for step, a, b, c, d in steps if step != "equal"]
