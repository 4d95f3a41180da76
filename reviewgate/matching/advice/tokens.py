"""Prose with code in it, as tokens."""

import re
from functools import cache, lru_cache

import msgspec

from reviewgate.matching.advice.tables import lexicon, stem

MAX_CHARS = 700
"""Advice is given at the start. What follows in a long text is explanation."""

_CONTRACTED = {
    "don't": "do not", "dont": "do not", "can't": "can not", "won't": "will not", "let's": "let us",
    "e.g": "eg", "i.e": "eg", "pls": "please", "w/": "with",
}  # fmt: skip
_ENDINGS = {"n't": " not", "'d": " would", "'ll": " will", "'re": " are", "'ve": " have", "'m": " is"}
_DERIVED = ("ication", "ization", "isation", "ation", "ment", "ion", "ity", "iz", "at", "ly", "y")
_KEYWORDS = frozenset({
    "self", "this", "return", "if", "else", "new", "def", "func", "fn", "var", "let", "const", "await",
    "async", "with", "for", "in", "is", "not", "and", "or", "defer", "as",
})  # fmt: skip


class Token(msgspec.Struct, frozen=True):
    """A word, a number, a mark, or one word of a piece of code."""

    text: str
    stem: str
    terms: tuple[str, ...] = ()
    """What it adds to the description of a thing: `readTimeout` gives `read` and `timeout`."""
    name: str = ""
    """The identifier, without case and underscores."""
    code: str = ""
    """The whole piece of code that it is part of."""


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    return (
        re.compile(
            r"`[^`]+`|\d+(?:[,_.]\d+)*[a-zA-Z%]*\d*"
            r"|@?[^\W\d]\w*(?:(?:\.|::|')\w+)*(?:\([^()\n]{0,60}\))?|[.;:,!?()\n—–→=]|->| -+ "
        ),
        re.compile(r"[^\W\d]\w*|\d[\w.]*|\|\|=?|=+|\?\?|%[a-z]|&|[<>]=|(?<!\S)[<>](?!\S)|\[\]"),
        re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"),
    )


@lru_cache(maxsize=8192)
def term(word: str) -> str:
    """One spelling for a stem, its synonyms and the words derived from it."""
    word = lexicon().synonyms.get(word, word)
    for ending in _DERIVED:
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word[: -len(ending)]
    return word


def code_tokens(code: str) -> tuple[Token, ...]:
    """The words, numbers and telling operators of a piece of code."""
    _, pieces, humps = _patterns()
    tokens = []
    for text in pieces.findall(code)[:60]:
        lower = text.lower()
        if lower in _KEYWORDS or not (text[0].isalpha() or text.strip("_") != text != "_"):
            tokens.append(Token(text, stem(lower), code=code))
        else:
            terms = tuple(term(stem(part.lower())) for part in humps.findall(text) if len(part) > 1)
            failure = text.endswith(("Error", "Exception")) or (
                text.startswith("Err") and text[3:4].isupper()
            )
            root = "error" if failure and lower not in ("exception", "baseexception") else stem(lower)
            tokens.append(Token(text, root, terms, lower.replace("_", ""), code))
    return tuple(tokens) or (Token(code, "code", code=code),)


def _word(text: str) -> Token:
    root = stem(text.lower())
    if text.isdigit() and len(text) > 2:
        return Token(text, root, (text,))  # A status code or a magic number tells things apart.
    blank = root in lexicon().blank or len(text) < 2 or not text[0].isalpha()
    return Token(text, root, () if blank else (term(root),))


@lru_cache(maxsize=8192)
def _read(text: str) -> tuple[Token, ...]:
    if text[0] == "`":
        return code_tokens(text.strip("`"))
    lower = text.lower()
    if lower in _CONTRACTED:
        return tuple(map(_word, _CONTRACTED[lower].split()))
    if "'" in text and "(" not in text:
        for ending, spelled in _ENDINGS.items():
            if lower.endswith(ending):
                return tuple(map(_word, (lower.removesuffix(ending) + spelled).split()))
        owner = text.partition("'")[0]
        return (_word(owner), _word("is")) if owner.lower() in ("it", "that", "there") else _read(owner)
    if text[0] in " —–\n":
        return (Token(";", ";"),)
    if text[0].isdigit() and text.endswith(("px", "rem")):
        return (_word(text.rstrip("pxrem")), _word(text.lstrip("0123456789.")))
    if text in ("→", "->"):
        return (Token(text, "to"),)
    humped = text[1:] != lower[1:] and not text.rstrip("s").isupper()
    if len(text) > 1 and not text[0].isdigit() and (humped or not text.isalnum()):
        return code_tokens(text)
    if lower.startswith("un") and lower.endswith("ed") and stem(lower) not in lexicon().blank:
        return (Token(text, stem(lower), (term(stem(lower[2:])),)),)
    return (_word(text),)


def tokenize(text: str) -> list[Token]:
    """The tokens of the start of a text, with set phrases read as single words."""
    found = [
        token
        for piece in _patterns()[0].findall(text[:MAX_CHARS].replace("’", "'"))
        for token in _read(piece)
    ]
    words = [token.stem for token in found]
    phrases = lexicon().phrases
    tokens = []
    resume = 0
    for at, token in enumerate(found):
        if at < resume:
            continue
        if token.stem in phrases and not token.code:
            for phrase, meaning in phrases[token.stem]:
                if words[at : at + len(phrase)] == phrase and not found[at + len(phrase) - 1].code:
                    resume = at + len(phrase)
                    token = _read(meaning)[0]
                    break
        tokens.append(token)
    return tokens
