"""GitHub as a `Host` and its `Checks`, over REST and GraphQL."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from reviewgate.decoding.diff import FileDiff
from reviewgate.hosts import Checks, HostError, T, settled, shaped, tolerated
from reviewgate.hosts.github import parse
from reviewgate.hosts.github.environment import Target, remote_of, slug_of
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

_COMMENTS = """
  pageInfo { hasNextPage endCursor }
  nodes {
    fullDatabaseId body url diffHunk authorAssociation viewerDidAuthor isMinimized state
    author { __typename login } commit { oid } originalCommit { oid }
  }
"""

THREADS = f"""
query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    pullRequest(number: $number) {{
      reviewDecision
      reviewThreads(first: 100, after: $after) {{
        pageInfo {{ hasNextPage endCursor }}
        nodes {{
          id isResolved isOutdated path line startLine originalLine originalStartLine diffSide startDiffSide
          subjectType resolvedBy {{ login }}
          comments(first: 100) {{ {_COMMENTS} }}
        }}
      }}
    }}
  }}
}}"""

THREAD_COMMENTS = f"""
query($id: ID!, $after: String) {{
  node(id: $id) {{
    ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {_COMMENTS} }} }}
  }}
}}"""

REPLY = """
mutation($thread: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) {
    comment { url state }
  }
}"""

RESOLVE = "mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { id } } }"
REOPEN = "mutation($thread: ID!) { unresolveReviewThread(input: {threadId: $thread}) { thread { id } } }"

VIEWER = "query { viewer { login } }"

CURRENT_NAME = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { nameWithOwner } }"""

EXTRAS = (
    *("diffHunk", "authorAssociation", "viewerDidAuthor", "diffSide", "startDiffSide", "reviewDecision"),
    *("isMinimized", "state", "subjectType", "resolvedBy", "__typename"),
)
"""These fields are left out of a query where a server fails on them."""


