"""Problems that linters and people both report, and the ways in which prose states them."""

import re
from functools import cache

from msgspec import Struct

from reviewgate.matching.rules import tables

_DENIED_BEFORE = (
    r"(?:\bno(?: risk of| real| actual)?|(?:\bnot|n't)(?: an?| about| vulnerable to| open to| a case of)?"
    r"|\b(?:safe|protected) (?:from|against)|\brather than(?: an?)?|\bunrelated to(?: the)?) $"
)
_DENIED_AFTER = (
    r"\w{0,12}(?: \w{1,12})? (?:is|are) (?:not (?:possible|an? (?:issue|concern|risk|problem))|fine)"
)


class Concept(Struct, frozen=True, kw_only=True):
    """One entry of `data/concepts.txt`, which explains the fields."""

    name: str
    rules: tuple[str, ...]
    cwes: tuple[int, ...]
    says: tuple[str, ...]
    unless: tuple[str, ...]
    named: bool

    def stated_in(self, sentence: str) -> bool:
        """Whether a lower-case sentence asserts this problem."""
        return any(
            all(_asserts(part, sentence) for part in phrase.split(" & ")) for phrase in self.says
        ) and not any(_pattern(words).search(sentence) for words in self.unless)


@cache
def every() -> tuple[Concept, ...]:
    return tuple(_read(name, lines) for name, lines in tables.sections("concepts").items() if name != "words")


@cache
def of_check(check: str) -> tuple[Concept, ...]:
    return tuple(concept for concept in every() if check in concept.rules)


def _read(name: str, lines: list[str]) -> Concept:
    fields: dict[str, list[str]] = {"rules": [], "cwe": [], "says": [], "unless": [], "named": []}
    for line in lines:
        field, _, value = line.partition(" ")
        fields[field].append(value)
    return Concept(
        name=name,
        rules=tuple(" ".join(fields["rules"]).split()),
        cwes=tuple(map(int, fields["cwe"])),
        says=tuple(fields["says"]),
        unless=tuple(fields["unless"]),
        named=bool(fields["named"]),
    )


@cache
def _pattern(source: str) -> re.Pattern[str]:
    for line in tables.sections("concepts")["words"]:
        name, _, words = line.partition(" ")
        source = source.replace(f"{{{name}}}", words)
    return re.compile(source)


def _asserts(source: str, sentence: str) -> bool:
    return any(
        not re.search(_DENIED_BEFORE, sentence[max(0, found.start() - 30) : found.start()])
        and not re.match(_DENIED_AFTER, sentence[found.end() :])
        for found in _pattern(source).finditer(sentence)
    )
