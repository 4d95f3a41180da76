"""Find a reviewer's quote in a file, in each of the ways in which it can be read."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.engine.verify.text import Text, bracket_balance, squash, words
from reviewgate.engine.verify.tokens import View, reduce
from reviewgate.model.placement import Excerpt

_ELIDED_LINES = 200
_SKIPPED_LINES = 6
"""How many lines a reviewer may leave out without saying so."""
IMPORT = r"\s*(?:import|from|use|using|require|package|#\s*include)\b|\s*(?:\w+ )?\"[\w./-]+\"\s*$"
_FENCE = r"\s*(?:`{3,}|~{3,})[\w+#.\- ]*$"
_NUMBER = r"[ \t>*+-]{0,12}(?:[\w./-]{1,200}:|L|[Ll]ine )?(\d{1,9})(?:[ \t]{0,4}[:|│┆→\t]|[.)]? |~|$)"
_ELLIPSIS = r"\[\.\.\.\]|\[…\]|/\* ?\.\.\. ?\*/|\.{3,}|…"
_ENTITY = r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,4}|#x[0-9a-fA-F]{2,4});"
_ESCAPE = r"\\(?:([^\w\s])|u(00[2-7][0-9a-fA-F]))"
_TYPOGRAPHY = str.maketrans("“”‘’", "\"\"''")
_PLACEHOLDER = (
    r"(?i)[(\[]?(?:n/a|not applicable|(?:whole|entire) file|see (?:above|below)|(?:see )?lines? \d[\d ,–-]*)"
    r"[.)\]]{0,2}|<[a-z]+(?:,? [a-z]+){2,9}>"
)
_OMISSION = (
    r"(?:#|//|/\*|--|<!--|;) ?(?:[\[(]?(?:\.\.\.|…).*|.{0,60}(?:\.\.\.|…) ?(?:\*/|-->)?)$"
    r"|(?:\.\.\.|…) ?(?:[\[(].{0,60}[\])]|[\w ]{0,60}(?:\.\.\.|…))$"
)


class Pattern(Struct, frozen=True):
    """Pieces of code that follow each other, with at most `gap` lines between one and the next."""

    pieces: tuple[str, ...]
    """Without whitespace."""
    sources: tuple[str, ...]
    """The pieces as they were written."""
    words: tuple[str, ...]
    gap: int = 0
    first_number: int | None = None
    """The number that the reviewer wrote before its first line."""
    skips_lines: bool = False
    """Whatever stands between two pieces has to be whole lines."""

    @property
    def source(self) -> str:
        return self.sources[0] if self.sources else ""

    @property
    def is_import(self) -> bool:
        return bool(re.match(IMPORT, self.source))

    @property
    def is_weak(self) -> bool:
        """Whether it says so little that unrelated code may well hold it."""
        return len(self.words) < 2 or sum(map(len, self.words[:12])) < 12


def literal(code: str, first_number: int | None = None) -> Pattern:
    return Pattern((squash(code),), (code,), tuple(words(code)), 0, first_number)


def reduced(pattern: Pattern, path: str, view: View) -> Pattern:
    """The pattern as that view of the file would hold it."""
    parts = [reduce(source.replace("\r", ""), path, view) for source in pattern.sources]
    # Without its brackets a line is short enough to stand inside another, so a gap must not cut one.
    return replace(
        _in_pieces(parts, pattern.gap, pattern.first_number), skips_lines=pattern.gap == _SKIPPED_LINES
    )


def may_be_joined(code: str) -> bool:
    """Whether it starts or ends with a string that a formatter may have joined to its neighbour."""
    last = code.rstrip().rpartition("\n")[2][-400:]
    return bool(re.match(r"\s*\w{0,2}[\"']", code) or re.search(r"(?:^|\()\s*\w{0,2}[\"'].*[\"']$", last))


def readings(quote: str) -> Iterator[Pattern]:
    """The most literal first, since code may itself hold what looks like wrapping."""
    seen: set[tuple[str, ...]] = {(), ("",)}
    for pattern in _readings(quote):
        if pattern.pieces not in seen:
            seen.add(pattern.pieces)
            yield pattern


def says_something(quote: str) -> bool:
    """False for a quote that is nothing but wrapping or a placeholder, whose absence proves nothing."""
    if re.fullmatch(_PLACEHOLDER, quote.strip()):
        return False
    lines = _unfenced(quote.splitlines())
    return bool(squash(re.sub(_ELLIPSIS, "", "".join(_elided(lines)))))


def _readings(quote: str) -> Iterator[Pattern]:
    yield literal(quote)
    forms = list(_unwrapped(quote))
    for lines, number in forms:
        yield literal("\n".join(lines), number)
    for lines, number in forms:
        yield _in_pieces(re.split(_ELLIPSIS, "\n".join(_elided(lines))), _ELIDED_LINES, number)
    for lines, number in forms:
        pattern = _in_pieces(lines, _SKIPPED_LINES, number)
        if not pattern.is_weak:
            yield pattern


def _in_pieces(parts: list[str], gap: int, number: int | None) -> Pattern:
    parts = [part for part in parts if part.strip()]
    return Pattern(tuple(map(squash, parts)), tuple(parts), tuple(words(" ".join(parts))), gap, number)


def _elided(lines: list[str]) -> list[str]:
    return ["..." if re.match(_OMISSION, line.strip()) else line for line in lines]


def _unwrapped(quote: str, *, escaped: bool = True) -> Iterator[tuple[list[str], int | None]]:
    lines = _unfenced(quote.splitlines())
    yield from ((side, None) for side in (lines, *_unmarked(lines)))
    numbers = [re.match(_NUMBER, line) for line in lines]
    numbered = [number for number in numbers if number]
    if numbered and 2 * len(numbered) >= sum(1 for line in lines if line.strip(" .…")):
        bare = [line[number.end() :] if number else line for line, number in zip(lines, numbers, strict=True)]
        filled = (
            int(number[1]) for number, line in zip(numbers, bare, strict=True) if number and line.strip()
        )
        first = next(filled, None)
        yield from ((side, first) for side in (bare, *_unmarked(bare)))
    if len(lines) == 1 and "\\n" in quote:  # Line breaks that were escaped once too often.
        yield lines[0].split("\\n"), None
    if all(re.fullmatch(r'\s*".*",?\s*', line) for line in lines):  # A notebook's lines, as JSON holds them.
        unescaped = (re.sub(r"\\(.)", lambda found: found[1].replace("n", " "), line) for line in lines)
        yield [line.strip().removesuffix(",")[1:-1] for line in unescaped], None
    if escaped and re.search(_ENTITY, quote):
        from html import unescape

        yield from _unwrapped(re.sub(_ENTITY, lambda found: unescape(found[0]), quote), escaped=False)
    elif (typed := quote.translate(_TYPOGRAPHY)) != quote:
        yield from _unwrapped(typed, escaped=False)
    elif escaped and "\\" in quote:  # It was escaped once more than JSON needs.
        once = re.sub(_ESCAPE, lambda found: found[1] or chr(int(found[2], 16)), quote)
        yield from _unwrapped(once, escaped=False)


def _unfenced(lines: list[str]) -> list[str]:
    text = "\n".join(line for line in lines if not re.match(_FENCE, line)).strip("\n")
    bare = text.strip()
    return (bare.strip("`") if bare.startswith("`") and bare.endswith("`") else text).split("\n")


def _unmarked(lines: list[str]) -> Iterator[list[str]]:
    """Without diff or quotation markers. Of a diff, the reviewed code may be either side."""
    body = [line for line in lines if not line.startswith(("+++ ", "--- ", "diff --git ", "\\ No newline"))]
    body = ["..." if line.startswith("@@") else line.lstrip() for line in body]
    marks = {line[:1] for line in body}
    if marks & {"+", "-"}:
        for other_side in ("-", "+", ()):
            side = [line for line in body if not line.startswith(other_side)]
            if not other_side or any(line.startswith(("+", "-")) for line in side):
                yield [line[1:] if line.startswith(("+", "-")) else line for line in side]
    if ">" in marks:
        yield _unfenced([line.lstrip(">") for line in body])


_MISCOUNTED = 3
"""An abridged quote is sought this many lines from the cited one."""
_MISPLACED = 20
"""Code that is only like a quote is sought this many."""
_MOST_CHECKED = 200
_LONGEST_MISQUOTE, _MOST_RESEMBLING = 1000, 10
_FILLERS = ("return", "self", "this", "const", "await")
"""So many lines have these words that they show no likeness."""
_INDEXED_FROM = 300_000
_INDEXED_AFTER = 1000
"""In files with more characters, after so many searches, only lines with the rarest word are searched."""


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
        view = "text" if view == "code" and not self.text.is_lexed else view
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

    def unabridged(self, quote: str, line: int) -> str | None:
        """The code at about this line, if the quote is that code without a few words from its middle."""
        lines = self.text.lines
        for reading in (each for each in readings(quote) if len(each.pieces) == 1 and not each.is_weak):
            size = reading.source.count("\n") + 1
            for start in range(max(line - 1 - _MISCOUNTED, 0), min(line + _MISCOUNTED, len(lines))):
                code = "\n".join(lines[start : start + size])
                if _is_abridged(reading.words, words(code)):
                    return code
        return None

    def resembling(self, quote: str, line: int) -> Excerpt | None:
        """The code that holds two thirds of the quote's words, by their letters.

        Each quoted line is compared with those at about the cited one. Elsewhere all of it has to agree.
        """
        lines, index = self.text.lines, self.text.lines_by_word
        for reading in (each for each in readings(quote[:_LONGEST_MISQUOTE]) if len(each.words) > 1):
            quoted = (row for source in reading.sources for row in source.split("\n"))
            rows = [[word for word in words(row) if word not in _FILLERS] for row in quoted]
            near = range(max(line - _MISPLACED, 1), min(line + len(rows) + _MISPLACED, len(lines) + 1))
            found = []
            for row in rows:
                rarest = sorted((index[word] for word in row if word in index), key=len)[:2]
                numbers = chain(near, *(each[:_MOST_RESEMBLING] for each in rarest))
                held = {n: _shared_words(row, words(lines[n - 1][:_LONGEST_MISQUOTE])) for n in numbers}
                fits = (n for n, each in held.items() if len(each) > 1 and (n in near or each == row))
                found += sorted((len("".join(held[n])), -abs(n - line), n) for n in fits)[-1:]
            if found and 3 * sum(size for size, _, _ in found) >= 2 * len("".join(chain(*rows))):
                together = [n for _, _, n in found if abs(n - max(found)[2]) <= len(rows) + _MISCOUNTED]
                return Excerpt(min(together), "\n".join(lines[min(together) - 1 : max(together)]))
        return None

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
            while (
                pattern.skips_lines
                and found > end
                and not (text.starts_line(end) and text.starts_line(found))
            ):
                found = text.joined.find(piece, found + 1, reach + len(piece) - 1)
            if found < 0:
                return None
            end = found + len(piece)
        return end

    def _windows(self, pattern: Pattern, cut: bool) -> list[tuple[int, int]]:
        text, size = self.text, len(pattern.pieces[0])
        everywhere = [(0, len(text.joined))]
        if len(text.joined) < _INDEXED_FROM or len(self._found) < _INDEXED_AFTER or len(text.lines) == 1:
            return everywhere
        found = words(pattern.source)
        choices = [found[:-1], found[1:]] if cut else [found[:-1] if len(pattern.pieces) > 1 else found]
        if not all(choices):
            return everywhere
        rarest = [min((text.lines_by_word.get(word, []) for word in whole), key=len) for whole in choices]
        if sum(map(len, rarest)) * 20 > len(text.lines):
            return everywhere
        return [(text.starts[line - 1] - size, text.starts[line] + size) for line in sorted(chain(*rarest))]


def _is_abridged(quoted: Sequence[str], code: Sequence[str]) -> bool:
    rest = iter(enumerate(code))
    found = [next((index for index, each in rest if each == word), -1) for word in quoted]
    return found[-1] >= 0 and 0 < found[-1] - found[0] + 1 - len(quoted) <= max(2, len(quoted) // 3)


def _shared_words(quoted: list[str], code: list[str]) -> list[str]:
    """The quoted words that the code has in the same order, but for a final `s`."""
    from difflib import SequenceMatcher

    a, b = ([word.rstrip("s") for word in each] for each in (quoted, code))
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return [word for start, _, size in blocks for word in quoted[start : start + size]]


def around(matches: Sequence[Match], line: int, count: int) -> Sequence[Match]:
    """Up to `count` matches on either side of a line."""
    middle = bisect_left(matches, (line,))
    return matches[max(middle - count, 0) : middle + count]


def nearest(matches: Sequence[Match], first: int, last: int) -> Match:
    """Of two equally near, the later: code is more often pushed down than pulled up."""
    return min(
        around(matches, first, 2), key=lambda m: (m.distance(first, last), abs(m.first - first), -m.first)
    )
