"""Read GitHub's answers, live or saved, whether REST, GraphQL or `gh` gave them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from reviewgate.decoding.diff import FileDiff, parse_hunks
from reviewgate.decoding.values import as_int, as_text
from reviewgate.hosts.bots import is_named_like_a_bot
from reviewgate.model.host import (
    Anchor,
    Branch,
    ChangeRequest,
    Check,
    Comment,
    Diagnostic,
    Discussion,
    Thread,
)
from reviewgate.model.member import Json
from reviewgate.sarif.access import obj

NAME = "GitHub"
DELETED = "ghost"
"""GitHub's name for a deleted account."""

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_ALIASES = {"copilot-pull-request-reviewer": "Copilot", "copilot": "Copilot"}
_PASSING = ("success", "neutral", "skipped")
_UNDECIDED = ("", "pending", "expected", "stale")
_ENDINGS = {
    "timed_out": "timed out",
    "cancelled": "was cancelled",
    "action_required": "waits for someone to act",
    "startup_failure": "could not start",
}
_LISTS = frozenset(
    {
        *("comments", "reviews", "latestReviews", "reviewThreads", "reviewComments", "threads"),
        *("review_comments", "issue_comments", "inline_comments", "review_threads", "conversation_comments"),
    }
)
_WRAPPERS = _LISTS | {"data", "repository", "pullRequest", "pullRequests", "node", "nodes", "edges"}
_OWN_KEYS = frozenset(
    {"diff_hunk", "diffHunk", "pull_request_review_id", "in_reply_to_id", "databaseId", "originalLine"}
)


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
    """This is None where the fork was deleted."""


class Pull(Struct, frozen=True, kw_only=True):
    number: int | None = None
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
    mergeable_state: str | None = None


class Annotation(Struct, frozen=True):
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    annotation_level: str | None = None
    title: str | None = None
    message: str | None = None


def head_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def request_from(pull: Pull, number: int, slug: str) -> ChangeRequest:
    own = (pull.base.repo and pull.base.repo.full_name) or slug
    home = pull.head.repo
    return ChangeRequest(
        number=number,
        title=pull.title or "",
        body=pull.body or "",
        url=pull.html_url,
        author=pull.user.login if pull.user else DELETED,
        by_insider=pull.author_association in _INSIDERS,
        base=Branch(pull.base.ref, pull.base.sha),
        head=Branch(pull.head.ref, pull.head.sha),
        head_ref=head_ref(number),
        home=(home.full_name or own) if home else None,
        is_fork=not home or (home.full_name or own).lower() != own.lower(),
        web_address=home.clone_url if home else None,
        ssh_address=home.ssh_url if home else None,
        state="open" if pull.state.lower() == "open" else "merged" if pull.merged else "closed",
        draft=bool(pull.draft),
        mergeable=False if pull.mergeable_state == "dirty" else pull.mergeable,
        obstacle=None if pull.mergeable_state == "clean" else pull.mergeable_state,
    )


def comment_from(node: Json) -> Comment:
    """Read a comment or a review. The first comment of a thread must hold the thread's keys too."""
    user, is_inline = obj(get(node, "user", "author")), _is_inline(node)
    login, text = as_text(user.get("login")), get(node, "body", "bodyText") if is_inline else node.get("body")
    body = text if isinstance(text, str) else ""
    hunk = str(node.get("diff_hunk") or "").split("\n")  # It ends at the line that the comment is about.
    return Comment(
        id=_id(node),
        author=author_of(node),
        login=login,
        body=body,
        url=_url(node),
        is_app="Bot" in (user.get("type"), user.get("__typename")) or (login or "").endswith("[bot]"),
        is_bot=_is_bot(node),
        by_insider=get(node, "authorAssociation", "author_association") in _INSIDERS,
        by_token=bool(node.get("viewerDidAuthor")),
        anchor=_anchor(node) if is_inline else Anchor(commit=_commit(node, "commit_id", "commit")),
        context="\n".join(line[1:] for line in hunk[-3:] if not line.startswith("@@")),
        request=as_int(str(node.get("pull_request_url")).rpartition("/")[2]),
        state=None if is_inline else as_text(node.get("state")),
        set_aside=_set_aside(node),
        unread=None if body.strip() else node,
    )


