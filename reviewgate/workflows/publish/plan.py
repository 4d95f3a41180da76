"""Decide what to post, update and resolve. This is a pure function of a report, a diff and the threads."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.comments import comment_runs, graver_reply
from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.compare import sameness
from reviewgate.engine.verify.text import squash
from reviewgate.hosts import marks
from reviewgate.model.config import Policy
from reviewgate.model.host import Comment, InlineDraft, Thread
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.project.load import from_runs
from reviewgate.sarif.access import extra_of
from reviewgate.workflows.publish.lines import Diff, Place, place_of, suggestion, visible
from reviewgate.workflows.publish.saved import Subject
from reviewgate.writers.common.escape import printable
from reviewgate.writers.views.inline_comment import claim_of, render_inline, shown_claim
from reviewgate.writers.views.summary_comment import Saved, SavedConflict

MOST_THREADS = 30
"""The worst findings get a thread until this many of ours are open."""
_LONGEST_FIX = 20_000
_DRIFT = 20
"""A tool's message counts as the same finding this many lines from a thread whose code was edited."""
_ACTIVE = r"(?m)^/[a-z_]+(?:\s|$)|<!--\s*reviewgate"
"""Code that could be taken for a quick action or for a mark of ours is not offered as a suggestion."""


class Threads(Struct, frozen=True, kw_only=True):
    """What stands on the request."""

    ours: Sequence[Thread] = ()
    others: Sequence[Thread] = ()
    remarks: Sequence[Comment] = ()
    """The bodies of reviews and the conversation, which may name lines too."""
    resolved_by_us: Set[str] = frozenset()
    """The `name_of` each thread that an earlier run resolved."""
    author: str = ""
    """Who opened the request."""


class Plan(Struct, kw_only=True):
    """Findings are known by their positions in the report."""

    post: dict[int, InlineDraft] = {}
    update: list[tuple[Thread, InlineDraft]] = []
    resolve: list[Thread] = []
    reopen: list[Thread] = []
    unheard: list[Thread] = []
    """The report lacks their findings, but also a reviewer that had reported them."""
    standing: dict[int, str] = {}
    """What becomes of each finding: `ours`, `settled`, `raised`, `outside` or `beyond`."""

    def count(self) -> Counter[str]:
        return Counter(self.standing.values())


def name_of(thread: Thread) -> str:
    return marks.key(str(thread.comments[0].id))[:10]


def plan(report: Saved, subjects: Sequence[Subject], diff: Diff, threads: Threads) -> Plan:
    places = {each: place for each in subjects if (place := _place(each, report, diff))}
    matcher = _Matcher(subjects, places, diff)
    own = matcher.own_threads(threads.ours)
    raised = matcher.raised([each for each in places if each not in own], threads)
    conflicts = defaultdict(list)
    for pair in report.conflicts:
        for side in () if pair.resolution else (pair.finding_a, pair.finding_b):
            conflicts[side].append(pair)
    result = Plan()
    room = MOST_THREADS
    for subject in subjects:
        finding, place, thread = subject.finding, places.get(subject), own.get(subject)
        contested = list({pair.id: pair for name in finding.merged_from for pair in conflicts[name]}.values())
        is_shown = place and finding.status == "verified" and (place.certain or report.commit == diff.head)
        if thread and thread.resolved and name_of(thread) not in threads.resolved_by_us:
            standing = "settled"
        elif thread:
            standing, room = "ours", room - 1
            if diff.is_judged:
                result.reopen += [thread] * thread.resolved
                if place and is_shown and (draft := _draft(subject, place, contested, diff, thread)):
                    result.update += [(thread, draft)] * _differs(thread, draft)
        elif subject in raised:
            standing = "raised"
        elif not (place and is_shown and visible(diff, place)):
            standing = "outside"
        elif room > 0 and (draft := _draft(subject, place, contested, diff)):
            standing, room = "ours", room - 1
            result.post[subject.position] = draft
        else:
            standing = "beyond"
        result.standing[subject.position] = standing
    if report.complete and diff.is_judged:
        matched = {id(each) for each in own.values()}
        reported = {marks.key(source.source_slug) for source in report.sources}
        for thread in threads.ours:
            if id(thread) not in matched and _is_gone(thread, report, threads):
                is_heard = marks.source_keys(thread.comments[0]) <= reported
                (result.resolve if is_heard else result.unheard).append(thread)
    return result


