"""Find the inputs: those that the user named, or else the branch's drops and latest plan.

A plan's drops and conflict resolutions are always read. Its other inputs are read until the next `merge`, so
that the hook blocks on what `merge` blocked on, unless the same file is read again.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.files import read_limited
from reviewgate.git.lineage import Stamp, Tie, applying
from reviewgate.git.repository import HEADS, tracked_folders, worktrees
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem
from reviewgate.project.project import Project
from reviewgate.sarif.record import Record
from reviewgate.store.drops import (
    DATA_SUFFIXES,
    DROPS,
    PROSE_SUFFIXES,
    drop_folder,
    is_review,
    need_not_be_review,
    saved_files,
    stamp_of,
)
from reviewgate.store.plans import carry_forward, is_plan, merged_moment, newest, plan_sequence, replaced_by
from reviewgate.writers import OUT_FILES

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
    is_latest_plan: bool = False
    record: Record | None = None
    """For the latest plan, the part that is carried forward. It is read in place of the file."""

    @property
    def sequence(self) -> int | None:
        """The number of a plan among the plans of its branch."""
        return plan_sequence(self.path or self.content or b"")


class Saved(Struct, frozen=True):
    """A file in a drop folder."""

    input: Input
    stamp: Stamp
    tie: Tie | None
    """Why it applies to the judged branch, if it does."""

    @property
    def label(self) -> str:
        """Its name in whichever worktree it is."""
        return f"{self.stamp.branch}/{PurePath(self.input.name).name}"


class Found(Struct):
    inputs: list[Input] = []
    problems: list[Problem] = []
    notes: list[str] = []


def named_inputs(words: Iterable[str], folder: Path, out: Path | None = None) -> Found:
    """Expand files, folders, globs, `-` and `SLUG=INPUT`, relative to `folder`.

    A folder or a glob does not stand for the reports that this run is about to write into `out`.
    """
    found, words = Found(), list(words)
    written = {out.resolve() / name for name in OUT_FILES.values()} if out else set()
    expanded = _expanded_by_shell([folder / word for word in words], written)
    if expanded:
        found.notes.append(
            f"The reports that an earlier run left in {os.path.relpath(out or '')} are not read."
        )
    for word in (word for word in words if folder / word not in expanded):
        slug = None
        if not os.path.lexists(folder / word) and (
            match := re.fullmatch(r"([\w.@+-]+)=(.+)", word, re.DOTALL)
        ):
            slug, word = match[1], match[2]
        if word == "-":
            found.inputs.append(Input(name="stdin", slug=slug))
            continue
        names = _matches(word, folder)
        before, globbed = len(found.inputs), {folder / name for name in names}
        for name in names:
            if (folder / name).is_dir():
                found.inputs += _walk(folder / name, name, slug, written)
            elif name in (word, word.replace("\\", "/")) or not _is_repeat(folder / name, written, globbed):
                found.inputs.append(Input(name=name, path=folder / name, slug=slug))
        if len(found.inputs) == before:
            cause = "The folder holds no reviews" if names else "No file matches"
            found.problems.append(Problem(word, f"{cause}. Check the path, and that the reviewer ran."))
    found.inputs = list(dict.fromkeys(found.inputs))
    return found


def _is_among(path: Path, written: Collection[Path]) -> bool:
    return bool(written) and path.name in OUT_FILES.values() and path.parent.resolve() / path.name in written


def _is_repeat(path: Path, written: Collection[Path], beside: Collection[Path]) -> bool:
    """Whether this run writes it, or it is one of our reports that repeat the JSON one with less in them."""
    lesser = path.name in OUT_FILES.values() and path.name != OUT_FILES["json"]
    return _is_among(path, written) or (lesser and path.with_name(OUT_FILES["json"]) in beside)


def _expanded_by_shell(paths: Sequence[Path], written: Collection[Path]) -> set[Path]:
    """Our own reports among the named files, where every file of their folder and suffix is named too."""
    named = set(paths)
    own = {path for path in named if _is_among(path, written)}
    alike = [set(path.parent.glob(f"[!.]*{path.suffix}")) for path in own]
    globbed = all(each <= named for each in alike) and len(set().union(*alike)) > 1
    return own if globbed and named - own else set()


def _matches(word: str, folder: Path) -> list[str]:
    if os.path.lexists(folder / word):
        return [word]
    word = word.replace("\\", "/")
    if os.path.lexists(folder / word) or not any(char in word for char in "*?["):
        return [word]
    import glob

    return sorted(glob.glob(word, root_dir=folder, recursive=True))  # noqa: PTH207 (Path.glob refuses absolute patterns)


def _walk(folder: Path, name: str, slug: str | None, written: Collection[Path]) -> Iterator[Input]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        yield Input(name=name, path=folder)  # Reading it gives the error.
        return
    plans = newest({path: plan_sequence(path) for path in paths if is_plan(path)})
    for path in paths:
        shown, suffix = f"{name.rstrip('/')}/{path.name}", path.suffix.lower()
        if path.is_dir():
            if not path.is_symlink():
                yield from _walk(path, shown, slug, written)
        elif _is_repeat(path, written, paths) or (is_plan(path) and path not in plans):
            continue
        elif suffix in DATA_SUFFIXES or suffix in PROSE_SUFFIXES or _starts_as_review(path):
            yield Input(name=shown, path=path, slug=slug, optional=suffix not in DATA_SUFFIXES)


def _starts_as_review(path: Path) -> bool:
    """Whether a file with no telling suffix starts like a review. A mere log must not stop the run."""
    if path.suffix.lower() not in _OUTPUT_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(re.search(_REVIEW_START, file.read(4096).replace(b"\0", b"")))
    except OSError:
        return True  # Reading it gives the error.


def out_folder(project: Project) -> Path | None:
    return project.cwd / project.options.out if project.options.out else None


def configured_inputs(project: Project) -> Found:
    return named_inputs(project.config.inputs, project.root, out_folder(project))


def _worktrees(project: Project) -> list[Path]:
    """List the worktrees, the main one first. For a bare repository, that is its own folder."""
    return list(worktrees(project.repo.run)) if project.repo else []


def own_folder(project: Project, command: str) -> Path:
    """Return the folder where the branch's new drops and plans go.

    A linked worktree may be removed, so they go to the main one, unless the team commits them.
    """
    repo, root = project.repo, project.root
    if not project.branch:
        cause = "HEAD is detached" if repo else "this is no git repository"
        raise ReviewgateError(f"{command} needs a branch, and {cause}", remedy="Pass --branch NAME.")
    if repo and (root / ".git").is_file():
        trees = _worktrees(project)
        if root in trees[1:] and not repo.tracks(DROPS):
            root = trees[0]
    return drop_folder(root, project.branch)


def saved_reviews(project: Project) -> list[Saved]:
    """List the files that apply to the judged commit, and the others in the branch's own folder."""
    repo, branch = project.repo, project.branch
    if branch:
        drop_folder(project.root, branch)  # This refuses what is no branch name.
    head = repo.resolve("HEAD") if repo else None
    commit, folders = None, set[str]()
    if repo:
        against = "" if project.options.against in ("index", "worktree") else project.options.against or ""
        asked = project.options.branch and repo.resolve(HEADS + project.options.branch)
        is_head = not project.options.branch or repo.branch() in (None, branch)
        commit = repo.resolve(against) or asked or (head if is_head else None)
        folders = tracked_folders(repo.run, [head, commit])
    here = PurePath(project.relative(project.cwd))
    folders |= {each.as_posix() for each in (here, *here.parents) if each.name and each.name != ".."}
    stamps = {
        Input(name=project.relative(path), path=path, optional=need_not_be_review(path.name)): stamp
        for path, stamp in saved_files([project.root, *_worktrees(project)], folders).items()
    }
    for each, stamp in stamps.items():
        if is_plan(each.name):  # Filling in a resolution does not make a plan younger.
            stamps[each] = stamp._replace(written=merged_moment(stamp.text) or stamp.written, is_plan=True)
    if commit and DROPS in folders:
        stamps |= _committed(project, commit, stamps)
    if repo:
        ties = applying(repo.run, stamps, branch, commit)
    else:
        ties = {each: "own" for each, stamp in stamps.items() if stamp.branch == branch}
    return [
        Saved(each, stamp, ties.get(each))
        for each, stamp in stamps.items()
        if each in ties or stamp.branch == branch
    ]


