"""The claims of people and bots: which threads and review bodies are still open, and who wrote them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set

from msgspec import Struct

from reviewgate.adapters.github import shapes
from reviewgate.adapters.github.body import read_body
from reviewgate.adapters.github.comments import comment_runs
from reviewgate.matching.claims import compare_claims, parse_claim
from reviewgate.model.member import Json
from reviewgate.sarif.access import extra_of, facts_of, obj
from reviewgate.services.github import Pull, Threads
from reviewgate.workflows.pr.identity import Signer, Voice

_POINTER = (
    r"(?i)\W*(?:(?:please|i|i've|have|just|see|left|added|a|few|some|couple|of|my|the|minor|small|only)\s+)*"
    r"(?:(?:inline|below|comments?|notes?|remarks?)\W*)+"
)


class Origin(Struct, frozen=True, kw_only=True):
    """Where a claim was made, and so where its reply goes."""

    id: str
    tag: str
    """The id as the report shows it: a review with one claim goes by its own number."""
    voice: Voice
    url: str | None = None
    thread: str | None = None
    review: str | None = None
    review_state: str | None = None
    outdated: bool = False
    discussion: tuple[Voice, ...] = ()
    said: frozenset[str] = frozenset()
    """The kinds of reply that it has had from us."""


class Comments(Struct, kw_only=True):
    runs: list[Json] = []
    origins: dict[str, Origin] = {}
    """By the id of each result."""
    owed: list[tuple[Origin, str]] = []
    """Claims that an earlier run fixed and did not answer, each with its commit."""
    threads: int = 0
    skipped_threads: Counter[str]
    skipped_bodies: Counter[str]
    blocking: list[str] = []
    """Those whose latest verdict is "changes requested"."""
    waiting: int = 0
    """The claims that are skipped although our last word on them was that a person will follow up."""


def read_comments(
    pull: Pull,
    threads: Threads,
    reviews: list[Json],
    *,
    signer: Signer,
    answered: Mapping[str, set[str]],
    fixed: Mapping[str, str],
    include_outdated: bool,
) -> Comments:
    found = Comments(threads=len(threads.nodes), skipped_threads=Counter(), skipped_bodies=Counter())
    live = []
    for thread in threads.nodes:
        origin = _thread_origin(thread, signer)
        if thread.get("isResolved"):
            found.skipped_threads["resolved"] += 1
        elif origin.id in fixed and "fixed" not in origin.said:
            found.skipped_threads["fixed by an earlier run"] += 1
            found.owed.append((origin, fixed[origin.id]))
        elif origin.outdated and not include_outdated:
            found.skipped_threads["outdated"] += 1
        elif not thread["comments"] or signer.is_ours(thread["comments"][-1]):
            found.skipped_threads["already answered"] += 1
            found.waiting += _is_waiting(signer.said_in_thread(thread["comments"][-1:]))
        else:
            found.origins[origin.id] = origin
            live.append(_anchored(thread, origin, pull))
    submitted = [review for review in reviews if review.get("state") != "PENDING"]
    verdicts = {shapes.author_of(r): r.get("state") for r in submitted if r.get("state") != "COMMENTED"}
    found.blocking = sorted(author for author, state in verdicts.items() if state == "CHANGES_REQUESTED")
    bodies = {str(shapes.id_of(r)): r for r in submitted if not signer.is_me(obj(r, "user").get("login"))}
    for run in comment_runs(
        threads=live, reviews=[{"state": "COMMENTED"} | r for r in bodies.values()], every_body=True
    ):
        kept = []
        for result in run["results"]:
            if not (review := bodies.get(extra_of(result).get("review_id", ""))):
                kept.append(result)
                continue
            origin = _review_origin(result, review, answered)
            if origin.id in fixed and "fixed" not in origin.said:
                found.skipped_bodies["fixed by an earlier run"] += 1
                found.owed.append((origin, fixed[origin.id]))
            elif origin.said:
                found.skipped_bodies["already answered"] += 1
                found.waiting += _is_waiting(origin.said) and review.get("state") != "DISMISSED"
            elif _repeats(result, origin.voice.author, threads):
                found.skipped_bodies["only repeating inline comments"] += 1
            else:
                found.origins[origin.id] = origin
                kept.append(result)
        found.runs.append(run | {"results": kept})
    return found


def _is_waiting(said: Set[str]) -> bool:
    return "fixed" not in said and not said.isdisjoint(("follow-up", "reverted"))


def _voice(node: Json) -> Voice:
    association = shapes.get(node, "authorAssociation", "author_association")
    return Voice(shapes.author_of(node), association, str(node.get("body") or ""))


def _thread_origin(thread: Json, signer: Signer) -> Origin:
    first, *rest = thread["comments"] or [{}]
    own_id = shapes.id_of(first) or thread["id"]
    return Origin(
        id=own_id,
        tag=own_id,
        voice=_voice(first),
        url=shapes.url_of(first),
        thread=thread["id"],
        outdated=bool(thread.get("isOutdated")),
        discussion=tuple(map(_voice, rest)),
        said=frozenset(signer.said_in_thread(thread["comments"])),
    )


def _review_origin(result: Json, review: Json, answered: Mapping[str, set[str]]) -> Origin:
    own_id, number = facts_of(result)["id"], str(shapes.id_of(review))
    return Origin(
        id=own_id,
        tag=own_id if "locations" in result else number,
        voice=_voice(review),
        url=shapes.url_of(review),
        review=number,
        review_state=review.get("state"),
        said=frozenset(answered.get(own_id, ())),
    )


def _anchored(thread: Json, origin: Origin, pull: Pull) -> Json:
    """The thread with its first comment alone, which is sure to have an id and a commit."""
    first = thread["comments"][0]
    unmoved = thread.get("line") == thread.get("originalLine")
    commit = first.get("commit") or (unmoved and first.get("originalCommit")) or pull.head.sha
    return thread | {"comments": [first | {"fullDatabaseId": origin.id, "commit": commit}]}


def _repeats(result: Json, author: str, threads: Threads) -> bool:
    """Whether every part of a review's claim is one of its author's inline comments, or points to them."""
    places = result.get("locations") or [{}]
    path = obj(places[0], "physicalLocation", "artifactLocation").get("uri")
    line = obj(places[0], "physicalLocation", "region").get("startLine")
    inline = list(_inline_claims(threads, author, path, line))
    claim = result["message"]["text"]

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


def _inline_claims(threads: Threads, author: str, path: str | None, line: int | None) -> Iterator[str]:
    for thread in threads.nodes:
        first: Json = next(iter(thread["comments"]), {})
        lines = [thread[key] for key in ("startLine", "line", "originalLine") if thread.get(key)]
        near = not path or (thread.get("path") == path and any(abs(n - (line or n)) <= 5 for n in lines))
        if near and shapes.author_of(first) == author:
            yield read_body(str(first.get("body") or "")).claim


def _bare(text: str) -> str:
    return re.sub(r"\W+", " ", text.lower()).strip()


def _alike(one: str, other: str) -> bool:
    return compare_claims(parse_claim(one), parse_claim(other), None).same
