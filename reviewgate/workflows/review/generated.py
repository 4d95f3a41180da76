"""Which files nobody wrote by hand."""

import re
from collections.abc import Sequence

from reviewgate.services.git import Repository

_NAMES = (
    r"(\.lock|\.lockb|-lock\.json|-lock\.yaml|(^|/)go\.sum|npm-shrinkwrap\.json|\.min\.(js|css)|\.(js|css)\.map"
    r"|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.(g|freezed)\.dart|\.generated\.\w+)$"
    r"|(^|/)node_modules/|^\.claude/review-drops/"
)
_BANNER = r"(?im)^\s*(#|//|/?\*|<!--|--).{0,80}(@generated\b|generated\b.{0,200}do not (edit|modify))"


def marked_generated(repo: Repository, paths: Sequence[str]) -> set[str]:
    """By name, or by `linguist-generated` in .gitattributes, which can also say that one is not."""
    query = "".join(f"{path}\0" for path in paths)
    fields = repo.run("check-attr", "-z", "--stdin", "linguist-generated", stdin=query).split("\0")
    return {
        path
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value in ("set", "true") or (value == "unspecified" and re.search(_NAMES, path))
    }


def has_banner(content: bytes | None) -> bool:
    head = b"\n".join((content or b"")[:2000].split(b"\n")[:5])
    return bool(re.search(_BANNER, head.decode("utf-8", "replace")))
