"""Judge the working tree, fix some of what counts there, and judge what is left.

Judging the edited files would let a finding go stale merely because another's fix touched its line. So the
code is judged as it was, less the findings that were fixed.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from reviewgate.engine.intake import distinct
from reviewgate.git.snapshots import CachedSnapshot
from reviewgate.model.member import Reviews
from reviewgate.model.report import Finding, Report
from reviewgate.model.results import Progress, silent
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent
from reviewgate.workflows.fix.run import Result, apply_fixes
from reviewgate.workflows.fix.select import select
from reviewgate.writers.common.wording import count


def remaining(project: Project, reviews: Reviews, result: Result, *, inputs: Sequence[str] = ()) -> Report:
    """The report of the reviews with the run's outcomes, in which fixed findings no longer count."""
    recheck = project.config.recheck
    fixed = [
        fix
        for fix in result.fixes
        if fix.status == "applied"
        and not result.dry_run
        and fix.finding not in result.unproven
        and not (fix.by_agent and recheck and SEVERITY_RANK[fix.finding.severity] <= SEVERITY_RANK[recheck])
    ]
    reasons = {
        entry.member: "the agent's fix was applied" if fix.by_agent else "its fix was applied"
        for fix in fixed
        for entry in fix.finding.entries
    }
    sources, members = distinct(reviews)
    members = [replace(each, suppressed=reasons[each]) if each in reasons else each for each in members]
    reviews = replace(reviews, sources=tuple(sources), members=tuple(members))
    context = Reviews(problems=result.problems, notes=(summary(result), *result.notes))
    report = judge(project, reviews + context, inputs=inputs)
    unconfirmed = (
        f.finding.survivor for f in fixed if f.by_agent and f.finding.severity in ("critical", "high")
    )
    diff = result.diff if result.dry_run else b""
    return replace(report, fixes=result.fixes, diff=diff, unconfirmed=(*report.unconfirmed, *unconfirmed))


def summary(result: Result) -> str:
    """The run in one sentence."""
    if not result.fixes:
        return "Nothing is selected, so nothing was changed."
    tally = Counter[str](fix.status for fix in result.fixes)
    words = {
        "applied": "to apply" if result.dry_run else "applied",
        "deferred": "deferred",
        "skipped": "skipped",
    }
    parts = ", ".join(f"{tally[status]:,} {words[status]}" for status in words if tally[status])
    changed = f"{count(len(result.files), 'file')} changed" if result.files else "no file changed"
    return f"Dry run: {parts}; nothing was changed." if result.dry_run else f"Fixes: {parts}; {changed}."


class Session:
    """`project` is set against the working tree. `inputs` go into the commands that a report suggests."""

    def __init__(self, project: Project, reviews: Reviews, inputs: Sequence[str] = ()) -> None:
        self._project, self._reviews, self._inputs = project, reviews, inputs
        project.snapshot = CachedSnapshot(project.snapshot)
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
