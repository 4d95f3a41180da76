"""Follow a piece of code between the versions of a file that a reviewer may have seen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from reviewgate.engine.verify.linemap import LineMap
from reviewgate.engine.verify.paths import Site
from reviewgate.engine.verify.search import (
    Finder,
    Match,
    Pattern,
    around,
    literal,
    may_be_joined,
    nearest,
    reduced,
)
from reviewgate.engine.verify.text import Text, decode
from reviewgate.engine.verify.tokens import View, is_prose
from reviewgate.model.snapshot import Snapshot

_CONTEXT = 120
"""How many characters on either side of the code are compared."""
_SOME_CONTEXT, _FIRM_CONTEXT = 12, 50
_CANDIDATES = 25
_COMMON = 3
_CLOSE = 10


class Clue(Struct, frozen=True):
    """A pattern, and what stood around it when it was reviewed."""

    pattern: Pattern
    before: str
    """Reversed."""
    after: str
    copies: int
    whole_lines: bool
    cut: bool = False
    view: View | None = None
    """The view of the file in which it is sought. None is the text itself."""

    def agreement(self, text: Text, match: Match) -> int:
        """How many characters around a match are still the same."""
        before, after = _surroundings(text, match)
        return _shared(self.before, before) + _shared(self.after, after)

    def find(self, finder: Finder) -> list[Match]:
        if self.view:
            return finder.view(self.view).find_closed(self.pattern, self.cut)
        return finder.find(self.pattern, self.cut)

    def text_of(self, finder: Finder) -> Text:
        return (finder.view(self.view) if self.view else finder).text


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
    def _code(self) -> "Trail":
        return Trail(self.old.view("code"), self.new.view("code"))

    def carry(self, origin: Match) -> tuple[int, int] | None:
        """The new lines of code whose every line is untouched."""
        numbers = self.old.text.filled_between(origin.first, origin.last, 200)
        moved = [self.lines.forward[number] for number in numbers]
        if not all(moved) or moved != sorted(moved):
            return None
        return moved[0], max(moved[-1], self.lines.estimate(origin.last))

    def clue(self, origin: Match, pattern: Pattern, cut: bool) -> Clue:
        """The code as it was, and what stood around it."""
        text = self.old.text
        copies = len(self.old.find(pattern, cut))
        return Clue(pattern, *_surroundings(text, origin), copies, origin.is_whole_lines(text), cut)

    def token_clues(self, origin: Match, exact: Clue) -> Iterator[Clue]:
        """The same code in the views that a formatter leaves alone. Each costs a pass over the file."""
        views: tuple[View, ...] = ("text", "code", "words")
        for view in views:
            if view == "words" and not (is_prose(self.old.text.path) or self._has_comment(origin)):
                continue
            old = self.old.view(view)
            cut = exact.cut or may_be_joined(exact.pattern.source)
            pattern = reduced(exact.pattern, old.text.path, view)
            found = [] if exact.whole_lines and len(pattern.pieces) < 2 else old.find(pattern, cut)
            there = nearest(found, origin.first, origin.last) if found else None
            if there is None or there.distance(origin.first, origin.last):
                if (there := self._lines_in(view, origin)) is None:
                    continue
                pattern = literal("\n".join(old.text.lines[there.first - 1 : there.last]))
            copies, whole = len(old.find(pattern, cut)), there.is_whole_lines(old.text)
            yield Clue(pattern, *_surroundings(old.text, there), copies, whole, cut, view)

    def _has_comment(self, origin: Match) -> bool:
        """Formatters re-wrap comments, and so move the marks that start their lines."""
        code, text = (self.old.view(view).text for view in ("code", "text"))
        return any(text.keys[n] and not code.keys[n] for n in range(origin.first - 1, origin.last))

    def _lines_in(self, view: View, origin: Match) -> Match | None:
        """The lines of `origin` that hold tokens. A line of brackets goes with the line before it."""
        text = self.old.view(view).text
        numbers = text.filled_between(origin.first, origin.last, 200)
        if not numbers and view == "text":
            numbers = list(text.filled[: bisect_left(text.filled, origin.first)][-1:])
        if not numbers:
            return None
        return Match(numbers[0], numbers[-1], text.starts[numbers[0] - 1], text.starts[numbers[-1]])

    def reformatted(self, origin: Match, clue: Clue) -> Match | None:
        """Where the tokens of a clue still stand, unless history shows that copy to be another."""
        matches, new = clue.find(self.new), clue.text_of(self.new)
        if not matches:
            return None
        expected = self.lines.estimate(origin.first)
        near = {*around(matches, expected, _CANDIDATES), *_in_context(clue, new, matches)}
        best = max(near, key=lambda match: (clue.agreement(new, match), -abs(match.first - expected), match))
        before, after = _surroundings(new, best)
        sides = _shared(clue.before, before), _shared(clue.after, after)
        others = around(clue.find(self.old), origin.first, _CANDIDATES)
        theirs = (
            sum(map(_shared, _surroundings(clue.text_of(self.old), m), (before, after))) for m in others
        )
        ours = sum(sides) >= max(theirs, default=0)
        enclosed = all(
            n >= min(_SOME_CONTEXT, len(side))
            for n, side in zip(sides, (clue.before, clue.after), strict=True)
        )
        in_gap = any(not best.distance(*gap) for gap in self.lines.gap(origin.first, origin.last))
        free, as_many = self.is_new(best, origin), len(matches) >= clue.copies
        telling = len(clue.pattern.words) > 1 or best.is_whole_lines(new)
        if ours and ((enclosed and (free or as_many)) or (in_gap and free and telling)):
            return best
        if not free or self.rewritten_in_place(origin, clue):
            return None
        near_enough = ours and sum(sides) >= _SOME_CONTEXT
        return best if near_enough or (as_many and not clue.pattern.is_weak) else None

    def scattered(self, origin: Match) -> int | None:
        """Where lines start that all live on: with new lines between them, or as imports in another order."""
        numbers = self._code.old.text.filled_between(origin.first, origin.last, 200)
        if len(numbers) < 2:
            return None
        if span := self._code.carry(origin._replace(first=numbers[0], last=numbers[-1])):
            return span[0]
        hits = self.new.imports("\n".join(self.old.text.lines[origin.first - 1 : origin.last]))
        return nearest(hits.matches, origin.first, origin.last).first if hits else None

    def vacated(self, origin: Match) -> bool:
        """Whether the lines are all gone, and no code stands in their place."""
        numbers = self.old.text.filled_between(origin.first, origin.last, 200)
        if any(self.lines.forward[number] for number in numbers if self._code.old.text.keys[number - 1]):
            return False
        gaps = self.lines.gap(origin.first, origin.last)
        there = (n for gap in gaps for n in self._code.new.text.filled_between(*gap, 200))
        return all(self.lines.backward[number] for number in there)

    def relocate(self, origin: Match, clue: Clue) -> Match | None:
        """Where code whose lines were rewritten, re-wrapped or moved stands in the same file."""
        expected = self.lines.estimate(origin.first)
        gaps = self.lines.gap(origin.first, origin.last)
        ranked = []
        for found in self._candidates([clue], expected, origin):
            match, pattern = found.match, found.clue.pattern
            gap = next((gap for gap in gaps if match.distance(*gap) <= 1), None)
            if gap:
                snug = gap[1] - gap[0] <= origin.last - origin.first + 2 and bool(pattern.words)
                fits = snug or found.distinct or not pattern.is_weak or found.agreement >= _SOME_CONTEXT
                fits |= found.clue.copies == 1 and len(pattern.words) > 1
            else:
                fits = found.agreement >= _FIRM_CONTEXT or (found.distinct and len(pattern.words) > 1)
                fits &= not self.rewritten_in_place(origin, clue)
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
        now = [self.lines.forward[number] for number in beside]
        return all(now) and now == sorted(now)

    def adopt(self, clues: list[Clue]) -> tuple[int, Match] | None:
        """Where this file gained code that another lost, and how sure that is; 0 if only the code agrees."""
        ranked = []
        for found in self._candidates(clues, None, None):
            pattern = found.clue.pattern
            # Files gain the same imports all the time.
            telling = found.distinct and not pattern.is_weak and not pattern.is_import
            if found.agreement >= (_SOME_CONTEXT if telling else _FIRM_CONTEXT):
                ranked.append((found.agreement, found.match))
            elif telling and found.clue.copies == 1:
                ranked.append((0, found.match))
        return max(ranked, default=None)

    def is_new(self, match: Match, origin: Match | None = None) -> bool:
        """False for a copy that was there all along, as other lines than `origin`."""
        for number in self.new.text.filled_between(match.first, match.last, 200):
            was = self.lines.backward[number]
            if not was or (origin and not origin.distance(was, was)):
                return True
        return False

    def _was_mispaired(self, match: Match, clue: Clue, line: int) -> bool:
        """Whether a close copy that the diff gave to other lines may as well be the lost ones."""
        old, new, was = self.old.text, self.new.text, self.lines.backward[match.first]
        if not was or match.distance(line, line) > _CLOSE:
            return False
        shift = old.starts[was - 1] - new.starts[match.first - 1]
        rival = _surroundings(old, match._replace(start=match.start + shift, end=match.end + shift))
        theirs = sum(map(_shared, rival, _surroundings(new, match)))
        if theirs < _SOME_CONTEXT and not clue.pattern.is_weak:
            return True  # Copies were folded into one, which is as much ours as theirs.
        return clue.agreement(new, match) >= theirs + _SOME_CONTEXT

    def _candidates(self, clues: list[Clue], line: int | None, origin: Match | None) -> Iterator[Candidate]:
        for clue in clues:
            matches, text = clue.find(self.new), clue.text_of(self.new)
            rare = max(clue.copies, len(matches)) < _COMMON
            for match in {*around(matches, line or 0, _CANDIDATES), *_in_context(clue, text, matches)}:
                if self.is_new(match, origin) or (line and self._was_mispaired(match, clue, line)):
                    distinct = rare and bool(clue.view or match.is_whole_lines(text) or not clue.whole_lines)
                    yield Candidate(match, clue.agreement(text, match), distinct, clue)


def _in_context(clue: Clue, text: Text, matches: list[Match]) -> Iterator[Match]:
    """Of very common code, the copies that have what stood before or after it."""
    code, *more = clue.pattern.pieces
    sides = [
        (clue.before[::-1], clue.after),
        (clue.before[:_FIRM_CONTEXT][::-1], ""),
        ("", clue.after[:_FIRM_CONTEXT]),
    ]
    for before, after in [] if more or len(matches) <= _CANDIDATES else sides:
        if (found := text.joined.find(before + code + after)) >= 0:
            start = found + len(before)
            yield Match(text.line_at(start), text.line_at(start + len(code) - 1), start, start + len(code))


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _surroundings(text: Text, match: Match) -> tuple[str, str]:
    before = text.joined[max(match.start - _CONTEXT, 0) : match.start]
    return before[::-1], text.joined[match.end : match.end + _CONTEXT]


class Versions:
    """Each is read when first needed. Equal content gives the same object, so `is` tells unchanged."""

    def __init__(self, site: Site, snapshot: Snapshot) -> None:
        self._site = site
        self._snapshot = snapshot
        self._by_content: dict[bytes | None, Finder | None] = {}
        found = self._open(snapshot.tree.read(site.now)) if site.now else None
        self.unreadable = site.now is not None and found is None
        self.now = found or Finder(Text(""))

    @property
    def stored(self) -> str:
        """The stored text without white space, which for a notebook is more than its cells."""
        found = decode(self._snapshot.tree.read(self._site.path))
        return found.joined if found else ""

    @cached_property
    def then(self) -> Finder | None:
        """At the reviewed commit."""
        history, path = self._site.history, self._site.then
        if history is None or path is None:
            return None
        return self.now if history.tree is self._snapshot.tree else self._open(history.tree.read(path))

    @cached_property
    def before(self) -> Finder | None:
        """Before the reviewed change."""
        history = self._site.history
        fork = self._snapshot.fork(history.commit) if history else None
        if fork is None:
            return None
        path = fork.tree.locate(self._site.then or self._site.path) or fork.touched().get(self._site.path)
        return self._open(fork.tree.read(path)) if path else None

    @cached_property
    def dirty(self) -> Finder | None:
        """In the working tree, if it differs there and is to be consulted."""
        tree, path = self._snapshot.uncommitted, self._site.uncommitted
        found = self._open(tree.read(path)) if tree and path else None
        if found is None or found is self.now or found.text.keys == self.now.text.keys:
            return None
        return found

    @cached_property
    def between(self) -> list[Finder]:
        """In the commits since the review, one of which may hold what was uncommitted at the time."""
        history = self._site.history
        contents = history.versions(self._site.path) if history else ()
        return [found for found in map(self._open, contents) if found]

    @cached_property
    def since_review(self) -> Trail | None:
        """None if nothing changed, or nothing is known."""
        return Trail(self.then, self.now) if self.then and self.then is not self.now else None

    @cached_property
    def from_dirty(self) -> Trail | None:
        return Trail(self.dirty, self.now) if self.dirty else None

    @cached_property
    def to_dirty(self) -> Trail | None:
        return Trail(self.then, self.dirty) if self.then and self.dirty else None

    def _open(self, content: bytes | None) -> Finder | None:
        if content not in self._by_content:
            text = decode(content, self._site.path)
            self._by_content[content] = Finder(text) if text else None
        return self._by_content[content]
