"""Split a claim into words and names from the code, with the help of the word lists in `data/`."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import chain, groupby, islice
from operator import iadd
from pathlib import Path

import msgspec
from msgspec.structs import force_setattr

from reviewgate.matching.memo import by_word

DATA = Path(__file__).with_name("data")

NOT = "not"
NOT_BEFORE = "not-before"
"""This negation follows what it denies, as in Japanese and Korean."""

HARMLESS = "none"

_FILLER, COMMON = 0.15, 0.5
_SUFFIXES = ("ation", "ment", "ing", "ion", "ed", "ly")
# "Is not used" and "contention" name faults, and "use" and "content" do not, so these keep their endings.
_UNSTEMMED = frozenset(
    {
        "used",
        "called",
        "defined",
        "duplicated",
        "logged",
        "missing",
        "none",
        "nothing",
        "note",
        "casing",
        "rounding",
        "contention",
        "costly",
        "backwards",
    }
)


def stem(word: str) -> str:
    """Return a lower-case word without its inflection, so that the forms of one word match."""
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
    """Failure kinds, synonyms and the weight of each word, all by stem."""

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
        self.per_variable = self.repeatable.union(data["per variable"][0].split(", "))
        self.related: dict[str, set[str]] = {}
        for family in (line.split(", ") for line in data["related"]):
            for kind in family:
                self.related.setdefault(kind, set()).update(family)
        poles = [line.partition(":")[0] for line in data["opposites"]]
        self.opposites = {pole: poles[index ^ 1] for index, pole in enumerate(poles)}
        self.denied: dict[str, str] = {}
        self.phrases: dict[str, dict[str, list[tuple[list[str], str]]]] = {}
        """These are the phrases by their first stem, and by their second or else the empty string."""
        for name, entry in _rows(data["kinds"] + data["upkeep"] + data["opposites"] + data["harmless"]):
            if entry[0] == "!":
                self.denied[stem(entry[1:])] = name
            else:
                stems = [stem(word) for word in entry.split()]
                by_second = self.phrases.setdefault(stems[0], {"": []})
                by_second.setdefault("".join(stems[1:2]), []).append((stems, name))
        for by_second in self.phrases.values():
            for second, phrases in by_second.items():
                phrases += by_second[""] if second else []
                phrases.sort(key=lambda phrase: -len(phrase[0]))

    def knows(self, root: str) -> bool:
        """Return whether a stem is in any list."""
        return root in self.weights or root in self.phrases or root in self.synonyms


class Foreign:
    """English for the words of other languages; a stop word gives the empty string."""

    def __init__(self) -> None:
        data = _sections("other.txt")
        self.words = dict.fromkeys(_words(data["stop"]), "")
        self.words.update((entry.casefold(), name) for name, entry in _rows(data["synonyms"]))
        self._starts = {entry[:3] for entry in self.words if entry[-1] == "*"}

    def translate(self, word: str) -> str:
        """Return the English for a word that is known whole or by its start, else the word."""
        if word in self.words:
            return self.words[word]
        if word[:3] in self._starts:
            for end in range(min(len(word), 18), 2, -1):
                if meaning := self.words.get(word[:end] + "*"):
                    return meaning
        return word


english = cache(English)
foreign = cache(Foreign)


@by_word
def look_up(word: str) -> tuple[str, str, float]:
    """Return a lower-case word's stem, the term that it shares with its synonyms, and its weight."""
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


class Token(msgspec.Struct, frozen=True, gc=False):
    """A word of prose, a name from the code, or the end of a clause."""

    shown: str
    stem: str
    term: str
    weight: float
    is_name: bool = False
    parts: tuple[tuple[str, float], ...] = ()
    """These are the words inside a name, with weights, so that `retryCount` matches "the retry count"."""
    is_content: bool = False
    """It has weight, and is no filler."""

    def __post_init__(self) -> None:
        if self.weight and (self.weight >= COMMON or self.is_name or self.term in english().things):
            force_setattr(self, "is_content", True)


BREAK = Token("", ",", ",", 0.0)

