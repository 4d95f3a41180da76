"""Take the steps that change something on the host, in order: merge, reply, fix, push, reply."""

from collections import Counter
from collections.abc import Sequence

from reviewgate.hosts import HostError
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.member import Problem, Reviews
from reviewgate.model.results import FailedCheck, Halt, Progress
from reviewgate.runners import tests
from reviewgate.runners.agent import Agent
from reviewgate.workflows.fix.tester import find_suite
from reviewgate.workflows.pr import Dialog, Request, commits
from reviewgate.workflows.pr.autofix import AutoFixed, AutoFixer, choose
from reviewgate.workflows.pr.gather import RunState
from reviewgate.workflows.pr.reply import Poster, fixed_reply, reverted_reply, unfixed_replies
from reviewgate.workflows.worktrees import git, must
from reviewgate.writers.common import wording

_SAID = {
    "rejected": "rejected",
    "follow-up": "to follow up",
    "fixed": "fixed",
    "reverted": "tried and reverted",
}


class Actions:
    """The steps record what they do in `state`. `dialog` is given under `--safe`."""

    def __init__(
        self,
        state: RunState,
        request: Request,
        agent: Agent | None,
        dialog: Dialog | None,
        progress: Progress,
    ) -> None:
        self._state, self._request, self._agent = state, request, agent
        self._dialog, self._progress = dialog, progress
        self._checkout, self._triage = state.checkout, state.triage
        self._poster = Poster(self._checkout.host, self._checkout.pull.number, state.signer, dialog)

    def run(self) -> None:
        poster, failures = self._poster, []
        try:
            self._steps()
        except HostError as error:  # A read failed. The poster words its own failures.
            self._state.halt = Halt("pr-status-unavailable", str(error))
        except ReviewgateError as error:
            failures.append(str(error))
        if poster.posted:
            kinds = Counter(_SAID[reply.kind] for reply in poster.posted)
            detail = ", ".join(f"{n} {kind}" for kind, n in kinds.items())
            self._state.actions.append(f"Replied to {wording.count(len(poster.posted), 'claim')}: {detail}.")
        for reply in poster.posted:
            if reply.item:
                self._triage.record_reply(reply.item)
        problems = [Problem("pr", capitalised(text)) for text in (*poster.failures, *failures)]
        self._state.failed = bool(problems)
        self._triage.add(Reviews(problems=tuple(problems)))
        if not (self._state.actions or problems or self._state.halt):
            self._state.actions.append("Nothing was posted or pushed.")

    def _steps(self) -> None:
        state, checkout, fixes = self._state, self._checkout, self._request.fixes
        if fixes and not checkout.pull.is_open:
            raise ReviewgateError("the pull request is closed, so nothing is fixed or pushed")
        merged = fixes and checkout.pull.conflicting and self._merge()
        if state.halt:
            return
        owed = [fixed_reply(origin, commit) for origin, commit in state.comments.owed]
        self._poster.post([*unfixed_replies(self._triage.items), *owed])
        if not fixes:
            return
        done = AutoFixed()
        if chosen := choose(self._triage, self._request.stake or "medium+", self._dialog):
            self._prepare()
            done = AutoFixer(checkout, self._agent, self._progress).run(self._triage, chosen)
            state.actions += done.notes
        self._triage.add(Reviews(problems=done.followups.problems))
        for item, why in done.reverted:
            self._triage.record(item, f"Tried and reverted: {why}.")
        for fix in done.applied:
            self._triage.record(fix.item, "A fix was made, and not pushed.")
        replies = [reverted_reply(o, why, item) for item, why in done.reverted for o in item.origins]
        tip = self._push(done, merged) if merged or done.commit else None
        if tip and done.commit:
            replies += [fixed_reply(o, done.commit, fix) for fix in done.applied for o in fix.item.origins]
            self._record(done, done.commit)
        self._poster.post(replies)
        if tip:
            self._test_again(tip)
            self._read_again(tip, merged)

    def _record(self, done: AutoFixed, commit: str) -> None:
        record, start = self._triage.record, f"A fix is in {commit[:7]}."
        for fix in done.applied:
            if fix.item.is_failure:
                record(fix.item, f"{start} It counts until the check has run again.")
            elif fix.unproven:
                record(fix.item, f"{start} {fix.unproven}, so it still counts.")
            else:
                record(fix.item, f"Fixed in {commit[:7]}.", fixed=commit)
        self._triage.add(Reviews(sources=done.followups.sources, members=done.followups.members))

    def _test_again(self, tip: str) -> None:
        """Tests that failed in the fresh review may pass now, whichever fix did it."""
        failed = [item for item in self._triage.items if item.is_failure and not item.check]
        if not (failed and self._checkout.tests):
            return
        work = self._checkout.work
        suite = find_suite(work)
        self._progress("tests", None)
        status = tests.run_tests(work.root, suite, work.config.test_timeout).status
        self._progress("tests", status)
        for item in failed if status == "passed" else ():
            self._triage.record(item, f"They pass at {tip[:7]}.", fixed=tip)

    def _prepare(self) -> None:
        """Fail early where no commit can be made, and drop whatever the tests changed."""
        self._checkout.repo.identity()
        must(git(self._checkout.work.root, "reset", "--quiet", "--hard"), "cannot start afresh")

    def _merge(self) -> bool:
        checkout, pull = self._checkout, self._checkout.pull
        if self._dialog and not self._dialog.confirm(f"Try to merge {pull.base.name} into {pull.head.name}?"):
            return False
        self._prepare()
        self._progress("merge", None)
        left = commits.merge_base_branch(checkout.work.root, pull, checkout.base)
        self._progress("merge", f"{wording.count(len(left), 'file')} left" if left else "settled")
        if left or self._tip() == checkout.head:
            self._halt_on_conflict(left)
        return not self._state.halt

    def _halt_on_conflict(self, files: Sequence[str]) -> None:
        pull = self._checkout.pull
        where = f" in {wording.some(files, 20)}" if files else ""
        branches = f"{pull.base.name} into {pull.head.name}"
        hint = f"The conflicts{where} need a person. Merge {branches}, and run again."
        self._state.halt = Halt("merge-conflicts-need-human", hint)

    def _tip(self) -> str:
        return self._checkout.work.require_repo("pr").run("rev-parse", "HEAD")

    def _push(self, done: AutoFixed, merged: bool) -> str | None:
        checkout, pull, tip = self._checkout, self._checkout.pull, self._tip()
        address = commits.push_address(checkout.repo, checkout.host, pull)
        fixes = f"the fixes of {wording.count(len(done.applied), 'finding')}"
        what = " and ".join([f"a merge of {pull.base.name}"] * merged + [fixes] * bool(done.commit))
        if self._dialog:
            if done.commit:
                diff = checkout.repo.run("diff", "--no-ext-diff", f"{done.commit}^", tip, "--")
                self._dialog.show(diff.split("\n"))
            if not self._dialog.confirm(f"Push {what} to {pull.head.name}?"):
                self._state.actions.append(f"Not pushed. To take the work: git merge --ff-only {tip[:12]}")
                return None
        self._progress("push", None)
        try:
            commits.push(checkout.repo, address, pull, tip)
        except ReviewgateError:
            self._progress("push", "failed")
            raise
        self._progress("push", "done")
        untested = "" if checkout.tests or not done.commit else " No tests were run on them."
        self._state.actions.append(f"Pushed {tip[:7]} to {pull.head.name}, with {what}.{untested}")
        return tip

    def _read_again(self, tip: str, merged: bool) -> None:
        """The base may have moved meanwhile, and a fix may itself conflict."""
        state, before = self._state, self._checkout.pull
        state.pull = pull = self._checkout.host.settled_request(before.number, tip)
        if pull.head.commit != tip:
            host = self._checkout.host.name
            state.actions.append(f"{host} does not show the push yet, so mergeability is as it was before.")
        elif pull.conflicting and (merged or not before.conflicting):
            self._halt_on_conflict(())
        elif merged:
            for item in self._triage.items:
                if item.check == FailedCheck(commits.CONFLICT_ID):
                    self._triage.record(item, f"Settled by the merge in {tip[:7]}.", fixed=tip)
