"""Find the sources through which a tool sees a file that is not among its own."""

import re
from collections.abc import Callable, Iterable
from posixpath import basename

from reviewgate.model.snapshot import Tree

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tcc")
_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_INCLUDE = rb'#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">\n/]+)[">]'


def includers(paths: Iterable[str], tree: Tree, select: Callable[[Iterable[str]], list[str]]) -> set[str]:
    """Find the selected sources that include a header among the paths, directly or through other headers.

    The compiler's search path is unknown, so a header goes by its name alone.
    """
    names = {basename(path) for path in paths if path.endswith(_HEADERS)}
    sources = select(path for path in tree.paths() if path.endswith(_SOURCES)) if names else []
    if not sources:
        return set()
    users: dict[str, list[str]] = {}
    for path in (*sources, *(each for each in tree.paths() if each.endswith(_HEADERS))):
        for name in re.findall(_INCLUDE, tree.read(path) or b""):
            users.setdefault(name.decode(errors="replace"), []).append(path)
    found: set[str] = set()
    while names:
        reached = users.pop(names.pop(), [])
        found.update(reached)
        names.update(map(basename, reached))
    return found.intersection(sources)


def embedders(deleted: Iterable[str], tree: Tree, select: Callable[[Iterable[str]], list[str]]) -> set[str]:
    """Find the selected sources that name a deleted file, or embed files by a pattern."""
    names = {re.escape(basename(path)).encode(errors="replace") for path in deleted}
    if not names:
        return set()
    cited = re.compile(rb"""["'/](?:%s)["'?]|//go:embed """ % b"|".join(names))
    return {path for path in select(tree.paths()) if cited.search(tree.read(path) or b"")}
