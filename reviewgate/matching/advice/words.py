"""The first words of a fix or a claim, each with its surroundings."""

import msgspec

from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.tokens import Token

MAX_WORDS = 24
"""Further words are explanation, and would only make a comparison slow."""


class Word(msgspec.Struct, frozen=True):
    """A word in its place. Every number is "0", and an identifier is one word for each of its parts."""

    part: str
    """"f" in the fix, "c" in the claim."""
    role: str
    """The part, and "+" if the word is wanted, "-" if unwanted, or "." if only mentioned."""
    stem: str
    term: str
    """Empty if the word helps to identify nothing."""
    code: bool
    before: str
    after: str
    verb: str
    """The last verb before it."""


def read_words(part: str, tokens: list[Token], signs: list[int]) -> list[Word]:
    """The words of one part of a finding."""
    flat: list[tuple[str, str, bool, int]] = []
    for token, sign in zip(tokens[:MAX_WORDS], signs, strict=False):
        if len(token.terms) > 1:
            flat += [(term, term, True, sign) for term in token.terms]
        elif token.stem[0].isdigit():
            flat.append(("0", token.stem, bool(token.code), sign))
        else:
            flat.append((token.stem, token.terms[0] if token.terms else "", bool(token.code), sign))
    stems = ["^", *[each[0] for each in flat], "$"]
    verbs, verb = lexicon().verbs, "^"
    words = []
    for at, (stem, term, code, sign) in enumerate(flat[:MAX_WORDS]):
        words.append(Word(part, part + ".+-"[sign], stem, term, code, stems[at], stems[at + 2], verb))
        if stem in verbs and not code and stems[at] not in ("the", "a", "an"):
            verb = stem
    return words
