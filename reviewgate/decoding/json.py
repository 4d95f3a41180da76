"""Parse JSON with msgspec where it is regular, and with a slower, tolerant parser where it is not."""

import gc
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from reviewgate.decoding.files import check_size, too_deep
from reviewgate.decoding.text import decode_text, mend_surrogates
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

IRREGULAR = object()
"""What `parse_regular` gives for text that needs the careful reader."""
# This is narrow enough to tell JSON from a log's `[INFO]`, and wide enough for a file cut after one bracket.
JSON_START = r"""(?:\{\s*(?:["}]|\Z)|\[\s*(?:[{"\[]|\](?![ \t]*\w)|\Z))"""
_WIDE, _SIBLINGS = 4000, 200


class Found(NamedTuple):
    """A JSON value in a longer text. A broken one has an `error`, and ends as far as it could be read."""

    start: int
    end: int
    value: Any = None
    error: ReviewgateError | None = None


def parse_json(data: str | bytes, name: str, limits: Limits) -> Any:
    """Return one JSON value. NaN and infinities become text, and lone surrogates U+FFFD."""
    check_size(len(data), name, limits)
    value = parse_regular(data, name, limits)
    if value is not IRREGULAR:
        return value
    text = data if isinstance(data, str) else decode_text(data, name)
    value, end = parse_at(text, len(text) - len(text.lstrip("\ufeff \t\r\n")), name, limits)
    if rest := text[end:].lstrip():
        raise ReviewgateError(
            "there is more text after the JSON",
            remedy="Remove it.",
            where=place(text, len(text) - len(rest), name),
        )
    return value


def parse_regular(data: str | bytes, name: str, limits: Limits) -> Any:
    """Return the value of strict UTF-8 JSON that repeats no key, else `IRREGULAR`."""
    collecting = gc.isenabled()
    gc.disable()  # The collector would walk the growing tree again and again, and find nothing.
    try:
        raw = data.encode() if isinstance(data, str) else data
        value = msgspec.json.decode(raw)
        _check_depth(value, name, limits)
        # msgspec keeps the last of a repeated key in silence, but the colon of the lost one is then missing.
        written = msgspec.json.encode(value).count(b":")
    except (msgspec.DecodeError, ValueError):
        return IRREGULAR
    except RecursionError:
        raise too_deep(name, limits) from None
    finally:
        if collecting:
            gc.enable()
    escaped = raw.count(b"\\u003a") + raw.count(b"\\u003A") if b"\\u003" in raw else 0
    return value if written == raw.count(b":") + escaped else IRREGULAR


def find_json(text: str, name: str, limits: Limits, *, inline: bool = False) -> Iterator[Found]:
    """Find each value that begins a line or follows another. With `inline`, find each object anywhere.

    After a broken value, the search goes on inside it.
    """
    opening = re.compile(r'\{\s*"' if inline else rf"(?m)^{JSON_START}")
    adjacent, position = re.compile(rf"\s*(?={JSON_START})"), 0
    while True:
        if not inline and (match := adjacent.match(text, position)):
            start = match.end()
        elif match := opening.search(text, position):
            start = match.start()
        else:
            return
        try:
            value, position = parse_at(text, start, name, limits)
            yield Found(start, position, value)
        except ReviewgateError as error:
            position = start + 1
            yield Found(start, error.reach if isinstance(error, _SyntaxError) else len(text), error=error)


def parse_at(text: str, start: int, name: str, limits: Limits) -> tuple[Any, int]:
    """Return the JSON value that begins at `start`, and where it ends."""
    import json

    decoder = json.JSONDecoder(
        object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite, strict=False
    )
    try:
        value, end = decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        fault = _syntax_error(text, error.pos, error.msg, name)
        fault.reach = len(text) if error.msg.startswith("Unterminated") else error.pos
        raise fault from None
    except _RepeatedKeyError as error:
        key = error.args[0]
        raise ReviewgateError(
            f"the key {key[:80]!r} stands twice in one object, so one of its values would be lost",
            remedy="Join the two, or remove one.",
            where=name,
        ) from None
    except RecursionError:
        raise too_deep(name, limits) from None
    except ValueError:
        raise ReviewgateError("a number has too many digits", remedy="Shorten it.", where=name) from None
    _check_depth(value, name, limits)
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError:
        value = json.loads(mend_surrogates(json.dumps(value, ensure_ascii=False)))
    return value, end


def place(text: str, offset: int, name: str) -> str:
    """Return an offset as people name it."""
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"{name}, line {line}, column {column}"


class _SyntaxError(ReviewgateError):
    reach: int
    """The offset up to which the text could be read."""


def _syntax_error(text: str, offset: int, message: str, name: str) -> _SyntaxError:
    where = place(text, offset, name)
    rest = text[offset : offset + 100].strip()
    unfinished = not rest or any(word.startswith(rest) for word in ("true", "false", "null", "."))
    if unfinished or message.startswith("Unterminated"):
        remedy = "Run the reviewer again, and let it finish writing."
        return _SyntaxError("the JSON is cut off", remedy=remedy, where=where)
    if rest[0] in "]}" and text[max(offset - 200, 0) : offset].rstrip().endswith(","):
        message = "a comma stands before the closing bracket"
    cause = f"invalid JSON: {message[0].lower()}{message[1:]}"
    return _SyntaxError(cause, remedy="Correct it there, or run the reviewer again.", where=where)


class _RepeatedKeyError(Exception):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, unless both values are the same, as some tools write them."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, value in pairs:
            if mapping[key] != value:
                raise _RepeatedKeyError(key)
    return mapping


def _finite(text: str) -> float | str:
    """Keep a number that is not finite as text. As None, it would pass for a score that was left out."""
    number = float(text)
    return number if math.isfinite(number) else text


def _check_depth(value: object, name: str, limits: Limits) -> None:
    """Walk the value a few hundred siblings at a time, which then stay in the processor's cache."""
    pending = [([value], 0)]
    while pending:
        level, depth = pending.pop()
        # The collector lists the children of a whole level in C, many times faster than a loop here.
        while level := gc.get_referents(*level):
            if (depth := depth + 1) > limits.depth:
                raise too_deep(name, limits)
            if len(level) > _WIDE:
                pending += [(level[at : at + _SIBLINGS], depth) for at in range(0, len(level), _SIBLINGS)]
                break
