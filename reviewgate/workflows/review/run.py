"""One run of `review`, in order: find its subject, get the findings, judge them, save them, fix them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reviewgate.git.diff import WORKTREE
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Finding, Report
from reviewgate.model.results import Progress
from reviewgate.project.inputs import own_folder
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent
from reviewgate.workflows.agent import open_agent
from reviewgate.workflows.capture import save_drops
from reviewgate.workflows.pr.access import connect, parse_reference, target_of
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.earlier import local_provider
from reviewgate.workflows.pr.subject import pull_subject
from reviewgate.workflows.review import Subject, find_scope, scoped, with_summary

if TYPE_CHECKING:
    from reviewgate.workflows.fix import Result, Session


@contextmanager
def open_subject(
    project: Project, words: Sequence[str], *, agent: str | None, cache: bool, tests: bool | None
) -> Iterator[Subject]:
    """A number means a pull request, unless a file has that name."""
    is_path = len(words) != 1 or os.path.lexists(project.cwd / words[0])
    if is_path or not (reference := parse_reference(words[0])):
        opened = open_agent(project, agent, cache=cache)
        scope = find_scope(project, words, project.options.base)
        earlier = local_provider(project, scope.base)
        yield Subject(
            project=project,
            work=project,
            scope=scope,
            agent=opened,
            tests=tests is not False,
            earlier=earlier,
        )
        return
    if project.options.base:
        raise ReviewgateError("a pull request has a base of its own", remedy="Leave out --base.")
    number, url = reference
    with (
        connect(target_of(project, url)) as github,
        PullCheckout(project, github, github.pull(number), tests) as stage,
    ):
        yield pull_subject(stage, stage.agent(agent, cache=cache))


class Review:
    """Making one runs the reviewers. What `capture` and `fix` need is checked first, as that is slow."""

    def __init__(
        self, subject: Subject, progress: Progress, *, intent: str | None, capture: bool, fix: bool
    ) -> None:
        if fix or capture:
            subject.require_checked_out("--fix" if fix else "--capture")
        if capture:
            own_folder(subject.project, "review --capture")
        self._subject, self._capture = subject, capture
        self._reviews = reviews = subject.review(progress, intent)
        self.saved: list[Path] = []
        with scoped(subject.project, subject.scope) as project:
            self.report = self.summarised(judge(project, reviews))
            if capture:
                self.saved += save_drops(project, reviews, "review", subject.scope.target, keep_names=True)

    def summarised(self, report: Report) -> Report:
        return with_summary(report, self._subject.scope, saved=self._capture)

    @contextmanager
    def in_worktree(self) -> Iterator["Session"]:
        """The same findings, judged against the files that a fix would edit."""
        from reviewgate.workflows.fix import Session

        with scoped(self._subject.project, replace(self._subject.scope, against=WORKTREE)) as project:
            yield Session(project, self._reviews)

    def fix(
        self, session: "Session", chosen: list[Finding], agent: Agent | None, progress: Progress
    ) -> tuple[Report, "Result"]:
        files = [file.path for file in self._subject.scope.files]
        left, result = session.fix(
            chosen, agent=agent, tests=self._subject.tests, files=files, progress=progress
        )
        return self.summarised(left), result


def to_fix(report: Report, offer: Callable[[list[Finding]], list[Finding]]) -> list[Finding]:
    """The critical findings, and those of the important ones that `offer` accepts."""
    critical = [finding for finding in report.findings if finding.severity == "critical"]
    return critical + offer([finding for finding in report.findings if finding.severity == "high"])
