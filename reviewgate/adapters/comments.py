"""Turn the threads and reviews of any host into one SARIF run for each author."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

from msgspec import Struct

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import failed, malformed
from reviewgate.adapters.markdown import Body, fenced, read_body
from reviewgate.adapters.markdown.summaries import Item, read_summary
from reviewgate.hosts.github import parse as github
from reviewgate.hosts.marks import is_marked, is_published
from reviewgate.matching.severity import grade, worst_harm
from reviewgate.model.host import Anchor, Comment, Thread
from reviewgate.model.member import Edit, Json
from reviewgate.model.scales import parse_severity
from reviewgate.sarif.build import KEY, make_region, make_result, make_run, make_uri

_NOTICES = ("note", "info", "warning", "important", "praise")
"""Words that open a bot's notice more often than a finding."""


_GAVE_UP = (
    r"(?i)unable to review|wasn't able to review|usage limits?|quota limit|rate limit exceeded|review failed"
    r"|review limit reached|encountered an error"
)


class Claim(Struct, frozen=True):
    """One thing that a comment asserts. The body of a review may hold several."""

    id: str | None
    """The comment's id, or `<review id>-<n>` for a claim in a review's body."""
    comment: Comment
    body: Body
    anchor: Anchor
    thread: Thread | None = None
    default_word: str | None = None
    """The severity that the heading above it states."""


def format_of(host: str) -> str:
    return f"{host.lower()}-comments"


def comment_runs(
    host: str,
    threads: Iterable[Thread],
    reviews: Iterable[Comment],
    *,
    every_body: bool = False,
    keep: Callable[[Claim], bool] = lambda _: True,
) -> list[Json]:
    """Read the first comment of each thread, and those claims of the reviews that `keep` accepts.

    A person's unmarked review body is a claim where it requests changes, or with `every_body`. What
    `publish` wrote is never one.
    """
    results: dict[str, list[Json]] = {}
    failures: dict[str, list[str]] = {}
    for thread in threads:
        if not is_published(thread.comments[0]):
            results.setdefault(thread.comments[0].author, []).append(_inline(thread))
    for review in filterfalse(is_published, reviews):
        items, missing = read_summary(review.body)
        claims = [_from_item(host, review, item, n) for n, item in enumerate(items, 1)]
        claims = claims or _whole_body(review, every_body)
        if claims or missing:
            results.setdefault(review.author, []).extend(map(_result, filter(keep, claims)))
        if missing:
            failures.setdefault(review.author, []).append(
                f"review {review.id} announces {missing} more finding(s) than could be read from "
                f"its body. Read them on {host}, and save them as a list of findings."
            )
    return [
        make_run(
            format_of(host), author, results[author], slug=author, prose=True, failures=failures.get(author)
        )
        for author in sorted(results)
    ]


def graver_reply(thread: Thread, author: str) -> Comment | None:
    """Find a person's reply that names an exploit or lost data, in a thread that began about less.

    The request's `author` answers in order to say what was fixed.
    """
    first, *replies = thread.comments
    theirs = (each for each in replies if not (each.is_bot or each.author == author or is_marked(each)))
    reply = next((each for each in theirs if worst_harm(read_body(each.body).claim)), None)
    return reply if reply and not worst_harm(read_body(first.body).claim) else None


def _inline(thread: Thread) -> Json:
    first = thread.comments[0]
    if not first.body.strip():
        why = f"comment {first.id or 'without an id'} has no `body`. Save the comments with their bodies."
        return make_result("A comment without text.", id=first.id, malformed=why, extra=first.unread)
    return _result(Claim(first.id, first, read_body(first.body), first.anchor, thread))


def _from_item(host: str, review: Comment, item: Item, number: int) -> Claim:
    text, quote = "\n".join(item.lines).strip(), None
    if item.section == "suppressed":
        # Copilot gives a bullet, then the code that it means.
        parts = [part for part in fenced(text.removeprefix("* ")) if part.text.strip()]
        if len(parts) > 1 and parts[-1].language == "":
            quote, text = parts[-1].text, text[: text.rfind("```", 0, text.rfind(parts[-1].text))]
        text = text.removeprefix("* ")
    body = read_body(text or f"See the review on {host}.")
    commit = item.commit or review.anchor.commit
    anchor = Anchor(
        path=item.path, line_start=item.line_start, line_end=item.line_end, commit=commit, quote=quote
    )
    word = item.section if parse_severity(item.section) else None
    return Claim(f"{review.id or 'review'}-{number}", review, body, anchor, default_word=word)


