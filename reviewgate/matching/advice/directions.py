"""Find the directions that a finding asks for, such as inline or extract, and which words it rejects."""

from functools import cache
from itertools import compress, count
from math import copysign

import msgspec

from reviewgate.matching.advice.tokens import Token, lexicon, read_sections, stem, stems

Direction = dict[str, float]
"""Each dimension has a value that is positive for its first pole and negative for its second."""

AMOUNT = "raise-vs-lower"
KEEPING = "keep-vs-delete"
"""Nearly every fix has a value on this dimension, so it is weighed apart from the others."""
HINT = 0.4
"""A word that often means something else gets this weight."""
MAX_POLES = 3

_RATES = stems("rate frequency often frequently")
_OCCASIONS = stems("when if on for here instead there early immediately")
_UNCOUNTED = frozenset({"the", "a", "an", "it", "this", "that", "them", "be"})
_AS_NOUN = {"remov": ("the", "a"), "drop": ("the", "a"), "helper": ("the", "this", "that")}
"""After these articles a word names a thing, and asks for nothing."""
_PARTICLES = frozenset({"up", "down", "out", "outsid", "off", "back", "away", "through"})

_Index = dict[str, dict[str, dict[str, float]]]
"""An index maps the first word of a cue, and then the rest, to the cue's value on each dimension."""


class Directions(msgspec.Struct, frozen=True):
    """The directions of one finding."""

    asked: Direction
    """The words of the fix ask for this direction."""
    needed: Direction
    """The complaints of the claim call for this direction."""
    overall: Direction
    """This combines both, and points away from the state that the claim describes."""
    poles: list[str]
    """These are the clearest directions of the fix, each as a dimension with a sign."""
    picks: dict[str, set[float]]
    """This maps each family to the numbers of the alternatives that the fix asks for."""


def _enter(index: _Index, cues: str, name: str, value: float) -> None:
    for cue in cues.split():
        first, _, rest = cue.partition("+")
        rest = rest and " ".join(map(stem, rest.split("+")))
        index.setdefault(stem(first), {}).setdefault(rest, {}).setdefault(name, value)


@cache
def _indexes() -> tuple[_Index, _Index, _Index]:
    """Return the words of the poles, the complaints, and the alternatives."""
    asking: _Index = {}
    complaining: _Index = {}
    picking: _Index = {}
    for dimension, entries in read_sections("directions.txt").items():
        first = next(iter(entries))
        for key, cues in entries.items():
            role, _, pole = key.rpartition(" ")
            value = (HINT if role == "hints" else 1) * (1 if pole == first else -1)
            _enter(complaining if role == "needs" else asking, cues, dimension, value)
    for family, members in read_sections("alternatives.txt")["alternatives"].items():
        for number, cues in enumerate(members.split(",")):
            _enter(picking, cues, family, number)
    return asking, complaining, picking


def direction_terms(tokens: list[Token]) -> list[str]:
    """Return the terms that give a direction, and so do not say which thing is meant."""
    directing = _directing()
    return [word for token in tokens if token.stem in directing for word in token.terms]


@cache
def _directing() -> frozenset[str]:
    alone = {word: cues[""].values() for word, cues in _indexes()[0].items() if "" in cues}
    return frozenset(word for word, values in alone.items() if max(map(abs, values)) > HINT)


def _throws(rest: list[Token]) -> bool:
    """Return whether "raise" before these words throws, and does not increase."""
    if not rest or rest[0].stem in _OCCASIONS:
        return True
    named_class = bool(rest[0].name) and rest[0].text[0].isupper() and not rest[0].text.isupper()
    failure = named_class or any(token.stem in ("error", "exception") for token in rest[:4])
    return failure and not any(token.stem in ("to", "abov") for token in rest[:5])


def _words(tokens: list[Token], signs: list[int]) -> tuple[list[str], list[int]]:
    """Return the words that cues are matched with, and their signs."""
    asking = _indexes()[0]
    words, kept = [], []
    for at, token in enumerate(tokens):
        word, sign = token.stem, signs[at]
        if word in _UNCOUNTED:
            continue
        if word in _AS_NOUN and at and tokens[at - 1].stem in _AS_NOUN[word]:
            sign = 0
        if word == "rais" and _throws(tokens[at + 1 : at + 6]):
            word = "throw"
        elif word.startswith("un") and word not in asking and word[2:] in asking:
            word, sign = word[2:], -sign
        words.append(word)
        kept.append(sign)
    return words, kept


