"""Splits a claim into words and names from the code, in any script."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from reviewgate.matching.claims.vocabulary import NOT, english, foreign, look_up


class Token(NamedTuple):
    """A word of prose, a name from the code, or the end of a clause."""

    shown: str
    stem: str
    term: str
    weight: float
    is_name: bool = False
    parts: tuple[tuple[str, float], ...] = ()
    """The words inside a name, with their weights: `retryCount` should meet "the retry count"."""


BREAK = Token("", ",", ",", 0.0)

_FILE_TYPES = "py|js|jsx|ts|tsx|go|java|kt|rb|erb|rs|c|h|cc|cpp|cs|php|swift|scala|vue|css|scss|sh|es6"
_SPELLED_OUT = (("’", "'"), ("can't", "can not"), ("cannot", "can not"), ("won't", "will not"), ("n't", " not"),
                ("../", " dotdotslash "), ("no longer", "not"))  # fmt: skip
_PIECE = 0.5
"""The weight of two characters from a script without spaces: a word gives about two such pieces."""


@cache
def _scanner() -> re.Pattern[str]:
    return re.compile(
        # Where the claim is says nothing about what it is, so files and line numbers are skipped.
        rf"(?<![\w/.-])[\w/.-]{{1,120}}\.(?:{_FILE_TYPES})\b(?![.(]\w)(?::[\d:-]+)?|\b(?:[Ll]ines? |L)\d[\d-]*"
        r"|(\w+\(?|\.(?=\w)|[`.,;:!?\n。])"
    )


@cache
def _humps() -> re.Pattern[str]:
    return re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def tokenize(text: str) -> list[Token]:
    """The tokens of a claim, with the known words of other languages put into English."""
    plain = text.isascii()
    if not plain:
        text = "".join(_space_scripts(unicodedata.normalize("NFKC", text)))
    for short, full in _SPELLED_OUT:
        text = text.replace(short, full)
    raw = [word for word in _scanner().findall(text) if word]
    translate = _is_foreign(raw, plain)
    tokens: list[Token] = []
    quoted = False
    ticks = raw.count("`")
    for word in raw:
        if word == "`":
            ticks -= 1
            quoted = not quoted and ticks > 0
        elif word != "." or not quoted:
            tokens += _read(word, quoted, translate)
    return tokens


def _is_foreign(words: list[str], plain: bool) -> bool:
    """Asked of the whole claim, since "die", "sin" and "pas" mean something else in English."""
    if not plain and any(not word.isascii() for word in words):
        return True
    stop = english().stop
    if sum(len(word) > 2 and word in stop for word in words) > 1:
        return False
    known = foreign().words
    return any(word.islower() and word in known and word not in stop for word in words)


def _script(char: str) -> str:
    if char < "\u1100" or not char.isalpha():
        return ""
    return "unspaced" if "\u3005" <= char <= "\ud7a3" else ""


def _space_scripts(text: str) -> Iterator[str]:
    """Put spaces between Chinese, Japanese or Korean and the names that stand in it."""
    for script, run in groupby(text, _script):
        yield f" {''.join(run)} " if script else "".join(run)


@lru_cache(maxsize=1 << 15)
def _read(word: str, quoted: bool, translate: bool) -> tuple[Token, ...]:
    if not (word[0].isalnum() or word[0] == "_"):
        return (BREAK,)
    called = word[-1] == "("
    word = word.rstrip("(")
    if _script(word[0]):
        return tuple(_unspaced(word))
    lower = word.casefold()
    parts = _humps().findall(word) if word.isascii() else []
    if len(parts) > 1 and not (word[:-1].isupper() and word[-1] == "s"):
        weighed = [look_up(part.lower())[1:] for part in parts]
        whole = lower.replace("_", "")
        return (Token(word, look_up(whole)[0], whole, 1.0, True, tuple(part for part in weighed if part[1])),)
    lower = lower.strip("_")
    if (quoted or called) and lower:
        root, term, weight = look_up(lower)
        return (Token(word, root, root if term == NOT else term, weight, not lower.isdigit() and weight > 0),)
    if translate and lower:
        lower = foreign().translate(lower)
    return (Token(word.lower(), *look_up(lower)),) if lower else ()


def _unspaced(run: str) -> Iterator[Token]:
    """The longest known words of a run, and overlapping pairs of characters for what lies between."""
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
