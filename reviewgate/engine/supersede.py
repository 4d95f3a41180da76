"""Gather the evidence that a later review by the same reviewer replaces an earlier finding or failure.

Silence alone is no evidence, because a reviewer may miss on unchanged code what it saw before.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe import best_links
from reviewgate.engine.dedupe.candidates import by_file, candidates
from reviewgate.model.evidence import ChangedAndReviewed, Evidence, Repeated, RunAgain
from reviewgate.model.member import Member, Source, parse_moment
from reviewgate.model.placement import TOP
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.model.snapshot import Snapshot
from reviewgate.sarif.access import facts_of

if TYPE_CHECKING:
    from reviewgate.engine.changes import Changes

Series = list[list[Source]]
"""One reviewer's runs on one target, oldest first. Those of one moment stand together."""


def superseded(
    entries: Sequence[Entry],
    sources: Sequence[Source],
    excluded: Mapping[Entry, Evidence],
    snapshot: Snapshot,
    matches: MatchCache,
) -> dict[Entry, Evidence | None]:
    """The evidence for each entry that a later, complete review replaces. It is None if one is only silent.

    `excluded` has the entries that leave the count anyway, and so cannot stand in for one that does not.
    """
    every = _series(sources)
    if not every:
        return {}
    from reviewgate.engine.changes import Changes

    changes, order = Changes(snapshot), {entry: index for index, entry in enumerate(entries)}
    broken = {entry.member.source for entry in entries if entry.member.malformed}
    held: dict[Source, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.member.malformed:
            held[entry.member.source].append(entry)
    found: dict[Entry, Evidence] = {}
    unrepeated: set[Entry] = set()
    for series in every:
        waiting: list[Entry] = []
        for runs in series:
            for review in (run for run in runs if run not in broken):
                earlier = [e for e in waiting if e not in found and _speaks_for(review, e)]
                repeats = dict(_repeats(earlier, held[review], order, matches))
                failed = {entry.member.test for entry in held[review]}
                cited = {
                    (each.place.path, each.place.line_start)
                    for each in held[review]
                    if each.member.prose and each.place.line_start and not each.member.suppressed
                }
                serious: dict[str | None, list[Entry]] = defaultdict(list)
                for entry in earlier:
                    if entry.severity in ("critical", "high"):
                        serious[entry.place.path].append(entry)
                for entry in earlier:
                    if entry.member.test not in failed and _is_left_out(entry, review, changes):
                        unrepeated.add(entry)
                    elif evidence := _replaced(
                        entry, review, repeats.get(entry), excluded, changes, serious, cited
                    ):
                        found[entry] = evidence
                    elif entry not in repeats:
                        unrepeated.add(entry)
            waiting = [e for e in waiting if e not in found] + [e for run in runs for e in held[run]]
    return {**dict.fromkeys(unrepeated), **found}


def retried_runs(sources: Sequence[Source], members: Iterable[Member]) -> dict[Source, Source]:
    """Each failed run whose work a later, complete one has done, and that one. Its findings still count."""
    if not any(source.failures for source in sources):
        return {}
    broken = {member.source for member in members if member.malformed}
    found = {}
    for series in _series(sources):
        for index, runs in enumerate(series):
            for old in (run for run in runs if run.failures):
                later = (new for each in series[index + 1 :] for new in each)
                if new := next((new for new in later if new not in broken and _covers(new, old)), None):
                    found[old] = new
    return found


def _replaced(
    entry: Entry,
    review: Source,
    repeat: Entry | None,
    excluded: Mapping[Entry, Evidence],
    changes: "Changes",
    serious: Mapping[str | None, list[Entry]],
    cited: Collection[tuple[str | None, int | None]],
) -> Evidence | None:
    """`serious` has, by file, the earlier critical and high entries. The review faults the `cited` lines."""
    member, place = entry.member, entry.place
    if repeat and _stands_in(repeat, entry, excluded):
        return Repeated(f"a later review repeats it as {repeat.id}")
    if member.test in review.skipped:
        return None
    if member.test in review.passed or _is_test_suite(review):
        again = "the test passes in a later run" if member.test else "a later review ran the tests again"
        return None if changes.undone(member.source, review) else RunAgain(again)
    ran = not (repeat or member.prose) and place.path in review.examined
    if ran and not changes.undone(member.source, review, place.path):
        return RunAgain(f"reviewgate ran the tool on its file again, at {review.captured_at}")
    if not repeat and entry.severity in ("critical", "high") and facts_of(review.run).get("undecided"):
        return None
    if not member.path:
        changed, what = changes.anywhere(member.source, review), "code changed"
    elif repeat or entry.severity in ("critical", "high"):
        # A reviewer who still faults the line, in any words, has not called it fixed by a neighbour's fix.
        own = bool(repeat and not repeat.member.suppressed) or (place.path, place.line_start) in cited
        others = (e for e in serious.get(place.path, ()) if e is not entry and (own or e not in excluded))
        beside = (each for each in others if each.member.source is member.source)
        changed, what = changes.near(entry, review, beside, own=own), "code near it changed"
    else:
        changed, what = changes.in_file(entry, review), "its file changed"
    if not changed:
        return None
    said = f"has it as {repeat.id}" if repeat else "does not repeat it"
    return ChangedAndReviewed(f"{what}, and the review of {review.captured_at} {said}")


def _is_left_out(entry: Entry, review: Source, changes: "Changes") -> bool:
    """Whether a failed test that the run does not list is still written, and has not passed by a new name."""
    test = entry.member.test
    if not test or test in review.passed:
        return False
    name = _own_name(test)
    if any(_own_name(each) == name for each in review.passed - entry.member.source.passed):
        return False
    # A title follows those of its groups, which the code holds apart from it.
    words = name.split()
    titles = "|".join(re.escape(" ".join(words[start:])) for start in range(min(len(words), 50)))
    written = (
        rf"""(?:it|test)[\w.]*[( ]\s*["'`](?:{titles})["'`]""" if words[1:] else rf"\b{titles}\s*[(\"'`]"
    )
    return bool(name) and changes.is_written(written, entry, re.split(r"[.$:/\\]+", test))


def _own_name(test: str) -> str:
    """Return a test's name without its module, class, parameters and subtests."""
    bare = re.sub(r"(?s)(?<=\w)[\[(].*|(\bTest\w+)/.*", r"\1", test)
    return test if " " in bare else re.split(r"[.:/]", bare)[-1]


def _stands_in(new: Entry, old: Entry, excluded: Mapping[Entry, Evidence]) -> bool:
    """A repeat on unchanged code never makes a finding count for less."""
    counts = new not in excluded or type(excluded[new]) is type(excluded.get(old))
    return counts and SEVERITY_RANK[new.severity] <= SEVERITY_RANK[old.severity]


def _repeats(
    earlier: list[Entry], later: list[Entry], order: Mapping[Entry, int], matches: MatchCache
) -> Iterator[tuple[Entry, Entry]]:
    """Each earlier entry that a later one repeats. A later one repeats at most one of each earlier run."""
    if not (earlier and later):
        return
    new_ones, matched = set(later), set[Entry]()
    taken: set[tuple[Entry, Source]] = set()
    for here in by_file(sorted([*earlier, *later], key=order.__getitem__)):
        pairs = candidates(here, matches, across_runs=True)
        across = ((a, b) for a, b in pairs if (a in new_ones) != (b in new_ones))
        for a, b, link in best_links(across, here, matches):
            old, new = (a, b) if b in new_ones else (b, a)
            alike = (old.place.status == "stale") == (new.place.status == "stale")
            if link.sure and alike and old not in matched and (new, old.member.source) not in taken:
                matched.add(old)
                taken.add((new, old.member.source))
                yield old, new


def _series(sources: Sequence[Source]) -> list[Series]:
    dated: dict[tuple[str, str], list[tuple[datetime, Source]]] = defaultdict(list)
    for source in sources:
        if moment := parse_moment(source.captured_at):
            # `review` reports its intent step only when that fails, and never takes it without state-bug.
            slug = "state-bug" if (source.format, source.tool) == ("review", "intent") else source.slug
            dated[slug, "" if _is_test_suite(source) else source.target or ""].append((moment, source))
    return [
        [[run for _, run in same] for _, same in groupby(sorted(runs, key=_when), _when)]
        for runs in dated.values()
        if len(runs) > 1
    ]


def _when(dated: tuple[datetime, Source]) -> datetime:
    return dated[0]


def _is_test_suite(source: Source) -> bool:
    """`review` runs the whole suite, whatever its scope."""
    return (source.format, source.tool) == ("review", "tests")


def _speaks_for(review: Source, entry: Entry) -> bool:
    """The review of one package of a monorepo says nothing about another."""
    if not _covers(review, entry.member.source):
        return False
    if entry.place.root in (None, TOP):
        return True
    folders = review.folders
    own = [f"{each}/" for each in (folders.current, folders.report) if each]
    return not own or (entry.place.path or "").startswith(tuple(own))


def _covers(new: Source, old: Source) -> bool:
    """A run without the agent has not done the work of one with it."""
    return not new.failures and (old.no_agent or not new.no_agent)
