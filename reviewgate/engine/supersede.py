"""Let a newer review by the same reviewer replace older findings and failures, where that is safe."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache

from reviewgate.engine.candidates import candidates
from reviewgate.engine.dedupe import best_links
from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.neighbours import by_file
from reviewgate.engine.verify.text import squash
from reviewgate.model.evidence import ChangedAndReviewed, Evidence, Repeated, RunAgain
from reviewgate.model.member import Member, Source
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import History, Snapshot
from reviewgate.sarif.access import facts_of, text_of


def superseded(
    entries: Sequence[Entry], sources: Sequence[Source], snapshot: Snapshot, knowledge: Knowledge
) -> dict[Entry, Evidence]:
    """The findings that a later, complete review repeats, or whose file changed before it, with the reason.

    Silence alone clears nothing: a forgetful reviewer may miss on unchanged code what it saw before.
    """
    later = _later_reviews((entry.member for entry in entries), sources)
    gone = _rerun_tests(entries, sources, snapshot)
    if not later:
        return gone
    involved = {*later, *(new for news in later.values() for new in news)}
    for here in by_file(e for e in entries if e.member.source in involved and not e.member.malformed):
        live = [entry for entry in here if entry.place.status != "stale" and not entry.member.suppressed]
        taken: set[tuple[Entry, Source]] = set()
        for a, b, found in best_links(candidates(live, knowledge, across_runs=True), live, knowledge):
            old, new = (a, b) if b.member.source in later.get(a.member.source, ()) else (b, a)
            follows = new.member.source in later.get(old.member.source, ())
            if found.sure and follows and old not in gone and (new, old.member.source) not in taken:
                taken.add((new, old.member.source))
                gone[old] = Repeated(f"a later review repeats it as {new.id}")
        versions = _Versions(snapshot)
        for entry in here:
            reviews = () if entry in gone else later.get(entry.member.source, ())
            if review := next((each for each in reviews if versions.changed_for(each, entry)), None):
                gone[entry] = ChangedAndReviewed(
                    f"its file changed, and the review of {review.captured_at} does not repeat it"
                )
    return gone


def made_good(sources: Sequence[Source], members: Iterable[Member]) -> dict[Source, Source]:
    """Each failed run whose work a later, complete one has done, and that one. Its findings still count."""
    if not any(source.failures for source in sources):
        return {}
    return {old: news[0] for old, news in _later_reviews(members, sources).items() if old.failures}


class _Versions:
    """One file, as each review saw it and as it is judged."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read: Callable[..., bytes | None] = cache(_read)
        self._now, self._bare = cache(snapshot.tree.read), cache(_bare)

    def changed_for(self, review: Source, entry: Entry) -> bool:
        """Whether `review` saw the entry's file changed, in a way that the judged code shares."""
        member, place, snapshot = entry.member, entry.place, self._snapshot
        old, new = member.commit and snapshot.history(member.commit), _seen_by(review, snapshot)
        if not (place.path and old and new):
            return False
        before, after = (self._read(each, place.path, member.path) for each in (old, new))
        if before == after:
            return False
        if place.status == "stale":
            return True
        # The change may be uncommitted, left out of this push, or reverted.
        if after is None or (place.exists and before == self._now(place.path)):
            return False
        code = squash(place.code or "")
        if code in self._bare(before) and code not in self._bare(after):
            return False
        # A drop that names only HEAD says nothing about the edits on top of it, which the older one saw.
        head = member.source.commit and snapshot.history(member.source.commit)
        return not (head and after == self._read(head, place.path, member.path))


def _read(history: History, path: str, cited: str | None) -> bytes | None:
    """By either name, since a rename alone is no change."""
    content = history.tree.read(path)
    return history.tree.read(cited) if content is None and cited else content


def _bare(content: bytes | None) -> str:
    return squash((content or b"").decode("utf-8", "replace"))


def _seen_by(source: Source, snapshot: Snapshot) -> History | None:
    """The code that a run saw, with what was uncommitted then if this clone has that."""
    commits = (text_of(facts_of(source.run).get("seen")), source.commit)
    return next(filter(None, (snapshot.history(commit) for commit in commits if commit)), None)


def _rerun_tests(
    entries: Sequence[Entry], sources: Sequence[Source], snapshot: Snapshot
) -> dict[Entry, Evidence]:
    """`review` runs the whole suite whatever its scope, and a test run forgets nothing: the latest stands.

    So does the latest on the very code that is judged, whatever came of other code since.
    """
    runs = {
        source: moment
        for source in sources
        if (source.format, source.tool) == ("review", "tests")
        and not source.failures
        and (moment := _moment(source.captured_at))
    }
    if len(runs) < 2:
        return {}
    here = [when for run, when in runs.items() if (seen := _seen_by(run, snapshot)) and not seen.touched()]
    standing = (max(runs.values()), max(here, default=None))
    earlier = {source for source, moment in runs.items() if moment not in standing}
    return {
        entry: RunAgain("a later review ran the tests again")
        for entry in entries
        if entry.member.source in earlier
    }


def _later_reviews(members: Iterable[Member], sources: Sequence[Source]) -> dict[Source, list[Source]]:
    series: dict[tuple[str, str], list[tuple[datetime, Source]]] = defaultdict(list)
    for source in sources:
        if moment := _moment(source.captured_at):
            # `review` reports its intent step only when that fails, and never takes it without state-bug.
            slug = "state-bug" if (source.format, source.tool) == ("review", "intent") else source.slug
            series[slug, source.target or ""].append((moment, source))
    repeated = [reviews for reviews in series.values() if len(reviews) > 1]
    broken = {member.source for member in members if member.malformed} if repeated else set()
    return {
        old: news
        for reviews in repeated
        for then, old in reviews
        if (news := [new for now, new in reviews if now > then and new not in broken and _covers(new, old)])
    }


def _covers(new: Source, old: Source) -> bool:
    """A run without the agent has not done the work of one with it."""
    return not new.failures and bool(
        facts_of(old.run).get("no_agent") or not facts_of(new.run).get("no_agent")
    )


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
