"""Find the files of a project that import a package."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from posixpath import basename, dirname, join, normpath

from reviewgate.model.snapshot import Tree

NPM = r"(?:@[\w.-]+/)?\w[\w.-]*"
_IMPORT = rf"""(?m)\b(?:from|import|require)[ (]*["']({NPM})|^[ \t]*(?:from|import) (\w+)(?![^\n]*["'])"""
_IMPORTED = (
    r"""(?m)\b(?:from|import|require)[ (]*["']([^"'\n]+)"""
    r"""|^[ \t]*(?:from|import) (?![^\n#]*["'{])([\w ,.]*(?:\([^)]*)?)"""
)
_TYPED = (".py", ".pyi", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_ENTRIES = ("index", "__init__")
"""A file of such a name is imported as its folder, or as the package whose `src` that is."""


def users_of(packages: Collection[str], tree: Tree) -> set[str]:
    """Find the files that import one of the packages, directly or through other files.

    Aliases and search paths are unknown, so a file of the project goes by its name alone.
    """
    found: set[str] = set()
    users: dict[str, set[str]] = {}
    for path in (each for each in tree.paths() if each.endswith(_TYPED)) if packages else ():
        content = tree.read(path) or b""
        found.update([path] if imports_any(content, packages) else ())
        for script, python in re.findall(_IMPORTED, content.decode(errors="replace")):
            last = normpath(join(dirname(path), script)) if script.startswith(".") else script
            for name in [basename(last).partition(".")[0]] if script else re.findall(r"\w+", python):
                users.setdefault(name, set()).add(path)
    left = list(found)
    while left:
        file = PurePosixPath(left.pop())
        name = file.name.partition(".")[0]
        for each in (name, file.parent.name, file.parent.parent.name)[: 3 if name in _ENTRIES else 1]:
            left += users.get(each, set()) - found
            found |= users.pop(each, set())
    return found


def imports_any(content: bytes | None, packages: Collection[str]) -> bool:
    imported = re.findall(_IMPORT, (content or b"").decode(errors="replace"))
    return any(plain_name(script or python) in packages for script, python in imported)


def plain_name(name: str) -> str:
    return name.lower().replace("_", "-")
