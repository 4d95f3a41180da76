"""Run the config's reviewers on the judged code, and mark the findings that the base has too."""

from contextlib import ExitStack

from msgspec.structs import replace

from reviewgate.git.diff import WORKTREE
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Reviews
from reviewgate.model.results import Progress
from reviewgate.project.base import run_base
from reviewgate.project.project import Project
from reviewgate.project.run import reviewer as tool
from reviewgate.project.run.comparison import Comparison
from reviewgate.project.run.merge_markers import leftover_markers
from reviewgate.project.run.session import Session, uncommitted_code


def with_fresh_runs(project: Project, reviews: Reviews, progress: Progress) -> tuple[Project, Reviews]:
    """Do what `--run` asks for. Return the project in which to judge, with the reviews and the fresh runs.

    Unless `against` names other code, that is the working tree if it has work for a reviewer.
    """
    config = project.config
    if not config.reviewers:
        rev = project.options.config_from
        cause = f"--run has nothing to run: the config{f' at {rev}' if rev else ''} lists no `reviewers`"
        if reviews.sources or reviews.problems:
            return project, reviews + Reviews(warnings=(f"{cause}.",))
        remedy = "List them, or run `reviewgate init`."
        if rev:
            remedy = "Commit a config that lists them there. The change that adds it cannot be judged by it."
        raise ReviewgateError(cause, remedy=remedy)
    files = {} if project.options.against else uncommitted_code(project)
    if any(files.values()) or any(tool.matching(each, files) for each in config.reviewers):
        project = project.derive(options=replace(project.options, against=WORKTREE), config=config)
    return project, reviews + run_reviewers(project, run_base(project), reviews, progress)


def run_reviewers(project: Project, base: str | None, earlier: Reviews, progress: Progress) -> Reviews:
    """Run the reviewers side by side. Without a `base`, every file is examined and every finding is new.

    A reviewer is also given the files of its `earlier` findings, so that the run can replace those.
    """
    with ExitStack() as stack:
        session = Session(project, base, stack, progress)
        reviewers = project.config.reviewers
        jobs = {each: session.files_for(each, earlier) for each in reviewers}
        now = session.run(session.code, jobs)
        comparison = Comparison(session)
        entries = {each: comparison.placed(each, now[each], project.snapshot) for each in jobs}
        old = comparison.old_members(jobs, entries)
        markers = leftover_markers(session)
    parts = [tool.with_outside(now[each], old) for each in jobs]
    notes = (*session.notes, *comparison.notes)
    return Reviews.join([*parts, markers, Reviews(notes=notes, problems=tuple(comparison.problems))])
