"""Read everything from one finding, once, before it is compared with others."""

from functools import cache
from itertools import pairwise

import msgspec

from reviewgate.matching.advice.action import Command, Manner, read_command, read_manner
from reviewgate.matching.advice.directions import Leanings, claim_signs, directions, fix_signs, read_leanings
from reviewgate.matching.advice.phrases import (
    POINTING,
    Bound,
    Number,
    Terms,
    compare_numbers,
    read_bound,
    read_modifiers,
    read_numbers,
    read_order,
    read_phrases,
    sorts,
)
from reviewgate.matching.advice.tokens import (
    MAX_CHARS,
    Token,
    code_tokens,
    fix_tokens,
    lexicon,
    stem,
    stems,
    term,
    tokenize,
)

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
    for at, (root, key, code, sign) in enumerate(flat[:MAX_WORDS]):
        words.append(Word(part, part + ".+-"[sign], root, key, code, stems[at], stems[at + 2], verb))
        if root in verbs and not code and stems[at] not in ("the", "a", "an"):
            verb = root
    return words


_PRONOUNS = stems("it them its their those that")
_LIMITING = stems("when if on for in during above below")
_UNTELLING = stems("the a an and is to of in on for at from as consider please")


class Advice(msgspec.Struct, frozen=True):
    """What one finding wants, rejects and complains of, mostly as bags of terms."""

    key: tuple[str, str, str]
    """What was read. It orders the two sides, so that a comparison is symmetric."""
    fix: Terms
    claim: Terms
    everything: Terms
    wanted: Terms
    rejected: Terms
    proposed: Terms
    """What the fix wants that is new: not in the claim, and not taken to exist."""
    blamed: Terms
    """What the claim finds in the code."""
    subject: Terms
    """The first noun phrase of the claim."""
    topic: Terms
    """What both the claim and the fix mention."""
    pointed: Terms
    """What the fix takes to exist, as in "the timeout"."""
    objects: Terms
    """All that may say which thing the fix acts on, without the words that give a direction."""
    things: Terms
    """The nouns of the fix, likewise."""
    case: Terms
    """When and where the fix applies."""
    modifiers: dict[str, set[str]]
    order: tuple[Terms, Terms]
    names: Terms
    """The identifiers of the fix and the claim."""
    claimed_names: Terms
    code: Terms
    """The words of the code in the fix."""
    offered: Terms
    """Those of them that the fix brings in."""
    said: Terms
    """The stems of the fix's prose."""
    manner: Manner
    command: Command | None
    value: Number | None
    """The first new number that the fix asks for."""
    bound: Bound | None
    present: list[Number]
    """The numbers of the claim."""
    leanings: Leanings
    words: list[Word]
    places: dict[str, Word]
    """By term, the first word that has it."""
    traits: list[str]
    """Names for its manner, and for whether it gives a number, code, a rejection or a case."""


@cache
def _plain_verbs() -> Terms:
    """Verbs that say what is done, and not to what."""
    plain = {term(verb) for verb, kind in lexicon().verbs.items() if kind not in ("other", "improve")}
    return stems("make give return let set have take run get mark fix") | plain


def _signed(tokens: list[Token], signs: list[int]) -> tuple[Terms, Terms, Terms]:
    """The terms with a positive sign, those with a negative one, and those with none."""
    bags: tuple[list[str], list[str], list[str]] = [], [], []
    for token, sign in zip(tokens, signs, strict=True):
        word = token.stem
        if not token.terms:
            if word[0].isdigit():
                bags[sign].append(word)
        elif word[:2] == "un" and len(token.text) > 6 and word[2] not in "id" and not token.code:
            bags[-sign].append(term(stem(token.text[2:].lower())))
        else:
            bags[sign].extend(token.terms)
    plain = _plain_verbs()
    return frozenset(bags[1]) - plain, frozenset(bags[-1]) - plain, frozenset(bags[0]) - plain


