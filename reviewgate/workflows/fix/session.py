"""Judge the working tree, fix some of what counts there, and judge what is left."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from reviewgate.api.judging import judge
from reviewgate.api.project import Project
from reviewgate.model.member import Reviews
from reviewgate.model.report import Finding, Report
from reviewgate.services.agent import Agent
from reviewgate.workflows.fix.held import hold
from reviewgate.workflows.fix.run import Result, apply_fixes
from reviewgate.workflows.fix.selection import select
from reviewgate.workflows.fix.verdict import remaining
from reviewgate.workflows.progress import Progress, silent


class Session:
    """`project` is set against the working tree. `inputs` go into the commands that a report suggests."""

    def __init__(self, project: Project, reviews: Reviews, inputs: Sequence[str] = ()) -> None:
        self._project, self._reviews, self._inputs = project, reviews, inputs
        hold(project)
        self.report = judge(project, reviews, inputs=inputs)
        """Before any fix."""

    def select(self, selection: str) -> Sequence[Finding]:
        """An id may also be one that `check` showed, which judges HEAD."""
        with Project(self._project.cwd, replace(self._project.options, against=None)) as head:
            return select(self.report, selection, earlier=lambda: judge(head, self._reviews))

    def fix(
        self,
        findings: Sequence[Finding],
        *,
        agent: Agent | None,
        tests: bool,
        dry_run: bool = False,
        files: Collection[str] = (),
        progress: Progress = silent,
    ) -> tuple[Report, Result]:
        """As `apply_fixes`, with the report of what is left."""
        result = apply_fixes(
            self._project,
            self.report,
            findings,
            agent=agent,
            tests=tests,
            dry_run=dry_run,
            files=files,
            progress=progress,
        )
        return remaining(self._project, self._reviews, result, inputs=self._inputs), result
