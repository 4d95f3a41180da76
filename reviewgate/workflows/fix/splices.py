"""Edits as ranges of characters, which can be combined, left out, and carried over other edits."""

from collections.abc import Iterable, Sequence

from msgspec import Struct


class NotFixedError(Exception):
    """One fix cannot be made. The message is the reason that the user reads."""


class RefusedError(NotFixedError):
    """It is the fix as written that cannot be made, whatever the code is like."""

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
    """The text after splices that do not clash. Insertions at one point keep their order."""
    parts, done = [], 0
    for splice in sorted(dict.fromkeys(splices), key=lambda each: (each.start, each.end)):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]])


def shift(start: int, made: Iterable[Splice]) -> int:
    """Where a position is once the splices are made."""
    return start + sum(len(each.text) - (each.end - each.start) for each in made if each.end <= start)


def carry(splices: Iterable[Splice], history: Sequence[frozenset[Splice]]) -> tuple[Splice, ...] | None:
    """The splices after each set of earlier ones, less those already made. None if one is in the way."""
    left = tuple(splices)
    for made in history:
        left = tuple(splice for splice in left if splice not in made)
        if any(splice.clashes(other) for splice in left for other in made):
            return None
        starts = (shift(splice.start, made) for splice in left)
        left = tuple(Splice(at, at + s.end - s.start, s.text) for at, s in zip(starts, left, strict=True))
    return left