def _hits(index: _Index, words: list[str], signs: list[int]) -> list[tuple[str, float, int]]:
    """Return each cue's name, value and sign. Of the cues that start at one word, the longest counts."""
    hits = []
    for at in compress(count(), map(index.__contains__, words)):
        if not signs[at]:
            continue
        cues, meanings = index[words[at]], None
        if len(cues) > 1 or "" not in cues:
            rest = words[at + 1 : at + 6]
            meanings = cues.get(" ".join(rest[:2])) or cues.get(rest[0]) if rest else None
            if not meanings and not _PARTICLES.isdisjoint(rest):
                meanings = cues.get(next(filter(_PARTICLES.__contains__, rest)).replace("outsid", "out"))
        if meanings := meanings or cues.get(""):
            for name, value in meanings.items():
                hits.append((name, value, signs[at]))
    return hits


def dimensions_of(fix: list[Token]) -> set[str]:
    """Return the dimensions and the families of alternatives that a fix touches, whichever way."""
    asking, _, picking = _indexes()
    said = _words(fix, [1] * len(fix))
    clear = {name for name, value, _ in _hits(asking, *said) if abs(value) > HINT and name != KEEPING}
    return clear.union([family for family, _, _ in _hits(picking, *said)])


def _direction_of(hits: list[tuple[str, float, int]]) -> Direction:
    direction: Direction = {}
    for name, value, sign in hits:
        direction[name] = direction.get(name, 0) + value * sign
    return direction


def read_directions(
    fix: list[Token], signs: list[int], claim: list[Token], wishes: list[int], step: int
) -> Directions:
    """Return a finding's directions, given the signs of its tokens and the way it moves a number."""
    asking, complaining, picking = _indexes()
    needless = lexicon().classes["needless"]
    # "Remove the redundant check" does not ask to keep anything.
    said = _words(fix, [0 if s < 0 and t.stem in needless else s for t, s in zip(fix, signs, strict=True)])
    claimed = _words(claim, wishes)
    asked = _direction_of(_hits(asking, *said))
    if AMOUNT in asked and not _RATES.isdisjoint(said[0]):
        asked[AMOUNT] *= -1  # A lower rate is a longer interval.
    if step:
        asked[AMOUNT] = asked.get(AMOUNT, 0) + step
    needed = _direction_of(_hits(complaining, claimed[0], [1] * len(claimed[0])))
    implied = _direction_of(_hits(asking, *claimed))
    overall = dict(asked)
    for direction, share in ((needed, 0.5), (implied, 0.3)):
        for name, value in direction.items():
            overall[name] = overall.get(name, 0) + share * value
    picks: dict[str, set[float]] = {}
    for family, number, sign in _hits(picking, *said):
        if sign > 0:
            picks.setdefault(family, set()).add(number)
    clearest = sorted(asked, key=lambda name: -abs(asked[name]))[:MAX_POLES]
    poles = [f"{'+' if asked[name] > 0 else '-'}{name}" for name in clearest if abs(asked[name]) > HINT]
    return Directions(asked, needed, overall, poles, picks)


def pulls(one: Direction, other: Direction) -> Direction:
    """Return how far two directions are opposed on each dimension. Agreement is negative."""
    if one.keys().isdisjoint(other):
        return {}
    return {
        name: copysign((min(abs(value), 1.5) * min(abs(other[name]), 1.5)) ** 0.5, -value * other[name])
        for name, value in one.items()
        if name in other
    }


def other_picks(one: Directions, other: Directions) -> list[str]:
    """Return the families from which the two fixes pick different members."""
    return [name for name, picks in one.picks.items() if picks.isdisjoint(other.picks.get(name, picks))]


_ENDS = frozenset({".", ";", ":", "!", "?", ",", "but", "then", "so", "(", ")"})
_SWAPS = frozenset({"replac", "swap", "substitut", "trad"})
_PARTING = frozenset({"tak", "turn", "switch", "leav", "clear", "cut"})
_AWAY = frozenset({"out", "outsid", "off"})
_GOALS = frozenset({"with", "for", "to", "infavorof", "by"})
_PLACES = frozenset({"from", "in", "on", "around", "insid"}) | _AWAY
_LINKS = frozenset({"is", "are", "can", "could", "should", "seem", "look"})


