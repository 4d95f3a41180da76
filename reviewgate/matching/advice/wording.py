"""How two findings are worded, as patterns that the scorer has learned a weight for.

Each pattern is read from one finding against the other, and then the other way round.
"""

from collections.abc import Callable, Iterable, Iterator

from reviewgate.matching.advice.leanings import pulls
from reviewgate.matching.advice.reading import Advice
from reviewgate.matching.advice.tables import lexicon

Wording = dict[str, set[str]]
"""By family, the patterns that a pair shows."""


def _words(a: Advice, b: Advice) -> list[str]:
    """Such as "should" in a fix, which marks someone who takes a side."""
    return [f"{word.role} {'`' if word.code else word.stem}" for word in a.words]


def _manners(a: Advice, b: Advice) -> list[str]:
    """The sort of one fix with that of the other."""
    return [f"{one} {other}" for one in a.traits for other in b.traits]


def _replies(a: Advice, b: Advice) -> list[str]:
    """The manner of one fix with each word of the other."""
    return [f"{manner} {word.stem}" for word in b.words if word.part == "f" for manner in a.traits]


def _tones(a: Advice, b: Advice) -> list[str]:
    """The manner of a fix with each of its own words."""
    return _replies(a, a)


def _echoes(a: Advice, b: Advice) -> list[str]:
    """The words that both use, however small."""
    theirs = {(word.part, word.stem) for word in b.words}
    return [
        f"{word.part}{part} {'`' if word.code else word.stem}"
        for word in a.words
        for part in "fc"
        if (part, word.stem) in theirs
    ]


def _mentions(a: Advice, b: Advice) -> Iterator[str]:
    """Which words the other finding shares or lacks, and what stands before them."""
    for word in a.words:
        if word.term:
            state = f"{word.part}{'=' if word.term in b.places else '*'}"
            yield from (
                f"{state} {word.stem}",
                f"{state} {word.before} _",
                f"{state} {word.role} {word.code:d}",
            )


def _treatments(a: Advice, b: Advice) -> Iterator[str]:
    """What each does to a thing that both mention, such as "add" against "remove"."""
    verbs = lexicon().verbs
    for word in a.words:
        if other := b.places.get(word.term):
            yield f"{word.role}{word.code:d} {other.role}{other.code:d}"
            yield f"{word.role} {word.verb} {other.role}"
            if word.part == other.part == "f":
                agree = "=" if word.role == other.role else "*"
                yield " ".join([agree, *sorted([word.verb, other.verb])])
                yield " ".join(
                    [agree, "kinds", *sorted([verbs.get(word.verb, ""), verbs.get(other.verb, "")])]
                )


def _slots(a: Advice, b: Advice) -> Iterator[str]:
    """Places where the two put different words, as in "the read timeout" and "the connect timeout"."""
    ours = [word for word in a.words if word.term and word.term not in b.places]
    for other in b.words:
        if not other.term or other.term in a.places:
            continue
        for word in ours:
            if word.part == other.part and (word.before == other.before or word.after == other.after):
                side, beside = ("<", word.before) if word.before == other.before else (">", word.after)
                topical = word.term in a.topic and other.term in b.topic
                yield f"{word.part}{side} {beside}"
                yield f"{word.part}{side} {topical:d}{word.code and other.code:d}{beside in a.places:d}"


def _tugs(a: Advice, b: Advice) -> list[str]:
    """The dimensions on which the two pull apart or together, since some tell more than others."""
    tugs = pulls(a.leanings.overall, b.leanings.overall)
    return [f"{name} {pull > 0:d}{abs(pull) > 0.75:d}" for name, pull in tugs.items()]


def _poles(a: Advice, b: Advice) -> Iterator[str]:
    """The directions of one fix, alone and with the manner and directions of the other."""
    for pole in a.leanings.poles:
        yield pole
        yield from (f"{pole} {other}" for other in (*b.traits, *b.leanings.poles))


FAMILIES: dict[str, Callable[[Advice, Advice], Iterable[str]]] = {
    "words": _words,
    "manners": _manners,
    "replies": _replies,
    "tones": _tones,
    "echoes": _echoes,
    "mentions": _mentions,
    "treatments": _treatments,
    "slots": _slots,
    "tugs": _tugs,
    "poles": _poles,
}


def read_wording(a: Advice, b: Advice) -> Wording:
    """The patterns of a pair, which are the same in either order."""
    return {name: {*family(a, b), *family(b, a)} for name, family in FAMILIES.items()}