_FILE_TYPES = "py|js|jsx|ts|tsx|go|java|kt|rb|erb|rs|c|h|cc|cpp|cs|php|swift|scala|vue|css|scss|sh|es6"
_SPELLED_OUT = {
    "’": "'",
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "no longer": "not",
    "../": " dotdotslash ",
    # Variables whose names are also stop words.
    " a is ": " `a` is ",
    " i is ": " `i` is ",
    " a may ": " `a` may ",
    " a can ": " `a` can ",
}
_ENGLISH = frozenset(
    {"the", "is", "and", "of", "to", "with", "when", "which", "not", "should", "this", "but"}
)
WORDS_READ = 110
"""Long comments on one piece of code share many words by chance, and state their problem early."""
_GLUE = "\0"
"""This stands for the space in "line 12", so that the two are scanned together."""
_PIECE = 0.5
"""Two characters of a script without spaces get this weight, because a word gives about two pairs."""


@cache
def _scanner() -> re.Pattern[str]:
    return re.compile(
        # Line numbers say nothing about what is wrong, so they match outside the group.
        r"(?:[Ll]ines? |L|(?<=[a-z]):)\d[\d:-]*(?!\w)"
        rf"|((?<![\w/.-])[\w/-]{{1,120}}+\.(?:{_FILE_TYPES})\b(?![.(]\w)"
        r"""|(?<!\w)['"“‘]\w+['"”]|\w+\(?|(?<=[ `])(?:[<>]=?|[=!]==?|&&|\|\|)(?=[ `])|[`.,;:!?\n。])"""
    )


@cache
def _humps() -> re.Pattern[str]:
    return re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@cache
def _line_number() -> re.Pattern[str]:
    return re.compile(r"ines? (?=\d)")


@cache
def _far_script() -> re.Pattern[str]:
    """Cyrillic, the scripts after it, and the symbols among them."""
    return re.compile(r"[^\0-\u03ff]")


@by_word
def _scan(chunk: str) -> tuple[str, ...]:
    """Return the words and marks of what stands between two spaces."""
    word = chunk.rstrip(".,\t")
    if word.isalpha() or word.isdigit():
        return (word, *chunk[len(word) :].replace("\t", ""))
    return tuple(filter(None, _scanner().findall(f" {chunk} ".replace(_GLUE, " "))))


