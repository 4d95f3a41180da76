"""Write JSON in chunks, so that a large report is never whole in memory."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec

_BATCH = 200


def defuse(data: bytes) -> bytes:
    """Return the same JSON, spelt so that neither a CI runner nor a terminal finds a command in it."""
    if b"\xc2" in data:  # JSON allows the C1 controls bare.
        data = re.sub(rb"\xc2[\x80-\x9f]", lambda found: b"\\u%04x" % found[0][1], data)
    if b"#" not in data or b"##" not in data:  # One byte is sought a hundred times faster.
        return data
    return data.replace(b"##[", b"#\\u0023[").replace(b"##vso[", b"#\\u0023vso[")


def encode(value: object) -> bytes:
    """Return compact JSON. A lone surrogate, which strict parsers refuse, becomes U+FFFD."""
    try:
        return defuse(msgspec.json.encode(value))
    except UnicodeEncodeError:
        import json

        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return defuse(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode())


def items(values: Iterable[object]) -> Iterator[bytes]:
    """Yield the inside of an array."""
    rest, separator = iter(values), b"\n"
    while batch := list(islice(rest, _BATCH)):
        yield separator + encode(batch)[1:-1]
        separator = b",\n"


def array(values: Iterable[object]) -> Iterator[bytes]:
    yield b"["
    yield from items(values)
    yield b"]"


def document(fields: dict[str, object]) -> Iterator[bytes]:
    """Yield an object with a key on each line. A value that is an iterator holds JSON chunks already."""
    for n, (key, value) in enumerate(fields.items()):
        yield (b",\n" if n else b"{\n") + encode(key) + b": "
        if isinstance(value, Iterator):
            yield from value
        else:
            yield encode(value)
    yield b"\n}"
