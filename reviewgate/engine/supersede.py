"""Let a newer review by the same reviewer replace older findings, where that is safe."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from reviewgate.engine.candidates import candidates
from reviewgate.engine.dedupe import best_links
from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.neighbours import by_file
from reviewgate.model.member import Source
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot


def superseded(
    entries: Sequence[Entry], sources: Sequence[Source], snapshot: Snapshot, knowledge: Knowledge
) -> dict[Entry, str]:
    """The findings that a later, complete review repeats, or whose file changed before it, with the reason.

    Silence alone clears nothing: a forgetful reviewer may miss on unchanged code what it saw before.
    """
    later, gone = _later_reviews(entries, sources), _rerun_tests(entries, sources)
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
                gone[old] = f"a later review repeats it as {new.id}"
        for entry in here:
            if entry not in gone and (
                review := _saw_change(entry, later.get(entry.member.source, ()), snapshot)
            ):
                gone[entry] = f"its file changed, and the review of {review.captured_at} does not repeat it"
    return gone


def _rerun_tests(entries: Sequence[Entry], sources: Sequence[Source]) -> dict[Entry, str]:
    """`review` runs the whole suite whatever its scope, and a test run forgets nothing: the latest stands."""
    runs = {
        source: moment
        for source in sources
        if (source.format, source.tool) == ("review", "tests")
        and not source.failures
        and (moment := _moment(source.captured_at))
    }
    latest = max(runs.values(), default=None)
    earlier = {source for source, moment in runs.items() if moment != latest}
    reason = "a later review ran the tests again"
    return {entry: reason for entry in entries if entry.member.source in earlier} if earlier else {}


def _saw_change(entry: Entry, reviews: Sequence[Source], snapshot: Snapshot) -> Source | None:
    path, commit = entry.place.path, entry.member.commit
    if not (path and commit):
        return None
    return next(
        (new for new in reviews if new.commit and snapshot.file_changed(path, commit, new.commit)), None
    )


def _later_reviews(entries: Sequence[Entry], sources: Sequence[Source]) -> dict[Source, list[Source]]:
    series: dict[tuple[str, str], list[tuple[datetime, Source]]] = defaultdict(list)
    for source in sources:
        if moment := _moment(source.captured_at):
            series[source.slug, source.target or ""].append((moment, source))
    repeated = [reviews for reviews in series.values() if len(reviews) > 1]
    broken = {entry.member.source for entry in entries if entry.member.malformed} if repeated else set()
    return {
        old: news
        for reviews in repeated
        for then, old in reviews
        if (news := [new for now, new in reviews if now > then and not new.failures and new not in broken])
    }


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
