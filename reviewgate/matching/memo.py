"""Remember a function of one word."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")
_MOST = 1 << 15


class _Memo(dict[str, _Value]):
    def __init__(self, read: Callable[[str], _Value]) -> None:
        self._read = read

    def __missing__(self, word: str) -> _Value:
        if len(self) >= _MOST:
            self.clear()
        value = self[word] = self._read(word)
        return value


def by_word(read: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """Cache `read`. Unlike `lru_cache`, this writes nothing on a hit, and nearly every call is one."""
    return _Memo(read).__getitem__
