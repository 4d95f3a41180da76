"""One run of `review`: get the findings for a change, judge them, save them and fix them."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.git.diff import WORKTREE
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json, Note, Reviews
from reviewgate.model.report import Finding, Report
from reviewgate.model.results import Progress, silent
from reviewgate.project.inputs import own_folder
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs
from reviewgate.project.project import Project
from reviewgate.project.run.reviewer import has_failed
from reviewgate.runners import tests as testrunner
from reviewgate.runners.agent import Agent, AgentError
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.build import KEY, make_run
from reviewgate.workflows.agent import load_prompt
from reviewgate.workflows.capture import save_drops
from reviewgate.workflows.review import reviewers
from reviewgate.workflows.review.agent_review import PROMPTS, REVIEWERS, WORKERS, AgentReviewers
from reviewgate.workflows.review.answers import NO_INTENT_PENALTY, Intent
from reviewgate.workflows.review.parts import split
from reviewgate.workflows.review.regression import CommentProvider, EarlierComment, FileHistories
from reviewgate.workflows.review.reviewers import limit_to_scope, run_reviewer
from reviewgate.workflows.review.rules import gather_rules
from reviewgate.workflows.review.scope import Scope
from reviewgate.workflows.review.verifier import Verifier
from reviewgate.workflows.worktrees import lend_dependencies, remove_abandoned, worktree
from reviewgate.writers.common.wording import listing
from reviewgate.writers.views.summaries import with_review_summary

if TYPE_CHECKING:
    from reviewgate.workflows.fix.run import Result

_NO_AGENT = Note(
    "skipped",
    "state-bug, compliance, the agent's reading of history, and verification, since no agent is set. "
    "Set `agent` in the config, or pass --agent.",
)


class Subject(Struct, frozen=True, kw_only=True):
    """A change to review, with the checkout and the agent to review it with."""

    project: Project
    """The user's checkout, with the config that applies."""
    work: Project
    """The checkout that holds the code."""
    scope: Scope
    agent: Agent | None
    tests: bool
    earlier: CommentProvider | None
    caveats: Reviews = Reviews()

    def review(self, progress: Progress, intent: str | None = None) -> Reviews:
        return self.caveats + review(
            self.work,
            self.scope,
            agent=self.agent,
            tests=self.tests,
            intent=intent,
            earlier_comments=self.earlier,
            progress=progress,
        )

    def require_checked_out(self, flag: str) -> None:
        """Refuse a flag that writes to the user's branch or files, unless they hold the change."""
        if (
            self.work is not self.project
            and self.project.require_repo(flag).resolve("HEAD") != self.scope.against
        ):
            raise ReviewgateError(
                f"{flag} needs the head of {self.scope.label} checked out",
                remedy="Check it out, or use `reviewgate pr`, which leaves your files alone.",
            )


class Fixing(Struct, frozen=True, kw_only=True):
    """What `review --fix` needs from its caller."""

    agent: Agent | None
    show: Callable[[Report], None]
    """This is given the report before any fix."""
    offer: Callable[[list[Finding]], list[Finding]]
    """This chooses among the important findings. Critical ones are always fixed."""


def run_review(
    subject: Subject,
    *,
    intent: str | None = None,
    capture: bool = False,
    fixing: Fixing | None = None,
    progress: Progress = silent,
    on_saved: Callable[[Path], None] = lambda path: None,
) -> tuple[Report, "Result | None"]:
    """Review, judge, save and fix. Return the report of what is left, and what the fixes did."""
    # The reviewers are slow, so whatever can be refused is refused before they run.
    if fixing or capture:
        subject.require_checked_out("--fix" if fixing else "--capture")
    if capture:
        own_folder(subject.project, "review --capture")
    scope, reviews = subject.scope, subject.review(progress, intent)
    paths = [file.path for file in scope.files]
    summarise = partial(with_review_summary, paths=paths, saved=capture)
    project = scoped(subject.project, scope)
    report = summarise(judge(project, reviews))
    if capture:
        for path in save_drops(project, reviews, "review", scope.target, keep_names=True):
            on_saved(path)
    if not fixing:
        return report, None

    from reviewgate.workflows.fix.run import Session

    session = Session(scoped(subject.project, replace(scope, against=WORKTREE)), reviews)
    fixing.show(summarise(session.report))
    findings = session.report.findings
    chosen = [finding for finding in findings if finding.severity == "critical"]
    chosen += fixing.offer([finding for finding in findings if finding.severity == "high"])
    goal = next((note.text for note in reviews.typed_notes if note.kind == "intent"), "")
    left, result = session.fix(
        chosen, agent=fixing.agent, tests=subject.tests, files=paths, intent=goal, progress=progress
    )
    return summarise(left), result


