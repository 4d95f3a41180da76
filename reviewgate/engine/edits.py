"""Compare three versions of a file by statement: what the second edited, and what the third has undone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from reviewgate.engine.verify.search import IMPORT, Finder
from reviewgate.engine.verify.text import Text, words
from reviewgate.engine.verify.tokens import CLOSES, OPENS, View, is_prose

NEAR = 20
_VIEWS: tuple[View, ...] = ("text", "code")
_CONTROL = (
    r"\s*\}?\s*(?:if|else|elif|for|foreach|while|do|switch|match|try|catch|except|finally|with|class)\b"
)
_FUNCTION = r"\b(?:def|function|func|fn|fun|sub)\b|=>\s*[{(]?\s*$|\w\s*\(.*\)[^;=]*\{\s*$|^\s*\)[^;=]*\{\s*$"
PRINT = r"\s*(?:print|puts|pdb|breakpoint|debugger|dbg|println|console\.log|System\.out|fmt\.Print\w*)\b"
_HUNK = 10
"""The most statements that an edit may have rewritten, for those that it added to be told from them."""


def surrounding_lines(text: Text, first: int, last: int) -> tuple[int, int]:
    """These lines with 20 on either side, and with the function that holds them."""
    start, end = function_lines(text, first) or (first, last)
    return min(start, first - NEAR), max(end, last + NEAR)


def function_lines(text: Text, first: int) -> tuple[int, int] | None:
    """The lines of the function that holds this one, which indentation shows."""

    def indent(number: int) -> int:
        line = text.lines[number - 1].expandtabs()
        return len(line) - len(line.lstrip())

    filled = text.filled
    position = bisect_left(filled, first)
    level = indent(filled[position]) + 1 if position < len(filled) else 0
    for number in reversed(filled[: position + 1]):
        line = text.lines[number - 1][:400]
        if indent(number) >= level or line.lstrip().startswith(("#", "//")):
            continue
        opening = line.strip() == "{" and number > 1
        header = f"{text.lines[number - 2][:400]} {{" if opening else line
        if re.search(_FUNCTION, header) and not re.match(_CONTROL, header):
            after = (n for n in filled[position + 1 :] if indent(n) <= indent(number))
            closing = (n for n in after if not text.keys[n - 1].startswith((")", "{", "#")))
            return number, next(closing, len(text.lines) + 1) - 1
        level = indent(number) + line.lstrip().startswith(")")
    return None


def halfway(text: Text, above: int, below: int) -> int:
    """The line that both sides share, so that every edit between them belongs to one."""
    return next(iter(text.filled_between((above + below) // 2, below, 1)), below)


def differ(old: Finder, new: Finder, now: Finder, first: int, last: int, *, margin: bool = True) -> bool:
    """Whether `new` changed the code of these lines of `old`, and `now` has undone none of that."""
    return all(each and not any(each) for each in undone_edits(old, new, now, first, last, margin=margin))


def restores(old: Finder, new: Finder, now: Finder) -> bool:
    """Whether `now` has undone any change that `new` made to the code of `old`."""
    return all(map(any, undone_edits(old, new, now, 1, len(old.text.lines), margin=True)))


def undone_edits(
    old: Finder, new: Finder, now: Finder, first: int, last: int, *, margin: bool
) -> Iterator[list[bool]]:
    """For each view, the changes that `new` made to these lines of `old`, as whether `now` has undone it."""
    for view in ("words",) if is_prose(old.text.path) else _VIEWS:
        before, after, judged = (_statements(each, view) for each in (old, new, now))
        numbers = [number for number, _ in before]
        low, high = bisect_left(numbers, first if first > 1 or not margin else 0), bisect_right(numbers, last)
        high += margin and last >= len(old.text.lines)
        tokens = [key for _, key in before[low:high]]
        wholes = ["".join(key for _, key in each) for each in (before, after, judged)]
        joints = {a + b for a, b in pairwise(tokens)} or set(tokens)
        broken = [each for each in joints if wholes[1].count(each) < wholes[0].count(each)]
        # Beside another edit, a line that only prints was there to debug, and may go again.
        kept = [key for n, key in after if not re.match(PRINT, "".join(new.text.lines[n - 1 : n]))]
        quiet = "".join(kept)
        broken = [each for each in broken if quiet.count(each) < wholes[0].count(each)] or broken
        back = [wholes[2].count(each) >= wholes[0].count(each) for each in broken]
        if any(back):
            yield [False] * len(back) if _keeps_gains(after, *wholes) else back
        elif back and wholes[1] != wholes[2]:
            shrunk = _without_additions([key for _, key in before], kept, low, high)
            yield [*back, any(wholes[2].count(each) > quiet.count(each) for each in shrunk)]
        else:
            yield back


def _without_additions(old: list[str], new: list[str], low: int, high: int) -> Iterator[str]:
    """How each edit of `old[low:high]` that rewrote and added statements reads without the added ones."""
    start = max(0, low - _HUNK)
    old = old[start : high + _HUNK]
    for tag, a, b, first, end in SequenceMatcher(None, old, new).get_opcodes():
        size, inside = b - a, 0 < a < high - start and low - start < b < len(old)
        if tag == "replace" and inside and size < end - first and size <= _HUNK:
            for above in range(size + 1):
                yield "".join(new[first - 1 : first + above] + new[end - size + above : end + 1])


def _keeps_gains(statements: list[tuple[int, str]], old: str, new: str, now: str) -> bool:
    """Whether `now` has all the joints that `new` made. An old one that is back is then a copy elsewhere."""
    joints = {a + b for (_, a), (_, b) in pairwise(statements)}
    gained = {each: count for each in joints if (count := new.count(each)) > old.count(each)}
    return bool(gained) and all(now.count(each) >= count for each, count in gained.items())


def _statements(finder: Finder, view: View) -> list[tuple[int, str]]:
    """Each line's number and tokens, between marks for the file's ends.

    Tools sort, split and join imports, so a run of them is only the set of its names.
    """
    text = finder.view(view).text
    found, names, depth = [(0, "\0")], set[str](), 0
    for number, (line, written) in enumerate(zip(text.lines, finder.text.lines, strict=False), 1):
        if depth or (line.strip() and re.match(IMPORT, written)):
            depth = max(0, depth + line.count(OPENS) - line.count(CLOSES))
            if not names:
                found.append((number, ""))
            names.update(words(line))
            found[-1] = number, "".join(sorted(names))
        elif line.strip():
            names = set()
            found.append((number, text.keys[number - 1]))
    return [*found, (len(text.lines) + 1, "\0")]