def _is_gone(thread: Thread, report: Saved, threads: Threads) -> bool:
    """A thread stays open if a person reopened it or raised more in it. An edit is no proof of a fix."""
    claim = claim_of(thread.comments[0].body)
    is_unconfirmed = any(shown_claim(each.claim) == claim for each in report.unconfirmed)
    is_wanted = name_of(thread) in threads.resolved_by_us or graver_reply(thread, threads.author)
    return not (thread.resolved or is_wanted or is_unconfirmed)


def _place(subject: Subject, report: Saved, diff: Diff) -> Place | None:
    finding = subject.finding
    if not (finding.file and finding.line_start):
        return None
    lines = range(finding.line_start, max(finding.line_end or 0, finding.line_start) + 1)
    code = subject.entries[0].place.code if subject.entries else None
    return place_of(diff, report.commit, finding.file, lines, code)


def _differs(thread: Thread, draft: InlineDraft) -> bool:
    """The mark is left out, because it changes with the code and the words need not."""
    old, new = (
        re.sub(r"`{3,}suggestion\S*", "", text.replace("\r\n", "\n")).partition("\n")[2].strip()
        for text in (thread.comments[0].body, draft.text("suggestion"))
    )
    return old != new


def _draft(
    subject: Subject,
    place: Place,
    conflicts: Sequence[SavedConflict],
    diff: Diff,
    thread: Thread | None = None,
) -> InlineDraft | None:
    """A suggestion replaces the lines of its thread, so an existing `thread` has to be on exactly those."""
    finding, lines, replacement = subject.finding, visible(diff, place), None
    for entry in () if conflicts else subject.entries:
        shift = (entry.place.line_start or 0) - (finding.line_start or 0)
        own = replace(place, lines=range(place.lines[0] + shift, place.lines.stop + shift))
        if entry.advice in finding.suggested_fix and (fix := suggestion(diff, entry, own)):
            code = "\n".join(fix[1])
            if len(code) <= _LONGEST_FIX and printable(code) == code and not re.search(_ACTIVE, code):
                lines, replacement = fix
                break
    if not lines:
        return None
    first, last = lines[0], lines[-1]
    if thread and replacement is not None:
        anchor = thread.comments[0].anchor
        ends = (
            diff.carry(anchor.commit, place.path, n or 0)[1] for n in (anchor.line_start, anchor.line_end)
        )
        if thread.outdated or tuple(ends) != (first.number, last.number):
            return None
    text = render_inline(finding, conflicts, suggests=replacement is not None)
    return InlineDraft(
        path=place.path,
        old_path=diff.files[place.path].old_path or place.path,
        lines=range(first.number, last.number + 1),
        old_lines=(first.old_number, last.old_number),
        added=(first.sign == "+", last.sign == "+"),
        body=marks.mark_finding(_fingerprints(subject), finding.sources, text),
        replacement=replacement,
    )


def _fingerprints(subject: Subject) -> list[str]:
    return [subject.finding.fingerprint, *(entry.fingerprint for entry in subject.entries)]


