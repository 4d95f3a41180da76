"""Link prose findings that have the same cause in different places."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, islice

from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.sameness import gap
from reviewgate.model.report import Entry

MOST = 10
_WORDS = 6
_WINDOW = 5


def relate(survivors: Sequence[Entry], knowledge: Knowledge) -> dict[Entry, tuple[str, ...]]:
    """For each prose finding, the ids of up to ten others whose claims mean the same."""
    by_claim: dict[str, list[Entry]] = defaultdict(list)
    for entry in survivors:
        if entry.member.prose:
            by_claim[entry.member.claim].append(entry)
    texts = list(by_claim)
    alike = _alike(texts, knowledge) if len(texts) > 1 else {}
    related = {}
    for index, text in enumerate(texts):
        kin = chain(by_claim[text], *(by_claim[texts[other]] for other in alike.get(index, ())))
        nearest = list(islice(kin, 3 * MOST))
        if len(nearest) > 1:
            for entry in by_claim[text]:
                others = (other.id for other in nearest if other is not entry and _apart(entry, other))
                related[entry] = tuple(islice(others, MOST))
    return related


def _apart(a: Entry, b: Entry) -> bool:
    return a.place.path != b.place.path or a.member.section != b.member.section or gap(a.place, b.place) != 0


def _alike(texts: list[str], knowledge: Knowledge) -> dict[int, list[int]]:
    """Each claim is compared with the few earlier ones that share most of its telling words."""
    from reviewgate.matching.claims import compare_claims

    postings: dict[str, list[int]] = defaultdict(list)
    alike: dict[int, list[int]] = defaultdict(list)
    budget = MOST if len(texts) < 100 else 2
    for index, text in enumerate(texts):
        claim = knowledge.claim(text)
        words = claim.keys if len(texts) < 100 else claim.keys[:_WORDS]
        votes = Counter(chain.from_iterable(postings[word][-_WINDOW:] for word in words))
        for other, count in votes.most_common(budget):
            if count >= min(2, len(words)) and compare_claims(claim, knowledge.claim(texts[other])).same:
                alike[index].append(other)
                alike[other].append(index)
        for word in words:
            postings[word].append(index)
    return alike
