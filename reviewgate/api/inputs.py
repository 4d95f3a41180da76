"""Turn what the user named, or did not name, into a list of files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from reviewgate.api.project import Project
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem
from reviewgate.store.drops import DATA_SUFFIXES, drop_folders, files_in, is_plan, newest_plans, plan_header
from reviewgate.writers import OUT_FILES

_PROSE_SUFFIXES = (".md", ".txt")


class Input(Struct, frozen=True, kw_only=True):
    name: str
    path: Path | None = None
    """None for standard input, or for `content`."""
    content: bytes | None = None
    slug: str | None = None
    optional: bool = False
    """Prose found in a folder, which need not be a review."""


class Found(Struct):
    inputs: list[Input] = []
    problems: list[Problem] = []
    notes: list[str] = []


def named_inputs(words: Iterable[str], folder: Path) -> Found:
    """Expand files, folders, globs, `-` and `SLUG=INPUT`, relative to `folder`."""
    found = Found()
    for word in words:
        slug = None
        if not os.path.lexists(folder / word) and (
            match := re.fullmatch(r"([\w.@+-]+)=(.+)", word, re.DOTALL)
        ):
            slug, word = match[1], match[2]
        if word == "-":
            found.inputs.append(Input(name="stdin", slug=slug))
            continue
        names = _matches(word, folder)
        before = len(found.inputs)
        for name in names:
            if (folder / name).is_dir():
                found.inputs += _walk(folder / name, name, slug)
            else:
                found.inputs.append(Input(name=name, path=folder / name, slug=slug))
        if len(found.inputs) == before:
            cause = "The folder holds no reviews" if names else "No file matches"
            found.problems.append(Problem(word, f"{cause}. Check the path, and that the reviewer ran."))
    found.inputs = list(dict.fromkeys(found.inputs))
    return found


def _matches(word: str, folder: Path) -> list[str]:
    if os.path.lexists(folder / word):
        return [word]
    word = word.replace("\\", "/")
    if os.path.lexists(folder / word) or not any(char in word for char in "*?["):
        return [word]
    import glob

    return sorted(glob.glob(word, root_dir=folder, recursive=True))  # noqa: PTH207 (Path.glob refuses absolute patterns)


def _walk(folder: Path, name: str, slug: str | None) -> Iterator[Input]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        yield Input(name=name, path=folder)  # Reading it gives the error.
        return
    plans = newest_plans(paths)
    # Our other reports repeat the JSON one with less in them.
    repeats = (
        set(OUT_FILES.values()) - {OUT_FILES["json"]} if (folder / OUT_FILES["json"]).exists() else set()
    )
    for path in paths:
        shown, suffix = f"{name.rstrip('/')}/{path.name}", path.suffix.lower()
        if path.is_dir():
            if not path.is_symlink():
                yield from _walk(path, shown, slug)
        elif path.name in repeats or (is_plan(path) and path not in plans):
            continue
        elif suffix in DATA_SUFFIXES or suffix in _PROSE_SUFFIXES:
            yield Input(name=shown, path=path, slug=slug, optional=suffix in _PROSE_SUFFIXES)


def branch_folders(project: Project) -> list[Path]:
    """The branch's drop folders: this worktree's, then the main worktree's."""
    roots = [project.root, project.repo.main_root] if project.repo else [project.root]
    return drop_folders(roots, project.branch) if project.branch else []


def own_folder(project: Project, command: str) -> Path:
    """Where the branch's new drops and plans go."""
    if not project.branch:
        cause = "HEAD is detached" if project.repo else "this is no git repository"
        raise ReviewgateError(f"{command} needs a branch, and {cause}", remedy="Pass --branch NAME.")
    return drop_folders([project.root], project.branch)[0]


def branch_inputs(project: Project) -> Found:
    """The branch's drops and its newest plan."""
    found = Found()
    files = files_in(branch_folders(project))
    plans = [] if project.options.fresh else newest_plans(files)
    for path in files:
        name = project.relative(path)
        if path in plans and _predates_branch(project, path):
            found.notes.append(
                f"The plan {name} is older than the branch {project.branch}, so it is left out."
            )
        elif path in plans or not is_plan(path):
            found.inputs.append(Input(name=name, path=path))
    return found


def default_inputs(project: Project) -> Found:
    """The config's inputs, and the branch's drops and plan."""
    found, own = named_inputs(project.config.inputs, project.root), branch_inputs(project)
    return Found(found.inputs + own.inputs, found.problems, own.notes)


def _predates_branch(project: Project, plan: Path) -> bool:
    """Whether the plan belongs to an earlier branch of the same name.

    Only the reflog's record of the branch's creation counts: old entries expire, and a branch that was
    checked out from a remote, or a plan that was committed, is older than this clone knows.
    """
    from datetime import UTC, datetime

    repo, branch, merged_at = project.repo, project.branch, plan_header(plan)[1]
    if not (repo and merged_at):
        return False
    log = repo.run(
        "reflog", "show", "--date=unix", "--format=%gd %gs", f"refs/heads/{branch}", "--", check=False
    )
    created = re.search(r"@\{(\d+)\} branch: Created from (.*)\Z", log.strip())
    if not created or created[2].endswith(f"/{branch}"):
        return False
    try:
        moment = datetime.fromisoformat(merged_at)
    except ValueError:
        return False
    older = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() < int(created[1])
    return older and not (
        plan.is_relative_to(project.root) and repo.read(f"refs/heads/{branch}", project.relative(plan))
    )