class _Matcher:
    """Pairs findings with threads one to one, so that one thread never stands for a row of like findings."""

    def __init__(self, subjects: Sequence[Subject], places: Mapping[Subject, Place], diff: Diff) -> None:
        self._places, self._diff, self._matches = places, diff, MatchCache(Policy())
        self._by_key: dict[str, list[Subject]] = defaultdict(list)
        self._by_path: dict[str | None, list[Subject]] = defaultdict(list)
        for subject in subjects:
            self._by_path[places[subject].path if subject in places else subject.finding.file].append(subject)
            for fingerprint in set(_fingerprints(subject)):
                self._by_key[marks.key(fingerprint)].append(subject)

    def own_threads(self, threads: Sequence[Thread]) -> dict[Subject, Thread]:
        ranked = sorted(
            ((rank, thread.resolved, n, subject.position), subject, n)
            for n, thread in enumerate(threads)
            for subject, rank in self._candidates(thread)
        )
        return {subject: threads[n] for subject, n in _one_to_one(ranked).items()}

    def raised(self, subjects: Sequence[Subject], threads: Threads) -> set[Subject]:
        """Return the findings that someone else has raised, whether that thread is open or not."""
        wanted, ranked = set(subjects), []
        for n, theirs in enumerate(from_runs(comment_runs("", threads.others, threads.remarks)).members):
            if not theirs.path or theirs.malformed:
                continue
            path, lines = self._carried(theirs.commit, theirs.path, theirs.line_start, theirs.line_end)
            for subject in filter(wanted.__contains__, self._in_file(path)):
                own = self._places[subject].lines
                if self._is_same(subject, theirs, lines or own):
                    ranked.append(((abs((lines or own)[0] - own[0]), n, subject.position), subject, n))
        # A finding may be such a comment itself, and reviewgate may have posted it under another token.
        replies = (reply for each in (*threads.ours, *threads.others) for reply in each.comments[1:])
        said = {each.id for each in (*threads.remarks, *replies)}
        quoted = {
            s for s in wanted if any(str(extra_of(e.member.raw).get("comment_id")) in said for e in s.entries)
        }
        published = [each for each in threads.others if marks.is_published(each.comments[0])]
        return {*_one_to_one(sorted(ranked)), *quoted, *self.own_threads(published)}

    def _candidates(self, thread: Thread) -> Iterator[tuple[Subject, tuple[int, int]]]:
        """Yield each finding that a thread of ours may be about, with a rank of which lower is better."""
        first = thread.comments[0]
        anchor, claim = first.anchor, claim_of(first.body)
        path, lines = self._carried(anchor.commit, anchor.path or "", anchor.line_start, anchor.line_end)
        marked = {subject for key in marks.finding_keys(first) for subject in self._by_key[key]}
        for subject in marked.union(self._in_file(path)):
            place = self._places.get(subject)
            distance = _distance(lines, place.lines) if lines and place else 10**9
            is_marked = subject in marked
            if not (is_marked or self._repeats(subject, claim, lines, distance)):
                continue
            # A fingerprint counts the copies of its code, so it passes to a neighbour when one comes or goes.
            code = subject.entries[0].place.code if subject.entries else None
            is_unmoved = not (anchor.quote and code) or squash(code) in squash(anchor.quote)
            is_there = distance == 0 and not thread.outdated and is_unmoved
            distance += bool(place and place.path != path)
            is_sure = is_there and (is_marked or anchor.commit == self._diff.head)
            yield subject, ((0 if is_sure else 2) + (not is_marked), distance)

    def _in_file(self, path: str) -> list[Subject]:
        """A file that has left the request may have any name now, as history does not show every rename."""
        if path in self._diff.files or self._by_path[path]:
            return self._by_path[path]
        return [each for each, place in self._places.items() if place.path in self._diff.files]

    def _repeats(self, subject: Subject, claim: str, lines: range | None, distance: int) -> bool:
        """Tell whether the finding is the one of a comment, after its code was edited or it was reworded."""
        for member in (entry.member for entry in subject.entries):
            if (member.prose or distance <= _DRIFT) and shown_claim(member.claim) == claim:
                return True
            is_near = member.prose and lines and distance <= _DRIFT
            if is_near and self._is_same(subject, replace(member, claim=claim, rule_id=None, cwes=()), lines):
                return True
        return False

    def _is_same(self, subject: Subject, other: Member, lines: range | None) -> bool:
        own, code = self._places[subject].lines, subject.entries[0].place.code if subject.entries else None
        here, there = (
            Placement(status="verified", line_start=each[0], line_end=each[-1], code=code)
            for each in (own, lines or own)
        )
        found = (sameness(entry.member, here, other, there, self._matches) for entry in subject.entries)
        return any(each and each.sure for each in found)

    def _carried(
        self, commit: str | None, path: str, first: int | None, last: int | None
    ) -> tuple[str, range | None]:
        path, start = self._diff.carry(commit, path, first or 1)
        return path, range(start, start + max((last or first) - first, 0) + 1) if first else None


def _distance(a: range, b: range) -> int:
    return max(0, a[0] - b[-1], b[0] - a[-1])


def _one_to_one(ranked: Sequence[tuple[object, Subject, int]]) -> dict[Subject, int]:
    pairs: dict[Subject, int] = {}
    taken = set()
    for _, subject, other in ranked:
        if subject not in pairs and other not in taken:
            pairs[subject] = other
            taken.add(other)
    return pairs
