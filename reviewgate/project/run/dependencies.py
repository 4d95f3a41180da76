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
_REQUIREMENT = r"(\w[\w.-]*)(?:\[[^\]]*\])? *([=~>]= *\d[\w.]*)"
_PINS = {
    r"package\.json": rf'"(?!version"|node")({_NPM})"\s*:\s*"([~^<>=]*\d[^"]*)"',
    r"package-lock\.json": rf'(?<!/)"node_modules/({_NPM})": \{{\s*"version": "([^"]+)"',
    r"pnpm-lock\.yaml|bun\.lock": rf"""(?m)(?:^  ['/]?|\[")({_NPM})@(\d[\w.-]*)""",
    r"yarn\.lock": rf'(?m)^"?({_NPM})@.*\s+version:? "?([\w.-]+)',
    r"(?:uv|poetry|pdm)\.lock": r'(?m)^name = "([\w.-]+)"\s+version = "([^"]+)"(?!\s+source = \{ editable)',
    r"Pipfile\.lock": r'"([\w.-]+)": \{[^{}]*"version": "([^"]+)"',
    r"pyproject\.toml|setup\.py": rf"""["']{_REQUIREMENT}""",
    r"(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]+)\.(?:txt|in)": rf"(?m)^{_REQUIREMENT}",
}
"""By the end of a file's path, the pattern of a package and its version."""
_OF_NPM = r"package|pnpm|bun|yarn"
"""The start of the names of those files that are not Python's."""
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest-framework",
    "grpcio": "grpc",
    "opencv-python": "cv2",
    "pillow": "pil",
    "protobuf": "google",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
}
"""The Python packages whose module cannot be told from their name."""
_GLOBAL_TYPES = r"@types/(?:node|bun|deno|jest|mocha|jasmine|chrome|web)"
"""Code uses these without importing them."""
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
    """Name the packages that lose a version, as they may be imported.

    A package of types stands for its code. One that bears on every file stands for TypeScript itself.
    """
    pins: tuple[set[tuple[str, str]], ...] = (set(), set())
    in_python: set[str] = set()
    for change in changes:
        for path, tree, found in zip((change.old, change.new), (before, after), pins, strict=True):
            for name, pattern in _PINS.items():
                if path and re.search(rf"(?:^|/)(?:{name})$", path):
                    pinned = re.findall(pattern, (tree.read(path) or b"").decode(errors="replace"))
                    found.update(pinned)
                    in_python.update(() if re.match(_OF_NPM, basename(path)) else dict(pinned))
    lost = {name for name, _ in pins[0] - pins[1]}
    names = {module for name in lost & in_python for module in _modules(_code_of(name))}
    if _bear_on_every_file(lost - in_python, after):
        names.add(TYPE_CHECKERS["tsc"])
    return names | set(map(_code_of, lost))


def _code_of(package: str) -> str:
    return _plain(re.sub(r"^@?types[/-]|-stubs$", "", package))


def _modules(package: str) -> set[str]:
    """Guess the modules of a package such as `PyYAML`, `python-dateutil` or `google-cloud-storage`."""
    bare = re.sub(r"^(?:python-|py-?)|[-.]py(?:thon)?$|-binary$", "", package)
    return {
        bare,
        _MODULES.get(package, bare),
        *re.findall(r"^(google|azure|opentelemetry|zope)[-.]", package),
    }


def _bear_on_every_file(packages: Collection[str], tree: Tree) -> bool:
    """Whether one declares global types, or is named under `extends` or `types` in a TypeScript config."""
    named: set[str] = set()
    for path in tree.paths() if packages else ():
        if re.fullmatch(r"[tj]sconfig.*\.json", basename(path)):
            text = (tree.read(path) or b"").decode(errors="replace")
            values = re.findall(r'"(?:extends|types)"\s*:\s*(\[[^\]]*|"[^"]*)', text)
            named.update(re.findall(rf'"({_NPM})', " ".join(values)))
    return any(
        re.fullmatch(_GLOBAL_TYPES, each) or each.removeprefix("@types/") in named for each in packages
    )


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