def _committed(project: Project, commit: str, on_disk: dict[Input, Stamp]) -> dict[Input, Stamp]:
    """The commit's own drops and plans. One that was deleted from this checkout stays out."""
    repo = project.require_repo("reading committed drops")
    by_name = {each.name: each for each in on_disk}
    elsewhere = project.options.branch and project.options.branch != repo.branch()
    sparse = set(repo.sparse(DROPS))
    found = {}
    for name in repo.run_list("ls-tree", "-rz", "--name-only", commit, "--", f"{DROPS}/"):
        branch, _, own = name.removeprefix(f"{DROPS}/").rpartition("/")
        if name in by_name:
            found[by_name[name]] = on_disk[by_name[name]]._replace(written=None)
        elif (
            (elsewhere or name in sparse) and is_review(own) and (data := repo.read(commit, name)) is not None
        ):
            found[Input(name=name, content=data, optional=need_not_be_review(own))] = stamp_of(
                data, branch, None
            )
    return found


def branch_inputs(
    project: Project,
    fresh: Iterable[str] = (),
    *,
    merging: bool = False,
    saved: Sequence[Saved] | None = None,
) -> Found:
    """Find the drops that apply to the branch, and what the latest plans carry forward.

    A plan's copies of the config's inputs, and of those in `fresh`, are left out, as these are read again.
    """
    found, older, above = Found(), [], []
    plans: dict[str, list[Saved]] = {}
    for each in saved_reviews(project) if saved is None else saved:
        name = each.input.name
        if not each.tie:
            older.append(name)
        elif each.tie == "above":
            above.append(replace(each, tie="brought"))
        elif not is_plan(name):
            found.inputs.append(each.input)
        elif not project.options.fresh:
            plans.setdefault(each.stamp.branch, []).append(each)
    if older:
        more = f", and so are {len(older) - 1:,} more" if len(older) > 1 else ""
        found.notes.append(f"{older[-1]} is older than the branch {project.branch}, so it is left out{more}.")
    if above:
        from reviewgate.project.stack import about_own_code

        found.inputs += about_own_code(project, branch_inputs(project, saved=above).inputs)
    if not plans:
        return found
    configured = configured_inputs(project).inputs
    names = {*fresh, *project.config.inputs, *(each.name for each in (*configured, *found.inputs))}
    latest = [plan for own in plans.values() for plan in newest({each: each.input.sequence for each in own})]
    # Only this branch's own plans can replace the plan of another branch.
    replaced = {label for plan in latest if plan.tie == "own" for label in replaced_by(plan.stamp.text)}
    found.inputs += (
        _latest_plan(plan.input, project.config.limits, names, merging)
        for plan in latest
        if plan.label not in replaced
    )
    return found


def _latest_plan(plan: Input, limits: Limits, fresh: set[str], merging: bool) -> Input:
    from reviewgate.adapters.registry import read_input

    plan = replace(plan, is_latest_plan=True)
    try:
        data = read_limited(plan.path, limits) if plan.path else plan.content or b""
        record = read_input(data, plan.name, limits)
    except ReviewgateError:
        return plan  # Reading it again reports the error.
    if record.sightings is None:  # It is named like a plan, but is another kind of review.
        return replace(plan, content=data)
    return replace(plan, record=carry_forward(record, fresh, merging=merging))


def default_inputs(project: Project) -> Found:
    """The config's inputs, and the branch's drops and plan."""
    found, own = configured_inputs(project), branch_inputs(project)
    return Found(found.inputs + own.inputs, found.problems, found.notes + own.notes)
