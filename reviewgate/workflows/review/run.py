"""One run of `review`, in order: find its subject, get the findings, judge them, save them, fix them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reviewgate.git.diff import WORKTREE
from reviewgate.model.report import Finding, Report
from reviewgate.model.results import Progress
from reviewgate.project.inputs import own_folder
from reviewgate.project.judge import judge
from reviewgate.runners.agent import Agent
from reviewgate.workflows.capture import save_drops
from reviewgate.workflows.review import Subject, scoped, with_summary

if TYPE_CHECKING:
    from reviewgate.workflows.fix import Result, Session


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