def _whole_body(comment: Comment, every_body: bool) -> list[Claim]:
    if not comment.body.strip():
        return []
    body, is_review = read_body(comment.body), comment.state is not None
    if comment.is_bot:
        wanted = (body.marker.word or "note").lower() not in _NOTICES
    elif body.marker.word:
        wanted = body.marker.means != "info"
    else:
        wanted = is_review and (every_body or comment.state == "CHANGES_REQUESTED") and not body.suppressed
    own_id = f"{comment.id or 'review'}-1" if is_review else comment.id
    return [Claim(own_id, comment, body, Anchor())] if wanted else []


def _edits(place: Anchor, suggestion: str | None) -> list[Edit]:
    if suggestion is None or not (place.editable and place.path and place.line_start and place.line_end):
        return []
    path, first, last = place.path, place.line_start, place.line_end
    if not suggestion.strip():
        return [Edit(path=path, line_start=first, line_end=last + 1, column_start=1, column_end=1)]
    return [Edit(path=path, line_start=first, line_end=last, text=suggestion)]


def _result(claim: Claim) -> Json:
    comment, body, place = claim.comment, claim.body, claim.anchor
    edits = _edits(place, body.suggestion)
    extra: Json = {
        "comment_id": comment.id,
        "url": comment.url,
        "author": comment.author,
        "outdated": place.outdated,
    }
    if claim.thread and claim.thread.id:
        extra["thread_id"] = claim.thread.id
    elif comment.state and not comment.anchor.path:
        extra |= {"review_id": comment.id, "review_state": comment.state}
    if opened := claim.thread.opened_on if claim.thread else place.commit:
        extra["opened_on"] = opened
    word, means = body.marker.word or claim.default_word, body.marker.means
    # A label such as `issue` or `Potential issue` names a kind of comment, and no severity.
    if not word or (means == "medium" and not re.search(r"(?i)\d|medium|minor|moderate|warning", word)):
        is_security, is_approval = body.marker.topic == "security", comment.state == "APPROVED"
        means = grade(body.claim, is_security=is_security, is_approval=is_approval).severity
    result = make_result(
        body.claim,
        path=place.path,
        region=make_region(place.line_start, place.line_end),
        edits=edits,
        id=claim.id,
        severity=word,
        means=means,
        category_hint=body.marker.topic,
        quote=place.quote,
        commit=place.commit,
        fix=f"Replace with: {body.suggestion}" if body.suggestion and not edits else body.fix,
        suppressed=comment.set_aside or body.suppressed,
        extra=extra,
    )
    stated = [(path or place.path, first, last) for path, first, last in body.places]
    related = [
        {
            "physicalLocation": {
                "artifactLocation": {"uri": make_uri(path)},
                "region": make_region(first, last),
            }
        }
        for path, first, last in stated
        if path and first
    ]
    return result | {"relatedLocations": related} if related else result


def recognises(doc: Document) -> bool:
    return github.is_saved(doc.data)


def read(doc: Document) -> list[Json]:
    saved, host = github.read_saved(doc.data), github.NAME
    threads, reviews = saved.discussion.threads, saved.discussion.reviews
    strays = [
        malformed(entry, at, "it is not a comment", "Save the comments again.") for at, entry in saved.strays
    ]
    failures = [*(failed(f"the request to {host}", error) for error in saved.errors), *saved.unfinished]
    runs = comment_runs(host, threads, reviews)
    if not runs:
        failures += _gave_up(list(saved.loose))
    if strays or failures or not runs:
        runs.append(make_run(format_of(host), host, strays, prose=True, failures=failures))
    if saved.warning:
        runs[0]["properties"][KEY]["warning"] = saved.warning
    return runs


def _gave_up(comments: Sequence[Comment]) -> list[str]:
    """Where notices of failure are all that the bots wrote, nobody has reviewed the change."""
    notices = [
        (each.author, re.search(_GAVE_UP, each.body[:400])) for each in comments if each.is_bot and each.body
    ]
    if not all(match for _, match in notices) or any(each.state == "APPROVED" for each in comments):
        return []
    return sorted({failed(author, match[0]) for author, match in notices if match})
