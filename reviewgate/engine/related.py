"""Link prose findings that state one cause in different places. A link bears on no verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.compare import LEAST_OVERLAP, gap
from reviewgate.model.report import Entry

MOST = 10
_MANY = 1000
"""From this many claims up, links rest on shared terms alone, because parsing every claim is slow."""
_SHARED = 0.45
_WINDOW = 5


def relate(survivors: Sequence[Entry], matches: MatchCache) -> dict[Entry, tuple[str, ...]]:
    """Find for each prose finding the ids of up to ten others whose claims mean the same."""
    by_claim: dict[str, list[Entry]] = defaultdict(list)
    for entry in survivors:
        if entry.member.prose:
            by_claim[entry.member.claim].append(entry)
    texts = list(by_claim)
    alike: dict[int, list[int]] = defaultdict(list)
    for one, other in _candidates(texts, matches) if len(texts) > 1 else ():
        if _mean_the_same(texts[one], texts[other], matches, len(texts) >= _MANY):
            alike[one].append(other)
            alike[other].append(one)
    related = {}
    for index, text in enumerate(texts):
        if index in alike or len(by_claim[text]) > 1:
            kin = chain(by_claim[text], *[by_claim[texts[other]] for other in alike.get(index, ())])
            nearest = list(islice(kin, 3 * MOST))
            for entry in by_claim[text]:
                others = (other.id for other in nearest if other is not entry and _apart(entry, other))
                related[entry] = tuple(islice(others, MOST))
    return related


def _apart(a: Entry, b: Entry) -> bool:
    return a.place.path != b.place.path or a.member.section != b.member.section or gap(a.place, b.place) != 0


def _candidates(texts: list[str], matches: MatchCache) -> Iterator[tuple[int, int]]:
    """Pair each claim with the few earlier ones that share most of its rarer terms."""
    outlines = list(map(matches.outline, texts))
    counts = Counter(chain.from_iterable(outlines))
    rarity = {term: n for n, (_, term) in enumerate(sorted((n, term) for term, n in counts.items() if n > 1))}
    shared = frozenset(rarity)
    most_terms, budget = (4, 2) if len(texts) >= _MANY else (40, MOST)
    postings: dict[str, list[int]] = defaultdict(list)
    for index, outline in enumerate(outlines):
        votes: dict[int, int] = {}
        for term in sorted(outline & shared, key=rarity.__getitem__)[:most_terms]:
            earlier = postings[term]
            for other in earlier[-_WINDOW:]:
                votes[other] = votes.get(other, 0) + 1
            earlier.append(index)
        for other in sorted(votes, key=votes.__getitem__, reverse=True)[:budget]:
            yield index, other


def _mean_the_same(ours: str, theirs: str, matches: MatchCache, roughly: bool) -> bool:
    overlap = matches.overlap(ours, theirs)
    if roughly or overlap < LEAST_OVERLAP:
        return overlap >= _SHARED
    from reviewgate.matching.claims import compare_claims

    return compare_claims(matches.claim(ours), matches.claim(theirs)).same
