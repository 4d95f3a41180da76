"""Read everything from one finding, once, before it is compared with others."""

from functools import cached_property
from itertools import pairwise

import msgspec

from reviewgate.matching.advice.action import Action, Command, read_action, read_command
from reviewgate.matching.advice.directions import (
    Directions,
    claim_signs,
    direction_terms,
    fix_signs,
    read_directions,
)
from reviewgate.matching.advice.phrases import (
    POINTING,
    Bound,
    Number,
    compare_numbers,
    plain_verbs,
    read_bound,
    read_modifiers,
    read_numbers,
    read_order,
    read_phrases,
    sorts,
)
from reviewgate.matching.advice.softmax import shipped_weights
from reviewgate.matching.advice.stances import WEIGHTS_FILE, Stance, read_stance, word_cues
from reviewgate.matching.advice.tokens import (
    MAX_CHARS,
    Terms,
    Token,
    code_tokens,
    fix_tokens,
    lexicon,
    stem,
    stems,
    term,
    tokenize,
)
from reviewgate.matching.advice.topics import read_topics

MAX_WORDS = 24
"""Further words are explanation, and would only make a comparison slow."""


class Word(msgspec.Struct, frozen=True, gc=False):
    """A word in its place. Every number is "0", and an identifier is one word for each of its parts."""

    part: str
    """This is "f" in the fix and "c" in the claim."""
    role: str
    """This is the part, then "+" if the word is wanted, "-" if unwanted, or "." if only mentioned."""
    stem: str
    term: str
    """This is empty if the word does not help to identify anything."""
    code: bool
    before: str
    after: str
    verb: str
    """This is the last verb before the word."""


def read_words(part: str, tokens: list[Token], signs: list[int]) -> list[Word]:
    """Return the words of one part of a finding."""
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
_FILLER = stems("the a an and is to of in on for at from as consider please")


class Advice(msgspec.Struct, frozen=True, dict=True):
    """What one finding wants, rejects and complains of, mostly as sets of terms."""

    key: tuple[str, str, str]
    """This is the text that was read. It orders the two sides, so that a comparison is symmetric."""
    topics: Terms | None
    fix: Terms
    claim: Terms
    everything: Terms
    wanted: Terms
    rejected: Terms
    proposed: Terms
    """The fix wants these terms, which are neither in the claim nor assumed to exist."""
    blamed: Terms
    """The claim finds these terms in the code."""
    subject: Terms
    """This is the first noun phrase of the claim."""
    topic: Terms
    """Both the claim and the fix mention these terms."""
    pointed: Terms
    """The fix assumes that these exist, as in "the timeout"."""
    objects: Terms
    """These terms may say which thing the fix acts on. None of them gives a direction."""
    things: Terms
    """These are the nouns of the fix that give no direction."""
    case: Terms
    """These terms say when and where the fix applies."""
    modifiers: dict[str, set[str]]
    order: tuple[Terms, Terms]
    names: Terms
    """These are the identifiers of the fix and the claim."""
    claimed_names: Terms
    code: Terms
    """These are the words of the code in the fix."""
    offered: Terms
    """The fix introduces these words of code."""
    said: Terms
    """These are the stems of the fix's prose."""
    action: Action
    command: Command | None
    value: Number | None
    """This is the first new number that the fix asks for."""
    bound: Bound | None
    present: list[Number]
    """These are the numbers in the claim."""
    directions: Directions
    parts: dict[str, tuple[list[Token], list[int]]]
    """These are the tokens of the fix and the claim, with their signs."""
    traits: list[str]
    """These name the action, and whether the fix gives a number, code, a rejection or a case."""

    @cached_property
    def words(self) -> list[Word]:
        """Return its words in their places. Only a close case needs them."""
        return [word for part, signed in self.parts.items() for word in read_words(part, *signed)]

    @cached_property
    def places(self) -> dict[str, Word]:
        """Map each term to the first word that has it."""
        return {word.term: word for word in reversed(self.words) if word.term}

    @cached_property
    def cues(self) -> set[str]:
        """Return what its stance is read from."""
        words = (cue for part, (tokens, _) in self.parts.items() for cue in word_cues(part, tokens))
        return {*words, *self.directions.poles, *[f"={trait}" for trait in self.traits]}

    @cached_property
    def stance(self) -> Stance:
        """Return the side that it takes in the textbook disagreements."""
        return read_stance(self.cues, shipped_weights(WEIGHTS_FILE))

    @cached_property
    def statements(self) -> list[Terms]:
        """Return the terms of each statement in the quoted code."""
        pieces = map(code_tokens, self.key[2].replace("; ", "\n").split("\n")[:MAX_WORDS])
        return [frozenset([word for token in piece for word in token.terms]) for piece in pieces]


def _signed(tokens: list[Token], signs: list[int]) -> tuple[Terms, Terms, Terms]:
    """Return the terms with a positive sign, those with a negative one, and those with none."""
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
    plain = plain_verbs()
    return frozenset(bags[1]) - plain, frozenset(bags[-1]) - plain, frozenset(bags[0]) - plain


def _step(value: Number | None, present: list[Number]) -> int:
    """Return whether the fix's number is above (1) or below (-1) those of the claim."""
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
    said = frozenset([t.stem for t in asking if not t.code and t.stem.isalpha()]) - _FILLER
    subject = in_claim.intersection(told[0].terms[:3] if told else ())
    pointed = in_fix.intersection([word for opener, run in asked if opener in POINTING for word in run[:3]])
    action = read_action(asking, signs, telling)
    offered = _offered(asking, signs, telling)
    named = [
        word for t in asking if t.name and not (action.renames and t.text in offered) for word in t.terms
    ]
    objects = pointed.union(
        in_fix & in_claim, in_fix.intersection(named), subject if said & _PRONOUNS else ()
    )
    claimed_names = frozenset([token.name for token in telling if token.name])
    present = [number for _, number in read_numbers(telling)]
    numbers = read_numbers(asking)
    value = next((n for at, n in numbers if signs[at] > 0 and n not in present), None)
    quoted = [word for token in code_tokens(key[2]) for word in token.terms] if action.sweeps else []
    vague = direction_terms(asking + telling)
    nouns = in_fix.intersection([word for phrase in asked for word in phrase.terms])
    case = in_fix & aside.union(*[run for opener, run in asked if opener in _LIMITING])
    traits = {
        "keeps": action.keeps, "denies": action.denies, "insists": action.insists, "removes": action.removes,
        "renames": action.renames, "counts": value, "offers": offered, "rejects": rejected - wanted,
        "limits": case, action.kind or "verbless": True,
    }  # fmt: skip
    return Advice(
        key=key,
        topics=read_topics(fix, claim),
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
        objects=objects.difference(sorts(), vague),
        things=nouns.difference(sorts(), vague),
        case=case,
        modifiers=read_modifiers(asked + told),
        order=read_order(asking, signs),
        names=claimed_names.union([token.name for token in asking if token.name]),
        claimed_names=claimed_names,
        code=frozenset([token.text for token in asking if token.code]),
        offered=offered,
        said=said,
        action=action,
        command=read_command(key[0]),
        value=value,
        bound=read_bound(asking, numbers, action.denies),
        present=present,
        directions=read_directions(asking, signs, telling, wishes, _step(value, present)),
        parts={"f": (asking, signs), "c": (telling, wishes)},
        traits=[name for name, held in traits.items() if held],
    )
