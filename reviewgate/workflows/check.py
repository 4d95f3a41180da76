"""Judge reviews, or convert them unjudged, and write the reports."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from reviewgate.engine.identify import concealed
from reviewgate.engine.intake import problems
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.placement import Placement
from reviewgate.model.report import Report
from reviewgate.model.results import Progress, silent
from reviewgate.project.base import run_base, with_distinct_base
from reviewgate.project.inputs import default_inputs
from reviewgate.project.judge import judge
from reviewgate.project.load import gather, load, read_all
from reviewgate.project.project import Project
from reviewgate.sarif.build import make_run
from reviewgate.sarif.secrets import conceal
from reviewgate.store.files import write_atomically
from reviewgate.writers import OUT_FILES, RenderOptions, render


def check(
    project: Project,
    inputs: Sequence[object] = (),
    *,
    notes: Sequence[str] = (),
    arbitrate: bool = False,
    agent: str | None = None,
    progress: Progress = silent,
    related: bool = True,
    fetch: bool = False,
) -> Report:
    """Load the inputs and judge them. With `arbitrate`, ask the agent about open pairs and judge again.

    The comments of the request that the option `pr` names are one more input. With `fetch`, which a CI
    job sets, the commits that they were written on are fetched. `related` is as in `judge`.
    """
    request = project.options.pr
    names = [os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)]
    # With reviewers to run or comments to read, there need be no file.
    found = default_inputs(project) if (request or project.options.run_reviewers) and not inputs else None
    reviews = Reviews() if found and not (found.inputs or found.problems) else load(project, inputs)
    cautions: list[str] = []
    if project.options.run_reviewers:
        from reviewgate.project.run.fresh import with_fresh_runs
        from reviewgate.workflows.settings_changes import changed_tool_settings

        project, reviews = with_fresh_runs(project, reviews, progress)
        cautions += changed_tool_settings(project, run_base(project))
    if not reviews.registries:  # A registry among the inputs makes the config be read again.
        project = with_distinct_base(project)
    reviews += Reviews(notes=tuple(notes))
    if request:
        from reviewgate.workflows.pr import threads

        said = threads.read_said(project, request, progress, fetch=fetch)
        reviews += said.reviews
    if arbitrate:
        from reviewgate.workflows.arbitrate import with_rulings

        reviews = with_rulings(project, reviews, agent, progress)
    if request:
        report = threads.judge_with(project, reviews, said, names)
    else:
        report = judge(project, reviews, inputs=names, related=related)
    return replace(report, doubts=(*report.doubts, *cautions))


def write(report: Report, format: str = "text", *, max_results: int | None = None) -> str:
    """Render the report in one of the formats of `--format`."""
    return b"".join(render(report, format, RenderOptions(max_results=max_results))).decode()


def write_files(
    report: Report, folder: str | os.PathLike[str], *, max_results: int | None = None
) -> list[Path]:
    """Write the files of `--out`, and return their paths."""
    paths = {format: Path(folder, name) for format, name in OUT_FILES.items()}
    for format, path in paths.items():
        write_atomically(path, render(report, format, RenderOptions(max_results=max_results)), durable=False)
    return list(paths.values())


def to_sarif_log(report: Report) -> Any:
    """Return the SARIF report as a `sarif_om.SarifLog`."""
    from reviewgate.sarif.objects import to_objects

    return to_objects(msgspec.json.decode(write(report, "sarif")))


def convert(
    project: Project, inputs: Sequence[str]
) -> tuple[Iterator[bytes], Sequence[str], Sequence[Problem]]:
    """Return the inputs as SARIF, with warnings and problems. An unread input becomes a failed run."""
    from reviewgate.writers.formats.sarif import render_runs

    reviews = read_all(gather(project, inputs), project.config, project)
    runs = _without_secrets(reviews)
    runs += [
        make_run(
            "sarif", "reviewgate", [], slug="reviewgate", input=problem.input, failures=[problem.message]
        )
        for problem in reviews.problems
    ]
    return (
        render_runs(runs),
        reviews.warnings,
        problems(reviews.problems, reviews.sources, reviews.members, ()),
    )


def _without_secrets(reviews: Reviews) -> list[Json]:
    """Return the runs without the code that one reviewer quotes where another found a secret."""
    # Nothing is verified here, so a file is known by its name alone.
    by_name: dict[str, list[tuple[Member, Placement]]] = {}
    if any(member.secret for member in reviews.members):
        for member in sorted(reviews.members, key=lambda each: each.line_start or 0):
            cited = Placement(status="unanchored", line_start=member.line_start, line_end=member.line_end)
            by_name.setdefault((member.path or "").rpartition("/")[2], []).append((member, cited))
    hidden = {id(member.raw) for placed in by_name.values() for member in concealed(placed)}
    return [
        run | {"results": [conceal(each) if id(each) in hidden else each for each in run["results"]]}
        if hidden and isinstance(run.get("results"), list)
        else run
        for run in (source.run for source in reviews.sources)
    ]
