"""Read inputs into members. One bad input never hides the others."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from reviewgate.decoding.files import read_limited, read_stream
from reviewgate.model.config import Config, Limits
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.member import Json, Problem, Reviews
from reviewgate.model.report import Entry
from reviewgate.project.inputs import Found, Input, default_inputs, named_inputs, out_folder
from reviewgate.project.project import Options, Project
from reviewgate.sarif.record import Record, StoredPlacement
from reviewgate.store.drops import DROPS


def load(project: Project, inputs: Sequence[object] = ()) -> Reviews:
    """Read files, folders, globs, `-`, `SLUG=INPUT`, SARIF data or sarif-om logs.

    Without inputs, read those of the config, and the branch's drops and plan.
    """
    found = gather(project, inputs)
    reviews = read_all(found, project.config, project)
    if not (reviews.sources or reviews.problems) and (reviews.registries or reviews.warnings):
        return reviews + Reviews(
            problems=(Problem(found.inputs[0].name, "It is no review. Name the reviewers' files."),)
        )
    if not (inputs or reviews.sources or reviews.problems):  # The only input is a plan that carries nothing.
        raise _nothing(project, found)
    return reviews


def _nothing(project: Project, found: Found) -> ReviewgateError:
    drops = f"put drops in {DROPS}/{project.branch}/" if project.branch else "pass --branch to find drops"
    remedy = f"Name the reviewers' files, list them under `inputs` in the config, or {drops}."
    if project.config.reviewers and not project.options.run_reviewers:
        remedy = f"Add --run to run the config's reviewers. Or {remedy[0].lower()}{remedy[1:]}"
    return ReviewgateError(" ".join(["there is nothing to judge.", *found.notes]), remedy=remedy)


def gather(project: Project, inputs: Sequence[object]) -> Found:
    if not inputs:
        found = default_inputs(project)
        if not (found.inputs or found.problems):
            raise _nothing(project, found)
        return found
    found = named_inputs(
        (os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)),
        project.cwd,
        out_folder(project),
    )
    for log in inputs:
        if not isinstance(log, str | os.PathLike):
            from reviewgate.sarif.objects import from_objects

            found.inputs.append(Input(name="sarif", content=from_objects(log)))
    return found


def read_all(found: Found, config: Config, project: Project | None = None) -> Reviews:
    start = Reviews(problems=tuple(found.problems), notes=tuple(found.notes))
    return Reviews.join([start, *(read_one(each, config, project) for each in found.inputs)])


def read_one(source: Input, config: Config, project: Project | None = None) -> Reviews:
    """Return one input's reviews, or the problem that kept it from being read.

    `project` is needed for an input that the user named, whose paths may start in the current folder.
    Its options then say how the input is read.
    """
    from reviewgate.adapters.registry import RegistryError, UnrecognisedError, read_input

    # The flags speak of tools' output. An empty drop or plan is a write that failed.
    is_saved = source.path and f"/{DROPS}/" in source.path.as_posix()
    options, limits = project.options if project and not is_saved else Options(), config.limits
    try:
        data = b"" if source.record else _content(source, limits)
        record = source.record or read_input(
            data,
            source.name,
            limits,
            source.slug,
            options.input_format,
            allow_empty=options.allow_empty,
            patterns=config.named_patterns,
        )
    except RegistryError:
        return Reviews(registries=((data, source.name),))
    except ReviewgateError as error:
        if source.optional and isinstance(error, UnrecognisedError):
            return Reviews(warnings=(f"{source.name} is no review, so it is left out.",))
        return Reviews(problems=(as_problem(error, source),))
    reviews = from_runs(record.runs) + Reviews(problems=record.problems, rulings=record.rulings)
    if record.sightings is None:  # A record of ours knows where its runs came from.
        record_folders(reviews, source, project)
    return reviews


def record_folders(reviews: Reviews, source: Input, project: Project | None) -> None:
    """Record for each source the folders in which its paths may start."""
    from reviewgate.sarif import places

    root, current, report = _folders(source, project)
    names: set[str] = set()
    if root and {current, report} - {root, None}:
        names = {name for path in {m.path for m in reviews.members if m.path} for name in path.split("/")}
    seen = {"current": _holder(current, root, names), "report": _holder(report, root, names)}
    if not names and root and current and current != root and current.is_relative_to(root):
        seen["current"] = current.relative_to(root).as_posix()  # A clean review covers this folder.
    for each in reviews.sources:
        places.record_folders(each, seen)


def _folders(source: Input, project: Project | None) -> tuple[Path | None, Path | None, Path | None]:
    """Return the checkout's root, the folder from which the input was named, and the input's folder."""
    root, path = project.root if project else None, source.path
    # The config's inputs and the branch's drops are named from the root, wherever the command runs.
    named = project and (path == project.cwd / source.name if path else source.content is None)
    current = project.cwd if project and named else None
    report = path.parent.resolve() if path else None
    if report and (parts := report.as_posix().partition(f"/{DROPS}/"))[1]:
        report = Path(parts[0] or "/")
        # The drop may lie in another worktree.
        own = next((up for up in (report, *report.parents) if os.path.lexists(up / ".git")), root)
        if own != root and not (root and own and root.is_relative_to(own) and report.is_relative_to(root)):
            return own, None, report
    return root, current, report


def _holder(folder: Path | None, root: Path | None, names: set[str]) -> str:
    """Return the nearest subfolder, from `folder` upwards, that holds one of the names, if any does."""
    while folder and root and folder != root and folder.is_relative_to(root):
        with suppress(OSError):
            if any(entry.name in names or ".." in names for entry in folder.iterdir()):
                return folder.relative_to(root).as_posix()
        folder = folder.parent
    return ""


def from_runs(runs: Iterable[Json]) -> Reviews:
    """Read the members of SARIF runs that adapters or `reviewgate.sarif.build` made."""
    from reviewgate.sarif.read import read_run

    return Reviews.join([read_run(run) for run in runs])


def recorded_entries(record: Record) -> list[Entry]:
    """Return the members of one of our reports, at their places then. Raises `msgspec.ValidationError`."""
    placements = msgspec.convert(record.sightings, list[list[StoredPlacement | None]])
    return [
        place.entry(member)
        for run, own in zip(record.runs, placements, strict=True)
        for member, place in zip(from_runs([run]).members, own, strict=False)
        if place
    ]


def as_problem(error: ReviewgateError, source: Input) -> Problem:
    place = (error.where or "").removeprefix(str(source.path)).removeprefix(source.name).strip(" ,:")
    message = str(ReviewgateError(error.cause, remedy=error.remedy, where=place or None))
    return Problem(source.name, capitalised(message))


def _content(source: Input, limits: Limits) -> bytes:
    if source.content is not None:
        return source.content
    if source.path is None:
        return read_stream(sys.stdin.buffer, source.name, limits)
    return read_limited(source.path, limits)
