"""Read everything that is claimed about a pull request, and grade it. Nothing here writes."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.model.host import ChangeRequest, Check
from reviewgate.model.member import Member, Reviews
from reviewgate.model.results import FailedCheck, Halt, Progress, PullResult, ReplyTarget
from reviewgate.project.load import from_runs
from reviewgate.runners.agent import Agent
from reviewgate.sarif.build import make_run
from reviewgate.workflows.pr import Request
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.checks import check_results, expiry_hint, read_failures
from reviewgate.workflows.pr.comments import Comments, count_answered, count_disputed_praise, read_comments
from reviewgate.workflows.pr.commits import CONFLICT_ID, conflict_result, fetch_commented
from reviewgate.workflows.pr.earlier_fixes import fixed_earlier
from reviewgate.workflows.pr.reverted import reopen_reverted
from reviewgate.workflows.pr.subject import pull_subject
from reviewgate.workflows.pr.triage import Triage
from reviewgate.workflows.pr.trust import Signer
from reviewgate.writers.common.wording import count, some


class RunState(Struct, kw_only=True):
    """What one run has read, and what its actions have done so far."""

    checkout: PullCheckout
    pull: ChangeRequest
    """The request as it was last read. The checkout keeps the one that was judged."""
    decision: str | None
    checks: list[Check]
    comments: Comments
    signer: Signer
    triage: Triage
    agent: str | None
    halt: Halt | None = None
    actions: list[str] = []
    failed: bool = False
    """A step that was asked for did not succeed."""

    def result(self) -> PullResult:
        """Every format shows the verdict's reason, so that also says what the verdict does not rest on."""
        report = self.triage.report
        return PullResult(
            report=replace(report, why=" ".join([report.why, *self._cautions()])),
            items=self.triage.items,
            judged=self.checkout.pull,
            latest=self.pull,
            changed_files=len(self.checkout.changed),
            decision=self.decision,
            checks=self.checks,
            comments=self.comments.counts,
            agent=self.agent,
            halt=self.halt,
            actions=self.actions,
        )

    def _cautions(self) -> Iterator[str]:
        items, left = self.triage.items, []
        if waiting := self.comments.counts.waiting:
            left.append(f"{count(waiting, 'claim')} on which a person has yet to follow up")
        if gone := sum(
            not (each.fixed or each.grade.rejected or self.triage.finding(each))
            for each in items
            if each.stale
        ):
            left.append(f"{count(gone, 'claim')} on code that has changed, not confirmed fixed")
        if pending := [check.name for check in self.checks if check.state == "pending"]:
            left.append(f"the checks that are still running ({some(pending)})")
        if unread := self.checkout.host.checks.unread:
            left.append(unread)
        if self.pull.is_open and self.pull.mergeable is None and not self.pull.conflicting:
            left.append(f"any merge conflict that {self.checkout.host.name} has yet to find")
        if left:
            yield f"Not counted: {'; '.join(left)}."
        guessed = sum(bool(each.origins) and not (each.fixed or each.grade.by_agent) for each in items)
        if guessed and not self.triage.report.blocked:
            yield f"With no agent, {count(guessed, 'open claim')} could be graded only by wording."
        if lowered := self.triage.lowered():
            yield f"Called critical by a reviewer but graded lower, so read it yourself: {some(lowered, 10)}."


def gather(checkout: PullCheckout, request: Request, agent: Agent | None, progress: Progress) -> RunState:
    host, pull = checkout.host, checkout.pull
    signer = Signer(host, checkout.repo)
    discussion = host.discussion(pull)
    fetch_commented(checkout.repo, host, discussion)
    discussion, reverted = reopen_reverted(checkout.project, host.name, discussion, checkout.base)
    comments = read_comments(
        host,
        pull.number,
        discussion,
        signer,
        changed=checkout.changed,
        fixed=fixed_earlier(checkout),
    )
    count_disputed_praise(comments)
    checks = host.checks.of_commit(checkout.head)
    failures = read_failures(host.checks, checks)
    failed = check_results(failures, checkout.project.snapshot.tree, checkout.head)
    if pull.conflicting:
        failed.append((conflict_result(checkout.repo, pull, checkout.base), FailedCheck(CONFLICT_ID)))
    run = make_run(
        f"{host.name.lower()}-checks", "checks", [each for each, _ in failed], slug="checks", prose=True
    )
    said, reported = from_runs(comments.runs), from_runs([run])
    raised_by: dict[Member, ReplyTarget | FailedCheck] = {
        m: comments.origins[m.own_id or ""] for m in said.members
    }
    raised_by |= zip(reported.members, (check for _, check in failed), strict=True)
    claims = said + reported + reverted
    hint = expiry_hint(failures)
    if request.no_review or hint or not checkout.changed:
        claims += Reviews(notes=("Skipped: the fresh review of the diff.", *checkout.caveats().notes))
    else:
        claims += pull_subject(checkout, agent).review(progress)
    triage = Triage(checkout, claims, raised_by)
    if agent:
        triage.grade(agent, progress)
    elif comments.origins:
        triage.add(Reviews(notes=("Skipped: the agent's grading of comments, since no agent is set.",)))
    count_answered(comments.counts, triage.apply_grades(), signer)
    return RunState(
        checkout=checkout,
        pull=pull,
        decision=discussion.decision,
        checks=checks,
        comments=comments,
        signer=signer,
        triage=triage,
        agent=agent.name if agent else None,
        halt=Halt("pr-status-logs-expired", hint) if hint else None,
    )
