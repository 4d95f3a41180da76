"""Find the action that a fix asks for, and the simple commands that reverse each other.

`directions` reads every word, so the name of a thing can cancel the verb. This module reads the verb alone.
"""

import re
from functools import cache
from itertools import pairwise, takewhile

import msgspec

from reviewgate.matching.advice.tokens import Token, lexicon, read_sections, stems, tokenize

_KEEPING = stems("keep stay remain leave asis continue stick fine enough plenty intentional still")
_INSISTING = stems("should always only belong need")
_STRETCHES = stems("block line lines branch function method statement")
NAMING = stems(
    "rename name named naming spelling identifier vague cryptic meaningless misleading ambiguous misspelled"
    " abbreviation abbreviated jargon descriptive"
)
ALL_DEAD = (
    r"\b(?:dead(?! store)|unreachable|no callers|nothing (?:calls|uses)"
    r"|never (?:called|executed|run|runs|reached)|unused (?:code|function|method|helper|class)"
    r"|(?:code|function|method|helper|class) is (?:unused|never used))\b"
)
"""Such a claim is about all of the quoted code, and not about one unused name in it."""
_CLOSING = stems(". ; , ! entirely altogether since because")


class Action(msgspec.Struct, frozen=True):
    """What a fix does."""

    verb: str
    """This is the first verb of the fix."""
    kind: str
    """This is the kind that `lexicon.txt` gives to that verb."""
    forbids: bool
    """The fix denies that verb."""
    denies: bool
    keeps: bool
    insists: bool
    removes: bool
    renames: bool
    hedges: bool
    """The fix offers a choice of actions."""
    sweeps: bool
    """The fix deletes all of the quoted code."""


def _keeps(words: list[str]) -> bool:
    """Return whether something is to stay as it is, unlike in "keep a note" or "leave a comment"."""
    return any(
        (word in _KEEPING and following not in ("a", "an"))
        or (word == "not" and lexicon().verbs.get(following) in ("remove", "rename", "replace", "move"))
        for word, following in pairwise([*words, ""])
    )


def _means_all(words: list[str], claim: list[Token]) -> bool:
    """Return whether the object of the first verb is all of the quoted code."""
    thing = list(takewhile(lambda word: word not in _CLOSING, words[1:4]))
    is_stretch = len(thing) == 2 and thing[1] in _STRETCHES
    if is_stretch and thing[0] == "this":
        return True
    # "Delete this code" also stands for a linter's edit, which may take no more than a comma.
    rest, is_dead = re.subn(ALL_DEAD, "", " ".join(token.text for token in claim).lower())
    if not is_dead or thing == ["this", "cod"]:
        return bool(is_dead)
    if thing in (["it"], ["this"]):  # That is the subject of the claim.
        return all(not token.terms or token.stem in _STRETCHES | {"cod"} for token in tokenize(rest))
    return is_stretch and thing[0] == "the" and not any(token.code for token in claim)


def read_action(fix: list[Token], signs: list[int], claim: list[Token]) -> Action:
    """Return the action of a fix, given its tokens and their signs."""
    verbs = lexicon().verbs
    words = [token.stem for token in fix if not token.code]
    acts = [(t.stem, sign) for t, sign in zip(fix, signs, strict=True) if t.stem in verbs and not t.code]
    if len(acts) > 1 and acts[0][0] == "do" and acts[1][1] < 0:
        del acts[0]
    verb, sign = acts[0] if acts else ("", 0)
    denies = not lexicon().classes["denier"].isdisjoint(words)
    return Action(
        verb=verb,
        kind=verbs.get(verb, ""),
        forbids=sign < 0,
        denies=denies,
        keeps=_keeps(words),
        insists=not _INSISTING.isdisjoint(words),
        removes=any(verbs[word] == "remove" and wanted > 0 for word, wanted in acts),
        renames=not NAMING.isdisjoint(words + [token.stem for token in claim if not token.code]),
        hedges=not denies and any(one == "or" and other in verbs for one, other in pairwise(words)),
        sweeps=verbs.get(verb) == "remove" and _means_all([token.stem for token in fix], claim),
    )


Command = tuple[str, str]
"""A command is a verb and the words of its object."""

_ORDER = (
    r"(?P<verb>\w+) (?:the |an? |this )?(?P<thing>(?:[^\s;,]+ ){0,3}?[^\s;,]+?)"
    r"(?: (?P<state>held|(?:in)?fallible|a?sync(?:hronous)?|public|private))?"
    # Only what says how, or why, may follow. "From", "in" or "when" could name another place or case.
    r"(?: (?P<how>here|entirely|early|earlier|longer|against|into|across|until|before|at the call"
    r"|as soon|for the whole|so|because)\b.*|[;,].*)?\.?"
)
_NO_THING = frozenset({"it", "this", "that", "them", "one", "not", "in", "on", "from", "to", "when", "if"})


@cache
def _opposites() -> dict[tuple[str, str], str]:
    natures: dict[tuple[str, str], str] = {}
    for nature, sides in read_sections("opposites.txt")["opposites"].items():
        ones, others = (side.split() for side in sides.split("/"))
        natures |= {pair: nature for one in ones for other in others for pair in ((one, other), (other, one))}
    return natures


def read_command(fix: str) -> Command | None:
    """Return the command of a fix that is only a verb and a named thing, or else None."""
    order = re.fullmatch(_ORDER, fix.strip().replace("`", "").lower())
    if not order or _NO_THING.intersection(order["thing"].split()):
        return None
    if order["verb"] in ("add", "remove", "delete") and order["how"] in ("before", "into", "across"):
        return None  # Adding it in one place and removing it in another is a move.
    return order["state"] or order["verb"], order["thing"]


def reverses(one: Command | None, other: Command | None) -> str | None:
    """Return the nature of the conflict, if the two do opposite things to the same thing."""
    return _opposites().get((one[0], other[0])) if one and other and one[1] == other[1] else None
