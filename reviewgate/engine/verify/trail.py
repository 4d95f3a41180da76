"""Follows a piece of code from one version of a file to another."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from reviewgate.engine.verify.linemap import LineMap
from reviewgate.engine.verify.quotes import Pattern, literal, unstyled
from reviewgate.engine.verify.search import Finder, Match, around, nearest
from reviewgate.engine.verify.text import Text

_CONTEXT = 120
"""How many characters on either side of the code are compared."""
_SOME_CONTEXT, _FIRM_CONTEXT = 12, 50
_CANDIDATES = 25
_COMMON = 3
_CLOSE = 10
_ITEM_ENDS = (",", ")", "]", "}")
_IMPORT = r"\s*(?:import|from|use|using|require|package|#\s*include)\b"


class Clue(Struct, frozen=True):
    """A pattern, and what stood around it when it was reviewed."""

    pattern: Pattern
    before: str
    """Reversed."""
    after: str
    copies: int
    whole_lines: bool
    cut: bool = False
    unstyled: bool = False

    def agreement(self, text: Text, match: Match) -> int:
        """How many characters around a match are still the same."""
        before, after = _surroundings(text, match)
        return _shared(self.before, before) + _shared(self.after, after)

    def ends_alike(self, text: Text, match: Match) -> bool:
        """An item of a list, sought without its comma, must still end there."""
        if not self.unstyled or not self.after.startswith(_ITEM_ENDS):
            return True
        return text.joined.startswith(_ITEM_ENDS, match.end) or match.is_whole_lines(text)


class Candidate(NamedTuple):
    match: Match
    agreement: int
    distinct: bool
    """The code is rare in both versions, and stands in its lines as it did."""
    clue: Clue


class Trail:
    """Two versions of a file."""

    def __init__(self, old: Finder, new: Finder) -> None:
        self.old, self.new = old, new

    @cached_property
    def lines(self) -> LineMap:
        return LineMap(self.old.text, self.new.text)

    @cached_property
    def _unstyled_old(self) -> Finder:
        return Finder(self.old.text.unstyled)

    @cached_property
    def _unstyled_new(self) -> Finder:
        return Finder(self.new.text.unstyled)

    def carry(self, origin: Match) -> tuple[int, int] | None:
        """The new lines of code whose every line is untouched."""
        numbers = self.old.text.filled_between(origin.first, origin.last, 200)
        moved = [self.lines.forward.get(number, 0) for number in numbers]
        if not all(moved) or moved != sorted(moved):
            return None
        return moved[0], max(moved[-1], self.lines.estimate(origin.last))

    def clues(self, origin: Match, pattern: Pattern, cut: bool) -> list[Clue]:
        """What to look for: the code as it was, and as a formatter may have left it."""
        text = self.old.text
        whole = origin.is_whole_lines(text)
        clues = [Clue(pattern, *_surroundings(text, origin), len(self.old.find(pattern, cut)), whole, cut)]
        plain = self._unstyled_old
        if whole and len(pattern.pieces) == 1:
            loose = literal("\n".join(plain.text.lines[origin.first - 1 : origin.last]).removesuffix(","))
        else:
            loose = unstyled(pattern) or pattern
        if matches := plain.find(loose, cut):
            there = nearest(matches, origin.first, origin.last)
            if not there.distance(origin.first, origin.last):
                whole = there.is_whole_lines(plain.text)
                clues.append(Clue(loose, *_surroundings(plain.text, there), len(matches), whole, cut, True))
        return clues

    def relocate(self, origin: Match, clues: list[Clue]) -> Match | None:
        """Where code whose lines were rewritten, re-wrapped or moved stands in the same file."""
        expected = self.lines.estimate(origin.first)
        gaps = self.lines.gap(origin.first, origin.last)
        ranked = []
        for found in self._candidates(clues, expected, origin):
            match, pattern = found.match, found.clue.pattern
            gap = next((gap for gap in gaps if match.distance(*gap) <= 1), None)
            if gap:
                snug = gap[1] - gap[0] <= origin.last - origin.first + 2 and bool(pattern.words)
                fits = snug or found.distinct or not pattern.is_weak or found.agreement >= _SOME_CONTEXT
                fits |= found.clue.copies == 1 and len(pattern.words) > 1
            else:
                fits = found.agreement >= _FIRM_CONTEXT or (found.distinct and len(pattern.words) > 1)
                fits &= not self.rewritten_in_place(origin, clues[0])
            if fits:
                rank = found.agreement + _SOME_CONTEXT * bool(gap), -abs(match.first - expected)
                ranked.append((rank, match))
        return max(ranked)[1] if ranked else None

    def rewritten_in_place(self, origin: Match, clue: Clue) -> bool:
        """Whether common code went while the lines around it stayed, so that a copy elsewhere is not it."""
        if clue.copies == 1 and len(clue.pattern.words) > 1:
            return False
        filled = self.old.text.filled
        below, above = bisect_left(filled, origin.first), bisect_right(filled, origin.last)
        beside = [*filled[max(below - 1, 0) : below], *filled[above : above + 1]]
        now = [self.lines.forward.get(number, 0) for number in beside]
        return all(now) and now == sorted(now)

    def adopt(self, clues: list[Clue]) -> tuple[int, Match] | None:
        """Where this file gained code that another lost, and how sure that is; 0 if only the code agrees."""
        ranked = []
        for found in self._candidates(clues, None, None):
            pattern = found.clue.pattern
            # Files gain the same imports all the time.
            telling = found.distinct and not pattern.is_weak and not re.match(_IMPORT, pattern.source)
            if found.agreement >= (_SOME_CONTEXT if telling else _FIRM_CONTEXT):
                ranked.append((found.agreement, found.match))
            elif telling and found.clue.copies == 1 and found.clue.whole_lines:
                ranked.append((0, found.match))
        return max(ranked, default=None)

    def is_new(self, match: Match, origin: Match | None = None) -> bool:
        """False for a copy that was there all along, as other lines than `origin`."""
        for number in self.new.text.filled_between(match.first, match.last, 200):
            was = self.lines.backward.get(number)
            if was is None or (origin and not origin.distance(was, was)):
                return True
        return False

    def _was_mispaired(self, match: Match, clue: Clue, line: int) -> bool:
        """Whether a close copy that the diff gave to other lines may as well be the lost ones."""
        old, new, was = self.old.text, self.new.text, self.lines.backward.get(match.first)
        if clue.unstyled or was is None or match.distance(line, line) > _CLOSE:
            return False
        shift = old.starts[was - 1] - new.starts[match.first - 1]
        rival = _surroundings(old, match._replace(start=match.start + shift, end=match.end + shift))
        theirs = sum(map(_shared, rival, _surroundings(new, match)))
        if theirs < _SOME_CONTEXT and not clue.pattern.is_weak:
            return True  # Copies were folded into one, which is as much ours as theirs.
        return clue.agreement(new, match) >= theirs + _SOME_CONTEXT

    def _candidates(self, clues: list[Clue], line: int | None, origin: Match | None) -> Iterator[Candidate]:
        for clue in clues:
            finder = self._unstyled_new if clue.unstyled else self.new
            matches = finder.find(clue.pattern, clue.cut)
            rare = max(clue.copies, len(matches)) < _COMMON
            near = around(matches, line or 0, _CANDIDATES)
            for match in {*near, *(_in_context(clue, finder.text) if len(matches) > len(near) else ())}:
                free = self.is_new(match, origin) or (line and self._was_mispaired(match, clue, line))
                if free and clue.ends_alike(finder.text, match):
                    distinct = rare and (match.is_whole_lines(finder.text) or not clue.whole_lines)
                    yield Candidate(match, clue.agreement(finder.text, match), distinct, clue)


def _in_context(clue: Clue, text: Text) -> Iterator[Match]:
    """Of very common code, the copies that have what stood before or after it."""
    code, *more = clue.pattern.pieces
    sides = [
        (clue.before[::-1], clue.after),
        (clue.before[:_FIRM_CONTEXT][::-1], ""),
        ("", clue.after[:_FIRM_CONTEXT]),
    ]
    for before, after in [] if more else sides:
        if (found := text.joined.find(before + code + after)) >= 0:
            start = found + len(before)
            yield Match(text.line_at(start), text.line_at(start + len(code) - 1), start, start + len(code))


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _surroundings(text: Text, match: Match) -> tuple[str, str]:
    before = text.joined[max(match.start - _CONTEXT, 0) : match.start]
    return before[::-1], text.joined[match.end : match.end + _CONTEXT]
