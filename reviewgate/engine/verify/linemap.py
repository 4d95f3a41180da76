"""Which line of a file became which: a patience diff that ignores whitespace and follows moved blocks.

It compares text, so unlike git's own diff it also serves UTF-16, untracked and `-diff` files.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import compress, count, pairwise

from reviewgate.engine.verify.text import Text

Pair = tuple[int, int]
_SMALL = 40_000
"""Up to this many pairs of lines, a stretch is compared exhaustively."""
_TELLING = 30
"""How many characters a block needs before it counts as moved, and not as a coincidence."""


class LineMap:
    """Pairs the lines that are not blank."""

    def __init__(self, old: Text, new: Text) -> None:
        self.old, self.new = old, new
        self.forward = array("I", [0]) * (len(old.lines) + 2)
        """The new number of each old line, or 0 if it has none. `backward` is the reverse."""
        self.backward = array("I", [0]) * (len(new.lines) + 2)
        unique = _unique_in_both(old, new)
        spine = _rising(unique)
        self._pair(spine)
        moved = [pair for pair in unique if not self.forward[pair[0]] and self._is_telling(*pair)]
        self._pair(moved)
        ends = [(0, 0), *spine, (len(old.lines) + 1, len(new.lines) + 1)]
        # Paragraphs first, so that a decorator or a closing line stays with its own function.
        for anchors in (spine, moved, [ends[0], ends[-1]]):
            self._grow(anchors)
        for before, after in pairwise(ends):
            if after[0] - before[0] > 1 and after[1] - before[1] > 1:
                self._fill(before, after)
        self._kept = array("I", compress(count(), self.forward))

    def now(self, line: int) -> int:
        """As `forward`, for a line that may lie outside the file."""
        return self.forward[line] if 0 < line < len(self.forward) else 0

    def gap(self, first: int, last: int) -> list[tuple[int, int]]:
        """The new lines that stand where these old ones stood: after the line before, and before the next.

        The two stretches are one unless a neighbour moved.
        """
        below, above = bisect_left(self._kept, first), bisect_right(self._kept, last)
        low = self.forward[self._kept[below - 1]] if below else 0
        high = self.forward[self._kept[above]] if above < len(self._kept) else len(self.new.lines) + 1
        if low < high:
            return [(low + 1, high - 1)]
        return [(low + 1, low + 1 + last - first + 3), (high - 1 - (last - first) - 3, high - 1)]

    def estimate(self, line: int) -> int:
        """Where an old line is now, or would be."""
        if known := self.now(line):
            return known
        below = bisect_left(self._kept, line)
        before = self._kept[below - 1] if below else 0
        guess = self.forward[before] + line - before
        return max(1, min(guess, self.gap(line, line)[0][1], len(self.new.lines)), guess - (line - before))

    def _pair(self, pairs: Iterable[Pair]) -> None:
        for old, new in pairs:
            self.forward[old], self.backward[new] = new, old

    def _is_telling(self, old: int, new: int) -> bool:
        size = len(self.old.keys[old - 1])
        for step in (1, -1):
            a, b = old + step, new + step
            while size < _TELLING and abs(a - old) < 8 and self._equal(a, b):
                size, a, b = size + len(self.old.keys[a - 1]), a + step, b + step
        return size >= _TELLING

    def _equal(self, old: int, new: int) -> bool:
        inside = 0 < old <= len(self.old.lines) and 0 < new <= len(self.new.lines)
        return inside and self.old.keys[old - 1] == self.new.keys[new - 1]

    def _grow(self, anchors: Sequence[Pair]) -> None:
        """Extend each pair over the equal lines beside it, up to a blank one."""
        for step in (1, -1):
            for old, new in anchors:
                old, new = old + step, new + step
                while self._equal(old, new) and not self.forward[old] and not self.backward[new]:
                    if not self.old.keys[old - 1]:
                        break
                    self.forward[old], self.backward[new] = new, old
                    old, new = old + step, new + step

    def _fill(self, before: Pair, after: Pair) -> None:
        """Pair what is left between two anchors."""
        olds = [n for n in range(before[0] + 1, after[0]) if not self.forward[n] and self.old.keys[n - 1]]
        news = [n for n in range(before[1] + 1, after[1]) if not self.backward[n] and self.new.keys[n - 1]]
        if olds and news:
            pairs = _align([self.old.keys[n - 1] for n in olds], [self.new.keys[n - 1] for n in news])
            self._pair((olds[a], news[b]) for a, b in pairs)


def _unique_in_both(old: Text, new: Text) -> list[Pair]:
    """The lines that stand once in each version, in old order."""
    there = {key: number for number, key in enumerate(new.keys, 1) if key and key not in new.repeats}
    return [(n, there[key]) for n, key in enumerate(old.keys, 1) if key in there and key not in old.repeats]


def _align(old: list[str], new: list[str], depth: int = 4) -> list[Pair]:
    """Indices of equal items, in order."""
    if old == new:
        return [(index, index) for index in range(len(old))]
    if set(old).isdisjoint(new):
        return []
    if len(old) * len(new) <= _SMALL:
        from difflib import SequenceMatcher

        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(a + n, b + n) for a, b, size in blocks for n in range(size)]
    if not depth:
        return []
    limit = min(len(old), len(new))
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head)
    anchors = [(n, n) for n in range(head)] + [(len(old) - n, len(new) - n) for n in range(tail, 0, -1)]
    anchors = anchors or _rising(_in_turn(old, new))
    pairs = list(anchors)
    for (a, b), (next_a, next_b) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        inner = _align(old[a + 1 : next_a], new[b + 1 : next_b], depth - 1)
        pairs += [(a + 1 + x, b + 1 + y) for x, y in inner]
    return pairs


def _in_turn(old: list[str], new: list[str]) -> list[Pair]:
    """Pair the nth copy of each item with its nth copy."""
    waiting: dict[str, list[int]] = {}
    for index in reversed(range(len(new))):
        waiting.setdefault(new[index], []).append(index)
    return [(index, waiting[key].pop()) for index, key in enumerate(old) if waiting.get(key)]


def _rising(pairs: list[Pair]) -> list[Pair]:
    """The longest run of pairs, given in old order, that is in new order too."""
    tops: list[int] = []
    piles = []
    for _, new in pairs:
        pile = bisect_left(tops, new)
        tops[pile : pile + 1] = [new]
        piles.append(pile)
    run: list[Pair] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]
