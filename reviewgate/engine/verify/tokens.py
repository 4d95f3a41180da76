"""Reduce code to what a formatter leaves alone: its names, literal values and operators.

Every view keeps the code's lines, so a match in it is a place in the file. Brackets become characters that
count as white space. They make no difference to a match, and still show where a list of arguments ends.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pygments.lexer import Lexer

View = Literal["code", "text", "words"]
"""`code` is without comments and type hints. `text` keeps them, so it holds where the lexer goes astray.
`words` is `text` without the marks that formatters move or swap in comments and in prose."""

OPENS, CLOSES = "\x1e", "\x1f"

_LEXED_CHARS = 1_000_000
"""Larger files take seconds to lex, so their comments are compared too."""
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")
_CASELESS = (".css", ".scss", ".less", ".html", ".htm", ".sql")
_SHELL = (".sh", ".bash", ".zsh", ".ksh")
_PYTHON = (".py", ".pyi", ".ipynb")
_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_C = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp")
_LAYOUT = str.maketrans("([{)]},;'`", OPENS * 3 + CLOSES * 3 + " " * 4)
_SPELLING = (
    r"(?P<escape>\\(?:[xuU][0-9a-fA-F]{2,8}|[\s\S]|\Z))"
    r"|(?<![\w\"'%])(?P<prefix>[rRbBuUfF]{1,2})(?=[\"'])"
    r"|(?<!\w)(?P<number>0[xXoObB][0-9a-fA-F_]{1,40}"
    r"|(?:\d[\d_]{0,40}(?:\.[\d_]{0,40})?|\.\d[\d_]{0,40})(?:[eE][-+]?\d{1,3})?)(?P<unit>[A-Za-z]{0,4})"
)
_OPTIONAL: tuple[tuple[tuple[str, ...], str, Callable[[re.Match[str]], str]], ...] = (
    # prettier sorts a pattern's flags, puts a bar before a union's first type, and closes empty tags.
    (_SCRIPT, r"(?<=/)[dgimsuvy]{2,8}\b", lambda flags: "".join(sorted(flags[0]))),
    ((".ts", ".tsx", ".mts", ".cts", ".vue"), r"(?<!\|)\|(?![|=])", lambda _: " "),
    ((".html", ".htm", ".vue", ".svelte"), r"/(?=>)", lambda _: " "),
    # gofmt -s leaves out the type of an element of a literal.
    ((".go",), r"(?m)(?:^|(?<=[{,:]))[ \t]{0,40}[&*\[\]\w.]{1,80}(?=\{)", lambda _: " "),
)
_HINT_TOKEN = r"->|=>|\?[.?:]|[=!<>:]=+|\w+|\n|\S"


@lru_cache(1024)
def suffix(path: str) -> str:
    name = path.rpartition("/")[2].lower()
    return name[name.rfind(".") :] if "." in name else name


def is_prose(path: str) -> bool:
    return suffix(path) in _PROSE


def same_language(a: str, b: str) -> bool:
    ends = {suffix(a), suffix(b)}
    return len(ends) == 1 or any(ends.issubset(family) for family in (_PYTHON, _SCRIPT, _C))


def is_lexed(source: str) -> bool:
    """If not, its `code` view is its `text` view."""
    return len(source) <= _LEXED_CHARS


def reduce(source: str, path: str, view: View) -> str:
    """The view of some code of the file `path`."""
    end = suffix(path)
    if view == "code" and is_lexed(source):
        source = _without_comments(source, end)
    for ends, pattern, replacement in _OPTIONAL:
        if end in ends:
            source = re.sub(pattern, replacement, source)
    if view == "words":
        source = re.sub(r"(?<![\w\"'%])[rRbBfF]{1,2}(?=[\"'])", " ", source)
    source = re.sub(_SPELLING, _respelt, source).translate(_LAYOUT)
    if end not in _SHELL:  # There, adding quotation marks is a fix.
        source = source.replace('"', " ")
    if view == "words":
        source = re.sub(r"[^\w\s]|\b_+|_+\b" if end in _PROSE else r"[#*/]|--", " ", source)
    return source.lower() if end in _CASELESS else source


def _respelt(found: re.Match[str]) -> str:
    if escape := found["escape"]:
        return (
            escape[1:]
            if escape[1:] in ("", "'", '"', "`", "\n")
            else escape.lower()
            if escape[2:]
            else escape
        )
    if prefix := found["prefix"]:
        return "".join(sorted(prefix.lower().replace("u", "")))
    digits, unit = found["number"].lower().replace("_", ""), found["unit"].lower()
    if re.fullmatch(r"0x[0-9a-f]+|0o[0-7]+|0b[01]+", digits):
        return f"{int(digits, 0)}{unit}"
    if re.match(r"0[\dxob]", digits):  # A leading zero means octal in some languages.
        return digits + unit
    return f"{Decimal(digits).normalize():f}".replace("0.", ".", digits.startswith(("0.", "."))) + unit


@cache
def _lexer(end: str) -> "Lexer | None":
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # Looking a lexer up by file name compiles a pattern for each of them, and searches for plugins.
    wanted = {f"*{'.py' if end in _PYTHON else '.cpp' if end in _C else end}", end}
    names = (
        aliases[0]
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        if aliases and wanted.intersection(map(str.lower, patterns))
    )
    name = min(names, key=len, default=None)  # Dialects have the longer names.
    return get_lexer_by_name(name, startinline=True) if name else None


def _without_comments(source: str, end: str) -> str:
    if (lexer := _lexer(end)) is None:
        return source
    from pygments.token import Comment, String

    kept: list[str] = []
    bare: list[str] = []  # The same, with strings masked, so that hints can be found by their shape.
    previous, depth = ":", 0
    head, in_string = 0, False  # Where the current run of adjacent strings starts.
    tokens: Iterator[tuple[int, Any, str]] = lexer.get_tokens_unprocessed(source + "\n")
    for _, kind, text in tokens:
        # The lexer takes any long string that starts a line for a docstring.
        docstring = kind is String.Doc and (end not in _PYTHON or (previous == ":" and depth <= 0))
        if docstring or (kind in Comment and kind not in Comment.Preproc and kind not in Comment.PreprocFile):
            text = _blank(text)
        elif kind not in String:
            depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
        elif not in_string and kind is not String.Interpol:
            head = len(kept)
        elif kind is String.Affix:  # A formatter joins such strings under the first one's prefix.
            missing = "" if kept[head][:1].isalpha() else text
            kept[head], bare[head], text = missing + kept[head], "s" * len(missing) + bare[head], " "
        in_string = kind in String if text.strip(" \t\n\\") else in_string
        kept.append(text)
        bare.append("s" * len(text) if kind in String and text.strip() else text)
        previous = text.rstrip()[-1:] or previous
    code = "".join(kept)
    if code.count("\n") != source.count("\n") + 1:  # A few lexers drop or add text.
        return source
    if end in _PYTHON or end in _SCRIPT:
        pieces, done = [], 0
        for start, stop in _hints("".join(bare), end in _PYTHON):
            pieces += [code[done:start], _blank(code[start:stop])]
            done = stop
        code = "".join(pieces) + code[done:]
    return code[:-1]


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _hints(code: str, python: bool) -> Iterator[tuple[int, int]]:
    """Where the type hints of parameters, results and variables start and stop."""
    tokens = list(re.finditer(_HINT_TOKEN, code))
    brackets, awaited = [""], [0]  # For each open bracket: how many colons belong to `lambda`, `?` or `case`.
    index = 0
    while index < len(tokens) - 1:
        token = tokens[index][0]
        if token in ("(", "[", "{"):
            brackets.append(token)
            awaited.append(0)
        elif token in (")", "]", "}") and len(brackets) > 1:
            del brackets[-1], awaited[-1]
        elif token in (("lambda",) if python else ("?", "case")):
            awaited[-1] += 1
        elif token == ":" and awaited[-1]:
            awaited[-1] -= 1
        elif token in (":", "?:", "->"):
            before = [each[0] for each in tokens[max(index - 4, 0) : index]]
            if stops := _hint_stops(token, ["\n"] * 4 + before, brackets[-1], python):
                last = _end_of_hint(tokens, index + 1, stops, python)
                if tokens[last][0] != "\n" or not python:  # Else it is `else: call()`, or has no value.
                    yield tokens[index].start(), tokens[last].start()
                    index = last - 1
        index += 1


def _hint_stops(token: str, before: list[str], bracket: str, python: bool) -> tuple[str, ...]:
    """The tokens that end the hint which starts here. There are none if no hint does."""
    if token == "->":
        return (":",) if python else ()
    if before[-1] == ")" and not python:
        return ("{", "=>", ";", "\n")
    if bracket == "(":
        return (",", "=")
    if python:
        target = before[-2] == "\n" or before[-4:-1] == ["\n", "self", "."]
        return (
            ("=", "\n")
            if target and not bracket and before[-1] not in ("else", "try", "finally", "except")
            else ()
        )
    return ("=", ";", "\n") if before[-2] in ("let", "const", "var") else ()


def _end_of_hint(tokens: list[re.Match[str]], first: int, stops: tuple[str, ...], python: bool) -> int:
    opening, closing = ("([{", ")]}") if python else ("([{<", ")]}>")
    depth = 0
    for index in range(first, min(first + 400, len(tokens))):
        token = tokens[index][0]
        if not depth and index > first and (token in stops or token in closing):
            return index
        depth = max(0, depth + (token in opening) - (token in closing))
    return first
