"""Choose the findings, fix them in the temporary checkout, review the fixes, and commit them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import decode
from reviewgate.engine.verify.text import squash
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.member import Edit, Problem, Reviews
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.results import FailedCheck, GradedClaim, Progress
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs
from reviewgate.runners.agent import Agent
from reviewgate.sarif.build import make_result, make_run
from reviewgate.workflows.fix.run import Result, apply_fixes
from reviewgate.workflows.fix.select import DEFAULT, select
from reviewgate.workflows.pr import Dialog, Stake, commits
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.commits import CONFLICT_ID
from reviewgate.workflows.pr.earlier_fixes import is_undone, remember, trailers
from reviewgate.workflows.pr.triage import Triage
from reviewgate.workflows.review.run import review, scoped
from reviewgate.workflows.review.scope import range_scope
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.views.pr_page import severity_word

_PASSES = 2
_SELECTIONS: dict[Stake, str] = {
    "blocker": "all-blocker",
    "high": "all-high",
    "medium+": DEFAULT,
    "all": "all",
}


def choose(triage: Triage, stake: Stake, dialog: Dialog | None) -> dict[Finding, GradedClaim]:
    """Return the findings to hand to `fix`, cut down to the members that may instruct it."""
    items = {
        finding: item
        for item in triage.items
        if item.grade.standing == "grounded" and item.check != FailedCheck(CONFLICT_ID)
        if (finding := triage.finding(item))
    }
    menu = replace(triage.report, findings=tuple(items), ledger=())
    picked = select(menu, _SELECTIONS[stake])
    if dialog and items:
        dialog.show([_line(number, item) for number, item in enumerate(items.values(), 1)])
        while True:
            answer = dialog.ask(f"Fix which? Numbers, ids, all-high, cheap, none [{_SELECTIONS[stake]}]:")
            try:
                picked = select(menu, "none" if answer is None else answer or _SELECTIONS[stake])
                break
            except ReviewgateError as error:
                dialog.show([error.cause])
    chosen = {}
    for finding in picked:
        item = items[finding]
        entries = triage.trusted(item)
        if why := _held_back(item, entries):
            if not (dialog and dialog.confirm(f"{finding.id}: {why}. Fix it all the same?")):
                triage.record(item, f"Not fixed unasked: {why}.")
                continue
            entries = entries or list(item.entries)
        chosen[replace(finding, entries=tuple(_with_log(item, entry) for entry in entries))] = item
    return chosen


def _held_back(item: GradedClaim, trusted: Sequence[Entry]) -> str | None:
    if not trusted:
        authors = wording.some(dict.fromkeys(origin.comment.author for origin in item.origins))
        return f"it comes from {authors}, with no write access and not among the config's `bots`"
    is_request = len(item.origins) == len(item.entries)
    if item.grade.cost_now == "sprawling" or (is_request and item.grade.cost_now == "moderate"):
        return f"its fix is {item.grade.cost_now}"
    if any("fixed" in origin.said or "reverted" in origin.said for origin in item.origins):
        return "an earlier run has already tried"
    return None


def _with_log(item: GradedClaim, entry: Entry) -> Entry:
    """The agent needs a check's log, which the engine must not take for advice."""
    check = item.raised_by[item.entries.index(entry)]
    if not isinstance(check, FailedCheck):
        return entry
    evidence = "\n".join([*check.diagnostics, check.log]).strip()
    advice = f"Remove the cause, and leave the check itself as strict as it is. It reported:\n{evidence}"
    return replace(entry, member=replace(entry.member, fix=advice))


def _line(number: int, item: GradedClaim) -> str:
    entry, word = item.entries[0], severity_word(item.severity)
    return f"{number:>3}. {word:<7} {wording.where(entry)}  {one_line(entry.member.claim, 90)}"


class AppliedFix(Struct, frozen=True):
    item: GradedClaim
    change: str
    """What the fix changed, in a sentence."""
    unproven: str = ""
    """Why the claim still counts, though the agent's edit was kept."""


class AutoFixed(Struct, kw_only=True):
    commit: str | None = None
    """The commit that holds the fixes."""
    applied: list[AppliedFix] = []
    reverted: list[tuple[GradedClaim, str]] = []
    notes: list[str] = []
    followups: Reviews = Reviews()
    """What failed on the way, and what the review of the fixes still finds."""