def _step(value: Number | None, present: list[Number]) -> int:
    """Whether the fix's number is above (1) or below (-1) those of the claim."""
    steps = {compare_numbers(value, number) for number in present if value and number[1] == value[1]}
    return (steps.pop() or 0) if len(steps) == 1 else 0


def _offered(fix: list[Token], signs: list[int], claim: list[Token]) -> Terms:
    old = {token.text for token in claim}
    old.update(token.text for before, token in pairwise(fix) if before.stem in ("renam", "chang"))
    code = [token.text for token, sign in zip(fix, signs, strict=True) if token.code and sign > 0]
    return frozenset(code) - old


def parse_advice(fix: str, claim: str, code: str | None = None) -> Advice:
    """Read a fix. The claim and the quoted code say what "it" and "this" mean."""
    key = fix[:MAX_CHARS], claim[: MAX_CHARS // 2], (code or "")[: MAX_CHARS // 2]
    asking, telling = fix_tokens(key[0], key[2]), tokenize(key[1])
    signs, wishes = fix_signs(asking), claim_signs(telling)
    wanted, rejected, aside = _signed(asking, signs)
    lacking, blamed, _ = _signed(telling, wishes)
    in_fix, in_claim = wanted | rejected | aside, lacking | blamed
    asked, told = read_phrases(asking), read_phrases(telling)
    said = frozenset([t.stem for t in asking if not t.code and t.stem.isalpha()]) - _UNTELLING
    subject = in_claim.intersection(told[0].terms[:3] if told else ())
    pointed = in_fix.intersection([word for opener, run in asked if opener in POINTING for word in run[:3]])
    manner = read_manner(asking, signs, telling)
    offered = _offered(asking, signs, telling)
    named = [
        word for t in asking if t.name and not (manner.renames and t.text in offered) for word in t.terms
    ]
    objects = pointed.union(
        in_fix & in_claim, in_fix.intersection(named), subject if said & _PRONOUNS else ()
    )
    claimed_names = frozenset([token.name for token in telling if token.name])
    present = [number for _, number in read_numbers(telling)]
    value = next((n for at, n in read_numbers(asking) if signs[at] > 0 and n not in present), None)
    quoted = [word for token in code_tokens(key[2]) for word in token.terms] if manner.sweeps else []
    vague = sorts().union(directions(asking + telling))
    placed = read_words("f", asking, signs) + read_words("c", telling, wishes)
    case = in_fix & aside.union(*[run for opener, run in asked if opener in _LIMITING])
    traits = {
        "keeps": manner.keeps, "denies": manner.denies, "insists": manner.insists, "removes": manner.removes,
        "renames": manner.renames, "counts": value, "offers": offered, "rejects": rejected - wanted,
        "limits": case, manner.kind or "verbless": True,
    }  # fmt: skip
    return Advice(
        key=key,
        fix=in_fix,
        claim=in_claim,
        everything=in_fix.union(in_claim, quoted),
        wanted=wanted - rejected,
        rejected=rejected - wanted,
        proposed=wanted - rejected - in_claim - pointed,
        blamed=blamed,
        subject=subject,
        topic=in_fix & in_claim,
        pointed=pointed,
        objects=objects - vague,
        things=in_fix.intersection([word for phrase in asked for word in phrase.terms]) - vague,
        case=case,
        modifiers=read_modifiers(asked + told),
        order=read_order(asking, signs),
        names=claimed_names.union([token.name for token in asking if token.name]),
        claimed_names=claimed_names,
        code=frozenset([token.text for token in asking if token.code]),
        offered=offered,
        said=said,
        manner=manner,
        command=read_command(key[0]),
        value=value,
        bound=read_bound(asking, manner.denies),
        present=present,
        leanings=read_leanings(asking, signs, telling, wishes, _step(value, present)),
        words=placed,
        places={word.term: word for word in reversed(placed) if word.term},
        traits=[name for name, held in traits.items() if held],
    )