def live_thread(thread: Json, comments: list[Json], head: str) -> Thread:
    """Read a thread from the API. Its first comment is sure to have an id and a commit."""
    if comments:
        first, unmoved = comments[0], thread.get("line") == thread.get("originalLine")
        commit = first.get("commit") or (unmoved and first.get("originalCommit")) or head
        first = first | {"fullDatabaseId": _id(first) or thread["id"], "commit": commit}
        comments = [_opener(thread | {"comments": [first]}), *comments[1:]]
    return Thread(
        id=thread["id"],
        comments=tuple(map(comment_from, comments)),
        resolved=bool(thread.get("isResolved")),
        outdated=bool(thread.get("isOutdated")),
        lines=tuple(thread[key] for key in ("startLine", "line", "originalLine") if thread.get(key)),
        resolved_by=author_of({"user": thread["resolvedBy"]}) if thread.get("resolvedBy") else None,
        opened_on=_commit(comments[0], "originalCommit") if comments else None,
    )


def file_from(entry: Json) -> FileDiff:
    path = str(entry.get("filename"))
    old_path = str(entry.get("previous_filename") or path)
    return FileDiff(path, old_path, hunks=parse_hunks(str(entry.get("patch") or "")))


def diagnostics_from(annotations: list[Annotation]) -> list[Diagnostic]:
    return [
        Diagnostic(
            each.path or "",
            each.start_line,
            ": ".join(filter(None, (each.title, each.message))),
            is_warning=each.annotation_level == "warning",
        )
        for each in annotations
        # The runner adds "Process completed with exit code 1" to every failed job.
        if each.annotation_level != "notice" and each.path != ".github"
    ]


def _urls(run: Json) -> list[str]:
    return [url for key in ("html_url", "details_url") if isinstance(url := run.get(key), str)]


def _actions_run(run: Json) -> re.Match[str] | None:
    return re.search(r"/actions/runs/(\d+)(?:/jobs?/(\d+))?", " ".join(_urls(run)))


def current_runs(runs: list[Json], workflows: list[Json]) -> list[Json]:
    """Leave out the check runs that a later event on the same commit has superseded.

    Two workflows may name a job alike, so a job whose workflow is unknown supersedes nothing.
    """
    by_suite = {each.get("check_suite_id"): each for each in workflows if each.get("check_suite_id")}
    by_id = {str(each.get("id")): each for each in workflows}

    def identity(run: Json) -> tuple[tuple[object, ...], object]:
        actions, app = _actions_run(run), obj(run, "app").get("slug")
        suite = obj(run, "check_suite").get("id") or (actions and actions[1]) or run.get("id")
        workflow = by_suite.get(suite) or by_id.get(actions[1] if actions else "")
        if workflow and (name := get(workflow, "workflow_id", "path", "name")):
            return (app, name, workflow.get("event"), run.get("name")), suite
        return (app, suite if app in (None, "github-actions") else None, run.get("name")), suite

    # A run that is still queued has no start, and is the newest.
    in_order = sorted(runs, key=lambda run: (str(run.get("started_at") or "~"), as_int(run.get("id")) or 0))
    newest = dict(map(identity, in_order))
    return [run for run in runs if newest[(found := identity(run))[0]] == found[1]]


def from_run(run: Json) -> Check:
    conclusion = str(run.get("conclusion") or "").lower()
    urls, actions = _urls(run), _actions_run(run)
    app, output = obj(run, "app").get("slug"), obj(run, "output")
    job = (
        (int(actions[2]) if actions and actions[2] else run.get("id"))
        if app in (None, "github-actions")
        else None
    )
    return Check(
        name=str(run.get("name") or "unnamed"),
        state="passing" if conclusion in _PASSING else "pending" if conclusion in _UNDECIDED else "failing",
        ending=_ENDINGS.get(conclusion, "failed"),
        url=next(iter(urls), None),
        summary="\n".join(str(output[key]) for key in ("title", "summary") if output.get(key)),
        id=run.get("id"),
        job=job,
        rerun=f"gh run rerun {actions[1]} --failed" if actions else f"gh run rerun --job {job}",
    )


def from_status(status: Json) -> Check:
    state = str(status.get("state") or "pending").lower()
    return Check(
        name=str(status.get("context") or "default"),
        state="passing" if state in _PASSING else "pending" if state in _UNDECIDED else "failing",
        url=status.get("target_url"),
        summary=str(status.get("description") or ""),
    )


