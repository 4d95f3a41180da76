"""Saved pull request comments: REST arrays, GraphQL answers and `gh pr view`, of one page or many."""

import re
from collections.abc import Iterator

from reviewgate.adapters.document import Document
from reviewgate.adapters.entries import failed
from reviewgate.adapters.fields import malformed
from reviewgate.adapters.github import shapes
from reviewgate.adapters.github.comments import FORMAT, comment_runs
from reviewgate.model.member import Json
from reviewgate.sarif.build import KEY, make_run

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
_GAVE_UP = (
    r"(?i)unable to review|wasn't able to review|usage limits?|quota limit|rate limit exceeded|review failed"
    r"|review limit reached|encountered an error"
)


def _is_thread(node: Json) -> bool:
    return "comments" in node and not node.keys().isdisjoint(("isResolved", "isOutdated", "path"))


def _walk(value: object, key: str = "") -> Iterator[tuple[str, str, object]]:
    """Each thread, comment, wrapper and stray value, with its kind and the name of the list that it is in."""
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
    user = shapes.get(node, "user", "author")
    has_login = "login" in user if isinstance(user, dict) else bool(user) and "body" in node
    return has_login or not _OWN_KEYS.isdisjoint(node)


def recognises(doc: Document) -> bool:
    if isinstance(doc.data, dict) and ("findings" in doc.data or "issues" in doc.data):
        return False
    for kind, _, node in _walk(doc.data):
        if not isinstance(node, dict):
            continue
        if kind == "comment" and _from_github(node):
            return True
        if kind == "thread" and (
            "isResolved" in node or any(map(_from_github, shapes.nodes(node["comments"])))
        ):
            return True
        if kind == "wrapper" and ("reviewThreads" in node or node.keys() >= {"comments", "reviews"}):
            return True
    return False


def read(doc: Document) -> list[Json]:
    threads: list[Json] = []
    comments: list[Json] = []
    strays: list[Json] = []
    failures: list[str] = []
    more: dict[str, bool] = {}
    for index, (kind, key, node) in enumerate(_walk(doc.data)):
        if isinstance(node, dict) and kind in ("thread", "comment"):
            (threads if kind == "thread" else comments).append(node)
        elif isinstance(node, dict) and (error := node.get("errors") or node.get("message")):
            failures.append(failed("the request to GitHub", error))
        elif isinstance(node, dict) and kind == "wrapper":
            if isinstance(page := node.get("pageInfo"), dict):
                more[key] = page.get("hasNextPage") is True
        else:
            position = f"{key or 'comments'}, entry {index + 1}"
            strays.append(malformed(node, position, "it is not a comment", "Save the comments again."))
    failures += [
        f"the last page of `{key}` says that more follow. Save them all with `gh api --paginate`."
        for key in sorted(more)
        if more[key]
    ]
    runs = comment_runs(comments=comments, threads=threads)
    if not runs:
        failures += _gave_up(comments)
    if strays or failures or not runs:
        runs.append(make_run(FORMAT, "GitHub", strays, prose=True, failures=failures))
    if not threads and _only_reviews(comments):
        runs[0]["properties"][KEY]["warning"] = (
            "it holds reviews without their inline comments. "
            "Unless you have, pass `gh api --paginate repos/OWNER/REPO/pulls/N/comments` too."
        )
    return runs


def _only_reviews(comments: list[Json]) -> bool:
    commented = any(node.get("state") in ("COMMENTED", "CHANGES_REQUESTED") for node in comments)
    return commented and not any(shapes.get(node, "path", "file") for node in comments)


def _gave_up(comments: list[Json]) -> list[str]:
    """Where notices of failure are all that the bots wrote, nobody has reviewed the change."""
    bots = [node for node in comments if shapes.is_bot(node) and node.get("body")]
    notices = [(shapes.author_of(node), re.search(_GAVE_UP, str(node["body"])[:400])) for node in bots]
    if not all(match for _, match in notices) or any(node.get("state") == "APPROVED" for node in comments):
        return []
    return sorted({failed(author, match[0]) for author, match in notices if match})
