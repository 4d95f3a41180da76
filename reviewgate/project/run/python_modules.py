"""Choose and group the files for a tool that follows Python's imports."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from reviewgate.git.diff import Change
from reviewgate.model.snapshot import Tree

FOLLOWS_IMPORTS = re.compile(r"\b(?:mypy|pylint|(?:based)?pyright)\b")
"""It is searched for in a reviewer's command."""
_SUFFIXES = (".py", ".pyi")


def by_module_name(root: Path, files: Sequence[str]) -> list[list[str]]:
    """Split files into groups in which no two are one module, since mypy refuses such a pair."""
    seen: Counter[tuple[str, ...]] = Counter()
    groups: dict[int, list[str]] = {}
    for file in files:
        path = PurePosixPath(file)
        packages = takewhile(lambda folder: (root / folder / "__init__.py").is_file(), path.parents)
        name = (path.stem, *(each.name for each in packages))
        groups.setdefault(seen[name], []).append(file)
        seen[name] += 1
    return list(groups.values())


def users_of_lost_names(changes: Iterable[Change], before: Tree, after: Tree) -> set[str]:
    """Find the files that may use a module, a name or a signature that the changes take away."""
    lost: list[tuple[set[str], set[str]]] = []
    """For each module, the names by which it can be imported, and the names that it no longer has."""
    for change in changes:
        if not (change.old and change.old.endswith(_SUFFIXES)):
            continue
        path = PurePosixPath(change.old)
        is_package = path.stem == "__init__"
        names = {path.parent.name if is_package else path.stem}
        if change.new == change.old:
            old, new = (_offered(tree.read(change.old), is_package) for tree in (before, after))
            names = {name for name, _ in old - new}
        if names:
            lost.append(({path.stem, path.parent.name}, names))
    users: set[str] = set()
    for file in (each for each in after.paths() if each.endswith(_SUFFIXES)) if lost else ():
        text = (after.read(file) or b"").decode(errors="replace")
        imported = _imported(text)
        imported.update(PurePosixPath(file).parts[:-1] if "from ." in text else ())
        if wanted := set().union(*(names for homes, names in lost if homes & imported)):
            users.update([file] if wanted.intersection(re.findall(r"\w+", text)) else ())
    return users


def importers(modules: Iterable[str], tree: Tree) -> set[str]:
    """Find the files that may import one of these."""
    paths = (PurePosixPath(each) for each in modules)
    names = {path.parent.name if path.stem == "__init__" else path.stem for path in paths}
    files = (each for each in tree.paths() if each.endswith(_SUFFIXES)) if names else ()
    return {file for file in files if names & _imported((tree.read(file) or b"").decode(errors="replace"))}


def _imported(text: str) -> set[str]:
    statements = re.findall(r"(?m)^[ \t]*(?:from|import) [^(\n]*(?:\([^)]*)?", text)
    return set(re.findall(r"\w+", " ".join(statements)))


def _offered(content: bytes | None, is_package: bool) -> set[tuple[str, str]]:
    """Return each name that other modules can use, with its signature if it has one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(content or b"")
    except (SyntaxError, ValueError, RecursionError):
        return set()
    found = set()
    left: list[tuple[str, ast.AST]] = [("", module)]
    while left:
        owner, node = left.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            signature = owner + "".join(ast.dump(each) for each in (node.args, node.returns) if each)
            found.add((owner if owner and node.name.startswith("__") else node.name, signature))
            continue
        if isinstance(node, ast.ClassDef):
            found.add((owner := node.name, ""))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add((node.id, owner))
        elif isinstance(node, ast.alias) and is_package:
            found.add((node.asname or node.name, ""))
        left += ((owner, child) for child in ast.iter_child_nodes(node))
    return found
