"""Turn what the user named, or did not name, into a list of files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.api.project import Project
from reviewgate.decoding.files import read_limited
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.limits import Limits
from reviewgate.model.member import Problem
from reviewgate.services.git import worktrees
from reviewgate.store.drops import DATA_SUFFIXES, DROPS, NO_COMMIT, drop_folders, files_in, is_review
from reviewgate.store.plans import Header, is_plan, newest, plan_header
from reviewgate.writers import OUT_FILES

_PROSE_SUFFIXES = (".md", ".markdown", ".txt")
_OUTPUT_SUFFIXES = ("", ".log", ".out", ".output", ".dat", ".report", ".results")
_REVIEW_START = (
    rb'(?m)"(?:runs|findings|diagnostics|dimensions|ruleId)"\s*:|^findings:|<(?:testsuites?|checkstyle)\b'
)


class Input(Struct, frozen=True, kw_only=True):
    name: str
    path: Path | None = None
    """None for standard input, or for `content`."""
    content: bytes | None = None
    slug: str | None = None
    optional: bool = False
    """Found in a folder under a name that need not be a review's."""
    standing: bool = False
    """The branch's newest plan, of which `content` is the part that goes on."""

    @property
    def header(self) -> Header:
        """For a plan."""
        return plan_header(self.path or self.content or b"")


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
    plans = newest({path: plan_header(path) for path in paths if is_plan(path)})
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
        elif suffix in DATA_SUFFIXES or suffix in _PROSE_SUFFIXES or _starts_as_review(path):
            yield Input(name=shown, path=path, slug=slug, optional=suffix not in DATA_SUFFIXES)


def _starts_as_review(path: Path) -> bool:
    """For a name that says nothing of the content. Most such files are logs, which must not stop the run."""
    if path.suffix.lower() not in _OUTPUT_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(re.search(_REVIEW_START, file.read(4096).replace(b"\0", b"")))
    except OSError:
        return True  # Reading it gives the error.


def branch_folders(project: Project) -> list[Path]:
    """The branch's drop folders: this worktree's, the main one's, and that of one that has it checked out."""
    roots, repo = [project.root], project.repo
    if repo:
        roots.append(repo.main_root)
    if repo and _is_elsewhere(project):
        trees = worktrees(repo.run("worktree", "list", "--porcelain"))
        roots += [root for root, branch in trees.items() if branch == project.branch]
    return drop_folders(roots, project.branch) if project.branch else []


def _is_elsewhere(project: Project) -> bool:
    """Whether a branch was asked for that is not the one checked out here."""
    return bool(project.repo and project.options.branch and project.options.branch != project.repo.branch())


def own_folder(project: Project, command: str) -> Path:
    """Where the branch's new drops and plans go."""
    if not project.branch:
        cause = "HEAD is detached" if project.repo else "this is no git repository"
        raise ReviewgateError(f"{command} needs a branch, and {cause}", remedy="Pass --branch NAME.")
    return drop_folders([project.root], project.branch)[0]


def branch_files(project: Project, folders: Iterable[Path]) -> list[Input]:
    """All the branch's drops and plans: on disk, and if it is not checked out, also those committed on it."""
    files = [Input(name=project.relative(path), path=path) for path in files_in(folders)]
    repo, against = project.repo, project.options.against
    if not (repo and _is_elsewhere(project)):
        return files
    commit = repo.resolve(against or "") or repo.resolve(f"refs/heads/{project.branch}")
    folder = f"{DROPS}/{project.branch}/"
    listed = repo.run_list("ls-tree", "-z", "--name-only", commit, "--", folder) if commit else []
    on_disk = {each.path.name for each in files if each.path}
    for name in listed:
        own = name.removeprefix(folder)
        if is_review(own) and own not in on_disk and (content := repo.read(commit or "", name)) is not None:
            files.append(Input(name=name, content=content))
    return files


def branch_inputs(project: Project, fresh: Iterable[str] = (), *, merging: bool = False) -> Found:
    """The branch's drops, and what its newest plan hands on.

    The plan does not speak for the config's inputs, nor for those in `fresh`, which are read beside it.
    """
    folders = branch_folders(project)
    files = branch_files(project, folders)
    found = Found([each for each in files if not is_plan(each.name)])
    found.notes += (
        f"{project.relative(path)} is not read. If it is a review, save it with `reviewgate capture`."
        for folder in folders
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in _PROSE_SUFFIXES
    )
    plans = {} if project.options.fresh else {each: each.header for each in files if is_plan(each.name)}
    if not plans:
        return found
    configured = named_inputs(project.config.inputs, project.root).inputs
    names = {*fresh, *project.config.inputs, *(each.name for each in (*configured, *found.inputs))}
    for plan in newest(plans):
        if _predates_branch(project, plan, plans[plan][1]):
            found.notes.append(
                f"The plan {plan.name} is older than the branch {project.branch}, so it is left out."
            )
        else:
            found.inputs.append(_standing(plan, project.config.limits, names, merging))
    return found


def _standing(plan: Input, limits: Limits, fresh: set[str], merging: bool) -> Input:
    from reviewgate.api.carrying import carried

    try:
        whole = read_limited(plan.path, limits) if plan.path else plan.content or b""
        return replace(plan, content=carried(whole, plan.name, limits, fresh, merging=merging), standing=True)
    except ReviewgateError:
        return replace(plan, standing=True)  # Reading it gives the error.


def default_inputs(project: Project) -> Found:
    """The config's inputs, and the branch's drops and plan."""
    found = named_inputs(project.config.inputs, project.root)
    own = branch_inputs(project)
    return Found(found.inputs + own.inputs, found.problems, own.notes)


def _predates_branch(project: Project, plan: Input, merged_at: str | None) -> bool:
    """Whether the plan belongs to an earlier branch of the same name.

    Only the reflog's record of the branch's creation counts: old entries expire, and a branch that was
    checked out from a remote, or a plan that was committed, is older than this clone knows.
    """
    from datetime import UTC, datetime

    repo, branch = project.repo, project.branch
    if not (repo and merged_at and plan.path):
        return False
    log = repo.run(
        "reflog", "show", "--date=unix", "--format=%gd %gs", f"refs/heads/{branch}", "--", check=False
    )
    created = re.search(r"@\{(\d+)\} (?:branch: Created from (.*)|commit \(initial\).*)\Z", log.strip())
    if not created or (created[2] or "").endswith(f"/{branch}"):
        return False
    if not created[2] and f"-{NO_COMMIT}-" in plan.name:  # It was written before that first commit.
        return False
    try:
        moment = datetime.fromisoformat(merged_at)
    except ValueError:
        return False
    older = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() < int(created[1])
    return older and repo.read(f"refs/heads/{branch}", f"{DROPS}/{branch}/{plan.path.name}") is None
