"""Read GitLab's answers, and spell the position of a comment as it wants it."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha1

from msgspec import Struct

from reviewgate.decoding.diff import FileDiff, parse_hunks
from reviewgate.decoding.values import as_int, as_text
from reviewgate.hosts.bots import is_named_like_a_bot
from reviewgate.model.host import Anchor, Branch, ChangeRequest, Check, Comment, InlineDraft, Thread
from reviewgate.model.member import Json, parse_moment
from reviewgate.sarif.access import obj

DELETED = "ghost"
TOKEN_BOT = r"((?:project|group)_\d+_bot)(?:_\w+|\d*)"
"""Each access token of a project or a group has a user of its own, named like this."""
_BOTS = r"(?i)^(?:service_account|gitlabduo|gitlab-.*bot$)|[-_]bot$"
_SUGGESTION = r"(?m)^(`{3,}suggestion)(?::-(\d{1,3})\+(\d{1,3}))?[ \t]*\r?$"
_UNSETTLED = ("checking", "unchecked", "preparing", "cannot_be_merged_recheck")
_ENDINGS = {"failed": "failed", "canceled": "was cancelled"}


class User(Struct, frozen=True):
    id: int | None = None
    username: str = DELETED
    bot: bool | None = None


class DiffRefs(Struct, frozen=True):
    base_sha: str | None = None
    start_sha: str | None = None
    head_sha: str | None = None


class Job(Struct, frozen=True):
    """A job, or a whole pipeline."""

    id: int
    status: str = "pending"
    name: str | None = None
    allow_failure: bool | None = None
    web_url: str | None = None
    project_id: int | None = None
    failure_reason: str | None = None
    yaml_errors: str | None = None


class MergeRequest(Struct, frozen=True, kw_only=True):
    iid: int
    sha: str | None = None
    source_branch: str = ""
    target_branch: str = ""
    source_project_id: int | None = 0
    """This is None where the fork was deleted."""
    target_project_id: int | None = 0
    title: str | None = None
    description: str | None = None
    web_url: str | None = None
    author: User | None = None
    state: str = "opened"
    draft: bool | None = None
    has_conflicts: bool | None = None
    merge_status: str | None = None
    detailed_merge_status: str | None = None
    diff_refs: DiffRefs | None = None
    head_pipeline: Job | None = None

    @property
    def is_fork(self) -> bool:
        source, target = self.source_project_id, self.target_project_id
        return source is None or bool(source and target and source != target)


class Note(Struct, frozen=True, kw_only=True):
    id: int
    body: str | None = None
    author: User | None = None
    system: bool | None = None
    resolvable: bool | None = None
    resolved: bool | None = None
    resolved_by: User | None = None
    created_at: str | None = None
    position: Json | None = None


class Discussion(Struct, frozen=True):
    id: str
    notes: list[Note] = []
    individual_note: bool | None = None

    @property
    def is_thread(self) -> bool:
        """Tell whether it is on the code or can be resolved, unlike a lone remark."""
        return any(note.position or (note.resolvable and not self.individual_note) for note in self.notes)


def request_from(request: MergeRequest, refs: DiffRefs, own: str, fork: Json) -> ChangeRequest:
    """`own` is the path of the project, and `fork` the project that holds the branch, if it is another."""
    status = request.detailed_merge_status
    conflicting = request.has_conflicts or status == "conflict" or request.merge_status == "cannot_be_merged"
    unsettled = status in _UNSETTLED or request.merge_status in _UNSETTLED
    return ChangeRequest(
        number=request.iid,
        title=request.title or "",
        body=request.description or "",
        url=request.web_url,
        author=(request.author or User()).username,
        by_insider=False,
        base=Branch(request.target_branch, refs.start_sha or refs.base_sha or ""),
        head=Branch(request.source_branch, request.sha or refs.head_sha or ""),
        head_ref=f"refs/merge-requests/{request.iid}/head",
        home=fork.get("path_with_namespace") if request.is_fork else own,
        is_fork=request.is_fork,
        web_address=fork.get("http_url_to_repo"),
        ssh_address=fork.get("ssh_url_to_repo"),
        state="merged" if request.state == "merged" else "closed" if request.state == "closed" else "open",
        draft=bool(request.draft),
        mergeable=False if conflicting else None if unsettled else True,
        obstacle=None if status in (None, "mergeable") else status,
    )


def comments_from(discussion: Discussion, number: int, url: str | None, me: str | None) -> Iterator[Comment]:
    """Yield what people and bots wrote. GitLab's own notes, such as "added 1 commit", are left out."""
    for note in discussion.notes:
        if note.system:
            continue
        author, body = note.author or User(), note.body or ""
        is_app = bool(author.bot or re.fullmatch(TOKEN_BOT, author.username))
        yield Comment(
            id=str(note.id),
            author=author.username,
            login=author.username if note.author else None,
            body=re.sub(_SUGGESTION, r"\1", body),  # The anchor holds the lines that it replaces.
            url=f"{url}#note_{note.id}" if url else None,
            is_app=is_app,
            is_bot=is_app or is_named_like_a_bot(author.username) or bool(re.search(_BOTS, author.username)),
            by_insider=False,
            by_token=author.username == me,
            anchor=_anchor(note.position, body) if note.position else Anchor(),
            context="",
            request=number,
            state=None,
            set_aside="its thread is resolved" if _is_resolved(discussion) else None,
        )


