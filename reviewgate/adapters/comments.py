"""Turn a request's comments, threads and reviews into one SARIF run for each author."""

import re
from collections.abc import Iterable, Iterator

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import failed, malformed
from reviewgate.adapters.markdown.body import Body, fenced, read_body
from reviewgate.adapters.markdown.summaries import Item, read_summary
from reviewgate.hosts.github import parse
from reviewgate.hosts.github.parse import Place
from reviewgate.model.member import Edit, Json
from reviewgate.model.scales import parse_severity
from reviewgate.sarif.build import KEY, make_region, make_result, make_run

FORMAT = "github-comments"

_NOTICES = ("note", "info", "warning", "important", "praise")
"""Words that open a bot's notice more often than a finding."""


def comment_runs(
    *,
    comments: Iterable[Json] = (),
    threads: Iterable[Json] = (),
    reviews: Iterable[Json] = (),
    every_body: bool = False,
) -> list[Json]:
    """Read REST or GraphQL comments, GraphQL review threads, and reviews.

    A result's id is its comment's number, or `<review id>-<n>` for a finding in a review's body. Its `extra`
    has `comment_id`, `url`, `author` and `outdated`; also `thread_id`, or `review_id` and `review_state`.
    A person's unmarked review body is a finding where it requests changes, or with `every_body`.
    """
    results: dict[str, list[Json]] = {}
    failures: dict[str, list[str]] = {}
    summaries = list(reviews)
    # Threads come first, because only they know whether a comment is resolved.
    for node in _distinct([*_openers(threads), *comments]):
        if parse.get(node, "in_reply_to_id", "replyTo", "in_reply_to"):
            continue
        if not parse.get(node, "path", "file", "line", "diff_hunk", "diffHunk", "thread_id"):
            summaries.append(node)
            continue
        results.setdefault(parse.author_of(node), []).append(_inline(node))
    for node in _distinct(summaries):
        author = parse.author_of(node)
        items, missing = read_summary(str(node.get("body") or ""))
        found = [_from_item(node, item, n) for n, item in enumerate(items, 1)]
        found = found or _whole_body(node, every_body)
        if found or missing:
            results.setdefault(author, []).extend(found)
        if missing:
            failures.setdefault(author, []).append(
                f"review {parse.id_of(node)} announces {missing} more finding(s) than could be read from "
                "its body. Read them on GitHub, and save them as a list of findings."
            )
    return [
        make_run(FORMAT, author, results[author], slug=author, prose=True, failures=failures.get(author))
        for author in sorted(results)
    ]


def _openers(threads: Iterable[Json]) -> Iterator[Json]:
    """The first comment of each thread, with the thread's keys."""
    for thread in threads:
        first = next(iter(parse.nodes(thread.get("comments"))), None)
        known = (
            {key: value for key, value in first.items() if value is not None}
            if isinstance(first, dict)
            else {}
        )
        inherited = {key: value for key, value in thread.items() if key not in ("id", "comments")}
        yield inherited | known | {"thread_id": thread.get("id") or "unknown"}


def _distinct(found: Iterable[Json]) -> Iterator[Json]:
    """Pages overlap when a comment arrives between two requests, and dumps repeat threads as comments."""
    seen: set[tuple[str | None, str]] = set()
    for node in found:
        key = (parse.id_of(node), str(node.get("body")))
        if key[0] is None or key not in seen:
            seen.add(key)
            yield node


def _set_aside(node: Json) -> str | None:
    if parse.get(node, "isResolved", "is_resolved") is True:
        return "its thread is resolved"
    if node.get("state") == "DISMISSED":
        return "its review was dismissed"
    return "it is hidden on GitHub" if node.get("isMinimized") is True else None


def _inline(node: Json) -> Json:
    text, own_id = parse.get(node, "body", "bodyText"), parse.id_of(node)
    if not isinstance(text, str) or not text.strip():
        why = f"comment {own_id or 'without an id'} has no `body`. Save the comments with their bodies."
        return make_result("A comment without text.", id=own_id, malformed=why, extra=node)
    return _result(node, read_body(text), parse.place_of(node), own_id)


