"""The ways in which a reviewer's quote can be read."""

import re
from collections.abc import Iterator

from msgspec import Struct

from reviewgate.engine.verify.text import squash, words
from reviewgate.engine.verify.tokens import View, reduce

_ELIDED_LINES = 200
_SKIPPED_LINES = 6
"""How many lines a reviewer may leave out without saying so."""
IMPORT = r"\s*(?:import|from|use|using|require|package|#\s*include)\b|\s*(?:\w+ )?\"[\w./-]+\"\s*$"
_FENCE = r"\s*(?:`{3,}|~{3,})[\w+#.\- ]*$"
_NUMBER = r"[ \t>*+-]{0,12}(?:[\w./-]{1,200}:|L|[Ll]ine )?(\d{1,9})(?:[ \t]{0,4}[:|│┆→\t]|[.)]? |~|$)"
_ELLIPSIS = r"\[\.\.\.\]|\[…\]|/\* ?\.\.\. ?\*/|\.{3,}|…"
_OMISSION = (
    r"(?:#|//|/\*|--|<!--|;) ?(?:[\[(]?(?:\.\.\.|…).*|.{0,60}(?:\.\.\.|…) ?(?:\*/|-->)?)$"
    r"|(?:\.\.\.|…) ?(?:[\[(].{0,60}[\])]|[\w ]{0,60}(?:\.\.\.|…))$"
)


class Pattern(Struct, frozen=True):
    """Pieces of code that follow each other, with at most `gap` lines between one and the next."""

    pieces: tuple[str, ...]
    """Without whitespace."""
    sources: tuple[str, ...]
    """The pieces as they were written."""
    words: tuple[str, ...]
    gap: int = 0
    first_number: int | None = None
    """The number that the reviewer wrote before its first line."""

    @property
    def source(self) -> str:
        return self.sources[0] if self.sources else ""

    @property
    def is_import(self) -> bool:
        return bool(re.match(IMPORT, self.source))

    @property
    def is_weak(self) -> bool:
        """Whether it says so little that unrelated code may well hold it."""
        return len(self.words) < 2 or sum(map(len, self.words[:12])) < 12


def literal(code: str, first_number: int | None = None) -> Pattern:
    return Pattern((squash(code),), (code,), tuple(words(code)), 0, first_number)


def reduced(pattern: Pattern, path: str, view: View) -> Pattern:
    """The pattern as that view of the file would hold it."""
    parts = [reduce(source.replace("\r", ""), path, view) for source in pattern.sources]
    return _in_pieces(parts, pattern.gap, pattern.first_number)


def may_be_joined(code: str) -> bool:
    """Whether it starts or ends with a string that a formatter may have joined to its neighbour."""
    last = code.rstrip().rpartition("\n")[2][-400:]
    return bool(re.match(r"\s*\w{0,2}[\"']", code) or re.search(r"(?:^|\()\s*\w{0,2}[\"'].*[\"']$", last))


def readings(quote: str) -> Iterator[Pattern]:
    """The most literal first, since code may itself hold what looks like wrapping."""
    seen: set[tuple[str, ...]] = {(), ("",)}
    for pattern in _readings(quote):
        if pattern.pieces not in seen:
            seen.add(pattern.pieces)
            yield pattern


def says_something(quote: str) -> bool:
    """False for a quote that is nothing but wrapping, whose absence proves nothing."""
    lines = _unfenced(quote.splitlines())
    return bool(squash(re.sub(_ELLIPSIS, "", "".join(_elided(lines)))))


def _readings(quote: str) -> Iterator[Pattern]:
    yield literal(quote)
    forms = list(_unwrapped(quote))
    for lines, number in forms:
        yield literal("\n".join(lines), number)
    for lines, number in forms:
        yield _in_pieces(re.split(_ELLIPSIS, "\n".join(_elided(lines))), _ELIDED_LINES, number)
    for lines, number in forms:
        pattern = _in_pieces(lines, _SKIPPED_LINES, number)
        if not pattern.is_weak:
            yield pattern


def _in_pieces(parts: list[str], gap: int, number: int | None) -> Pattern:
    parts = [part for part in parts if part.strip()]
    return Pattern(tuple(map(squash, parts)), tuple(parts), tuple(words(" ".join(parts))), gap, number)


def _elided(lines: list[str]) -> list[str]:
    return ["..." if re.match(_OMISSION, line.strip()) else line for line in lines]


def _unwrapped(quote: str) -> Iterator[tuple[list[str], int | None]]:
    lines = _unfenced(quote.splitlines())
    yield from ((side, None) for side in (lines, *_unmarked(lines)))
    numbers = [re.match(_NUMBER, line) for line in lines]
    numbered = [number for number in numbers if number]
    if numbered and 2 * len(numbered) >= sum(1 for line in lines if line.strip(" .…")):
        bare = [line[number.end() :] if number else line for line, number in zip(lines, numbers, strict=True)]
        filled = (
            int(number[1]) for number, line in zip(numbers, bare, strict=True) if number and line.strip()
        )
        first = next(filled, None)
        yield from ((side, first) for side in (bare, *_unmarked(bare)))
    if len(lines) == 1 and "\\n" in quote:  # Line breaks that were escaped once too often.
        yield lines[0].split("\\n"), None
    if all(re.fullmatch(r'\s*".*",?\s*', line) for line in lines):  # A notebook's lines, as JSON holds them.
        unescaped = (re.sub(r"\\(.)", lambda found: found[1].replace("n", " "), line) for line in lines)
        yield [line.strip().removesuffix(",")[1:-1] for line in unescaped], None


def _unfenced(lines: list[str]) -> list[str]:
    text = "\n".join(line for line in lines if not re.match(_FENCE, line)).strip("\n")
    bare = text.strip()
    return (bare.strip("`") if bare.startswith("`") and bare.endswith("`") else text).split("\n")


def _unmarked(lines: list[str]) -> Iterator[list[str]]:
    """Without diff or quotation markers. Of a diff, the reviewed code may be either side."""
    body = [line for line in lines if not line.startswith(("+++ ", "--- ", "diff --git ", "\\ No newline"))]
    body = ["..." if line.startswith("@@") else line.lstrip() for line in body]
    marks = {line[:1] for line in body}
    if marks & {"+", "-"}:
        for other_side in ("-", "+", ()):
            side = [line for line in body if not line.startswith(other_side)]
            if not other_side or any(line.startswith(("+", "-")) for line in side):
                yield [line[1:] if line.startswith(("+", "-")) else line for line in side]
    if ">" in marks:
        yield _unfenced([line.lstrip(">") for line in body])
