"""Everything that reviewgate asks of GitHub."""

import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import quote

import msgspec

from reviewgate.hosts.base import GitHubError
from reviewgate.hosts.detect import Target
from reviewgate.hosts.github import parse
from reviewgate.hosts.github.parse import Annotation, Check, Comment, Pull, Threads
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, obj

_COMMENTS = """
  pageInfo { hasNextPage endCursor }
  nodes {
    fullDatabaseId body url diffHunk authorAssociation viewerDidAuthor
    author { login } commit { oid } originalCommit { oid }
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
    comment { url }
  }
}"""

VIEWER = "query { viewer { login } }"

CURRENT_NAME = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { nameWithOwner } }"""

EXTRAS = ("diffHunk", "authorAssociation", "viewerDidAuthor", "diffSide", "startDiffSide", "reviewDecision")
"""Fields that the job can do without, where a server fails on them."""


T = TypeVar("T")

_SETTLING = (0.5, 1.0, 2.0, 4.0)
"""The pauses while GitHub works out whether a pull request can be merged."""


class GitHub:
    """One repository. Any method may raise `GitHubError`. Close it, or use `with`."""

    def __init__(
        self,
        target: Target,
        token: str,
        *,
        tell: Callable[[str], None] = lambda _: None,
        sleep: Callable[[float], None] = time.sleep,
        patient: bool = True,
    ) -> None:
        """A client that is not `patient` gives up at the first fault or rate limit: it reads an extra."""
        from reviewgate.hosts.http import Transport

        self.target, self.slug, self._sleep = target, target.slug, sleep
        self._http = Transport(target, token, sleep, tell, patient)
        self._lacking: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    @cached_property
    def user(self) -> str | None:
        """The token's user. The token of a workflow or an app has none."""
        try:
            return obj(self._http.rest("GET", "/user")).get("login")
        except GitHubError as error:
            if error.status not in (403, 404):
                raise
            name = self._viewer if error.status == 404 else None
            return None if name and name.endswith("[bot]") else name

    def wrote(self, comment: Comment) -> bool:
        """Whether this token did. If it cannot learn its own name, any bot's or writer's comment may be."""
        if not (author := comment.user):
            return False
        if me := self.user or self._viewer:
            return author.login.lower().removesuffix("[bot]") == me.lower().removesuffix("[bot]")
        return author.type == "Bot" or author.login.endswith("[bot]") or bool(self.can_write(author.login))

    def pull(self, number: int) -> Pull:
        try:
            data = self._http.rest("GET", self._path(f"pulls/{number}"))
        except GitHubError as error:
            if error.status != 301:
                raise
            # The repository was renamed. GraphQL knows the new name without a redirect.
            found = obj(self._http.graphql(CURRENT_NAME, self._names()), "repository")
            self.slug = found.get("nameWithOwner") or self.slug
            data = self._http.rest("GET", self._path(f"pulls/{number}"))
        return _shaped({"number": number} | obj(data), Pull)

    def settled_pull(self, number: int, head: str | None = None) -> Pull:
        """Wait a while for GitHub to know if it can be merged, and to show `head` after a push."""
        pull = self.pull(number)
        for pause in _SETTLING:
            if not pull.is_open or (pull.mergeable is not None and head in (None, pull.head.sha)):
                break
            self._sleep(pause)
            pull = self.pull(number)
        return pull

    def find_pull(self, owner: str, branch: str) -> int | None:
        """The open pull request from this branch."""
        pulls = self._list("pulls", head=f"{owner}:{branch}", state="open")
        return next((each["number"] for each in pulls if obj(each, "head").get("ref") == branch), None)

    def threads(self, number: int) -> Threads:
        decision = None

        def page(after: str | None) -> Json:
            nonlocal decision
            data = self._query(THREADS, self._names() | {"number": number, "after": after})
            pull = obj(data, "repository", "pullRequest")
            decision = pull.get("reviewDecision")
            return obj(pull, "reviewThreads")

        found = {thread["id"]: thread for thread in _nodes(page(None), page)}
        whole = [t | {"comments": self._thread_comments(id, obj(t, "comments"))} for id, t in found.items()]
        return Threads(whole, decision)

    def thread_comments(self, thread: str) -> list[Json]:
        return self._thread_comments(thread, None)

    def reviews(self, number: int) -> list[Json]:
        return list(self._list(f"pulls/{number}/reviews"))

    def conversation(self, number: int) -> list[Comment]:
        return _shaped(list(self._list(f"issues/{number}/comments")), list[Comment])

    def checks(self, commit: str) -> list[Check]:
        runs = self._list(f"commits/{commit}/check-runs", "check_runs")
        statuses = self._list(f"commits/{commit}/status", "statuses")
        return [*map(parse.from_run, runs), *map(parse.from_status, statuses)]

    def annotations(self, check: Check) -> list[Annotation]:
        try:
            found = list(self._list(f"check-runs/{check.id}/annotations")) if check.id else []
        except GitHubError as error:
            if error.status not in (404, 410):
                raise
            return []
        return _shaped(found, list[Annotation])

    def log(self, job: int) -> bytes:
        """The end of a job's log. Empty if GitHub no longer has it."""
        try:
            return self._http.download(self._path(f"actions/jobs/{job}/logs"))
        except GitHubError as error:
            if error.status in (404, 410):
                return b""
            raise

    def can_write(self, login: str) -> bool | None:
        """Whether this person may push. None if GitHub will not tell this token."""
        try:
            data = self._http.rest("GET", self._path(f"collaborators/{quote(login, safe='')}/permission"))
        except GitHubError as error:
            if error.status in (403, 404):
                return None
            raise
        return obj(data).get("permission") in ("admin", "maintain", "write")

    def review_comments(self, number: int | None = None) -> Iterator[Json]:
        """Those of one pull request, or of all with the newest first. Pages are read as they are needed."""
        if number:
            return self._list(f"pulls/{number}/comments")
        return self._list("pulls/comments", sort="created", direction="desc")

    def pulls_with(self, commit: str) -> list[int]:
        """The pull requests that brought a commit in."""
        try:
            return [each["number"] for each in self._list(f"commits/{commit}/pulls")]
        except GitHubError as error:
            if error.status in (404, 422):  # It has not been pushed.
                return []
            raise

    def reply(self, thread: str, body: str) -> None:
        self._http.graphql(REPLY, {"thread": thread, "body": body}, write=True)

    def comment(self, number: int, body: str) -> None:
        self._http.rest("POST", self._path(f"issues/{number}/comments"), {"body": body})

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._http.rest("PATCH", self._path(f"issues/comments/{comment.id}"), {"body": body})

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        """A write that got no clear answer is sent a second time only if a look shows that it was lost."""
        for last in (False, True):
            try:
                return write()
            except GitHubError as error:
                if not error.uncertain:
                    raise
                self._sleep(2)
                if arrived():
                    return None
                if last:
                    raise
        return None

    @cached_property
    def _viewer(self) -> str | None:
        """Unlike REST, GraphQL names the bot behind a workflow's token."""
        try:
            return obj(self._http.graphql(VIEWER, {}), "viewer").get("login")
        except GitHubError as error:
            if error.status in (400, 403, 404):
                return None
            raise

    def _query(self, query: str, variables: Json) -> Any:
        """An answer with errors is never used. If one names an extra field, ask again without that."""
        while True:
            asked = re.sub(rf"\b(?:{'|'.join(self._lacking)})\b", "", query)
            try:
                return self._http.graphql(asked, variables)
            except GitHubError as error:
                named = {field for field in EXTRAS if field in str(error) and field in asked}
                if error.status != 400 or not named:
                    raise
                self._lacking |= named

    def _path(self, rest: str) -> str:
        return f"/repos/{self.slug}/{rest}"

    def _names(self) -> Json:
        return dict(zip(("owner", "name"), self.slug.split("/"), strict=True))

    def _list(self, rest: str, key: str | None = None, **query: str) -> Iterator[Json]:
        for page in self._http.pages(self._path(rest), query):
            yield from _shaped(obj(page).get(key) if key else page, list[Json])

    def _thread_comments(self, thread: str, first: Json | None) -> list[Json]:
        def page(after: str | None) -> Json:
            data = self._query(THREAD_COMMENTS, {"id": thread, "after": after})
            return obj(data, "node", "comments")

        return list(_nodes(page(None) if first is None else first, page))


def _nodes(connection: Json, page: Callable[[str], Json]) -> Iterator[Json]:
    """Every entry of a GraphQL connection, from this page on."""
    seen = {None}
    while True:
        if "nodes" not in connection:
            raise GitHubError("GitHub's answer lacks the review threads", remedy="Try again later.")
        yield from filter(None, array(connection["nodes"]))
        info = obj(connection, "pageInfo")
        if not info.get("hasNextPage"):
            return
        if info.get("endCursor") in seen:
            raise GitHubError("GitHub announces a further page, but not where", remedy="Try again later.")
        seen.add(info["endCursor"])
        connection = page(info["endCursor"])


def _shaped(data: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        raise GitHubError(
            f"GitHub's answer has an unknown shape: {error}", remedy="Check GITHUB_API_URL."
        ) from None
