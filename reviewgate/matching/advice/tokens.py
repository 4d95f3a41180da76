"""Split advice into tokens, with the help of the word lists in `data/`."""

import re
from functools import cache, lru_cache, reduce
from itertools import compress, count
from operator import iadd
from pathlib import Path

import msgspec

from reviewgate.matching.memo import by_word

Sections = dict[str, dict[str, str]]
Terms = frozenset[str]

_IRREGULAR = {
    "kept": "keep", "held": "hold", "thrown": "throw", "caught": "catch", "made": "mak", "sent": "send",
    "built": "build", "using": "use", "used": "use", "uses": "use", "doing": "do", "going": "go",
    "goes": "go", "written": "writ", "hidden": "hid", "taken": "tak", "added": "add", "adding": "add",
    "seen": "see",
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
    """Return one spelling for the inflections of a lower-case word."""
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
    """Return the stems of a list of words."""
    return frozenset(map(stem, text.split()))


def read_sections(name: str) -> Sections:
    """Return a data file as `{section: {key: value}}`, in the order written."""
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
    """This maps a first word to its phrases, longest first, each with the word that it is read as."""
    synonyms: dict[str, str]
    verbs: dict[str, str]
    """Each verb is one of remove, add, keep, use, replace, rename, move, improve or other."""
    classes: dict[str, frozenset[str]]
    blank: frozenset[str]
    """These words do not help to identify anything."""


@cache
def lexicon() -> Lexicon:
    """Return the contents of `lexicon.txt`."""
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


class Token(msgspec.Struct, frozen=True, gc=False):
    """A word, a number, a mark, or one word of a piece of code."""

    text: str
    stem: str
    terms: tuple[str, ...] = ()
    """These terms describe a thing. `readTimeout` gives `read` and `timeout`."""
    name: str = ""
    """This is the identifier, without case and underscores."""
    code: str = ""
    """This is the whole piece of code that the token is part of."""


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    return (
        re.compile(
            r" ?([a-z]++(?= )|`[^`]+`|\d+(?:[,_.]\d+)*[a-zA-Z%]*\d*"
            r"|@?[^\W\d]\w*(?:(?:\.|::|')\w+)*(?:\([^()\n]{0,60}\))?|[.;:,!?()\n—–→=]|->| -+ )"
        ),
        re.compile(r"[^\W\d]\w*|\d[\w.]*|\|\|=?|=+|\?\?|%[a-z]|&|[<>]=|(?<!\S)[<>](?!\S)|\[\]"),
        re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"),
    )


@lru_cache(maxsize=8192)
def term(word: str) -> str:
    """Return one spelling for a stem, its synonyms and the words derived from it."""
    word = lexicon().synonyms.get(word, word)
    for ending in _DERIVED:
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word[: -len(ending)]
    return word


def code_tokens(code: str) -> tuple[Token, ...]:
    """Return the words, numbers and meaningful operators of a piece of code."""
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


@by_word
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
    """Return the tokens of the start of a text, with set phrases read as single words."""
    pieces = _patterns()[0].findall(text[:MAX_CHARS].replace("’", "'"))
    found: list[Token] = reduce(iadd, map(_read, pieces), [])
    words = [token.stem for token in found]
    phrases = lexicon().phrases
    tokens: list[Token] = []
    resume = 0
    for at in compress(count(), map(phrases.__contains__, words)):
        if at >= resume and not found[at].code:
            for phrase, meaning in phrases[words[at]]:
                end = at + len(phrase)
                if words[at:end] == phrase and not found[end - 1].code:
                    tokens += (*found[resume:at], _read(meaning)[0])
                    resume = end
                    break
    return tokens + found[resume:]


_PREFIX = "Replace with:"
_PATCH = "Apply this change:\n"
MAX_CHANGED = 10
"""A larger rewrite says nothing that single words could show."""
_STATEMENT = (
    r"(?:(?:return|const|let|var|throw|await) [^.,;]*?[.(=]|(?:if|for|while) \(|[\w.$]+(?:\(| = )).*[;{}]"
)
"""A fix that is one line of code, with no backticks around it. Its names are not words of advice."""


def split_fix(fix: str) -> tuple[str, str]:
    """Return the prose of a fix, and the code that it proposes."""
    if _PREFIX in fix and "```" not in fix and (literal := re.split(rf"(?m)^{_PREFIX}", fix, maxsplit=1))[1:]:
        return literal[0], literal[1].strip().strip("`")
    if "```" not in fix:
        if len(fix) <= MAX_CHARS and re.fullmatch(_STATEMENT, fix):
            return "", fix
        fix = fix.replace(_PATCH, "```diff\n")
    before, fence, rest = fix.partition("```")
    if not fence:
        return fix, ""
    block, _, after = rest.partition("```")
    lines = block.split("\n")[1:] or [block]
    if block.startswith("diff"):
        lines = [line[1:] for line in lines if not line.startswith("-")]
    return f"{before.removeprefix(_PREFIX)}\n{after}", "\n".join(lines).strip()


def fix_tokens(fix: str, code: str) -> list[Token]:
    """Return the tokens of a fix, with proposed code read as "use what is new, remove what is gone"."""
    prose, proposed = split_fix(fix)
    tokens = tokenize(prose)
    if not proposed or (not code and "\n" in proposed):
        return tokens
    new, old = code_tokens(proposed), code_tokens(code) if code else ()
    new_words, old_words = {token.text for token in new}, {token.text for token in old}
    added = [token for token in new if token.text not in old_words]
    if 0 < len(added) <= MAX_CHANGED:
        tokens += tokenize("; use") + added
    # A proposal that repeats little of the quote may replace only a part of it.
    if old_words - new_words and 2 * len(old_words & new_words) > len(old_words):
        tokens += tokenize("; instead of") + [token for token in old if token.text not in new_words]
    return tokens
