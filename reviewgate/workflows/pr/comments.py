"""Gather the claims in a request's threads, review bodies and conversation."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.comments import Claim, comment_runs
from reviewgate.adapters.markdown import read_body
from reviewgate.hosts import Host
from reviewgate.hosts.marks import is_marked, is_published
from reviewgate.matching.claims import compare_claims, parse_claim
from reviewgate.model.host import Discussion, Thread
from reviewgate.model.member import Json
from reviewgate.model.results import CommentCounts, ReplyTarget
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.build import KEY, make_region, make_result
from reviewgate.workflows.pr.remarks import is_disputed_praise
from reviewgate.workflows.pr.trust import Signer

_POINTER = (
    r"(?i)\W*(?:(?:please|i|i've|have|just|see|left|added|a|few|some|couple|of|my|the|minor|small|only)\s+)*"
    r"(?:(?:inline|below|comments?|notes?|remarks?)\W*)+"
)


class Comments(Struct):
    counts: CommentCounts
    runs: list[Json] = []
    origins: dict[str, ReplyTarget] = {}
    """The reply targets, by the id of each result."""
    owed: list[tuple[ReplyTarget, str]] = []
    """The claims that an earlier run fixed and did not answer, each with its commit."""


def read_comments(
    host: Host,
    number: int,
    discussion: Discussion,
    signer: Signer,
    *,
    changed: Sequence[str],
    fixed: Mapping[str, str],
) -> Comments:
    """`changed` are the request's files, and `fixed` is what `fixed_earlier` returns."""
    threads = [each for each in discussion.threads if not is_published(each.comments[0])]
    reviews, conversation = discussion.reviews, host.conversation(number)
    answered = signer.said_in_conversation(conversation)
    known = {(review.id, review.body) for review in reviews if review.state}
    talk = {
        (each.id, each.body): each
        for each in conversation
        if (each.id, each.body) not in known and not is_marked(each)
    }
    places: dict[str, Json] = {}
    counts = CommentCounts(threads=len(threads), skipped_threads=Counter(), skipped_bodies=Counter())
    found = Comments(counts)

    def is_owed(target: ReplyTarget) -> bool:
        if owed := target.id in fixed and "fixed" not in target.said:
            found.owed.append((target, fixed[target.id]))
        return owed

    def keep_thread(thread: Thread) -> bool:
        if thread.resolved or not thread.comments:
            counts.skipped_threads["resolved" if thread.resolved else "already answered"] += 1
            return False
        first, said = thread.comments[0], frozenset(signer.said_in_thread(thread.comments))
        target = ReplyTarget(
            id=str(first.id),
            tag=str(first.id),
            comment=first,
            thread=thread,
            said=said,
            answered=signer.is_ours(thread.comments[-1]),
        )
        if is_owed(target):
            counts.skipped_threads["fixed by an earlier run"] += 1
            return False
        found.origins[target.id] = target
        return True

    def keep_claim(claim: Claim) -> bool:
        review, own_id = claim.comment, str(claim.id)
        tag = own_id if claim.anchor.path else str(review.id)
        target = ReplyTarget(
            id=own_id,
            tag=tag,
            comment=talk.get((review.id, review.body), review),
            said=frozenset(answered.get(own_id, ())),
            answered=own_id in answered,
            in_conversation=(review.id, review.body) in talk,
            itemised=bool(claim.anchor.path) or claim.body.claim != read_body(review.body).claim,
        )
        if is_owed(target):
            counts.skipped_bodies["fixed by an earlier run"] += 1
        elif "fixed" in target.said and own_id in fixed:
            counts.skipped_bodies["already answered"] += 1
        elif _repeats(claim, threads):
            counts.skipped_bodies["only repeating inline comments"] += 1
        else:
            found.origins[own_id] = target
            if not claim.anchor.path:
                places[own_id] = _named_place(claim.body.claim, changed)
            return True
        return False

    verdicts = {review.author: review.state for review in reviews if review.state != "COMMENTED"}
    counts.blocking = sorted(author for author, state in verdicts.items() if state == "CHANGES_REQUESTED")
    # Read as the body of a person's review, no comment is left out. `read_remark` then tells what it is.
    written = (*reviews, *(replace(each, state="COMMENTED", is_bot=False) for each in talk.values()))
    theirs = {(each.id, each.body): each for each in written if not signer.is_me(each.login)}
    bodies = sorted(theirs.values(), key=lambda review: review.author)
    found.runs = comment_runs(
        host.name, filter(keep_thread, threads), bodies, every_body=True, keep=keep_claim
    )
    for result in (result for run in found.runs for result in run["results"]):
        result |= places.get(facts_of(result).get("id", ""), {})
    return found


