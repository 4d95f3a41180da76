"""Gather the claims on a request: threads, review bodies, the conversation, failing checks and fixes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import asdict, replace

from reviewgate.adapters.comments import Claim, comment_runs
from reviewgate.adapters.markdown import read_body
from reviewgate.adapters.tools.text import find_places
from reviewgate.decoding.text import decode
from reviewgate.git.repository import Repository
from reviewgate.hosts import Checks, Host
from reviewgate.hosts.marks import is_marked, is_published
from reviewgate.matching.claims import compare_claims, parse_claim
from reviewgate.model.host import Check, Diagnostic, Discussion, Thread
from reviewgate.model.member import Json
from reviewgate.model.results import CommentCounts, FailedCheck, ReplyTarget
from reviewgate.model.snapshot import Tree
from reviewgate.runners.process import tail
from reviewgate.runners.tests import failed_tests
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.build import KEY, make_region, make_result
from reviewgate.store.files import write_atomically
from reviewgate.workflows.pr.checkout import PullCheckout, state_file
from reviewgate.workflows.pr.remarks import is_disputed_praise
from reviewgate.workflows.pr.trust import Signer
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.wording import count, some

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
    include_outdated: bool,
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
        elif thread.outdated and not include_outdated:
            counts.skipped_threads["outdated"] += 1
        else:
            found.origins[target.id] = target
            return True
        return False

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


_MOST_DIAGNOSTICS = 10
_TAIL_LINES = 20
_STAMP = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?"
_NOISE = r"##\[(?:end)?group\]|##\[debug\]|\[command\]"
_SYNTAX_ERROR = (
    r'(?m)^E? *File "([^"\n]+)", line (\d{1,9})\n(?:.*\n){1,2}(?:E +)?((?:Syntax|Indentation)Error: .+)'
)
"""The text readers take a traceback for the crash of a tool, and not for a finding."""


class Log(Struct, frozen=True, kw_only=True):
    failed_tests: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    """The places that compilers, linters and tests name, with warnings last."""
    broke_build: bool = False
    tail: str = ""


class Failure(Struct, frozen=True):
    check: Check
    log: Log | None
    """This is None where there never was a log, or it is gone."""
    annotations: tuple[Diagnostic, ...]
    expired: bool = False


def read_log(content: bytes) -> Log:
    text = re.sub(_STAMP, "", tail(content, 200_000, 4_000_000))
    lines = [line[:500] for line in text.split("\n") if not re.match(_NOISE, line)]
    # The clean-up of every action follows the step that failed.
    end = max((n for n, line in enumerate(lines, 1) if line.startswith("##[error]")), default=len(lines))
    lines = [line.removeprefix("##[error]") for line in lines]
    text = "\n".join(lines)
    found = sorted(
        find_places(text), key=lambda each: each.severity.lower() not in ("", "error", "fatal error")
    )
    unparsed = [Diagnostic(path, int(line), why) for path, line, why in re.findall(_SYNTAX_ERROR, text)]
    placed = (
        Diagnostic(d.path.replace("\\", "/"), d.line or None, f"{d.rule} {d.message}".strip()) for d in found
    )
    return Log(
        failed_tests=failed_tests(text),
        errors=tuple(dict.fromkeys((*unparsed, *placed))),
        broke_build=bool(unparsed or (found and found[0].severity.endswith("error"))),
        tail="\n".join([line for line in lines[:end] if line.strip()][-_TAIL_LINES:]),
    )


def read_failures(results: Checks, checks: Sequence[Check]) -> list[Failure]:
    failures = []
    for check in sorted(checks, key=lambda check: check.name):
        if check.state == "failing":
            content, annotations = results.log(check), tuple(results.diagnostics(check))
            log = read_log(content) if content and content.strip() else None
            failures.append(Failure(check, log, annotations, expired=content is None))
    return failures


def expiry_hint(failures: Sequence[Failure]) -> str | None:
    """Say what to do if no failing job has a log left."""
    jobs = [failure for failure in failures if failure.expired or failure.log]
    if not jobs or not all(failure.expired for failure in jobs):
        return None
    runs = dict.fromkeys(job.check.rerun for job in jobs)
    names = some(job.check.name for job in jobs)
    again = f"Push a new commit, or if they are under 30 days old repeat them with: {'; '.join(runs)}"
    return f"The logs of the failing checks ({names}) have expired. {again}"


def check_results(failures: Sequence[Failure], tree: Tree, commit: str) -> list[tuple[Json, FailedCheck]]:
    """Each failed test or error of a compiler is in one result, with those that fail in the same jobs."""
    jobs_of: dict[str | tuple[Diagnostic, ...] | int, list[int]] = {}
    for number, failure in enumerate(failures):
        log = failure.log or Log()
        causes = log.failed_tests or [log.errors or number]
        for cause in causes:
            jobs_of.setdefault(cause, []).append(number)
    groups: dict[tuple[int, ...], list[str]] = {}
    for cause, jobs in jobs_of.items():
        tests = groups.setdefault(tuple(jobs), [])
        tests += [cause] if isinstance(cause, str) else []
    results, seen = [], Counter[int]()
    for numbers, tests in groups.items():
        first, *others = (failures[number] for number in numbers)
        seen[numbers[0]] += 1
        first = replace(first, log=first.log and replace(first.log, failed_tests=tuple(tests)))
        results.append(
            _check_result(first, [each.check.name for each in others], seen[numbers[0]], tree, commit)
        )
    return results


def _check_result(
    failure: Failure, also_in: list[str], part: int, tree: Tree, commit: str
) -> tuple[Json, FailedCheck]:
    check, log = failure.check, failure.log or Log()
    placed = [
        Diagnostic(_in_tree(tree, d.path) or d.path, d.line, d.text)
        for d in (*failure.annotations, *log.errors)
    ]
    diagnostics = list({(d.path, d.line): d for d in reversed(placed)}.values())[::-1]
    ours = [each for each in diagnostics if each.path and tree.locate(each.path)]
    where = next(filter(None, (_in_test(name, ours, tree) for name in log.failed_tests[:1])), None)
    where = where or next(iter(ours), None)
    claim = f"The check `{check.name}` {check.ending}"
    if log.failed_tests:
        claim += (
            f" in {count(len(log.failed_tests), 'test')}: {some([f'`{n}`' for n in log.failed_tests], 10)}"
        )
    elif log.broke_build:
        claim += f" to build: {one_line(log.errors[0].text, 200)}"
    elif said := (diagnostics[0].text if diagnostics else check.summary):
        claim += f": {one_line(said, 200)}"
    if also_in:
        claim = f"{claim.rstrip('.')}. The same fails in {some([f'`{name}`' for name in also_in], 10)}"
    failed = FailedCheck(
        check=check.name,
        url=check.url,
        failed_tests=list(log.failed_tests),
        diagnostics=[_describe(each) for each in diagnostics[:_MOST_DIAGNOSTICS]],
        log=log.tail,
        log_expired=failure.expired,
        also_in=also_in,
    )
    result = make_result(
        claim.rstrip(".") + ".",
        path=where.path if where else None,
        region=make_region(where.line) if where else None,
        id=f"check-{re.sub(r'[^0-9a-z]+', '-', check.name.lower()).strip('-')}{f'-{part}' * (part > 1)}",
        severity="blocker",
        kind="failing_test",
        commit=commit,
        extra=asdict(failed),
    )
    return result, failed


def _in_test(name: str, diagnostics: Sequence[Diagnostic], tree: Tree) -> Diagnostic | None:
    """Place a test whose name starts with its file: at the first error from its definition on, else there."""
    file, *parts = re.split(r"::| > ", name.partition("[")[0].strip())
    if not (path := tree.locate(file.replace("\\", "/"))):
        return None
    lines = decode(tree.read(path) or b"").text.split("\n")
    start = next(
        (n for n, line in enumerate(lines, 1) if parts and re.search(rf"\b{re.escape(parts[-1])}\b", line)),
        None,
    )
    later = (each for each in diagnostics if each.path == path and (each.line or 0) >= (start or 0))
    return min(later, key=lambda each: each.line or 0, default=Diagnostic(path, start, name))


def _describe(diagnostic: Diagnostic) -> str:
    place = ":".join(map(str, filter(None, (diagnostic.path, diagnostic.line))))
    return f"`{place}` {one_line(diagnostic.text, 300)}" if place else one_line(diagnostic.text, 300)


def _in_tree(tree: Tree, path: str) -> str | None:
    """Match a runner's absolute path by its longest tail that is a file of ours."""
    parts = path.removeprefix("./").split("/")
    is_absolute = not parts[0] or parts[0].endswith(":")
    tails = ("/".join(parts[n:]) for n in range(1, len(parts))) if is_absolute else ["/".join(parts)]
    return next((tail for tail in tails if tail and tree.locate(tail)), None)


