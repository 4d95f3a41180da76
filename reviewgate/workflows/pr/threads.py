"""Judge the comments of a request together with other reviews, for `check --pr`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.comments import comment_runs, format_of, graver_reply
from reviewgate.git.repository import Repository
from reviewgate.hosts import Host, HostError
from reviewgate.hosts.detect import open_host, read_reference
from reviewgate.model.decision import Decision
from reviewgate.model.errors import capitalised
from reviewgate.model.host import ChangeRequest, Comment, Discussion, Thread
from reviewgate.model.member import Member, Problem, Reviews
from reviewgate.model.report import Entry, Report
from reviewgate.model.results import Progress
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs
from reviewgate.project.project import Project
from reviewgate.sarif.access import extra_of, facts_of, with_facts
from reviewgate.sarif.build import make_run
from reviewgate.workflows.pr.comments import read_comments
from reviewgate.workflows.pr.commits import fetch_commented
from reviewgate.workflows.pr.remarks import read_remark
from reviewgate.workflows.pr.reverted import reopen_reverted, reopened, resolved_members
from reviewgate.workflows.pr.trust import Signer


class Said(Struct, frozen=True):
    """The comments of a request."""

    reviews: Reviews
    closed: Reviews = Reviews()
    """The resolved threads, whose members are suppressed."""
    resolved: dict[Member, Thread] = {}
    """The resolved threads, by their members as they would be if they were open."""
    unvouched: Collection[str | None] = ()
    """The ids of those that may have been resolved by someone who cannot push, and so settle no other."""
    raised_after: Mapping[str | None, Collection[str | None]] = {}
    """For each resolved thread, the later threads that are still open, less bots' on the same commit."""


class _NoUser(Signer):
    """A gate speaks for no one, so the comments of the token's own user count too."""

    def is_me(self, login: str | None) -> bool:
        return False


def read_said(project: Project, reference: str, progress: Progress, *, fetch: bool) -> Said:
    """A request that cannot be read makes the run incomplete, like any other input."""
    repo = project.require_repo("--pr")
    number, url = read_reference(reference)
    name = f"request {number}"
    try:
        with open_host(repo.remotes(), url, progress) as host:
            request = host.request(number or 0)
            discussion = host.discussion(request)
            if fetch:
                fetch_commented(repo, host, discussion)
            said = _read(host, request, discussion, project)
    except HostError as error:
        return Said(Reviews(problems=(Problem(name, capitalised(str(error))),)))
    return replace(said, reviews=said.reviews + _mismatch(project, repo, request, name))


def judge_with(project: Project, reviews: Reviews, said: Said, inputs: Sequence[str]) -> Report:
    """`reviews` hold `said.reviews`. A resolved thread dismisses whatever would have merged with it."""
    if said.resolved:
        sources = tuple(dict.fromkeys(member.source for member in said.resolved))
        as_open = reviews + Reviews(sources=sources, members=tuple(said.resolved))
        report = judge(project, as_open, related=False)
        settled = tuple(_dismissals([each.entries for each in report.findings], said, project))
        if project.options.decisions_from:  # It sets aside the rulings that come with inputs.
            project = project.derive(decisions=(*project.decisions, *settled))
        else:
            reviews += Reviews(rulings=settled)
    return judge(project, reviews + said.closed, inputs=inputs)


def _read(host: Host, request: ChangeRequest, discussion: Discussion, project: Project) -> Said:
    repo, can_write = project.require_repo("--pr"), cache(host.can_write)
    discussion, reverted = reopen_reverted(project, host.name, discussion, request.base.commit)

    def is_unvouched(thread: Thread) -> bool:
        """Besides those who may push, a host lets the authors of the request and of the thread resolve it."""
        if thread.resolved_by in (None, request.author):
            return request.is_fork and not can_write(request.author)
        opener = thread.comments[0].author
        return thread.resolved_by == opener and can_write(opener) is False

    unvouched = {each.id: each for each in discussion.threads if each.resolved and is_unvouched(each)}
    waived = {
        key
        for key, each in unvouched.items()
        if each.resolved_by == request.author != each.comments[0].author
    }
    standing = [reopened(each) if each.id in waived else each for each in discussion.threads]
    replies = [
        replace(each, comments=(replace(reply, anchor=each.comments[0].anchor, set_aside=None),))
        for each in standing
        if not each.resolved and (reply := graver_reply(each, request.author))
    ]
    discussion = replace(
        discussion, threads=(*standing, *replies), reviews=_less_approved(discussion.reviews)
    )
    sides = f"{request.base.commit}...{request.head.commit}"
    changed = repo.run_list("diff", "--name-only", "-z", "--end-of-options", sides, "--", check=False)
    comments = read_comments(host, request.number, discussion, _NoUser(host, repo), changed=changed, fixed={})
    for results in (run["results"] for run in comments.runs):
        for n, result in enumerate(results):
            facts = facts_of(result)
            reading = read_remark(comments.origins[facts.get("id", "")], changed, request.author)
            if reading != "claim" and not facts.get("suppressed"):
                results[n] = with_facts(
                    result, {"suppressed": "it is a remark or a question, and names no fault"}
                )
    closed = comment_runs(host.name, (each for each in discussion.threads if each.resolved), ())
    silence = [] if closed else [make_run(format_of(host.name), host.name, [], prose=True)]
    resolved = resolved_members(host.name, discussion.threads)
    caution = (
        f"{request.author} may not push here, so the threads of others that they resolved are judged "
        "as open. Someone who may push can open such a thread and resolve it again."
    )
    reviews = from_runs(comments.runs or silence) + Reviews(warnings=(caution,) * bool(waived)) + reverted
    raised_after = {
        thread.id: {
            each.id
            for each in standing[n:]
            if not (each.resolved or (each.comments[0].is_bot and each.opened_on == thread.opened_on))
        }
        for n, thread in enumerate(standing)
        if thread.resolved
    }
    return Said(reviews, from_runs(closed), resolved, unvouched, raised_after)


