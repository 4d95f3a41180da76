"""Read GitHub's answers, live or saved, whether REST, GraphQL or `gh` gave them."""

import re
from typing import Any, Literal

from msgspec import Struct

from reviewgate.decoding.diff import parse_hunks
from reviewgate.decoding.values import as_int, as_text
from reviewgate.model.member import Json
from reviewgate.sarif.access import obj


class User(Struct, frozen=True):
    login: str = ""
    type: str | None = None


class Home(Struct, frozen=True):
    """The repository that a branch is in."""

    full_name: str | None = None
    clone_url: str | None = None
    ssh_url: str | None = None


class Side(Struct, frozen=True):
    sha: str
    ref: str = ""
    repo: Home | None = Home()
    """None where the fork was deleted."""


class Pull(Struct, frozen=True, kw_only=True):
    number: int
    base: Side
    head: Side
    title: str | None = None
    body: str | None = None
    html_url: str | None = None
    user: User | None = None
    author_association: str | None = None
    state: str = "open"
    draft: bool | None = None
    merged: bool | None = None
    mergeable: bool | None = None
    """None while GitHub is still working it out."""
    mergeable_state: str | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"

    @property
    def is_open(self) -> bool:
        return self.state.lower() == "open"

    @property
    def conflicting(self) -> bool:
        return self.is_open and (self.mergeable is False or self.mergeable_state == "dirty")


class Threads(Struct, frozen=True):
    nodes: list[Json]
    """As GraphQL gives them, except that `comments` is the whole list."""
    decision: str | None
    """Such as `CHANGES_REQUESTED`."""


class Comment(Struct, frozen=True):
    """A comment in the pull request's conversation."""

    id: int
    body: str | None = None
    user: User | None = None
    html_url: str | None = None


class Check(Struct, frozen=True, kw_only=True):
    """A check run or a commit status."""

    name: str
    state: Literal["passing", "failing", "pending"]
    conclusion: str
    url: str | None = None
    summary: str = ""
    id: int | None = None
    """None for a commit status."""
    job: int | None = None
    """The job of GitHub Actions that may have its log."""
    has_log: bool = False
    """It is known to be such a job, so a log that is missing has expired."""
    run: int | None = None
    """The workflow run that the job belongs to."""


class Annotation(Struct, frozen=True):
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    annotation_level: str | None = None
    title: str | None = None
    message: str | None = None


_PASSING = ("success", "neutral", "skipped")
_UNDECIDED = ("", "pending", "expected", "stale")


def from_run(run: Json) -> Check:
    conclusion = str(run.get("conclusion") or "").lower()
    urls = [url for key in ("html_url", "details_url") if isinstance(url := run.get(key), str)]
    actions = re.search(r"/actions/runs/(\d+)(?:/jobs?/(\d+))?", " ".join(urls))
    app, output = obj(run, "app").get("slug"), obj(run, "output")
    job = (
        (int(actions[2]) if actions and actions[2] else run.get("id"))
        if app in (None, "github-actions")
        else None
    )
    return Check(
        name=str(run.get("name") or "unnamed"),
        state="passing" if conclusion in _PASSING else "pending" if conclusion in _UNDECIDED else "failing",
        conclusion=conclusion or str(run.get("status") or "pending"),
        url=next(iter(urls), None),
        summary="\n".join(str(output[key]) for key in ("title", "summary") if output.get(key)),
        id=run.get("id"),
        job=job,
        has_log=bool(job) and bool(app or actions or not urls),
        run=int(actions[1]) if actions else None,
    )


def from_status(status: Json) -> Check:
    state = str(status.get("state") or "pending").lower()
    return Check(
        name=str(status.get("context") or "default"),
        state="passing" if state in _PASSING else "pending" if state in _UNDECIDED else "failing",
        conclusion=state,
        url=status.get("target_url"),
        summary=str(status.get("description") or ""),
    )


_ALIASES = {"copilot-pull-request-reviewer": "Copilot", "copilot": "Copilot"}


class Place(Struct, frozen=True, kw_only=True):
    """The lines that a comment is about, in the commit that they are numbered for."""

    path: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    commit: str | None = None
    quote: str | None = None
    outdated: bool = False
    editable: bool = True
    """False where the lines only approximate the place, so that no suggestion can replace them."""


