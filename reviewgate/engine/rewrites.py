"""Whether two literal fixes rewrite the same tokens in different ways."""

import re

from reviewgate.model.member import Edit
from reviewgate.model.report import Entry

_TOKEN = r"\w+|\S"
_LONGEST = 4000

Change = tuple[int, int, tuple[str, ...]]
"""The first and past-the-last token that go, and what comes in their place."""


def rewrites_differ(a: Entry, b: Entry) -> bool:
    """A suggestion replaces whole lines to change one word, so compare what each really changes."""
    lines = _lines(a) | _lines(b)
    for ours in _edits(a):
        for theirs in _edits(b):
            first, last = min(ours[0], theirs[0]), max(ours[1], theirs[1])
            if ours[0] > theirs[1] or theirs[0] > ours[1]:
                continue
            # Lines that neither finding points at are unknown, and then nothing can be shown.
            if last - first < len(lines) and all(number in lines for number in range(first, last + 1)):
                text = [lines[number] + "\n" for number in range(first, last + 1)]
                if _collide(
                    _changes(text, ours[0] - first, ours[2]), _changes(text, theirs[0] - first, theirs[2])
                ):
                    return True
    return False


def _lines(entry: Entry) -> dict[int, str]:
    code = entry.place.code
    return dict(enumerate(code.split("\n"), entry.place.line_start or 1)) if code else {}


def _edits(entry: Entry) -> list[tuple[int, int, Edit]]:
    """Its edits to its own file, with the lines that they touch now."""
    drift = entry.place.drift or 0
    found = []
    for edit in entry.member.edits[:20]:
        last = edit.line_end - (edit.column_end == 1 and edit.line_end > edit.line_start)
        if edit.path == entry.member.path:
            found.append((edit.line_start + drift, last + drift, edit))
    return found


def _changes(lines: list[str], row: int, edit: Edit) -> list[Change]:
    from difflib import SequenceMatcher

    before = "".join(lines)
    last = row + edit.line_end - edit.line_start
    start = sum(map(len, lines[:row])) + (edit.column_start or 1) - 1
    end = (
        sum(map(len, lines[:last])) + edit.column_end - 1
        if edit.column_end
        else sum(map(len, lines[: last + 1])) - 1
    )
    old, new = re.findall(_TOKEN, before), re.findall(_TOKEN, before[:start] + edit.text + before[end:])
    if len(old) + len(new) > _LONGEST:
        return []
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(i, j, tuple(new[k:m])) for step, i, j, k, m in steps if step != "equal"]


def _collide(ours: list[Change], theirs: list[Change]) -> bool:
    """Two insertions at one point can both be made; an insertion into deleted code cannot."""
    return any(a != b and a[0] < b[1] and b[0] < a[1] for a in ours for b in theirs)
