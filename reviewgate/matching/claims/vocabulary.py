"""The word lists in `data/`, loaded on first use, and what they make of one word."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

DATA = Path(__file__).with_name("data")

NOT = "not"
NOT_BEFORE = "not-before"
"""A negation that follows what it denies, as in Japanese and Korean."""

HARMLESS = "none"

_FILLER, COMMON = 0.15, 0.5
_SUFFIXES = ("ation", "ment", "ing", "ion", "ed", "ly")
# "Is not used" names a fault and "does not use" does not, so these keep their endings.
_UNSTEMMED = frozenset(
    {"used", "called", "defined", "duplicated", "logged", "missing", "none", "nothing", "note"}
)


def stem(word: str) -> str:
    """A lower-case word without its inflection. Crude, and enough to make forms of one word meet."""
    if not word.isascii():
        return word[:5] if len(word) > 6 else word[: max(len(word) - 1, 4)]
    if len(word) < 4 or word in _UNSTEMMED:
        return word
    if word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif word[-1] == "s" and word[-2] not in "sui":
        word = word[:-1]
    if word.endswith(_SUFFIXES):
        for suffix in _SUFFIXES:
            if word.endswith(suffix) and len(word) - len(suffix) >= (3 if suffix in ("ed", "ing") else 4):
                word = word[: -len(suffix)] + ("at" if suffix == "ation" else "")
                break
    if len(word) > 3 and (word[-1] == "e" or (word[-1] == word[-2] and word[-1].isalpha())):
        word = word[:-1]
    return word


def _sections(name: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in (DATA / name).read_text(encoding="utf-8").replace("\n  ", " ").splitlines():
        if line.startswith("["):
            lines = sections[line[1:-1]] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return sections


def _words(lines: list[str]) -> list[str]:
    return " ".join(lines).split()


def _rows(lines: list[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        name, _, entries = line.partition(": ")
        for entry in entries.split(", "):
            yield name, entry


class English:
    """Failure kinds, synonyms and how much each word tells, all by stem."""

    def __init__(self) -> None:
        data = _sections("english.txt")
        self.stop = frozenset(_words(data["stop"]))
        self.negators = frozenset(_words(data["negators"]))
        self.advice = frozenset(map(stem, _words(data["advice"])))
        self.synonyms = {stem(entry): stem(name) for name, entry in _rows(data["synonyms"])}
        self.weights = dict.fromkeys(map(stem, _words(data["common"])), COMMON)
        self.weights.update(dict.fromkeys(map(stem, _words(data["filler"])), _FILLER))
        self.upkeep = frozenset(line.partition(":")[0] for line in data["upkeep"])
        self.things = frozenset(map(stem, _words(data["things"])))
        self.repeatable = frozenset(data["repeatable"][0].split(", "))
        self.related: dict[str, set[str]] = {}
        for family in (line.split(", ") for line in data["related"]):
            for kind in family:
                self.related.setdefault(kind, set()).update(family)
        poles = [line.partition(":")[0] for line in data["opposites"]]
        self.opposites = {pole: poles[index ^ 1] for index, pole in enumerate(poles)}
        self.denied: dict[str, str] = {}
        self.phrases: dict[str, list[tuple[list[str], str]]] = {}
        for name, entry in _rows(data["kinds"] + data["upkeep"] + data["opposites"] + data["harmless"]):
            if entry[0] == "!":
                self.denied[stem(entry[1:])] = name
            else:
                stems = [stem(word) for word in entry.split()]
                self.phrases.setdefault(stems[0], []).append((stems, name))
        for phrases in self.phrases.values():
            phrases.sort(key=lambda phrase: -len(phrase[0]))

    def knows(self, root: str) -> bool:
        """Whether a stem is in any list."""
        return root in self.weights or root in self.phrases or root in self.synonyms


class Foreign:
    """English for the words of other languages; a stop word gives the empty string."""

    def __init__(self) -> None:
        data = _sections("other.txt")
        self.words = dict.fromkeys(_words(data["stop"]), "")
        self.words.update((entry.casefold(), name) for name, entry in _rows(data["synonyms"]))
        self._starts = {entry[:3] for entry in self.words if entry[-1] == "*"}

    def translate(self, word: str) -> str:
        """The English for a word that is known whole or by its start, else the word."""
        if word in self.words:
            return self.words[word]
        if word[:3] in self._starts:
            for end in range(min(len(word), 18), 2, -1):
                if meaning := self.words.get(word[:end] + "*"):
                    return meaning
        return word


english = cache(English)
foreign = cache(Foreign)


@lru_cache(maxsize=1 << 15)
def look_up(word: str) -> tuple[str, str, float]:
    """A lower-case word's stem, the term that it shares with its synonyms, and its weight."""
    table = english()
    root = stem(word)
    if word in table.negators:
        return root, NOT, 0.0
    if word == NOT_BEFORE:
        return word, word, 0.0
    if word in table.stop:
        return root, root, 0.0
    term = table.synonyms.get(root, root)
    return root, term, table.weights.get(term, COMMON if len(term) < 2 or term.isdigit() else 1.0)
