"""Read everything that is claimed about a pull request, and grade it. Nothing here writes."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from reviewgate.api.loading import from_runs
from reviewgate.model.member import Reviews
from reviewgate.sarif.build import make_run
from reviewgate.services.agent import Agent
from reviewgate.services.github import Check, Pull
from reviewgate.workflows.pr.checks import check_result, expiry_hint, read_failures
from reviewgate.workflows.pr.comments import Comments, read_comments
from reviewgate.workflows.pr.marks import Signer
from reviewgate.workflows.pr.merging import conflict_result
from reviewgate.workflows.pr.request import Request
from reviewgate.workflows.pr.stage import Stage
from reviewgate.workflows.pr.subject import pull_subject
from reviewgate.workflows.pr.trailers import fixed_earlier
from reviewgate.workflows.pr.triage import Triage
from reviewgate.workflows.progress import Progress
from reviewgate.writers.wording import some

LOWERED = "Called critical by a reviewer, and graded lower on its words alone, so read it yourself"


class Halt(Struct, frozen=True):
    reason: Literal["pr-status-unavailable", "pr-status-logs-expired", "merge-conflicts-need-human"]
    hint: str


class Findings(Struct, kw_only=True):
    """All that the report is written from."""

    stage: Stage
    pull: Pull
    """As it was last read. The stage keeps the one that was judged."""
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


def gather(stage: Stage, request: Request, agent: Agent | None, progress: Progress) -> Findings:
    github, pull = stage.github, stage.pull
    signer = Signer(github, stage.repo)
    threads, reviews = github.threads(pull.number), github.reviews(pull.number)
    has_bodies = any(each.get("body") for each in reviews)
    comments = read_comments(
        pull,
        threads,
        reviews,
        signer=signer,
        answered=signer.said_in_conversation(github.conversation(pull.number)) if has_bodies else {},
        fixed=fixed_earlier(stage.repo, stage.base, stage.head),
        include_outdated=request.include_outdated,
    )
    checks = github.checks(stage.head)
    failures = read_failures(github, checks)
    results = [check_result(failure, stage.project.snapshot.tree, stage.head) for failure in failures]
    if pull.conflicting:
        results.append(conflict_result(stage.repo, pull, stage.base))
    claims = from_runs(
        [*comments.runs, make_run("github-checks", "checks", results, slug="checks", prose=True)]
    )
    hint = expiry_hint(failures)
    if request.no_review or hint or not stage.changed:
        claims += Reviews(notes=("Skipped: the fresh review of the diff.", *stage.caveats().notes))
    else:
        claims += pull_subject(stage, agent).review(progress)
    triage = Triage(stage, claims, comments.origins)
    if agent:
        triage.grade(agent, progress)
    triage.add(Reviews(notes=tuple(_notes(pull, checks, estimated=bool(comments.origins) and not agent))))
    if lowered := triage.lowered():
        triage.add(Reviews(warnings=(f"{LOWERED}: {some(lowered, 10)}.",)))
    triage.judge()
    return Findings(
        stage=stage,
        pull=pull,
        decision=threads.decision,
        checks=checks,
        comments=comments,
        signer=signer,
        triage=triage,
        agent=agent.name if agent else None,
        halt=Halt("pr-status-logs-expired", hint) if hint else None,
    )


def _notes(pull: Pull, checks: Sequence[Check], *, estimated: bool) -> Iterator[str]:
    """What the verdict does not rest on, for every format."""
    if pending := [check.name for check in checks if check.state == "pending"]:
        yield f"Not counted: the checks that are still running ({some(pending)})."
    if pull.is_open and pull.mergeable is None and not pull.conflicting:
        yield "Not counted: merge conflicts, since GitHub has yet to work out whether there are any."
    if estimated:
        yield "Skipped: the agent's grading of comments, since no agent is set. Their grades are estimates."
