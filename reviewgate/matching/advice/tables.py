"""The word lists in `data/`, read on first use."""

from functools import cache, lru_cache
from pathlib import Path

import msgspec

Sections = dict[str, dict[str, str]]

_IRREGULAR = {
    "kept": "keep", "held": "hold", "thrown": "throw", "caught": "catch", "made": "mak", "sent": "send",
    "built": "build", "using": "use", "used": "use", "uses": "use", "doing": "do", "going": "go",
    "goes": "go", "written": "writ", "hidden": "hid", "taken": "tak", "added": "add", "adding": "add",
}  # fmt: skip
# Stemming would turn these into other words that the tables tell apart.
_WHOLE = frozenset({
    "string", "this", "does", "its", "has", "was", "note", "none", "one", "use", "always", "unless",
    "thing", "nothing", "during", "bring", "blocking", "cached", "caching", "named", "required", "throws",
    "pinned", "bounded", "owned", "streaming", "unlocked", "locked", "setting", "settings", "given",
    "needed", "missing", "warning", "existing", "remaining", "shared", "fixed", "being", "embed", "speed",
    "here", "sync", "asis", "directly", "synchronously", "asynchronously", "completely", "explicitly",
    "actually", "currently", "definitely", "optionally", "quoted", "ordered", "signed", "collapsed",
    "expanded", "quotes", "duplicates", "generics", "statically", "please", "tries", "lines", "https",
    "tops",
})  # fmt: skip


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """One spelling for the inflections of a lower-case word."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 4 or word in _WHOLE or not word.isalpha():
        return word
    if word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if word[-1] == "s" and word[-2] not in "sui":
        return stem(word[:-1])
    if word.endswith("ly") and len(word) > 7:
        return stem(word[: -4 if word.endswith("ically") else -2])
    for ending in ("ing", "ed"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word[: -len(ending)]
            return word[:-1] if word[-1] == word[-2] and word[-1] not in "lsfz" else word
    return word.removesuffix("e")


def stems(text: str) -> frozenset[str]:
    """The stems of a list of words."""
    return frozenset(map(stem, text.split()))


def read_sections(name: str) -> Sections:
    """A data file as `{section: {key: value}}`, in the order written."""
    sections: Sections = {}
    entries: dict[str, str] = {}
    key = ""
    for line in (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            entries = sections[line.strip("[]")] = {}
        elif line.startswith(" "):
            entries[key] += line
        elif line and not line.startswith("#"):
            key, _, value = line.partition(":")
            entries[key] = value
    return sections


class Lexicon(msgspec.Struct, frozen=True):
    """What the reader knows about English. All words are stems."""

    phrases: dict[str, list[tuple[list[str], str]]]
    """By first word, longest first: a phrase, and the word that it is read as."""
    synonyms: dict[str, str]
    verbs: dict[str, str]
    """What each verb does to its object: remove, add, keep, use, replace, rename, move, improve or other."""
    classes: dict[str, frozenset[str]]
    blank: frozenset[str]
    """Words that help to identify nothing."""


@cache
def lexicon() -> Lexicon:
    """The contents of `lexicon.txt`."""
    sections = read_sections("lexicon.txt")
    phrases: dict[str, list[tuple[list[str], str]]] = {}
    for meaning, listed in sections["phrases"].items():
        for phrase in listed.split(","):
            words = [stem(word) for word in phrase.split()]
            phrases.setdefault(words[0], []).append((words, meaning))
    for candidates in phrases.values():
        candidates.sort(key=lambda entry: -len(entry[0]))
    classes = {name: stems(words) for name, words in sections["classes"].items()}
    return Lexicon(
        phrases=phrases,
        synonyms={word: stem(main) for main, words in sections["synonyms"].items() for word in stems(words)},
        verbs={word: kind for kind, words in sections["verbs"].items() for word in stems(words)},
        classes=classes,
        blank=frozenset().union(
            *(words for name, words in classes.items() if name not in ("sort", "denier"))
        ),
    )