class GitHub:
    """One repository on GitHub. `Host` and `Checks` describe the methods."""

    name = "GitHub"
    sigil = "#"
    has_annotations = True
    max_comment_chars = 65_000  # GitHub refuses a comment of over 65,536 characters.

    def __init__(
        self,
        target: Target,
        token: str,
        *,
        tell: Callable[[str], None] = lambda _: None,
        sleep: Callable[[float], None] = time.sleep,
        patient: bool = True,
    ) -> None:
        """A client that is not `patient` gives up at the first fault or rate limit."""
        from reviewgate.hosts.http import Service, Transport

        self._target, self.remote, self.slug, self._sleep = target, target.remote, target.slug, sleep
        self.checks: Checks = self
        service = Service(
            name=self.name,
            server=target.host,
            api=target.api,
            graphql=target.graphql,
            accept="application/vnd.github+json",
            api_variable="GITHUB_API_URL",
            read_only="It needs write permission for pull requests.",
            remedies={
                401: "The token is wrong or has expired: set GH_TOKEN, or run: gh auth login",
                403: "The token needs read permission for pull requests, checks, "
                "commit statuses and actions. A fine-grained token cannot be given that for checks: "
                "let it read actions, or use a classic token or `gh auth login`.",
                404: f"Check the number, and that the token can see {target.slug}.",
            },
        )
        self._http = Transport(service, token, sleep, tell, patient)
        self._lacking: set[str] = set()
        self._has_draft_review = False
        self.unread: str | None = None

    def close(self) -> None:
        self._http.close()

    @cached_property
    def user(self) -> str | None:
        try:
            return obj(self._http.rest("GET", "/user")).get("login")
        except HostError as error:
            if error.status not in (403, 404):
                raise
            name = self._viewer if error.status == 404 else None
            return None if name and name.endswith("[bot]") else name

    def author_name(self, login: str) -> str:
        return parse.author_of({"login": login})

    def is_ours(self, comment: Comment) -> bool:
        """If the token cannot learn its own name, the comment of any bot or writer may be its own."""
        if not (login := comment.login):
            return False
        if me := self.user or self._viewer:
            return login.lower().removesuffix("[bot]") == me.lower().removesuffix("[bot]")
        return comment.is_app or bool(self.can_write(login))

    def remote_of(self, path: str, remotes: Sequence[Remote]) -> Remote | None:
        return remote_of(self._target, path, remotes)

    def request(self, number: int) -> ChangeRequest:
        try:
            data = self._http.rest("GET", self._path(f"pulls/{number}"))
        except HostError as error:
            if error.status != 301:
                raise
            # The repository was renamed. GraphQL knows the new name without a redirect.
            found = obj(self._http.graphql(CURRENT_NAME, self._names()), "repository")
            self.slug = found.get("nameWithOwner") or self.slug
            data = self._http.rest("GET", self._path(f"pulls/{number}"))
        return parse.request_from(_shaped(obj(data), parse.Pull), number, self._target.slug)

    def settled_request(self, number: int, head: str | None = None) -> ChangeRequest:
        return settled(lambda: self.request(number), head, self._sleep)

    def find(self, branch: str | None, remotes: Sequence[Remote]) -> int:
        if not branch:
            raise ReviewgateError(
                "no branch is checked out", remedy="Name the pull request: reviewgate pr NUMBER"
            )
        slugs = [self.slug, *(slug_of(remote) for remote in remotes if remote.host)]
        for owner in dict.fromkeys(slug.partition("/")[0] for slug in slugs):
            for pull in self._list("pulls", head=f"{owner}:{branch}", state="open"):
                if obj(pull, "head").get("ref") == branch:
                    return int(pull["number"])
        raise ReviewgateError(
            f"the branch {branch} has no open pull request in {self.slug}",
            remedy="Name one: reviewgate pr NUMBER",
        )

    def discussion(self, request: ChangeRequest) -> Discussion:
        number, decision = request.number, None

        def page(after: str | None) -> Json:
            nonlocal decision
            data = self._query(THREADS, self._names() | {"number": number, "after": after})
            pull = obj(data, "repository", "pullRequest")
            decision = pull.get("reviewDecision")
            return obj(pull, "reviewThreads")

        found = {thread["id"]: thread for thread in _nodes(page(None), page)}
        threads = tuple(
            parse.live_thread(node, comments, request.head.commit)
            for id, node in found.items()
            if (comments := self._thread_comments(id, obj(node, "comments")))
        )
        every = list(self._list(f"pulls/{number}/reviews"))
        submitted = [each for each in every if each.get("state") != "PENDING"]
        self._has_draft_review = len(submitted) < len(every)  # Only its author is shown a draft.
        reviews = tuple(parse.comment_from({"state": "COMMENTED"} | each) for each in submitted)
        return Discussion(threads=threads, reviews=reviews, decision=decision)

    def changed_files(self, request: ChangeRequest) -> list[FileDiff]:
        return list(map(parse.file_from, self._list(f"pulls/{request.number}/files")))

    def thread_comments(self, thread: Thread) -> list[Comment]:
        return list(map(parse.comment_from, self._thread_comments(thread.id, None)))

    def conversation(self, number: int) -> list[Comment]:
        return list(map(parse.comment_from, self._list(f"issues/{number}/comments")))

    def of_commit(self, commit: str) -> list[Check]:
        try:
            runs = list(self._list(f"commits/{commit}/check-runs", "check_runs"))
        except HostError as error:  # A fine-grained token can read the jobs of Actions, but no checks.
            if error.status != 403 or (workflows := self._workflows(commit)) is None:
                raise
            self.unread = "the checks of apps other than Actions, which this token cannot read"
            runs = [job for each in workflows for job in self._jobs(each)]
        else:
            repeats = len({run.get("name") for run in runs}) < len(runs)
            workflows = (repeats and self._workflows(commit)) or []
        runs = parse.current_runs(runs, workflows)
        statuses = self._list(f"commits/{commit}/status", "statuses")
        return [*map(parse.from_run, runs), *map(parse.from_status, statuses)]

    def diagnostics(self, check: Check) -> list[Diagnostic]:
        found = []
        with tolerated(403, 404, 410):
            found = list(self._list(f"check-runs/{check.id}/annotations")) if check.id else []
        return parse.diagnostics_from(_shaped(found, list[parse.Annotation]))

    def log(self, check: Check) -> bytes | None:
        """A check that a job made through the API is no job itself, and has no log."""
        try:
            return self._http.download(self._path(f"actions/jobs/{check.job}/logs")) if check.job else b""
        except HostError as error:
            if error.status not in (404, 410):
                raise
            return None if error.status == 410 else b""

    def can_write(self, author: str) -> bool | None:
        if author == parse.DELETED:
            return False
        with tolerated(403, 404):
            data = self._http.rest("GET", self._path(f"collaborators/{quote(author, safe='')}/permission"))
            return obj(data).get("permission") in ("admin", "maintain", "write")
        return None

    def inline_comments(self, number: int | None = None) -> Iterator[Comment]:
        if number:
            return map(parse.comment_from, self._list(f"pulls/{number}/comments"))
        return map(parse.comment_from, self._list("pulls/comments", sort="created", direction="desc"))

    def requests_with(self, commit: str) -> list[int]:
        with tolerated(404, 422):  # It has not been pushed.
            return [each["number"] for each in self._list(f"commits/{commit}/pulls")]
        return []

    def reply(self, thread: Thread, body: str) -> None:
        if self._has_draft_review:
            raise _draft_review()
        data = self._http.graphql(
            self._without_lacking(REPLY), {"thread": thread.id, "body": body}, write=True
        )
        if obj(data, "addPullRequestReviewThreadReply", "comment").get("state") == "PENDING":
            raise _draft_review()

    def post_inline(self, request: ChangeRequest, drafts: Sequence[InlineDraft], note: str) -> None:
        if self._has_draft_review:
            raise _draft_review()
        path, commit = self._path(f"pulls/{request.number}"), {"commit_id": request.head.commit}
        entries = list(map(_entry, drafts))
        with tolerated(422):
            review = {"event": "COMMENT", "body": note, "comments": entries}
            self._http.rest("POST", f"{path}/reviews", commit | review)
            return
        for entry in (
            entries if len(entries) > 1 else ()
        ):  # One entry fails all, and GitHub does not say which.
            with tolerated(422):
                self._http.rest("POST", f"{path}/comments", commit | entry)

    def edit_inline(self, thread: Thread, draft: InlineDraft) -> None:
        path = self._path(f"pulls/comments/{thread.comments[0].id}")
        self._http.rest("PATCH", path, {"body": draft.text("suggestion")})

    def resolve(self, thread: Thread, resolved: bool = True) -> None:
        try:
            self._http.graphql(RESOLVE if resolved else REOPEN, {"thread": thread.id}, write=True)
        except HostError as error:
            if error.status == 403:
                error.remedy = "For that, the token of a workflow or an app needs `contents: write`."
            raise

    def post(self, number: int, body: str) -> None:
        self._http.rest("POST", self._path(f"issues/{number}/comments"), {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._http.rest("PATCH", self._path(f"issues/comments/{comment.id}"), {"body": body})

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        self._http.write_once(write, arrived)

    @cached_property
    def _viewer(self) -> str | None:
        """Unlike REST, GraphQL names the bot behind a workflow's token."""
        with tolerated(400, 403, 404):
            return obj(self._http.graphql(VIEWER, {}), "viewer").get("login")
        return None

    def _query(self, query: str, variables: Json) -> Any:
        """An answer with errors is never used. If one names an extra field, ask again without that."""
        while True:
            asked = self._without_lacking(query)
            try:
                return self._http.graphql(asked, variables)
            except HostError as error:
                named = {field for field in EXTRAS if field in str(error) and field in asked}
                if error.status != 400 or not named:
                    raise
                self._lacking |= named

    def _without_lacking(self, query: str) -> str:
        for field in self._lacking:
            query = re.sub(rf"\b{field}\b(?: {{ login }})?", "", query)
        return query

    def _workflows(self, commit: str) -> list[Json] | None:
        """Return the runs of Actions on a commit, or None if the token may not know."""
        with tolerated(403, 404):
            return list(self._list("actions/runs", "workflow_runs", head_sha=commit))
        return None

    def _jobs(self, workflow: Json) -> list[Json]:
        """Return a run's jobs in the form of check runs. One that has no jobs stands for them itself."""
        jobs = list(self._list(f"actions/runs/{workflow.get('id')}/jobs", "jobs")) or [
            workflow | {"id": None}
        ]
        suite = {"id": workflow.get("check_suite_id") or str(workflow.get("id"))}
        return [job | {"check_suite": suite} for job in jobs]

    def _path(self, rest: str) -> str:
        return f"/repos/{self.slug}/{rest}"

    def _names(self) -> Json:
        return dict(zip(("owner", "name"), self.slug.split("/"), strict=True))

    def _list(self, rest: str, key: str | None = None, **query: str) -> Iterator[Json]:
        for page in self._http.pages(self._path(rest), query):
            yield from _shaped(obj(page).get(key) if key else page, list[Json])

    def _thread_comments(self, thread: str | None, first: Json | None) -> list[Json]:
        def page(after: str | None) -> Json:
            data = self._query(THREAD_COMMENTS, {"id": thread, "after": after})
            return obj(data, "node", "comments")

        comments = _nodes(page(None) if first is None else first, page)
        return [each for each in comments if each.get("state") != "PENDING"]


def _nodes(connection: Json, page: Callable[[str], Json]) -> Iterator[Json]:
    """Yield every entry of a GraphQL connection, from this page on."""
    seen = {None}
    while True:
        if "nodes" not in connection:
            raise HostError("GitHub's answer lacks the review threads", remedy="Try again later.")
        yield from filter(None, array(connection["nodes"]))
        info = obj(connection, "pageInfo")
        if not info.get("hasNextPage"):
            return
        if info.get("endCursor") in seen:
            raise HostError("GitHub announces a further page, but not where", remedy="Try again later.")
        seen.add(info["endCursor"])
        connection = page(info["endCursor"])


def _entry(draft: InlineDraft) -> Json:
    start = {"start_line": draft.lines[0], "start_side": "RIGHT"} if len(draft.lines) > 1 else {}
    return {
        "path": draft.path,
        "body": draft.text("suggestion"),
        "line": draft.lines[-1],
        "side": "RIGHT",
    } | start


def _draft_review() -> HostError:
    return HostError(
        "the token's user has a pending review here, in which nobody else would see a new comment",
        remedy="Submit or discard that review, and run again.",
        status=409,
    )


def _shaped(data: Any, shape: type[T]) -> T:
    return shaped(data, shape, GitHub.name, "GITHUB_API_URL")