def _from_item(node: Json, item: Item, number: int) -> Json:
    text, quote = "\n".join(item.lines).strip(), None
    if item.section == "suppressed":
        # Copilot gives a bullet, then the code that it means.
        parts = [part for part in fenced(text.removeprefix("* ")) if part.text.strip()]
        if len(parts) > 1 and parts[-1].language == "":
            quote, text = parts[-1].text, text[: text.rfind("```", 0, text.rfind(parts[-1].text))]
        text = text.removeprefix("* ")
    body = read_body(text or "See the review on GitHub.")
    place = Place(
        path=item.path,
        line_start=item.line_start,
        line_end=item.line_end,
        commit=item.commit or parse.commit_of(node, "commit_id", "commit"),
        quote=quote,
    )
    return _result(
        node,
        body,
        place,
        f"{parse.id_of(node) or 'review'}-{number}",
        default_word=item.section if parse_severity(item.section) else None,
    )


def _whole_body(node: Json, every_body: bool) -> list[Json]:
    text = node.get("body")
    if not isinstance(text, str) or not text.strip():
        return []
    body = read_body(text)
    is_review = "state" in node
    if parse.is_bot(node):
        wanted = (body.marker.word or "note").lower() not in _NOTICES
    elif body.marker.word:
        wanted = body.marker.means != "info"
    else:
        wanted = is_review and (every_body or node["state"] == "CHANGES_REQUESTED") and not body.suppressed
    own_id = f"{parse.id_of(node) or 'review'}-1" if is_review else parse.id_of(node)
    return [_result(node, body, Place(), own_id)] if wanted else []


def _edits(place: Place, suggestion: str | None) -> list[Edit]:
    if suggestion is None or not (place.editable and place.path and place.line_start and place.line_end):
        return []
    path, first, last = place.path, place.line_start, place.line_end
    if not suggestion.strip():
        return [Edit(path=path, line_start=first, line_end=last + 1, column_start=1, column_end=1)]
    return [Edit(path=path, line_start=first, line_end=last, text=suggestion)]


def _result(
    node: Json,
    body: Body,
    place: Place,
    own_id: str | None,
    *,
    default_word: str | None = None,
) -> Json:
    edits = _edits(place, body.suggestion)
    extra: Json = {
        "comment_id": parse.id_of(node),
        "url": parse.url_of(node),
        "author": parse.author_of(node),
        "outdated": place.outdated,
    }
    if "thread_id" in node:
        extra["thread_id"] = node["thread_id"]
    elif "state" in node and "path" not in node:
        extra |= {"review_id": extra["comment_id"], "review_state": node["state"]}
    return make_result(
        body.claim,
        path=place.path,
        region=make_region(place.line_start, place.line_end),
        edits=edits,
        id=own_id,
        severity=body.marker.word or default_word,
        means=body.marker.means,
        category_hint=body.marker.topic,
        quote=place.quote,
        commit=place.commit,
        fix=f"Replace with: {body.suggestion}" if body.suggestion and not edits else body.fix,
        suppressed=_set_aside(node) or body.suppressed,
        extra=extra,
    )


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
    user = parse.get(node, "user", "author")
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
            "isResolved" in node or any(map(_from_github, parse.nodes(node["comments"])))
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
    return commented and not any(parse.get(node, "path", "file") for node in comments)


def _gave_up(comments: list[Json]) -> list[str]:
    """Where notices of failure are all that the bots wrote, nobody has reviewed the change."""
    bots = [node for node in comments if parse.is_bot(node) and node.get("body")]
    notices = [(parse.author_of(node), re.search(_GAVE_UP, str(node["body"])[:400])) for node in bots]
    if not all(match for _, match in notices) or any(node.get("state") == "APPROVED" for node in comments):
        return []
    return sorted({failed(author, match[0]) for author, match in notices if match})
