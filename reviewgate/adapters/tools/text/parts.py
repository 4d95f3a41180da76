"""Read the parts of one line: its path, its numbers, and what follows its place."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from reviewgate.adapters.tools import known, shapes
from reviewgate.adapters.tools.shapes import MARKS

Match = re.Match[str]
compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)
LONGEST = 4000
"""The rest of a longer line is not read."""
DATA = r'(?m)^(?:\[?\{"|\[\]$|[\[{]\n\s*["{]|<\?xml)'
_TAIL_FIELDS = ("message", "severity", "rule", "mark", "fix", "help")


@lru_cache(maxsize=4096)
def is_path(text: str) -> bool:
    return bool(compiled(shapes.IS_A_PATH).search(text)) and not compiled(shapes.NOT_A_PATH).search(text)


@cache
def _tails(in_row: bool) -> tuple[re.Pattern[str], dict[int | None, tuple[str, tuple[int, ...]]]]:
    """Join the shapes into one expression, and map the group of each to its tool and its fields' groups."""
    tails = shapes.ROW_TAILS if in_row else shapes.TAILS
    parts = (f"(?P<tail{n}>{tail.pattern.replace('(?P<', f'(?P<t{n}_')})" for n, tail in enumerate(tails))
    joined = re.compile(f"(?P<none>(?!))|{'|'.join(parts)}")
    index = joined.groupindex
    return joined, {
        index[f"tail{n}"]: (tail.tool, tuple(index.get(f"t{n}_{name}", 1) for name in _TAIL_FIELDS))
        for n, tail in enumerate(tails)
    }


@lru_cache(maxsize=4096)
def read_tail(rest: str, in_row: bool = False) -> tuple[str, str, str, str, str]:
    """Return the message, the severity, the rule, the tool and the fix in what follows a place."""
    joined, rows = _tails(in_row)
    if not (found := joined.match(rest)):
        return "", "", "", "", ""
    tool, groups = rows[found.lastindex]
    message, word, rule, mark, fix, advice = found.group(*groups)
    word = word.lower() if word else MARKS[mark] if mark else ""
    if rule:
        tool = tool or (known.tool_of(rule) if word or " (" in rest else "")
        rule = known.spelling(tool, rule)
    return (
        message.rstrip() if message else "",
        word,
        rule or "",
        tool,
        f"Write {fix}." if fix else advice or "",
    )


def to_number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0
