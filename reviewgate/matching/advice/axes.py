"""The axes in `data/`, and finding their phrases in a clause."""

from functools import cache

import msgspec

from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.tables import read_sections, stem, stems
from reviewgate.matching.advice.tokens import term

MAX_GAP = 6


class Axis(msgspec.Struct, frozen=True):
    """A question with answers that exclude each other."""

    nature: str
    about: frozenset[str]
    named: bool
    single: bool
    remedies: bool
    prevails: str
    needs: frozenset[str]


class Cue(msgspec.Struct, frozen=True):
    """A phrase found in a clause."""

    axis: Axis
    pole: str
    places: tuple[int, ...]


class _Phrase(msgspec.Struct, frozen=True):
    axis: Axis
    pole: str
    verb_only: bool
    rest: tuple[tuple[int, frozenset[str]], ...]
    """For each word after the first: how many others may come before it, and its choices."""


@cache
def _sections() -> dict[str, dict[str, str]]:
    return read_sections("axes.txt") | read_sections("choices.txt")


@cache
def _choices(slot: str) -> frozenset[str]:
    if slot.startswith("||") or slot.isalpha():
        return frozenset({stem(slot)})
    words = [_sections()["lists"][word[1:]] if word[0] == "@" else word for word in slot.split("|")]
    return stems(" ".join(words))


@cache
def _index() -> dict[str, list[tuple[Axis, str, str]]]:
    """The unparsed phrases by first word: a run needs few of them."""
    index: dict[str, list[tuple[Axis, str, str]]] = {}
    for nature, entries in _sections().items():
        if nature == "lists":
            continue
        flags = entries.get("flags", "")
        about, needs = (frozenset(map(term, stems(entries.get(key, "")))) for key in ("about", "needs"))
        prevails = entries.get("prevails", "").strip()
        axis = Axis(nature, about, "named" in flags, "single" in flags, "remedies" in flags, prevails, needs)
        for pole in entries.keys() - {"about", "flags", "prevails", "needs"}:
            for phrase in entries[pole].split(","):
                entry = axis, pole, phrase
                for first in _choices(phrase.split(None, 1)[0].lstrip("^")):
                    index.setdefault(first, []).append(entry)
    return index


@cache
def _phrases(first: str) -> list[_Phrase]:
    phrases = []
    for axis, pole, text in sorted(_index()[first], key=lambda entry: (entry[0].nature, entry[1:])):
        slots = text.split()
        rest = tuple(
            (MAX_GAP if slots[at - 1] == ".." else 0, _choices(slots[at]))
            for at in range(1, len(slots))
            if slots[at] != ".."
        )
        phrases.append(_Phrase(axis, pole, slots[0][0] == "^", rest))
    return phrases


def _match(phrase: _Phrase, clause: Clause, at: int) -> tuple[int, ...]:
    places = [at]
    words, signs = clause.words, clause.signs
    for gap, choices in phrase.rest:
        for place in range(places[-1] + 1, min(places[-1] + 2 + gap, len(words))):
            # "Replace the list with a set" does not ask for a list.
            if words[place] in choices and (clause.kind != "replace" or signs[place] == signs[at]):
                places.append(place)
                break
        else:
            return ()
    return tuple(places)


def find_cues(clause: Clause) -> list[Cue]:
    """The best phrase of each axis in the clause: the longest, then the first."""
    index = _index()
    present = set(clause.words)
    best: dict[str, Cue] = {}
    for at, word in enumerate(clause.words):
        if word not in index or not clause.signs[at]:
            continue
        for phrase in _phrases(word):
            if (phrase.verb_only and at != clause.verb) or (
                phrase.rest and present.isdisjoint(phrase.rest[-1][1])
            ):
                continue
            places = _match(phrase, clause, at)
            rival = best.get(phrase.axis.nature)
            if len(places) > (len(rival.places) if rival else 0):
                best[phrase.axis.nature] = Cue(phrase.axis, phrase.pole, places)
    return list(best.values())
