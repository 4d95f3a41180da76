"""Remember a function of one word or text."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")
_MOST = 1 << 15


class _Memo(dict[str, _Value]):
    def __init__(self, read: Callable[[str], _Value], most: int) -> None:
        self._read, self._most = read, most

    def __missing__(self, word: str) -> _Value:
        if len(self) >= self._most:
            self.clear()
        value = self[word] = self._read(word)
        return value


def remembered(read: Callable[[str], _Value], most: int) -> Callable[[str], _Value]:
    """Cache `read`, and start afresh after `most` values. Unlike `lru_cache`, a hit writes nothing."""
    return _Memo(read, most).__getitem__


def by_word(read: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """Cache a function of one word, for which nearly every call is a hit."""
    return remembered(read, _MOST)