class Saved(Struct, frozen=True, kw_only=True):
    """What a file of saved answers holds. Each thread has its first comment only."""

    discussion: Discussion
    loose: Iterator[Comment]
    """Every comment that was saved outside a thread, replies included. They are read on demand."""
    strays: list[tuple[str, object]]
    """The entries that are no comments, each after its position."""
    errors: list[object]
    """What GitHub answered in place of comments."""
    unfinished: list[str]
    """A message for each list whose last pages are missing."""
    warning: str | None


def read_saved(data: object) -> Saved:
    threads: list[Json] = []
    comments: list[Json] = []
    strays: list[tuple[str, object]] = []
    errors: list[object] = []
    more: dict[str, bool] = {}
    for index, (kind, key, node) in enumerate(_walk(data)):
        if isinstance(node, dict) and kind in ("thread", "comment"):
            (threads if kind == "thread" else comments).append(node)
        elif isinstance(node, dict) and (error := node.get("errors") or node.get("message")):
            errors.append(error)
        elif isinstance(node, dict) and kind == "wrapper":
            if isinstance(page := node.get("pageInfo"), dict):
                more[key] = page.get("hasNextPage") is True
        else:
            strays.append((f"{key or 'comments'}, entry {index + 1}", node))
    # Threads come first, because only they know whether a comment is resolved.
    found = _distinct([*map(_opener, threads), *comments])
    openers = [node for node in found if not get(node, "in_reply_to_id", "replyTo", "in_reply_to")]
    discussion = Discussion(
        threads=tuple(
            Thread(id=node.get("thread_id"), comments=(comment_from(node),))
            for node in filter(_is_inline, openers)
        ),
        reviews=tuple(comment_from(node) for node in openers if not _is_inline(node)),
    )
    unfinished = [
        f"the last page of `{key}` says that more follow. Save them all with `gh api --paginate`."
        for key in sorted(more)
        if more[key]
    ]
    warning = None
    commented = any(node.get("state") in ("COMMENTED", "CHANGES_REQUESTED") for node in comments)
    if commented and not (threads or any(get(node, "path", "file") for node in comments)):
        warning = (
            "it holds reviews without their inline comments. "
            "Unless you have, pass `gh api --paginate repos/OWNER/REPO/pulls/N/comments` too."
        )
    return Saved(
        discussion=discussion,
        loose=map(comment_from, comments),
        strays=strays,
        errors=errors,
        unfinished=unfinished,
        warning=warning,
    )


def _is_thread(node: Json) -> bool:
    return "comments" in node and not node.keys().isdisjoint(("isResolved", "isOutdated", "path"))


def _walk(value: object, key: str = "") -> Iterator[tuple[str, str, object]]:
    """Yield each thread, comment, wrapper and stray value, after its kind and the name of its list."""
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from _walk(item, key)
            else:
                yield "stray", key, item
    elif isinstance(value, dict):
        inner = [name for name in value if name in _WRAPPERS and isinstance(value[name], dict | list)]
        if _is_thread(value) or (key == "reviewThreads" and "comments" in value):
            yield "thread", key, value
        elif not inner or (key in _LISTS and "body" in value):
            yield "comment" if value.keys() & {"body", "bodyText", "path"} else "stray", key, value
            yield from _walk(value.get("comments"), "comments")
        else:
            yield "wrapper", key, value
            for name in inner:
                yield from _walk(value[name], name if name in _LISTS else key)


def _from_github(node: object) -> bool:
    if not isinstance(node, dict) or "severity" in node or "title" in node:
        return False
    user = get(node, "user", "author")
    has_login = "login" in user if isinstance(user, dict) else bool(user) and "body" in node
    return has_login or not _OWN_KEYS.isdisjoint(node)


def is_saved(data: object) -> bool:
    """Tell whether the data holds comments from GitHub."""
    if isinstance(data, dict) and ("findings" in data or "issues" in data):
        return False
    for kind, _, node in _walk(data):
        if not isinstance(node, dict):
            continue
        if kind == "comment" and _from_github(node):
            return True
        if kind == "thread" and ("isResolved" in node or any(map(_from_github, nodes(node["comments"])))):
            return True
        if kind == "wrapper" and ("reviewThreads" in node or node.keys() >= {"comments", "reviews"}):
            return True
    return False


def _opener(thread: Json) -> Json:
    """Return the first comment of a thread, with the thread's keys."""
    first = obj(next(iter(nodes(thread.get("comments"))), None))
    inherited = {key: value for key, value in thread.items() if key not in ("id", "comments")}
    known = {key: value for key, value in first.items() if value is not None}
    return inherited | known | {"thread_id": thread.get("id") or "unknown"}


