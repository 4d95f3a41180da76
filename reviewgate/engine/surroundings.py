"""A digest of the code on either side of a finding, by which it is known again where history is missing."""

from zlib import crc32

_WIDTH = 60
_SHORT = "-"


def surroundings(joined: str, start: int, end: int) -> str:
    """`BEFORE:AFTER` for this span of a file without whitespace. Decisions and baselines store it."""
    return f"{_side(joined[max(start - _WIDTH, 0) : start])}:{_side(joined[end : end + _WIDTH])}"


def is_short(side: str) -> bool:
    """Whether the file's edge cut this side off, so that it proves nothing by itself."""
    return side.startswith(_SHORT)


def _side(code: str) -> str:
    return f"{_SHORT * (len(code) < _WIDTH)}{crc32(code.encode('utf-8', 'replace')) >> 8:06x}"
