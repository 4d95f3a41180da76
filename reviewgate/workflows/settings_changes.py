"""Say when a change alters what its own gate checks."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from msgspec.structs import asdict

from reviewgate.git.diff import INDEX, WORKTREE, changed_files
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.config import Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.project.project import Options, Project
from reviewgate.project.run.reviewer import named_files
from reviewgate.store.config import CONFIG_PATHS
from reviewgate.workflows.linters import LINTERS
from reviewgate.writers.common.wording import some

_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml", "package.json")
"""Files in which a tool has only a section."""
_NO_SETTINGS = ("Cargo.lock", "go.mod")
"""They show that a project uses a tool, and do not configure it."""


def changed_config(project: Project, base: str | None) -> Iterator[str]:
    """Yield a caution if the config in force is not that of the base."""
    if not (base and project.find_file(CONFIG_PATHS, base, "the base")):
        return
    with suppress(ReviewgateError):  # The change may be what mends it.
        old, new = (
            project.derive(options=Options(config_from=rev)).config
            for rev in (base, project.options.config_from)
        )
        keys = [f"`{key}`" for key, value in asdict(old).items() if getattr(new, key) != value]
        if gone := sorted({each.name for each in old.reviewers} - {each.name for each in new.reviewers}):
            which = f"reviewer{'s' * (len(gone) > 1)} {some(gone)}"
            yield f"The config no longer lists the {which}, which it did at {base[:7]}."
            keys.remove("`reviewers`")
        if keys:
            yield f"The config differs from that at {base[:7]} in {some(keys)}."


def changed_tool_settings(project: Project, base: str | None) -> Iterator[str]:
    """Yield a caution for each reviewer whose own settings, or script, the change edits."""
    repo, against = project.repo, project.options.against
    target = against if against in (INDEX, WORKTREE) else project.snapshot.commit
    if not (repo and base and target and project.config.reviewers):
        return
    paths = sorted({p for each in changed_files(repo, base, target) for p in (each.old, each.new) if p})
    trees = open_snapshot(repo, project.root, base).tree, project.snapshot.tree

    def differs(path: str, tool: str) -> bool:
        old, new = ((tree.locate(path) and tree.read(path)) or b"" for tree in trees)
        return _part(old, path, tool) != _part(new, path, tool)

    for reviewer in project.config.reviewers:
        edited = {
            path
            for tool, glob in _settings(reviewer)
            for path in paths
            if fnmatchcase(f"/{path}", f"*/{glob}") and _reaches(path, reviewer)
            if not path.endswith(_SHARED) or differs(path, tool)
        }
        named = {project.relative(file) for file in named_files(reviewer, project.root, "")}
        edited.update(p for p in named.intersection(paths) if _is_given_as_setting(p, reviewer))
        if edited:
            yield f"The change edits the settings of {reviewer.name}: {some(sorted(edited))}."


def _settings(reviewer: Reviewer) -> set[tuple[str, str]]:
    """Return each known tool that the reviewer runs, with each glob of that tool's settings."""
    said = f"{reviewer.name} {reviewer.command}"
    return {
        (each.name, glob)
        for each in LINTERS
        if re.search(rf"\b{each.name}\b", said)
        for glob in (*each.configs, *each.more_settings.split(), f".{each.name}ignore")
        if glob not in _NO_SETTINGS
    }


def _reaches(path: str, reviewer: Reviewer) -> bool:
    folder = re.sub(r"(?:\.github/)?[^/]*$", "", path)
    return folder.startswith(reviewer.prefix) or reviewer.prefix.startswith(folder)


def _is_given_as_setting(path: str, reviewer: Reviewer) -> bool:
    """A file that the command names may also be the code to check."""
    name = re.escape(path.rpartition("/")[2])
    before = r"^|[;&|] *|\b(?:(?:ba)?sh|python3?|node) |(?: -[cp]|config[\w-]*|rcfile|ini|baseline)[ =]"
    return not path.endswith(_SHARED) and bool(re.search(rf"(?:{before})\S*{name}", reviewer.command))


def _part(content: bytes, path: str, tool: str) -> list[object]:
    """Return the tool's sections of a shared file, or its keys of `package.json`."""
    if path.endswith(".json"):
        with suppress(ValueError, AttributeError):
            return [value for key, value in json.loads(content).items() if key.startswith(tool)]
    section = rf"(?ms)^\[+[^\]\n]*\b{tool}\b.*?(?=^\[|\Z)"
    return ["".join(each.split()) for each in re.findall(section, content.decode(errors="replace"))]