def _clauses(tokens: list[Token]) -> list[list[Token]]:
    """Return the text, cut wherever the reach of a negation ends."""
    verbs, fillers = lexicon().verbs, lexicon().classes["filler"]
    stretches = []
    start = 0
    for end, token in enumerate(tokens[:-1], 1):
        joins = token.stem == "and" and (tokens[end].stem in verbs or tokens[end].stem in fillers)
        names = token.stem == ":" and tokens[end].code  # As in "Remove unused import: `os`".
        if (joins or token.stem in _ENDS) and not (token.code or names):
            stretches.append(tokens[start:end])
            start = end
    return [*stretches, tokens[start:]]


def _dismissed(words: list[str]) -> int:
    """Return the length of the subject in "X can go" or "X is not needed"; 0 for other sentences."""
    at = next((at for at, word in enumerate(words) if word in _LINKS), 0)
    if not at:
        return 0
    known = lexicon()
    rest = [word for word in words[at + 1 : at + 5] if word not in _ENDS]
    gone = any(
        (word in known.classes["needless"] and (word != "go" or word == rest[-1]))
        or known.verbs.get(word) == "remove"
        for word in rest[:3]
    )
    if "not" in rest:
        return 0 if gone or known.classes["approval"].isdisjoint(rest[:3]) else at
    return at if gone else 0


@cache
def _takers() -> frozenset[str]:
    """Return the words for which `_takes_away` may hold."""
    return _PARTING.union(
        _SWAPS, ["from"], [word for word, kind in lexicon().verbs.items() if kind == "remove"]
    )


def _takes_away(words: list[str], at: int) -> bool:
    """Return whether this word removes what follows, as in "drop X", "swap X for Y" or "turn X off"."""
    word = words[at]
    if word in _PARTING and not _AWAY.isdisjoint(words[at + 1 : at + 6]):
        return True
    if lexicon().verbs.get(word) == "remove":
        return "to" not in words[at + 1 : at + 4] and not (at and words[at - 1] in ("the", "a"))
    return word in _SWAPS or (word == "from" and "to" in words[at:])


def _switched_off(tokens: list[Token], at: int) -> bool:
    """Return whether a piece of code denies this word, as `no-store` and `ssr: false` do."""
    code = tokens[at].code
    if at and tokens[at - 1].code == code and tokens[at - 1].stem == "no":
        return True
    return any(t.code == code and t.stem in ("fals", "off", "never") for t in tokens[at + 1 : at + 3])


def _clause_signs(tokens: list[Token]) -> list[int]:
    classes = lexicon().classes
    deniers, reasons, conditions = classes["denier"], classes["reason"], classes["condition"]
    words = ["" if token.code else token.stem for token in tokens]
    takers = _takers()
    signs: list[int] = []
    sign, taking, aside = 1, False, False
    for at, word in enumerate(words):
        if word in reasons or (word in conditions and (word != "onc" or "is" in words[at:])):
            aside = True
        elif word in ("insteadof", "without"):
            sign, taking, aside = -1 if word == "insteadof" else -sign, False, False
        elif (
            (word in deniers and words[at + 1 : at + 2] != ["els"])
            or (word == "over" and "prefer" in words[:at])
            or (word == "outsid" and "keep" in words[:at])
        ):
            sign = -sign
        elif taking and word in _GOALS:
            taking = False
        elif taking and word in _PLACES:
            aside = True
        denied = (at > 0 and words[at - 1] == "non") if word else _switched_off(tokens, at)
        signs.append(0 if aside else -sign if taking != denied else sign)
        taking = taking or (word in takers and _takes_away(words, at))
    subject = _dismissed(words)
    return [-1] * subject + signs[subject:]


def fix_signs(tokens: list[Token]) -> list[int]:
    """Return 1 for each token that a fix asks for, -1 for each that it rejects, and otherwise 0."""
    return [sign for stretch in _clauses(tokens) for sign in _clause_signs(stretch)]


def claim_signs(tokens: list[Token]) -> list[int]:
    """Return -1 for each token that says what is wrong, and 1 for each that says what is needed."""
    deniers = lexicon().classes["denier"]
    signs = []
    required = denied = False
    for token in tokens:
        word = token.stem
        if word in _ENDS:
            required = denied = False
        elif word in ("should", "need", "expect", "want"):
            required = True
        elif word in deniers or word in ("missing", "lack"):
            denied = True
        signs.append(1 if required != denied else -1)
    return signs
