"""Escape lines for a terminal, wrap them to its width, and then colour them."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

from reviewgate.writers.common.escape import clip, one_line, printable, terminal

Span = str | tuple[str, str]
"""Text, or text and the name of its style."""

_ONE_CELL = r"[ -\u02ff\u2010-\u2027\u2190-\u21ff\u2500-\u257f✓✗]*"
"""These cover our own words and signs, so that most reports need not import wcwidth."""
_STYLES = {
    "bold": "1",
    "dim": "2",
    "bad": "31",
    "good": "32",
    "warn": "33",
    "command": "36",
    "critical": "1;31",
    "high": "31",
    "medium": "33",
    "low": "34",
    "info": "2",
    "FAIL": "1;7;31",
    "CONDITIONAL": "1;7;33",
    "PASS": "1;7;32",
}


def columns(text: str) -> int:
    """Count the cells that text takes: two for a Chinese character, none for an accent."""
    if text.isascii() or re.fullmatch(_ONE_CELL, text):
        return len(text)
    from wcwidth import wcswidth

    width: int = wcswidth(text)
    return width if width >= 0 else len(text)  # A control character has no width to tell.


def _pieces(word: str) -> Iterator[str]:
    """Split a word at each wide character. Paths and other long words stay whole."""
    start = 0
    if not word.isascii():
        for n, char in enumerate(word):
            if n > start and char.isalnum() and east_asian_width(char) == "W":
                yield word[start:n]
                start = n
    yield word[start:]


def wrap(text: str, width: int) -> list[str]:
    lines, used = [""], 0
    for word in text.split(" "):
        for n, piece in enumerate(_pieces(word)):
            gap, size = int(used > 0 and n == 0), columns(piece)
            if used and used + gap + size > width:
                lines.append("")
                used = gap = 0
            lines[-1] += " " * gap + piece
            used += gap + size
    return lines


class Screen:
    """Collects the lines of a text report. Everything that it is given is escaped."""

    def __init__(self, width: int, color: bool) -> None:
        self.width = min(max(width, 40), 120)
        self.color = color
        self.lines: list[str] = []

    def line(self, *spans: Span) -> None:
        """Add one line, however long."""
        painted = []
        for span in spans:
            text, style = (span, "") if isinstance(span, str) else span
            text = terminal(text).replace("\n", "\\n")
            painted.append(f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.color and style and text else text)
        self.lines.append("".join(painted).rstrip())

    def brief(self, *spans: Span, tail: str, style: str = "") -> None:
        """Add one line that ends in as much of `tail` as fits."""
        room = max(self.width - sum(columns(_text(span)) for span in spans), 30)
        tail = one_line(tail, room)
        while columns(tail) > room:
            tail = clip(tail, len(tail) - 1)
        self.line(*spans, (tail, style))

    def prose(self, *lead: Span, text: str, style: str = "", limit: int = 600) -> None:
        """Add text that is wrapped beside `lead`."""
        indent = sum(columns(_text(span)) for span in lead)
        for n, line in enumerate(wrap(one_line(text, limit), max(self.width - indent, 20))):
            self.line(*((" " * indent,) if n else lead), (line, style))

    def verbatim(self, *lead: Span, text: str, most: int = 6) -> None:
        """Add text whose line breaks matter, such as a replacement."""
        indent = sum(columns(_text(span)) for span in lead)
        lines = printable(text[:4000]).expandtabs(4).split("\n")
        for n, line in enumerate(lines[:most] + ["…"] * (len(lines) > most)):
            self.line(*((" " * indent,) if n else lead), clip(line, max(self.width - indent, 20)))

    def code(self, indent: str, lines: Sequence[tuple[int | None, str]]) -> None:
        """Add a code frame, whose lines are numbered."""
        digits = max((len(str(n)) for n, _ in lines if n), default=0)
        for n, code in lines:
            room = self.width - len(indent) - digits - 3
            self.line((f"{indent}{n or '':>{digits}} │ ", "dim"), clip(printable(code), room))

    def heading(self, title: str, aside: str = "", style: str = "bold") -> None:
        self.gap()
        self.line((title, style), (f"  {aside}" if aside else "", "dim"))

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def table(self, rows: Sequence[Sequence[Span]], align: str) -> None:
        """Add columns, each aligned as its character of `align` says: `<` or `>`."""
        widths = [max(columns(_text(row[n])) for row in rows) for n in range(len(align))]
        for row in rows:
            spans: list[Span] = []
            for cell, width, side in zip(row, widths, align, strict=True):
                pad = " " * (width - columns(_text(cell)))
                spans += ("  ", cell, pad) if side == "<" else ("  ", pad, cell)
            self.line(*spans[1:])


def _text(span: Span) -> str:
    return span if isinstance(span, str) else span[0]