def scoped(project: Project, scope: Scope) -> Project:
    """Derive the project that judges the reviewed code. The scope takes the place of its `base`."""
    return project.derive(
        options=replace(project.options, against=scope.against, base=None),
        config=replace(project.config, base=None),
        snapshot=open_snapshot(project.repo, project.root, scope.against),
    )


def review(
    project: Project,
    scope: Scope,
    *,
    agent: Agent | None = None,
    tests: bool = True,
    intent: str | None = None,
    earlier_comments: CommentProvider | None = None,
    progress: Progress = silent,
) -> Reviews:
    """Run the tests and the reviewers. The project's working tree has to hold the code of the scope.

    Rules and prompts come from where the config does, so set `config_from` for someone else's change.
    """
    repo, config = project.require_repo("review"), project.config
    snapshot = open_snapshot(repo, repo.root, scope.against)
    rules, notes = gather_rules(project, [file.path for file in scope.files], scope)
    outcome = _run_tests(project, scope, rules, tests, progress)
    agents = _agent_reviewers(project, scope, agent, snapshot.commit) if agent and scope.files else None
    understood = _intent(scope, intent, agents, progress)

    progress("history", None)
    histories = FileHistories(repo, scope, _comments(scope, earlier_comments, notes))
    results = {"regression": histories.results()}
    progress("history", f"{len(results['regression'])} found")

    names = [name for name in REVIEWERS if agents and (rules or name != "compliance")]
    jobs: list[_Job] = [
        (each.name, [partial(run_reviewer, each, project, scope)]) for each in config.reviewers
    ]
    if agents:
        agents.brief(understood, rules, reviewers.context(outcome), histories)
        jobs += [(name, agents.tasks(name)) for name in names]
    failures = agents.failures if agents else {}
    if config.policy == "strict" and not (agent or config.reviewers):
        failures["regression"] = [
            "Only history was read, which is no review under `policy: strict`. "
            "Set `agent` or `reviewers` in the config, or pass --agent."
        ]
    done = _run_jobs(jobs, len(config.reviewers) + WORKERS, failures, progress)
    configured, answers = Reviews.join(done[: len(config.reviewers)]), done[len(config.reviewers) :]

    linted = limit_to_scope(configured, scope, snapshot)
    if agents and (candidates := [candidate for answer in answers for candidate in answer]):
        progress("verify", None)
        missing, failing = understood.clarity == "missing", outcome.status == "failed"
        verifier = Verifier(
            scope, snapshot, rules, histories, linted=linted.members, no_intent=missing, tests_fail=failing
        )
        for name, verified in verifier.results(agents, candidates, results["regression"]).items():
            results.setdefault(name, []).extend(verified)
        progress("verify", f"{len(candidates)} checked")
    for name, unread in agents.unread.items() if agents else ():
        results.setdefault(name, []).extend(sorted(unread, key=str))
    if outcome.status in ("passed", "failed"):
        results["tests"] = reviewers.results(outcome)
    runs = [
        _run(name, results.get(name, []), failures, bool(agents))
        for name in sorted({*results, *names, *failures})
    ]

    ran = [*names, *["regression (history only)"] * (not names), *(each.name for each in config.reviewers)]
    notes += [*_scope_notes(scope), _intent_note(understood, bool(agents)), _rules_note(rules)]
    notes += [Note("reviewers", f"{listing(ran, 20)}."), *reviewers.notes(outcome), *histories.notes()]
    if not agent:
        notes.append(_NO_AGENT)
    return from_runs(runs) + linted + Reviews(typed_notes=tuple(notes))


def _run_tests(
    project: Project, scope: Scope, rules: Mapping[str, str], wanted: bool, progress: Progress
) -> testrunner.Outcome:
    if not wanted:
        return testrunner.Outcome(status="skipped", note="they were not asked for")
    config = project.config
    suite = testrunner.detect(project.root, config.test_command, rules.get("REVIEW.md", ""))
    progress = progress if suite else silent
    progress("tests", None)
    outcome = testrunner.run_tests(project.root, suite, config.test_timeout, lint=True)
    if (outcome.setup_errors or outcome.did_not_start) and scope.base:
        repo = project.require_repo("review")
        remove_abandoned(repo)
        with suppress(ReviewgateError), worktree(repo, scope.base) as folder:
            lend_dependencies(project.root, folder)
            before = testrunner.run_tests(folder, suite, config.test_timeout)
            if outcome.did_not_start:
                if before.status == "passed" and not before.note:  # So this change keeps them from running.
                    outcome = replace(outcome, status="failed", note=None)
            elif outcome.setup_errors <= before.setup_errors:
                causes = listing(sorted(outcome.setup_errors), 3)
                note = f"they cannot be set up here, nor on the base ({causes})"
                outcome = replace(outcome, status="inconclusive", failed=(), note=note)
    progress("tests", outcome.status)
    return outcome