class AutoFixer:
    def __init__(self, checkout: PullCheckout, agent: Agent | None, progress: Progress) -> None:
        self._checkout, self._agent, self._progress = checkout, agent, progress
        self._work, self._repo = checkout.work, checkout.work.require_repo("pr")
        self._done = AutoFixed()

    def run(self, triage: Triage, chosen: Mapping[Finding, GradedClaim]) -> AutoFixed:
        done, start = self._done, self._repo.run("rev-parse", "HEAD")
        result = self._fix(triage.report, list(chosen))
        applied = [fix for fix in result.fixes if fix.status == "applied"]
        for fix in result.fixes:
            if fix.finding in result.reverted:
                done.reverted.append((chosen[fix.finding], fix.reason or "it did not hold"))
            elif fix.status != "applied":
                triage.record(chosen[fix.finding], f"Not fixed: {(fix.reason or '').rstrip('.')}.")
        if not result.files:
            return done
        items = [chosen[fix.finding] for fix in applied]
        proven = [chosen[fix.finding] for fix in applied if fix.finding not in result.unproven]
        done.commit = commits.commit(self._work.root, result.files, _message(items, proven))
        end = self._review_own(start, done.commit) if self._agent else done.commit
        for fix, item in zip(applied, items, strict=True):
            if all(self._repo.read(start, path) == self._repo.read(end, path) for path in fix.files):
                done.reverted.append((item, "the review of the fix undid it"))
            elif any(is_undone(self._repo, path, done.commit, end) for path in fix.files):
                triage.record(
                    item, "Not confirmed fixed: the review of the fixes undid some of those in its file."
                )
            else:
                unproven = capitalised(result.unproven.get(fix.finding, ""))
                change = _change(result.changes.get(fix.finding, "The suggestion is applied"), fix.files)
                done.applied.append(AppliedFix(item, change, unproven))
        done.applied += self._fixed_along(triage, start, end)
        remember(self._checkout, done.commit)
        return done

    def _fixed_along(self, triage: Triage, start: str, end: str) -> list[AppliedFix]:
        """Return the comments that the fixes of other findings settle. Changed lines alone prove nothing."""
        done, repo = self._done, self._repo
        paths = repo.run_list("diff", "--name-only", "--no-renames", "-z", start, end, "--")
        told = {fix.item.members for fix in done.applied} | {item.members for item, _ in done.reverted}
        near = [
            item
            for item in triage.items
            if item.origins and item.members not in told and item.grade.standing != "wrong"
            if item.entries[0].place.path in paths
        ]

        def is_adopted(edit: Edit) -> bool:
            old, new = (squash(decode(repo.read(rev, edit.path) or b"").text) for rev in (start, end))
            return bool(wanted := squash(edit.text)) and wanted in new and wanted not in old

        found = [
            item for item in near if (edits := item.entries[0].member.edits) and all(map(is_adopted, edits))
        ]
        if self._agent and (rest := [item for item in near if item not in found]):
            found += triage.settled_by(end, rest, self._agent)

        def change(item: GradedClaim) -> str:
            path = item.entries[0].place.path or ""
            same = (each.change for each in done.applied if path in each.change)
            return next(same, _change("The fix of another finding settles it", [path]))

        return [AppliedFix(item, change(item)) for item in found]

    def _fix(self, report: Report, findings: Sequence[Finding]) -> Result:
        checkout = self._checkout
        result = apply_fixes(
            self._work,
            report,
            findings,
            agent=self._agent,
            tests=checkout.tests,
            files=checkout.changed,
            intent=checkout.pull.message,
            progress=self._progress,
        )
        # What `fix` set aside goes with the temporary checkout.
        self._done.notes += [str(note) for note in result.notes if note.kind != "kept_work"]
        self._done.followups += Reviews(problems=result.problems)
        return result

    def _review_own(self, start: str, end: str) -> str:
        """Return the last commit. What the last pass finds is only reported, as none would check a fix."""
        work, done = self._work, self._done
        for number in range(1, _PASSES + 1):
            if not self._repo.run("diff-tree", "-r", start, end):
                return end
            scope = range_scope(work, start, end)
            reviews = review(work, scope, agent=self._agent, tests=False, progress=self._progress)
            with scoped(work, scope) as project:
                report = judge(project, reviews)
            failures = {
                *reviews.problems,
                *(Problem(s.input, why) for s in reviews.sources for why in s.failures),
            }
            problems = (Problem("review of the fixes", str(p)) for p in sorted(failures))
            done.followups += Reviews(problems=tuple(problems))
            serious = [finding for finding in select(report, "all-high") if finding in report.findings]
            found = wording.count(len(serious), "serious finding")
            done.notes.append(f"Review {number} of the fixes: {found}{', and incomplete' * bool(failures)}.")
            if not serious or number == _PASSES or not (files := self._fix(report, serious).files):
                break
            end = commits.commit(work.root, files, "Correct what the review of the last commit found")
        if serious:
            done.followups += _left_over(serious)
        return end


def _change(said: str, files: Sequence[str]) -> str:
    return f"{said.rstrip('.')} (in {wording.some(files, 10)})."


def _left_over(findings: Sequence[Finding]) -> Reviews:
    """Their lines are those of the new commit, so against the old head they can name only the file."""
    results = [
        make_result(
            f"In the new fixes, at {wording.where(finding.survivor)}: {finding.claim}",
            path=finding.place.path,
            id=f"fixes-{number}",
            severity=finding.severity,
            category_hint=finding.category,
            fix=finding.survivor.member.fix,
        )
        for number, finding in enumerate(findings, 1)
    ]
    return from_runs([make_run("review", "fixes", results, slug="fixes", prose=True)])


def _message(items: Sequence[GradedClaim], proven: Sequence[GradedClaim]) -> str:
    """The message quotes no comment, whose words could close an issue or skip the checks."""
    lines = (
        f"- {one_line(wording.where(item.entries[0]), 200)} "
        f"({wording.some(dict.fromkeys(entry.member.source.slug for entry in item.entries))})"
        for item in items
    )
    claims = trailers([origin.id for item in proven for origin in item.origins])
    return "\n\n".join(filter(None, ["Address review findings", "\n".join(lines), claims]))