def count_disputed_praise(comments: Comments) -> None:
    """`pr` grades a thread as a whole, so the praise that opens it must not set its replies aside."""
    for result in (result for run in comments.runs for result in run["results"]):
        if (origin := comments.origins.get(facts_of(result).get("id", ""))) and is_disputed_praise(origin):
            result["properties"][KEY].pop("suppressed", None)


def _named_place(claim: str, changed: Sequence[str]) -> Json:
    """Return the location of the first changed file that the words name, as part of a SARIF result."""
    names = [match for path in changed if "." in path and (match := re.search(_naming(path), claim))]
    if not (first := min(names, key=lambda match: (not match[2], match.start()), default=None)):
        return {}
    lines = (int(number) if number else None for number in (first[2], first[3]))
    return {"locations": make_result(claim, path=first[1], region=make_region(*lines))["locations"]}


def _naming(path: str) -> str:
    return rf"(?<![\w./-])({re.escape(path)})(?!\w)`?(?:(?::|#L|,? lines? )(\d{{1,9}})(?:-L?(\d{{1,9}}))?)?"


def count_answered(counts: CommentCounts, origins: Sequence[ReplyTarget], signer: Signer) -> None:
    """Count the claims that were set aside because the last word on them is ours."""
    for origin in origins:
        (counts.skipped_threads if origin.thread else counts.skipped_bodies)["already answered"] += 1
        said = signer.said_in_thread(origin.thread.comments[-1:]) if origin.thread else origin.said
        is_promised = "fixed" not in said and not said.isdisjoint(("follow-up", "reverted"))
        counts.waiting += is_promised and origin.review_state != "DISMISSED"


def _repeats(said: Claim, threads: Sequence[Thread]) -> bool:
    """Tell whether every part of a review's claim is an inline comment of its author, or points to them."""
    inline, claim = list(_inline_claims(said, threads)), said.body.claim

    def is_inline(text: str) -> bool:
        own = _bare(text)
        return any(
            own in _bare(other) or (len(text) < 1.5 * len(other) and _alike(text, other)) for other in inline
        )

    parts = [re.sub(r"^\s*(?:[-*]|\d+\.)\s+", "", line) for line in claim.split("\n") if _bare(line)]
    return bool(inline) and (
        any(_bare(claim) == _bare(other) for other in inline)
        or all(re.fullmatch(_POINTER, part[:80]) or is_inline(part) for part in parts)
    )


def _inline_claims(claim: Claim, threads: Sequence[Thread]) -> Iterator[str]:
    path, line = claim.anchor.path, claim.anchor.line_start
    for thread in threads:
        for first in thread.comments[:1]:
            near = first.anchor.path == path and any(abs(n - (line or n)) <= 5 for n in thread.lines)
            if (near or not path) and first.author == claim.comment.author:
                yield read_body(first.body).claim


def _bare(text: str) -> str:
    return re.sub(r"\W+", " ", text.lower()).strip()


def _alike(one: str, other: str) -> bool:
    return compare_claims(parse_claim(one), parse_claim(other), None).same
