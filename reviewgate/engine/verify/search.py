"""Finds a pattern in a file."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from reviewgate.engine.verify.quotes import IMPORT, Pattern, literal, may_be_joined, readings, reduced
from reviewgate.engine.verify.text import Text, bracket_balance, words
from reviewgate.engine.verify.tokens import View

_MOST_CHECKED = 200
_INDEXED_FROM = 300_000
"""In files with more characters, only the lines that hold the pattern's rarest word are searched."""


class Match(NamedTuple):
    """Its lines, and its offsets in `Text.joined`."""

    first: int
    last: int
    start: int
    end: int

    def distance(self, first: int, last: int) -> int:
        """In lines; 0 if they overlap."""
        return max(self.first - last, first - self.last, 0)

    def is_whole_lines(self, text: Text) -> bool:
        return self.start == text.starts[self.first - 1] and self.end == text.starts[self.last]


class Hits(NamedTuple):
    """The reading of a quote that a file holds, and where."""

    pattern: Pattern
    matches: list[Match]
    cut: bool
    """The quote starts or ends inside a word."""


class Finder:
    """Searches one file, once for each pattern."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._found: dict[tuple[tuple[str, ...], int, bool], list[Match]] = {}
        self._quotes: dict[str, Hits | None] = {}
        self._views: dict[View, Finder] = {}

    def view(self, view: View) -> "Finder":
        if view not in self._views:
            self._views[view] = Finder(self.text.reduced(view))
        return self._views[view]

    def tokens(self, quote: str) -> Hits | None:
        """Where the quote's names and values stand, however they are laid out. It is slower than `quote`."""
        views: tuple[View, ...] = ("text", "code", "words")
        for view in views:
            for reading in readings(quote):
                if (pattern := reduced(reading, self.text.path, view)).words:
                    cut = may_be_joined(reading.source)
                    if matches := self.view(view).find_closed(pattern, cut):
                        return Hits(pattern, matches, cut)
        return self.imports(quote)

    def imports(self, quote: str) -> Hits | None:
        """Formatters sort imports, so lines that hold one are sought in any order. The first one is given."""
        lines = quote.splitlines()
        if len(lines) < 2 or not any(re.match(IMPORT, line) for line in lines):
            return None
        patterns = (reduced(literal(line), self.text.path, "code") for line in lines)
        found = [Hits(each, self.view("code").find(each), False) for each in patterns if each.words]
        return found[0] if found and all(hits.matches for hits in found) else None

    def holds(self, quote: str) -> bool:
        return bool(self.quote(quote) or self.tokens(quote))

    def find_closed(self, pattern: Pattern, cut: bool) -> list[Match]:
        """In a view: the matches that close their brackets as the pattern does, so gained no argument."""
        matches = self.find(pattern, cut)
        opened, closed = bracket_balance(pattern.source)
        if not closed or len(pattern.pieces) > 1 or len(matches) > _MOST_CHECKED:
            return matches
        balances = (bracket_balance(self.text.between(match.start, match.end)) for match in matches)
        return [m for m, now in zip(matches, balances, strict=True) if now[0] <= opened or now[1] >= closed]

    def quote(self, quote: str) -> Hits | None:
        """The first reading that the file holds, whole words before cut ones."""
        if quote not in self._quotes:
            tries = ((pattern, cut) for cut in (False, True) for pattern in readings(quote))
            hits = (Hits(pattern, self.find(pattern, cut), cut) for pattern, cut in tries)
            self._quotes[quote] = next((hit for hit in hits if hit.matches), None)
        return self._quotes[quote]

    def find(self, pattern: Pattern, cut: bool = False) -> list[Match]:
        """In order, and at most one starting on each line."""
        key = pattern.pieces, pattern.gap, cut
        if key not in self._found:
            self._found[key] = list(self._scan(pattern, cut)) if any(pattern.pieces[:1]) else []
        return self._found[key]

    def _scan(self, pattern: Pattern, cut: bool) -> Iterator[Match]:
        text, position = self.text, 0
        for low, high in self._windows(pattern, cut):
            position = max(position, low)
            while (start := text.joined.find(pattern.pieces[0], position, high)) >= 0:
                end = self._end(pattern, start)
                if end is None or (not cut and (text.splits_word(start) or text.splits_word(end))):
                    position = start + 1 if end else text.starts[text.line_at(start)]
                    continue
                first = text.line_at(start)
                yield Match(first, text.line_at(end - 1), start, end)
                position = text.starts[first]

    def _end(self, pattern: Pattern, start: int) -> int | None:
        text, end = self.text, start + len(pattern.pieces[0])
        for piece in pattern.pieces[1:]:
            reach = text.starts[min(text.line_at(end - 1) + pattern.gap + 1, len(text.lines))]
            found = text.joined.find(piece, end, reach + len(piece) - 1)
            if found < 0:
                return None
            end = found + len(piece)
        return end

    def _windows(self, pattern: Pattern, cut: bool) -> list[tuple[int, int]]:
        text, size = self.text, len(pattern.pieces[0])
        everywhere = [(0, len(text.joined))]
        if len(text.joined) < _INDEXED_FROM or len(text.lines) == 1:
            return everywhere
        found = words(pattern.source)
        choices = [found[:-1], found[1:]] if cut else [found[:-1] if len(pattern.pieces) > 1 else found]
        if not all(choices):
            return everywhere
        rarest = [min((text.lines_by_word.get(word, []) for word in whole), key=len) for whole in choices]
        if sum(map(len, rarest)) * 20 > len(text.lines):
            return everywhere
        return [(text.starts[line - 1] - size, text.starts[line] + size) for line in sorted(chain(*rarest))]


def around(matches: Sequence[Match], line: int, count: int) -> Sequence[Match]:
    """Up to `count` matches on either side of a line."""
    middle = bisect_left(matches, (line,))
    return matches[max(middle - count, 0) : middle + count]


def nearest(matches: Sequence[Match], first: int, last: int) -> Match:
    """Of two equally near, the later: code is more often pushed down than pulled up."""
    return min(
        around(matches, first, 2), key=lambda m: (m.distance(first, last), abs(m.first - first), -m.first)
    )