def _less_approved(reviews: Sequence[Comment]) -> tuple[Comment, ...]:
    """A review's body cannot be resolved, so a person withdraws it by approving. Bots approve regardless."""
    verdicts = {
        each.author: (n, each.state)
        for n, each in enumerate(reviews)
        if each.state not in (None, "COMMENTED")
    }
    approved = {author: n for author, (n, state) in verdicts.items() if state == "APPROVED"}
    return tuple(
        replace(each, set_aside="its author has approved since")
        if each.state and not each.is_bot and n < approved.get(each.author, 0)
        else each
        for n, each in enumerate(reviews)
    )


def _dismissals(findings: Sequence[Sequence[Entry]], said: Said, project: Project) -> Iterator[Decision]:
    for entries in findings:
        rest = [each for each in entries if each.member not in said.resolved]
        if not rest or any(each.member.kind == "failing_test" for each in rest):
            continue
        settling = (e for e in entries if e.member in said.resolved and _settles(e, rest, said, project))
        if entry := next(settling, None):
            thread = said.resolved[entry.member]
            first = thread.comments[0]
            yield Decision(
                id=f"thread-{first.id}",
                action="dismiss",
                who=thread.resolved_by or "a reviewer",
                when="",
                reason=f"a thread on the same problem is resolved: {first.url or first.id}",
                members=tuple(each.mark(project.snapshot.commit) for each in rest),
            )


def _settles(resolved: Entry, rest: Sequence[Entry], said: Said, project: Project) -> bool:
    """Tell whether whoever resolved a thread has thereby weighed the other members of its finding."""
    thread = said.resolved[resolved.member]
    is_nit = resolved.severity in ("low", "info")
    if thread.id in said.unvouched or (is_nit and any(e.severity in ("critical", "high") for e in rest)):
        return False
    # Once its code is rewritten, a thread is resolved as fixed, which a finding in the new code disputes.
    repo, member, place = project.require_repo("--pr"), resolved.member, resolved.place
    is_followed = place.content_checked or not member.commit or repo.resolve(member.commit)
    if member.line_start and not (place.located and is_followed) and any(e.place.located for e in rest):
        return False
    opened = thread.opened_on or member.commit

    def disputes(other: Member) -> bool:
        """The fix may be anywhere, so a reviewer that repeats the claim on later code has the last word."""
        if name := extra_of(other.raw).get("thread_id"):
            return name in said.raised_after[thread.id]
        if not (other.prose and other.commit and opened) or opened.startswith(other.commit):
            return False
        return repo.relation(other.commit, opened) not in ("same", "ancestor")

    return not any(disputes(each.member) for each in rest)


def _mismatch(project: Project, repo: Repository, request: ChangeRequest, name: str) -> Reviews:
    """In code without the request's change, its threads would look stale."""
    judged, head, has = project.snapshot.commit, request.head.commit, ("same", "ancestor")
    if not judged or repo.relation(head, judged) in has or head in repo.parents(judged):
        return Reviews()
    # Only the request's own branch can be an amended or rebased form of it.
    relation = repo.relation(judged, head)
    is_elsewhere = relation == "ancestor" or (relation == "diverged" and project.branch != request.head.name)
    if request.is_open and (is_elsewhere or repo.relation(judged, request.base.commit) in has):
        cause = (
            f"The judged code does not hold its change. Check out {request.head.name} at {head[:7]}, "
            "or pass --against."
        )
        return Reviews(problems=(Problem(name, cause),))
    return Reviews(
        warnings=(f"The judged commit {judged[:7]} is not built on {head[:7]}, the head of {name}.",)
    )