def _is_inline(node: Json) -> bool:
    return bool(get(node, "path", "file", "line", "diff_hunk", "diffHunk", "thread_id"))


def _distinct(found: Iterable[Json]) -> Iterator[Json]:
    """Pages overlap when a comment arrives between two requests, and dumps repeat threads as comments."""
    seen: set[tuple[str | None, str]] = set()
    for node in found:
        key = (_id(node), str(node.get("body")))
        if key[0] is None or key not in seen:
            seen.add(key)
            yield node


def _set_aside(node: Json) -> str | None:
    if get(node, "isResolved", "is_resolved") is True:
        return "its thread is resolved"
    if node.get("state") == "DISMISSED":
        return "its review was dismissed"
    return "it is hidden on GitHub" if node.get("isMinimized") is True else None


def get(node: Json, *keys: str) -> Any:
    """Return the value of the first of these keys that has one."""
    return next((node[key] for key in keys if node.get(key) not in (None, "")), None)


def nodes(connection: object) -> list[Any]:
    """Return the entries of a GraphQL connection, or of a plain list."""
    if isinstance(connection, dict):
        edges = connection.get("edges")
        if isinstance(edges, list) and "nodes" not in connection:
            return [edge.get("node") if isinstance(edge, dict) else edge for edge in edges]
        connection = connection.get("nodes")
    return connection if isinstance(connection, list) else []


def author_of(node: Json) -> str:
    """Return the login, spelt the same for all three APIs."""
    user = get(node, "user", "author", "login")
    login = str((user.get("login") if isinstance(user, dict) else user) or DELETED).removesuffix("[bot]")
    return _ALIASES.get(login.lower(), login)


def _is_bot(node: Json) -> bool:
    user = get(node, "user", "author")
    if isinstance(user, dict) and "Bot" in (user.get("type"), user.get("__typename")):
        return True
    login = str(user.get("login") if isinstance(user, dict) else user).lower()
    # `gh pr view` gives neither the type nor the suffix.
    names = r"copilot|gemini-code|cursor$|chatgpt-codex|claude$|factory-droid|github-actions|codiumai"
    return is_named_like_a_bot(login) or bool(re.match(names, login))


def _url(node: Json) -> str | None:
    url = get(node, "html_url", "url")
    return url if isinstance(url, str) else None


def _id(node: Json) -> str | None:
    """Return the number that REST knows it by, else its node id."""
    found = get(node, "fullDatabaseId", "databaseId", "id")
    if not str(found).isdigit() and (match := re.search(r"#\D{1,30}(\d+)$", _url(node) or "")):
        return match[1]
    return None if found is None else str(found)


def _commit(node: Json, *keys: str) -> str | None:
    commit = get(node, *keys)
    commit = commit.get("oid") if isinstance(commit, dict) else commit
    return commit if isinstance(commit, str) and commit else None


def _line(node: Json, *keys: str) -> int | None:
    number = as_int(get(node, *keys))
    return number if number and number > 0 else None


def _anchor(node: Json) -> Anchor:
    """Return where a comment is now, else where it was written. `node` holds its thread's keys too."""
    path = as_text(get(node, "path", "file"))
    last, original_last = _line(node, "line"), _line(node, "original_line", "originalLine")
    first = _line(node, "start_line", "startLine") or last
    original_first = _line(node, "original_start_line", "originalStartLine") or original_last
    commit = _commit(node, "commit_id", "commit")
    original_commit = _commit(node, "original_commit_id", "originalCommit")
    flagged = get(node, "isOutdated", "outdated") is True
    if str(get(node, "subject_type", "subjectType")).lower() == "file":
        return Anchor(path=path, commit=commit, outdated=flagged)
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
        return Anchor(
            path=path,
            line_start=near,
            line_end=near,
            commit=original_commit or commit,
            outdated=outdated,
            editable=False,
        )
    if get(node, "start_side", "startDiffSide") == "LEFT":
        return Anchor(
            path=path, line_start=last, line_end=last, commit=commit, outdated=outdated, editable=False
        )
    quote = None
    if original_first in hunk and original_last in hunk:
        quote = "\n".join(text for n, text in hunk.items() if original_first <= n <= original_last)
    return Anchor(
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
