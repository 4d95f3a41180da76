"""The things that advice is about, and whether two descriptions mean the same one."""

from collections.abc import Iterable
from functools import cache

import msgspec

from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.tokens import Token, code_tokens, term

_NONE: frozenset[str] = frozenset()
_USED = ("used", "read", "called", "referenced", "callers")


class Thing(msgspec.Struct, frozen=True):
    """A noun phrase, or everything that a text mentions."""

    names: frozenset[str] = _NONE
    """Its identifiers."""
    words: frozenset[str] = _NONE
    """Its prose words that say which thing it is."""
    terms: frozenset[str] = _NONE
    """All its words: those of its identifiers, and such as "function", too."""

    def __bool__(self) -> bool:
        return bool(self.names or self.words)

    def __or__(self, other: "Thing") -> "Thing":
        return Thing(self.names | other.names, self.words | other.words, self.terms | other.terms)


NOTHING = Thing()


class Context(msgspec.Struct, frozen=True):
    """What one reviewer mentions."""

    fix: Thing
    claim: Thing
    everything: Thing
    subject: Thing
    """What "it" means in the fix: the first thing that the claim names."""
    code: Thing
    """The quoted code."""
    dead: bool
    """The claim calls the code dead."""
    unused: bool
    """The claim calls something dead or unused."""


@cache
def sorts() -> frozenset[str]:
    """Terms like "function", which fit many things."""
    return frozenset(map(term, lexicon().classes["sort"]))


def describe(tokens: Iterable[Token], ignore: frozenset[str] = _NONE) -> Thing:
    """The thing that these tokens describe, leaving out the terms in `ignore`."""
    names: list[str] = []
    words: list[str] = []
    terms: list[str] = []
    for token in tokens:
        if token.name:
            names.append(token.name)
        elif token.terms:
            words += token.terms
        terms += token.terms
    if not terms and not names:
        return NOTHING
    return Thing(frozenset(names), frozenset(words) - sorts() - ignore, frozenset(terms) - ignore)


def mentioned(thing: Thing, text: Thing) -> bool:
    """Whether the text speaks of the thing: by its name, or with all of its words."""
    if thing.names & text.names:
        return True
    telling = thing.terms - sorts()
    return bool(telling) and telling <= text.terms


def touches(thing: Thing, text: Thing) -> bool:
    """Whether the two have any name or telling word in common."""
    return bool(thing.names & text.names or (thing.terms & text.terms) - sorts())


def same(one: Thing, other: Thing) -> bool:
    """Whether two noun phrases can only be read as one thing."""
    if one.names and other.names:
        if not (one.names <= other.names or other.names <= one.names):
            return False
        # "The `tenant_id` index" is not "the `tenant_id` filter".
        return not (one.words and other.words) or bool(one.words & other.words)
    return mentioned(one, other) or mentioned(other, one)


def apart(one: Thing, mine: Context, other: Thing, theirs: Context) -> bool:
    """Whether each side means something that the other never speaks of."""
    return (
        bool(one and other)
        and not mentioned(one, theirs.everything)
        and not mentioned(other, mine.everything)
    )


def other_case(one: Thing, mine: Context, other: Thing, theirs: Context) -> bool:
    """Whether each side limits itself ("on 503") by a word that the other never uses."""
    return bool(one.terms - theirs.everything.terms and other.terms - mine.everything.terms)


def two_of_a_kind(one: Thing, mine: Context, other: Thing, theirs: Context) -> bool:
    """Whether they differ as "the read timeout" and "the connect timeout" do."""
    return bool(one.words & other.words) and apart(one, mine, other, theirs)


def _subject(claim: list[Token]) -> Thing:
    """The first piece of code in the claim, or else its first noun phrase."""
    for at, token in enumerate(claim):
        if not token.name or (at and claim[at - 1].code == token.code):
            continue
        name = [other for other in claim if other.code == token.code]
        rest = claim[at + len(name) :]
        # In "dead branch in `parse`" and "`parse` has a dead branch", `parse` is only the place.
        if at > 1 and claim[at - 1].stem in ("in", "insid"):
            continue
        if len(rest) > 2 and rest[0].stem in ("has", "contain") and rest[1].stem in ("a", "an"):
            return _subject(rest[2:])
        return describe(name)
    phrase: list[Token] = []
    for token in claim[:8]:
        if token.stem == ":":
            phrase = []
        elif token.terms and not token.code and not (phrase and token.text.endswith(("s", "ed"))):
            phrase.append(token)
        elif phrase:
            break
    return describe(phrase[:2])


def read_context(fix: list[Token], claim: list[Token], code: str) -> Context:
    """What a reviewer mentions in the fix, the claim and the quote."""
    said, claimed = describe(fix), describe(claim)
    quoted = describe(code_tokens(code)) if code else NOTHING
    dead = any(token.stem in ("dead", "unreachabl") for token in claim)
    unused = dead or any(
        after.stem == "unus" or (before.stem in ("not", "no") and after.text in _USED)
        for before, after in zip(claim[:1] + claim, claim, strict=False)
    )
    return Context(said, claimed, said | claimed, _subject(claim), quoted, dead, unused)
