"""Find the packages that a change replaces or removes, and the files that import them."""

import re
from collections.abc import Collection, Iterable
from posixpath import basename

from reviewgate.git.diff import Change
from reviewgate.model.snapshot import Tree
from reviewgate.project.run.importers import NPM, plain_name

TYPE_CHECKERS = {"tsc": "typescript", "svelte-check": "typescript", "mypy": "mypy", "pyright": "pyright"}
"""The tools whose findings depend on what is installed, each with its own package."""
_REQUIREMENT = r"(\w[\w.-]*)(?:\[[^\]]*\])? *([=~>]= *\d[\w.]*)"
_PINS = {
    r"package\.json": rf'"(?!version"|node")({NPM})"\s*:\s*"([~^<>=]*\d[^"]*)"',
    r"package-lock\.json": rf'(?<!/)"node_modules/({NPM})": \{{\s*"version": "([^"]+)"',
    r"pnpm-lock\.yaml|bun\.lock": rf"""(?m)(?:^  ['/]?|\[")({NPM})@(\d[\w.-]*)""",
    r"yarn\.lock": rf'(?m)^"?({NPM})@.*\s+version:? "?([\w.-]+)',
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
    return plain_name(re.sub(r"^@?types[/-]|-stubs$", "", package))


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
            named.update(re.findall(rf'"({NPM})', " ".join(values)))
    return any(
        re.fullmatch(_GLOBAL_TYPES, each) or each.removeprefix("@types/") in named for each in packages
    )
