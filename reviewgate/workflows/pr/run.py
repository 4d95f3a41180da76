"""Run `pr` once. Whatever stops it, the report is written and says why."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.hosts import Host, HostError
from reviewgate.hosts.detect import open_host, ranked, read_reference
from reviewgate.model.config import Config
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.member import Problem, Reviews
from reviewgate.model.report import Report
from reviewgate.model.results import Halt, Progress, silent
from reviewgate.project.judge import judge
from reviewgate.project.project import Options, Project
from reviewgate.store.files import locked, write_atomically
from reviewgate.workflows.check import write
from reviewgate.workflows.pr import Dialog, Request
from reviewgate.workflows.pr.actions import Actions
from reviewgate.workflows.pr.checkout import PullCheckout, state_file
from reviewgate.workflows.pr.commits import FetchError
from reviewgate.workflows.pr.gather import RunState, gather
from reviewgate.workflows.publish import keep_summary
from reviewgate.writers.views.pr_page import halted_page, render_page, tally
from reviewgate.writers.views.summary_comment import render_comment, summarise

_IGNORE = "# The reports of `reviewgate pr` stay local, and so does this file.\n/pr-*.md\n/.gitignore\n"


class PullRun(Struct, frozen=True):
    report: Report
    page: Path
    said: tuple[str, ...] = ()
    """What was found and done, a line each."""


def run_pr(project: Project, request: Request, dialog: Dialog, progress: Progress = silent) -> PullRun:
    repo = project.require_repo("pr")
    number, url = read_reference(request.pull)
    remotes = repo.remotes()
    with ExitStack() as stack:
        try:
            host = stack.enter_context(open_host(remotes, url, progress))
            number = number or host.find(project.branch, ranked(remotes))
            if request.replies or request.comment:  # Two runs at once would both find a thread unanswered.
                lock = state_file(repo, number, "lock")
                stack.enter_context(locked(lock, lambda: progress("pr", "waiting for another run")))
            checkout = stack.enter_context(
                PullCheckout(project, host, host.settled_request(number), request.tests)
            )
            agent = checkout.agent(request.agent, cache=not request.no_cache)
            state = gather(checkout, request, agent, progress)
        except (HostError, FetchError) as error:
            if not (number or request.report):
                raise
            return _unavailable(project, _page_path(project, request, number), number, error)
        path = _page_path(project, request, number)
        if request.replies and not state.halt:
            _write(path, render_page(state.result(), full=request.full))
            Actions(state, request, agent, dialog if request.safe else None, progress).run()
        _conclude(state)
        if request.comment and (not request.safe or dialog.confirm("Post the summary comment?")):
            _comment(host, state)
        _write(path, render_page(state.result(), full=request.full))
        summary = f"#{number} at {checkout.head[:7]}: {tally(state.triage.items)}."
        return PullRun(state.result().report, path, (summary, *state.actions))


def _conclude(state: RunState) -> None:
    if state.halt:
        state.triage.add(Reviews(problems=(Problem(state.halt.reason, state.halt.hint),)))
    project = state.checkout.project
    if state.halt or state.failed:  # --allow-partial is for inputs, and excuses neither.
        project = project.derive(options=replace(project.options, allow_partial=False), config=project.config)
    saved = state_file(state.checkout.repo, state.pull.number, "json")
    report = state.triage.judge(project, [os.path.relpath(saved, project.cwd)])
    if any(step.command for step in report.steps):  # `dismiss` and the like cannot ask the host.
        with suppress(ReviewgateError):
            _write(saved, write(report, "json"))


def _comment(host: Host, state: RunState) -> None:
    try:
        fate = keep_summary(
            host, state.pull.number, render_comment(summarise(state.result().report), host.max_comment_chars)
        )
        state.actions.append(f"The summary comment is {fate}.")
    except HostError as error:
        state.failed = True
        state.triage.add(Reviews(problems=(Problem("pr", f"The summary comment was not posted: {error}"),)))
        _conclude(state)


def _unavailable(project: Project, path: Path, number: int | None, error: ReviewgateError) -> PullRun:
    halt = Halt("pr-status-unavailable", capitalised(str(error)))
    _write(path, halted_page(number, halt))
    plain = project.derive(options=Options(), config=Config())
    return PullRun(judge(plain, Reviews(problems=(Problem(halt.reason, halt.hint),))), path)


def _page_path(project: Project, request: Request, number: int | None) -> Path:
    """Return where the page goes, and have git ignore the default place, whose folder is committed."""
    if request.report:
        return project.cwd / request.report
    folder = project.root / ".reviewgate"
    if not os.path.lexists(ignore := folder / ".gitignore"):
        _write(ignore, _IGNORE)
    return folder / f"pr-{number}.md"


def _write(path: Path, page: str) -> None:
    write_atomically(path, [page.encode("utf-8", "replace")], durable=False)
