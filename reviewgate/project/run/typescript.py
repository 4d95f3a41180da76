"""Read from TypeScript's configs, which may hold comments, what they refer to and where they build."""

import posixpath
import re
from pathlib import Path

from reviewgate.project.project import Project
from reviewgate.store.files import read_text

_BUILDS = r"\btsc\b.* (?:-b|--build)\b"
_OUTPUT = r'"(?:outDir|outFile|declarationDir|tsBuildInfoFile)"\s*:\s*"([^"]+)"'
_ELSEWHERE = r'(?m)^[^/\n]*(?:"outDir"\s*:|"noEmit"\s*:\s*true)'


def references(root: Path, config: str, key: str = "path") -> list[str]:
    """List the configs that this one names under the key."""
    named = re.findall(rf'"{key}"\s*:\s*"([^"]+)"', read_text(root / config))
    paths = (posixpath.normpath(posixpath.join(posixpath.dirname(config), each)) for each in named)
    return [each if each.endswith(".json") else posixpath.normpath(f"{each}/tsconfig.json") for each in paths]


def writes_beside_sources(root: Path, config: str) -> bool:
    """Whether a build may do that, for all that the config and the one that it extends show."""
    configs = [config, *references(root, config, "extends")]
    return not any(re.search(_ELSEWHERE, read_text(root / e)) for e in configs)


def build_outputs(project: Project) -> set[str]:
    """Return the names of the folders into which a reviewer that runs `tsc --build` may write."""
    if not any(re.search(_BUILDS, each.command) for each in project.config.reviewers):
        return set()
    tree = project.snapshot.tree
    configs = (tree.read(path) or b"" for path in tree.paths() if re.search(r"tsconfig.*\.json$", path))
    named = re.findall(_OUTPUT, b"".join(configs).decode(errors="replace"))
    return {"dist", *(part for each in named for part in each.split("/") if part.strip("."))}
