"""The verdict on what a run of `fix` left.

Judging the edited files would let a finding go stale merely because another's fix touched its line. So the
code is judged as it was, less the findings that were fixed.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from reviewgate.api.judging import judge
from reviewgate.api.project import Project
from reviewgate.engine.intake import distinct
from reviewgate.model.member import Reviews
from reviewgate.model.report import Report
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.workflows.fix.run import Result
from reviewgate.writers.wording import count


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