_KEY = "Reviewgate-Fixes"


def trailers(claims: Sequence[str]) -> str:
    return "\n".join(f"{_KEY}: {claim}" for claim in claims)


def remember(stage: PullCheckout, commit: str) -> None:
    """Record a commit as ours before the push, since others can copy our trailer and our address."""
    lines = [f"{each}\n".encode() for each in (*_remembered(stage), commit)]
    write_atomically(state_file(stage.repo, stage.pull.number, "commits"), lines)


def _remembered(stage: PullCheckout) -> list[str]:
    with suppress(OSError):
        return state_file(stage.repo, stage.pull.number, "commits").read_text("ascii", "ignore").split()
    return []


def fixed_earlier(stage: PullCheckout) -> dict[str, str]:
    """Return the commit that fixed each claim, among those of this user that still stand whole."""
    repo, ours = stage.repo, _remembered(stage)
    me = re.search(r"<(.*)>", repo.run("var", "GIT_COMMITTER_IDENT", check=False)) if stage.own else None
    options = ("--no-show-signature", "--no-merges", "--reverse", "-z", f"--grep=^{_KEY}: ")
    log = repo.run("log", *options, "--format=%H%n%ce%n%B", f"{stage.base}..{stage.head}", "--")
    fixed: dict[str, str] = {}
    for record in filter(None, log.split("\0")):
        commit, committer, message = record.split("\n", 2)
        if commit in ours or (me and committer == me[1]):
            paths = repo.run_list("diff-tree", "-r", "--no-commit-id", "--name-only", "-z", commit)
            if paths and not any(is_undone(repo, path, commit, stage.head) for path in paths):
                fixed |= dict.fromkeys(re.findall(rf"(?m)^{_KEY}: (\S+)$", message), commit)
    return fixed


def is_undone(repo: Repository, path: str, commit: str, head: str) -> bool:
    """Tell whether anything that `commit` changed in this file is back at `head` to what it was."""
    before, after, now = (repo.read(rev, path) for rev in (f"{commit}^", commit, head))
    if now == after:
        return False
    if now == before:
        return True
    old, new, latest = ((content or b"").splitlines() for content in (before, after, now))
    returned = Counter(latest) - Counter(new)
    for kind, start, end, _, _ in SequenceMatcher(None, old, new).get_opcodes():
        around = b"\n".join(old[max(start - 1, 0) : end + 1])
        if kind != "equal" and (
            any(returned[line] and re.search(rb"\w", line) for line in old[start:end])
            or (around and b"\n".join(latest).count(around) > b"\n".join(new).count(around))
        ):
            return True
    return False