def thread_from(discussion: Discussion, comments: tuple[Comment, ...], pushes: Sequence[Json] = ()) -> Thread:
    """GitLab does not say whether a thread is outdated. Its anchor's commit lets the engine find out.

    It moves that anchor with each push, so only the times of the `pushes` tell where the thread was opened.
    """
    anchor, opened = comments[0].anchor, parse_moment(discussion.notes[0].created_at)
    dated = ((parse_moment(as_text(e.get("created_at"))), as_text(e.get("head_commit_sha"))) for e in pushes)
    earlier = [(when, commit) for when, commit in dated if when and commit and opened and when <= opened]
    return Thread(
        id=discussion.id,
        comments=comments,
        resolved=_is_resolved(discussion),
        lines=tuple(filter(None, (anchor.line_start, anchor.line_end))),
        resolved_by=next((note.resolved_by.username for note in discussion.notes if note.resolved_by), None),
        opened_on=max(earlier)[1] if earlier else None,
    )


def _is_resolved(discussion: Discussion) -> bool:
    states = [note.resolved for note in discussion.notes if note.resolvable or note.resolved]
    return bool(states) and all(states)


def _anchor(position: Json, body: str) -> Anchor:
    path, commit = position.get("new_path") or position.get("old_path"), position.get("head_sha")
    if not (last := as_int(position.get("new_line"))):  # It is on a whole file, or on a deleted line.
        return Anchor(path=path, commit=commit, editable=False)
    first = min(as_int(obj(position, "line_range", "start").get("new_line")) or last, last)
    if fence := re.search(_SUGGESTION, body):
        first, last = max(last - int(fence[2] or 0), 1), last + int(fence[3] or 0)
    return Anchor(path=path, line_start=first, line_end=last, commit=commit)


def file_from(entry: Json) -> FileDiff:
    path = str(entry.get("new_path"))
    return FileDiff(path, str(entry.get("old_path") or path), hunks=parse_hunks(str(entry.get("diff") or "")))


def position_of(draft: InlineDraft, refs: DiffRefs, *, with_range: bool) -> Json:
    """An added line has only its new number. An unchanged one needs both."""
    name = sha1(draft.path.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()

    def numbers(end: int) -> Json:
        return {"new_line": draft.lines[end]} | (
            {} if draft.added[end] else {"old_line": draft.old_lines[end]}
        )

    def coded(end: int) -> Json:
        code = f"{name}_{draft.old_lines[end]}_{draft.lines[end]}"
        return {"line_code": code, "type": "new" if draft.added[end] else "old"} | numbers(end)

    return {
        "position_type": "text",
        "base_sha": refs.base_sha,
        "start_sha": refs.start_sha,
        "head_sha": refs.head_sha,
        "old_path": draft.old_path,
        "new_path": draft.path,
        **numbers(-1),
        **({"line_range": {"start": coded(0), "end": coded(-1)}} if with_range else {}),
    }


def text_of(draft: InlineDraft) -> str:
    return draft.text(f"suggestion:-{len(draft.lines) - 1}+0")


def checks_from(pipeline: Job, jobs: list[Job]) -> list[Check]:
    """A pipeline also fails through its config, a child pipeline or another service, with no failed job."""
    # The list may hold each attempt at a job.
    latest = {job.name: job for job in sorted(jobs, key=lambda job: job.id)}
    checks = [_check(job, job.id) for job in latest.values()]
    whole = _check(pipeline, None)
    return checks if whole.state in ("passing", *(each.state for each in checks)) else [*checks, whole]


def _check(job: Job, number: int | None) -> Check:
    passing = job.status in ("success", "skipped") or job.allow_failure
    return Check(
        name=(number and job.name) or "pipeline",
        state="passing" if passing else "failing" if job.status in _ENDINGS else "pending",
        ending=_ENDINGS.get(job.status, "failed"),
        url=job.web_url,
        summary=job.yaml_errors or (job.failure_reason or "").replace("_", " "),
        job=number,
    )


def plain_log(trace: bytes) -> bytes:
    """Take out the runner's time stamps and section marks, and its clean-up after the script."""
    trace = re.sub(rb"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z \w\w[OE][ +]", b"", trace)
    script, ended, rest = re.split(rb"(section_end:\d+:step_script)|\Z", trace, maxsplit=1)
    trace = script + b"\n" + b"".join(re.findall(rb"ERROR: Job failed.*\n?", rest)) if ended else trace
    return re.sub(rb"section_(?:start|end):\d+:[^\r\n]*\r(?!\n)", b"", trace)
