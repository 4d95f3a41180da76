"""GitLab as a `Host` and its `Checks`, over REST."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from reviewgate.decoding.diff import FileDiff
from reviewgate.hosts import SETTLING, Checks, HostError, T, settled, shaped, tolerated
from reviewgate.hosts.gitlab import parse
from reviewgate.hosts.gitlab.environment import Target, remote_of
from reviewgate.hosts.http import Service, Transport
from reviewgate.hosts.marks import SUMMARY
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import (
    ChangeRequest,
    Check,
    Comment,
    Diagnostic,
    Discussion,
    InlineDraft,
    Remote,
    Thread,
)
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, obj

_DEVELOPER = 30
"""The least access level that may push."""


class GitLab:
    """One project on GitLab. `Host` and `Checks` describe the methods."""

    name = "GitLab"
    sigil = "!"
    has_annotations = False
    max_comment_chars = 250_000  # GitLab takes a million, which no one would read.

    def __init__(
        self,
        target: Target,
        token: str,
        *,
        tell: Callable[[str], None] = lambda _: None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._target, self.remote, self._sleep = target, target.remote, sleep
        self._project = f"/projects/{quote(target.project, safe='')}"
        self.checks: Checks = self
        self.unread: str | None = None
        service = Service(
            name=self.name,
            server=target.host,
            api=target.api,
            token_header=("PRIVATE-TOKEN", ""),
            write_gap=0.25,  # GitLab allows 300 notes a minute.
            api_variable="CI_API_V4_URL",
            read_only="It needs the scope `api`, and to resolve threads the role Developer.",
            remedies={
                401: "GITLAB_TOKEN is wrong or has expired. A job's CI_JOB_TOKEN cannot stand in for it.",
                403: "The token needs the scope `read_api`, and at least the role Reporter.",
                404: f"Check the number, and that the token can see the project {target.project}.",
            },
        )
        self._http = Transport(service, token, sleep, tell, True)
        self._read: dict[int, tuple[parse.MergeRequest, parse.DiffRefs]] = {}
        self._user_ids: dict[str, int | None] = {}
        self._logs = self._project

    def close(self) -> None:
        self._http.close()

    @cached_property
    def user(self) -> str | None:
        with tolerated(403, 404):
            return obj(self._http.rest("GET", "/user")).get("username")
        return None

    def author_name(self, login: str) -> str:
        return login

    def is_ours(self, comment: Comment) -> bool:
        """A project's new access token is a new user, so the comments of its earlier ones are ours too."""
        if not (comment.login and self.user):
            return comment.is_app
        theirs, ours = (re.fullmatch(parse.TOKEN_BOT, name) for name in (comment.login, self.user))
        return comment.login == self.user or bool(theirs and ours and theirs[1] == ours[1])

    def remote_of(self, path: str, remotes: Sequence[Remote]) -> Remote | None:
        return remote_of(self._target, path, remotes)

    def find(self, branch: str | None, remotes: Sequence[Remote]) -> int:
        if not branch:
            raise ReviewgateError("no branch is checked out", remedy="Give the merge request's number.")
        paths = {each.path.lower() for each in remotes}
        listed = self._list("merge_requests", parse.MergeRequest, source_branch=branch, state="opened")
        for each in sorted(listed, key=lambda each: each.is_fork):
            # Anyone's fork may have a branch of this name.
            is_mine = not each.is_fork or str(self._fork(each).get("path_with_namespace")).lower() in paths
            if each.source_branch == branch and is_mine:
                return each.iid
        raise ReviewgateError(
            f"the branch {branch} has no open merge request in {self._target.project}",
            remedy="Give the merge request's number.",
        )

    def request(self, number: int) -> ChangeRequest:
        for pause in (0, *SETTLING):  # A new merge request has no diff yet.
            self._sleep(pause)
            found = _shaped(self._http.rest("GET", self._path(number)), parse.MergeRequest)
            if refs := self._refs(found):
                self._read[number] = found, refs
                self._note_users([found.author])
                return parse.request_from(found, refs, self._target.project, self._fork(found))
        raise HostError(f"GitLab has not yet worked out the diff of !{number}", remedy="Try again later.")

    def settled_request(self, number: int, head: str | None = None) -> ChangeRequest:
        return settled(lambda: self.request(number), head, self._sleep)

    def requests_with(self, commit: str) -> list[int]:
        with tolerated(400, 404):  # It has not been pushed.
            return [each["iid"] for each in self._list(f"repository/commits/{commit}/merge_requests", Json)]
        return []

    def discussion(self, request: ChangeRequest) -> Discussion:
        said, pushes = [each for each in self._said(request.number) if _is_thread(*each)], []
        with tolerated(404):
            if said:
                pushes = list(self._list(f"merge_requests/{request.number}/versions", Json))
        threads = tuple(parse.thread_from(*each, pushes) for each in said)
        decision = "CHANGES_REQUESTED" if request.obstacle == "requested_changes" else None
        return Discussion(threads=threads, reviews=(), decision=decision)

    def conversation(self, number: int) -> list[Comment]:
        return [comment for each in self._said(number) if not _is_thread(*each) for comment in each[1]]

    def thread_comments(self, thread: Thread) -> list[Comment]:
        said = self._said(thread.comments[0].request or 0)
        return next((list(comments) for each, comments in said if each.id == thread.id), [])

    def inline_comments(self, number: int | None = None) -> Iterator[Comment]:
        if not number:
            raise HostError("GitLab does not list the comments of a whole project", status=404)
        return (comment for _, comments in self._said(number) for comment in comments if comment.anchor.path)

    def changed_files(self, request: ChangeRequest) -> list[FileDiff]:
        with tolerated(404):  # GitLab before 15.7 has only `changes`.
            return list(map(parse.file_from, self._list(f"merge_requests/{request.number}/diffs", Json)))
        changes = obj(self._http.rest("GET", f"{self._path(request.number)}/changes")).get("changes")
        return list(map(parse.file_from, _shaped(array(changes), list[Json])))

    def can_write(self, author: str) -> bool | None:
        try:
            if not (number := self._user_ids.get(author)):
                users = _shaped(self._http.rest("GET", f"/users?username={quote(author)}"), list[parse.User])
                number = users[0].id if users else None
            member = self._http.rest("GET", f"{self._project}/members/all/{number}") if number else {}
        except HostError as error:
            if error.status not in (403, 404):
                raise
            return False if error.status == 404 else None
        return int(obj(member).get("access_level") or 0) >= _DEVELOPER

    def of_commit(self, commit: str) -> list[Check]:
        # The request's own pipeline may have run on a trial merge, and in a fork.
        own = (
            each.head_pipeline for each, refs in self._read.values() if commit in (each.sha, refs.head_sha)
        )
        pipeline = next(filter(None, own), None)
        if not pipeline:
            with tolerated(403, 404):  # The project has CI turned off.
                pipeline = next(self._list("pipelines", parse.Job, sha=commit), None)
        if not pipeline:
            return []
        self._logs = f"/projects/{pipeline.project_id}" if pipeline.project_id else self._project
        pages = self._http.pages(f"{self._logs}/pipelines/{pipeline.id}/jobs")
        return parse.checks_from(pipeline, [job for page in pages for job in _shaped(page, list[parse.Job])])

    def diagnostics(self, check: Check) -> list[Diagnostic]:
        return []

    def log(self, check: Check) -> bytes:
        with tolerated(404):
            return (
                parse.plain_log(self._http.download(f"{self._logs}/jobs/{check.job}/trace"))
                if check.job
                else b""
            )
        return b""

    def post(self, number: int, body: str) -> None:
        self._http.rest("POST", f"{self._path(number)}/notes", {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._http.rest("PUT", f"{self._path(comment.request)}/notes/{comment.id}", {"body": body})

    def reply(self, thread: Thread, body: str) -> None:
        self._http.rest("POST", f"{self._thread_path(thread)}/notes", {"body": body})

    def post_inline(self, request: ChangeRequest, drafts: Sequence[InlineDraft], note: str) -> None:
        """Each is a thread of its own, because publishing a batch would publish the user's drafts too."""
        refs, path = self._read[request.number][1], f"{self._path(request.number)}/discussions"
        for draft in drafts:
            for with_range in dict.fromkeys((len(draft.lines) > 1, False)):
                position = parse.position_of(draft, refs, with_range=with_range)
                with tolerated(400, 422):
                    self._http.rest("POST", path, {"body": parse.text_of(draft), "position": position})
                    break

    def edit_inline(self, thread: Thread, draft: InlineDraft) -> None:
        path = f"{self._thread_path(thread)}/notes/{thread.comments[0].id}"
        self._http.rest("PUT", path, {"body": parse.text_of(draft)})

    def resolve(self, thread: Thread, resolved: bool = True) -> None:
        self._http.rest("PUT", self._thread_path(thread), {"resolved": resolved})

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        self._http.write_once(write, arrived)

    def _refs(self, request: parse.MergeRequest) -> parse.DiffRefs | None:
        """Return the three commits of the diff, once that shows the branch's newest commit."""
        if (refs := request.diff_refs) and refs.head_sha and request.sha in (None, refs.head_sha):
            return refs
        with tolerated(404):
            newest = next(self._list(f"merge_requests/{request.iid}/versions", Json), {})
            refs = parse.DiffRefs(*(newest.get(f"{name}_commit_sha") for name in ("base", "start", "head")))
            return refs if refs.head_sha and request.sha in (None, refs.head_sha) else None
        return None

    def _fork(self, request: parse.MergeRequest) -> Json:
        with tolerated(403, 404):
            if request.is_fork and request.source_project_id:
                return obj(self._http.rest("GET", f"/projects/{request.source_project_id}"))
        return {}

    def _said(self, number: int) -> Iterator[tuple[parse.Discussion, tuple[Comment, ...]]]:
        url = self._read[number][0].web_url if number in self._read else None
        listed = self._list(f"merge_requests/{number}/discussions", parse.Discussion)
        for each in {each.id: each for each in listed}.values():  # Pages overlap when a note arrives.
            self._note_users([note.author for note in each.notes])
            if comments := tuple(parse.comments_from(each, number, url, self.user)):
                yield each, comments

    def _note_users(self, users: Sequence[parse.User | None]) -> None:
        self._user_ids |= {each.username: each.id for each in users if each}

    def _path(self, number: int | None) -> str:
        return f"{self._project}/merge_requests/{number}"

    def _thread_path(self, thread: Thread) -> str:
        return f"{self._path(thread.comments[0].request)}/discussions/{quote(thread.id or '', safe='')}"

    def _list(self, rest: str, shape: type[T], **query: str) -> Iterator[T]:
        for page in self._http.pages(f"{self._project}/{rest}", query):
            yield from (_shaped(each, shape) for each in _shaped(page, list[Json]))


def _is_thread(discussion: parse.Discussion, comments: tuple[Comment, ...]) -> bool:
    """A reply turns a lone note into a thread, and our summary must still be found after that."""
    return discussion.is_thread and not comments[0].body.startswith(SUMMARY)


def _shaped(data: Any, shape: type[T]) -> T:
    return shaped(data, shape, GitLab.name, "CI_API_V4_URL")
