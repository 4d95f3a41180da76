"""Changed files as a diff that `git apply` takes."""

import os
import re
from collections.abc import Iterator, Mapping
from difflib import diff_bytes, unified_diff


def render_diff(files: Mapping[str, tuple[bytes, bytes]]) -> bytes:
    """`files` has each path's old and new content."""
    return b"".join(line for path, (old, new) in files.items() for line in _one(path, old, new))


def _one(path: str, old: bytes, new: bytes) -> Iterator[bytes]:
    a, b = _name(f"a/{path}"), _name(f"b/{path}")
    yield b"diff --git %s %s\n" % (a, b)
    end = b"\t" * (b" " in a)
    lines = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (old, new))
    for line in diff_bytes(unified_diff, next(lines), next(lines), a + end, b + end):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _name(path: str) -> bytes:
    name = os.fsencode(path)
    quoted = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda found: b"\\%03o" % found[0][0], name)
    return name if quoted == name else b'"%s"' % quoted