def get(node: Json, *keys: str) -> Any:
    """The first of these keys that has a value."""
    return next((node[key] for key in keys if node.get(key) not in (None, "")), None)


def nodes(connection: object) -> list[Any]:
    """The entries of a GraphQL connection, or of a plain list."""
    if isinstance(connection, dict):
        edges = connection.get("edges")
        if isinstance(edges, list) and "nodes" not in connection:
            return [edge.get("node") if isinstance(edge, dict) else edge for edge in edges]
        connection = connection.get("nodes")
    return connection if isinstance(connection, list) else []


def author_of(node: Json) -> str:
    """The login, spelt the same for all three APIs. GitHub calls a deleted account `ghost`."""
    user = get(node, "user", "author", "login")
    login = str((user.get("login") if isinstance(user, dict) else user) or "ghost").removesuffix("[bot]")
    return _ALIASES.get(login.lower(), login)


def is_bot(node: Json) -> bool:
    user = get(node, "user", "author")
    if isinstance(user, dict) and "Bot" in (user.get("type"), user.get("__typename")):
        return True
    login = str(user.get("login") if isinstance(user, dict) else user).lower()
    # `gh pr view` gives neither the type nor the suffix.
    names = r"\[bot\]|^(?:copilot|coderabbit|gemini-code|cursor$|chatgpt-codex|greptile|sourcery|qodo|claude$"
    return bool(re.search(names + r"|factory-droid|github-actions|codiumai)", login))


def url_of(node: Json) -> str | None:
    url = get(node, "html_url", "url")
    return url if isinstance(url, str) else None


def id_of(node: Json) -> str | None:
    """The number that REST knows it by, else its node id."""
    found = get(node, "fullDatabaseId", "databaseId", "id")
    if not str(found).isdigit() and (match := re.search(r"#\D{1,30}(\d+)$", url_of(node) or "")):
        return match[1]
    return None if found is None else str(found)


def commit_of(node: Json, *keys: str) -> str | None:
    commit = get(node, *keys)
    commit = commit.get("oid") if isinstance(commit, dict) else commit
    return commit if isinstance(commit, str) and commit else None


def _line(node: Json, *keys: str) -> int | None:
    number = as_int(get(node, *keys))
    return number if number and number > 0 else None


def place_of(node: Json) -> Place:
    """Where a comment is now, else where it was written. `node` holds its thread's keys too."""
    path = as_text(get(node, "path", "file"))
    last, original_last = _line(node, "line"), _line(node, "original_line", "originalLine")
    first = _line(node, "start_line", "startLine") or last
    original_first = _line(node, "original_start_line", "originalStartLine") or original_last
    commit = commit_of(node, "commit_id", "commit")
    original_commit = commit_of(node, "original_commit_id", "originalCommit")
    flagged = get(node, "isOutdated", "outdated") is True
    if str(get(node, "subject_type", "subjectType")).lower() == "file":
        return Place(path=path, commit=commit, outdated=flagged)
    outdated = flagged or ("line" in node and last is None and original_last is not None)
    if original_first and original_last:
        # A range that has grown or shrunk no longer holds the code that the hunk shows.
        if not (first and last) or last - first != original_last - original_first:
            first, last, commit = original_first, original_last, original_commit
    else:
        original_first, original_last = first, last
    hunk = _new_side(str(get(node, "diff_hunk", "diffHunk") or ""))
    if get(node, "side", "diffSide") == "LEFT":
        # Its numbers are those of the base. The nearest line that is left stands in for deleted code.
        near = max(hunk, default=None)
        return Place(
            path=path,
            line_start=near,
            line_end=near,
            commit=original_commit or commit,
            outdated=outdated,
            editable=False,
        )
    if get(node, "start_side", "startDiffSide") == "LEFT":
        return Place(
            path=path, line_start=last, line_end=last, commit=commit, outdated=outdated, editable=False
        )
    quote = None
    if original_first in hunk and original_last in hunk:
        quote = "\n".join(text for n, text in hunk.items() if original_first <= n <= original_last)
    return Place(
        path=path,
        line_start=first,
        line_end=last,
        commit=commit,
        quote=quote if quote and quote.strip() else None,
        outdated=outdated,
    )


def _new_side(hunk: str) -> dict[int, str]:
    """Return the lines of a diff hunk as the change leaves them, by number."""
    return {line.number: line.text for each in parse_hunks(hunk) for line in each.lines if line.sign != "-"}
