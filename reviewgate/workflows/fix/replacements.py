"""A SARIF fix as characters of a file, whichever way its tool counts them."""

import base64
from typing import Literal

from msgspec import Struct

from reviewgate.decoding.values import as_int
from reviewgate.model.member import Json, Member, Source
from reviewgate.sarif.access import array, obj
from reviewgate.sarif.places import Paths, span_of
from reviewgate.workflows.fix.splices import Splice
from reviewgate.workflows.fix.text import Text

Unit = Literal["utf-32-le", "utf-16-le", "utf-8"]
"""The encoding whose code units a tool counts. Those of UTF-32 are characters."""

_WIDTH: dict[Unit, int] = {"utf-32-le": 4, "utf-16-le": 2, "utf-8": 1}
_STATED: dict[str, Unit] = {"unicodeCodePoints": "utf-32-le", "utf16CodeUnits": "utf-16-le"}
_HABITS: dict[str, tuple[Unit, ...]] = {
    "ruff": ("utf-32-le",),
    "eslint": ("utf-16-le",),
    "semgrep": ("utf-8", "utf-32-le"),
}


class Replacement(Struct, frozen=True):
    path: str | None
    region: Json
    inserted: Json


def replacements_of(member: Member) -> list[Replacement]:
    """Those of its first fix that is literal throughout. Unlike `member.edits`, they may hold offsets."""
    for fix in array(member.raw.get("fixes")):
        paths = Paths(member.source.run)
        found = [
            Replacement(
                paths.of(obj(change).get("artifactLocation")) or member.path,
                obj(each, "deletedRegion"),
                obj(each, "insertedContent"),
            )
            for change in array(obj(fix).get("artifactChanges"))
            for each in array(obj(change).get("replacements"))
        ]
        if found and all(span_of(each.region)[0] or _offsets(each.region) for each in found):
            return found
    return []


def units_of(source: Source) -> tuple[Unit, ...]:
    """What its columns may count. With several, the code has to tell."""
    if stated := _STATED.get(str(source.run.get("columnKind"))):
        return (stated,)
    if source.format == "rdjson":
        return ("utf-8",)
    return _HABITS.get(source.tool.lower().partition(" ")[0], ("utf-32-le", "utf-16-le"))


def to_splice(replacement: Replacement, text: Text, unit: Unit, source: Source) -> Splice | None:
    """None if the text has no such place."""
    span, new = to_span(replacement.region, text, unit), _inserted(replacement.inserted, text)
    if span is None or new is None:
        return None
    first, _, left, right = span_of(replacement.region)
    # Such a region stops before its line break. A tool that sends one all the same wants no blank line.
    if first and not (left or right) and source.format != "github-comments" and span[1] < len(text.content):
        new = new.replace("\r\n", "\n").removesuffix("\n")
    return Splice(*span, new)


def to_span(region: Json, text: Text, unit: Unit) -> tuple[int, int] | None:
    """A region's first character, and the one after its last. None if the text has no such place."""
    first, last, left, right = span_of(region)
    if first and last:
        start, end = _position(text, first - 1, left or 1, unit), _position(text, last - 1, right, unit)
    elif offsets := _offsets(region):
        kind, *ends = offsets
        start, end = (_byte(text, at) if kind == "byte" else _index(text.content, at, unit) for at in ends)
    else:
        return None
    return None if start is None or end is None or end < start else (start, end)


def _offsets(region: Json) -> tuple[str, int, int] | None:
    for kind in ("char", "byte"):
        start, length = as_int(region.get(f"{kind}Offset")), as_int(region.get(f"{kind}Length")) or 0
        if start is not None and start >= 0 and length >= 0:
            return kind, start, start + length
    return None


def _position(text: Text, line: int, column: int | None, unit: Unit) -> int | None:
    if line >= len(text.lines):
        return len(text.content) if (line, column) == (len(text.lines), 1) else None
    if column is None:
        return text.starts[line] + len(text.lines[line])
    index = _index(text.whole_lines[line], column - 1, unit)
    if index is None:
        return None
    return text.starts[line + 1] if index > len(text.lines[line]) else text.starts[line] + index


def _index(text: str, units: int, unit: Unit) -> int | None:
    if unit == "utf-32-le" or text.isascii():
        return units if units <= len(text) else None
    return _characters(text.encode(unit), units * _WIDTH[unit], unit)


def _byte(text: Text, offset: int) -> int | None:
    """Byte offsets count the byte order mark, and character offsets do not."""
    name, mark = text.encoding.name, text.encoding.mark
    return _characters(text.content.encode(name), max(offset - len(mark), 0), name)


def _characters(data: bytes, size: int, encoding: str) -> int | None:
    try:
        return len(data[:size].decode(encoding)) if size <= len(data) else None
    except UnicodeError:  # In the middle of a character.
        return None


def _inserted(content: Json, text: Text) -> str | None:
    if "text" in content or "binary" not in content:
        new = content.get("text", "")
        return new if isinstance(new, str) else None
    try:
        return base64.b64decode(content["binary"], validate=True).decode(text.encoding.name)
    except (ValueError, TypeError):
        return None