def _agent_reviewers(project: Project, scope: Scope, agent: Agent, commit: str | None) -> AgentReviewers:
    parts = split(scope.files, agent.part_size)
    # An agent with tools reads more than its prompt, so an answer is kept only for this state of the code.
    edits = project.require_repo("review").run_bytes("diff-index", "-p", "HEAD", "--", check=False)
    state = f"{commit} {hashlib.sha256(edits).hexdigest()}"
    return AgentReviewers(agent, {name: load_prompt(project, name) for name in PROMPTS}, parts, state)


def _intent(scope: Scope, stated: str | None, agents: AgentReviewers | None, progress: Progress) -> Intent:
    if stated and stated.strip():
        return Intent(goal=stated.strip(), clarity="clear")
    if agents:
        progress("intent", None)
        try:
            intent = agents.infer_intent(scope.message, [file.path for file in scope.files])
        except AgentError as error:
            agents.failures["intent"] = [f"The intent was not read: {error}"]
            progress("intent", "failed")
            # The penalty for a missing intent would let a failure take findings out of the count.
            return Intent(goal=scope.message, clarity="ambiguous")
        progress("intent", intent.clarity)
        return intent
    return Intent(goal=scope.message, clarity="clear" if scope.message else "missing")


def _comments(scope: Scope, provider: CommentProvider | None, notes: list[Note]) -> Sequence[EarlierComment]:
    try:
        if provider:
            return provider([file.path for file in scope.files if file.old_path])
        notes.append(Note("skipped", "earlier pull request comments, which need GitHub access."))
    except ReviewgateError as error:
        notes.append(Note("skipped", f"earlier pull request comments: {error}"))
    return ()


_Job = tuple[str, Sequence[Callable[[], Any]]]
"""A reviewer's name and its tasks."""


def _run_jobs(
    jobs: Sequence[_Job], workers: int, failures: Mapping[str, object], progress: Progress
) -> list[Any]:
    """Return every task's result, in order. A reviewer is shown as done when its last task is."""
    left, lock = [len(tasks) for _, tasks in jobs], threading.Lock()

    def watched(index: int, task: Callable[[], Any]) -> Any:
        result, name = task(), jobs[index][0]
        failed = isinstance(result, Reviews) and has_failed(result)
        with lock:
            left[index] -= 1
            if not left[index]:
                progress(name, "failed" if failed or name in failures else "done")
        return result

    for name, _ in jobs:
        progress(name, None)
    return in_parallel([partial(watched, n, task) for n, job in enumerate(jobs) for task in job[1]], workers)


def _run(name: str, results: list[Json], failures: Mapping[str, list[str]], with_agent: bool) -> Json:
    for number, result in enumerate(results, 1):
        result["properties"][KEY]["id"] = f"{name}-{number}"
    failed = sorted(set(failures.get(name, ())))
    no_agent = True if name in REVIEWERS and not with_agent else None
    return make_run(
        "review", name, results, slug=name, input=name, prose=True, failures=failed, no_agent=no_agent
    )


def _scope_notes(scope: Scope) -> list[Note]:
    files = listing([file.path for file in scope.files], 12) or "none"
    left_out = [Note("left_out", f"{listing(scope.left_out, 20)}.")] if scope.left_out else []
    return [Note("scope", f"{scope.label}."), Note("files", f"{files}."), *left_out, *scope.notes]


def _rules_note(rules: Mapping[str, str]) -> Note:
    none = "none in REVIEW.md, CLAUDE.md or AGENTS.md, so the compliance reviewer is skipped"
    return Note("rules", f"{listing(rules) or none}.")


def _intent_note(intent: Intent, with_agent: bool) -> Note:
    if intent.clarity == "missing":
        cost = f", which costs each of the agent's findings {NO_INTENT_PENALTY} points" if with_agent else ""
        return Note("intent", f"missing{cost}. --intent TEXT states it.")
    goal = intent.goal.strip().partition("\n")[0][:300] or "not stated"
    return Note("intent", f"{goal.rstrip('.')} ({intent.clarity}).")