def tokenize(text: str) -> list[Token]:
    """Return the tokens of a claim, with the known words of other languages put into English."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    far = "" if text.isascii() else "".join(_far_script().findall(text))
    if any(map(_is_unspaced, far)):
        text = "".join(_space_scripts(text))
    text = " " + text
    for short, full in _SPELLED_OUT.items():
        if short in text:
            text = text.replace(short, full)
    if "ine" in text:
        text = _line_number().sub(_glued, text)
    chunks = f"{text[1:]}\t".split(" ")  # An operator needs a space after it, and the end is none.
    raw = list(islice(chain.from_iterable(map(_scan, chunks)), WORDS_READ))
    translate = _is_foreign(raw)
    prose, code = _reader(False, translate), _reader(True, translate)
    # Amid Chinese or Russian, a word in lower-case Latin letters comes from the code.
    if far and 3 * sum(word[-1] >= "\u0400" for word in raw) >= len(raw):
        prose = partial(_read_amid_script, translate)
    read: list[tuple[Token, ...]] = []
    start = 0
    for _ in range(raw.count("`") // 2):
        opens = raw.index("`", start)
        closes = raw.index("`", opens + 1)
        read += map(prose, raw[start:opens])
        read += map(code, raw[opens + 1 : closes])
        start = closes + 1
    read += map(prose, raw[start:])
    return reduce(iadd, read, [])


def read_alone(chunk: str) -> list[Token]:
    """Return the tokens of what stands between two spaces, without knowing the language around it."""
    if not chunk.isascii():
        return tokenize(chunk)
    quoted = "`" in chunk
    return [token for word in _scan(chunk) for token in _reader(quoted, _origin(word) == "foreign")(word)]


def _glued(found: re.Match[str]) -> str:
    return found[0][:-1] + _GLUE


def _is_foreign(words: list[str]) -> bool:
    """Judge the language of the whole claim, since "die", "os" and "sin" are English words too."""
    if len(_ENGLISH.intersection(words)) > 1:
        return False
    origins = list(map(_origin, filter(str.isalpha, set(words))))
    alien, native = origins.count("foreign"), origins.count("english")
    return alien > max(native - 1, 1) or (alien == 1 and not native)


@by_word
def _origin(word: str) -> str:
    word = word.lower()
    table = english()
    if word in table.stop or word in table.negators:
        return "english"
    if foreign().translate(word) != word:
        return "foreign"
    return "english" if table.knows(look_up(word)[0]) else ""


def _is_unspaced(char: str) -> bool:
    """Return whether it is a Chinese, Japanese or Korean letter."""
    return "\u3005" <= char <= "\ud7a3" and char.isalpha()


def _space_scripts(text: str) -> Iterator[str]:
    """Put spaces between Chinese, Japanese or Korean and the names that stand in it."""
    for unspaced, run in groupby(text, _is_unspaced):
        letters = "".join(run)
        yield f" {letters} " if unspaced else letters


@cache
def _reader(quoted: bool, translate: bool) -> Callable[[str], tuple[Token, ...]]:
    return by_word(partial(_read, quoted, translate))


def _read_amid_script(translate: bool, word: str) -> tuple[Token, ...]:
    return _reader(word.isascii() and word.islower(), translate)(word)


def _read(quoted: bool, translate: bool, word: str) -> tuple[Token, ...]:
    if word == "`" or (quoted and word == "."):
        return ()
    if "." in word[1:] or word[0] in "<>=&|" or word[:2] == "!=":
        # Files and operators weigh nothing, but may be all that two claims differ in.
        file = word.rpartition("/")[2]
        return (Token(file, file, file, 0.0, True),)
    if len(word) > 2 and word[0] in "'\"“‘":
        word, quoted = word[1:-1], True
    if not (word[0].isalnum() or word[0] == "_"):
        return (BREAK,)
    called = word[-1] == "("
    word = word.rstrip("(")
    if _is_unspaced(word[0]):
        return tuple(_unspaced(word))
    lower = word.casefold()
    is_simple = word.isdigit() or (word.isalpha() and word[1:].islower())
    parts = _humps().findall(word) if word.isascii() and not is_simple else []
    if len(parts) > 1 and not (word[:-1].isupper() and word[-1] == "s"):
        weighed = [look_up(part.lower())[1:] for part in parts]
        whole = lower.replace("_", "")
        return (Token(word, look_up(whole)[0], whole, 1.0, True, tuple(part for part in weighed if part[1])),)
    lower = lower.strip("_")
    if (quoted or called) and lower:
        root, term, weight = look_up(lower)
        weight = COMMON if quoted and len(lower) == 1 else weight
        return (Token(word, root, root if term == NOT else term, weight, not lower.isdigit() and weight > 0),)
    if translate or not lower.isascii():
        lower = foreign().translate(lower)
    return (Token(word.lower(), *look_up(lower)),) if lower else ()


def _unspaced(run: str) -> Iterator[Token]:
    """Yield the longest known words of a run, and overlapping pairs of characters for what lies between."""
    known = foreign().words
    unknown = ""
    at = 0
    while at < len(run):
        size = next(
            (size for size in range(min(14, len(run) - at), 0, -1) if run[at : at + size] in known), 0
        )
        # Korean has spaces, so a one-syllable particle inside a word is only a syllable.
        if size == 1 and run[at] >= "\uac00" and not known[run[at]] and len(run) > 1:
            size = 0
        if size:
            yield from _pieces(unknown)
            unknown = ""
            if meaning := known[run[at : at + size]]:
                yield Token(run[at : at + size], *look_up(meaning))
        else:
            unknown += run[at]
        at += size or 1
    yield from _pieces(unknown, whole=unknown == run)


def _pieces(text: str, whole: bool = False) -> Iterator[Token]:
    if text >= "\uac00":
        # A Korean word starts with its meaning; what follows, there or after a known word, is grammar.
        if whole:
            yield Token(text, text[:2], text[:2], 2 * _PIECE)
        return
    # Japanese writes its grammar in hiragana.
    for is_grammar, chars in groupby(text, lambda char: "\u3041" <= char <= "\u309f"):
        if not is_grammar:
            run = "".join(chars)
            for at in range(max(len(run) - 1, 1)):
                piece = run[at : at + 2]
                yield Token(piece, piece, piece, 2 * _PIECE if len(run) == 2 else _PIECE)
