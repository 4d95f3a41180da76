"""Find the packages that a change replaces or removes, and the files that import them."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from posixpath import basename, dirname, join, normpath

from reviewgate.git.diff import Change
from reviewgate.model.snapshot import Tree

TYPE_CHECKERS = {"tsc": "typescript", "svelte-check": "typescript", "mypy": "mypy", "pyright": "pyright"}
"""The tools whose findings depend on what is installed, each with its own package."""
_NPM = r"(?:@[\w.-]+/)?\w[\w.-]*"
_PINS = {
    r"package\.json": rf'"(?!version"|node")({_NPM})"\s*:\s*"([~^<>=]*\d[^"]*)"',
    r"package-lock\.json": rf'(?<!/)"node_modules/({_NPM})": \{{\s*"version": "([^"]+)"',
    r"pnpm-lock\.yaml|bun\.lock": rf"""(?m)(?:^  ['/]?|\[")({_NPM})@(\d[\w.-]*)""",
    r"yarn\.lock": rf'(?m)^"?({_NPM})@.*\s+version:? "?([\w.-]+)',
    r"(?:uv|poetry|pdm)\.lock": r'(?m)^name = "([\w.-]+)"\s+version = "([^"]+)"(?!\s+source = \{ editable)',
    r".*requirements.*\.txt": r"(?m)^([\w.-]+)(?:\[.*\])? *([=~>]=[\w.]+)",
}
"""By the name of a file, the pattern of a package and its version."""
_IMPORT = rf"""(?m)\b(?:from|import|require)[ (]*["']({_NPM})|^[ \t]*(?:from|import) (\w+)(?![^\n]*["'])"""
_IMPORTED = (
    r"""(?m)\b(?:from|import|require)[ (]*["']([^"'\n]+)"""
    r"""|^[ \t]*(?:from|import) (?![^\n#]*["'{])([\w ,.]*(?:\([^)]*)?)"""
)
_TYPED = (".py", ".pyi", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_ENTRIES = ("index", "__init__")
"""A file of such a name is imported as its folder, or as the package whose `src` that is."""
CHECKS_TYPES = re.compile(r"\b(?:tsc|svelte-check|mypy|(?:based)?pyright)\b")
"""It is searched for in a reviewer's command."""


def replaced_packages(changes: Iterable[Change], before: Tree, after: Tree) -> set[str]:
    """Name the packages that lose a version, as they are imported. A package of types stands for its code."""
    pins: tuple[set[tuple[str, str]], ...] = (set(), set())
    for change in changes:
        for path, tree, found in zip((change.old, change.new), (before, after), pins, strict=True):
            for name, pattern in _PINS.items():
                if path and re.fullmatch(name, basename(path)):
                    found.update(re.findall(pattern, (tree.read(path) or b"").decode(errors="replace")))
    return {_plain(re.sub(r"^@?types[/-]|-stubs$", "", name)) for name, _ in pins[0] - pins[1]}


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
    return any(_plain(script or python) in packages for script, python in imported)


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")
