"""What sort of act a fix asks for, whatever it acts on."""

from itertools import pairwise

import msgspec

from reviewgate.matching.advice.tables import lexicon, stems
from reviewgate.matching.advice.tokens import Token

_KEEPING = stems("keep stay remain leave asis continue stick fine enough plenty intentional still")
_INSISTING = stems("should always only belong need")
_STRETCHES = stems("block line lines branch function method statement")
_NAMING = stems(
    "rename name named naming spelling identifier vague cryptic meaningless misleading ambiguous misspelled"
    " abbreviation abbreviated jargon descriptive"
)
_DEAD = stems("dead unreachable unused")
_CLOSING = stems(". ; , ! entirely altogether since because")


class Manner(msgspec.Struct, frozen=True):
    """What a fix does."""

    verb: str
    """Its first verb."""
    kind: str
    """What that verb does: one of the kinds in `lexicon.txt`."""
    forbids: bool
    """It denies that verb."""
    denies: bool
    keeps: bool
    insists: bool
    removes: bool
    renames: bool
    hedges: bool
    """It offers a choice of acts."""
    sweeps: bool
    """It deletes all of the quoted code."""


def _keeps(words: list[str]) -> bool:
    """Whether something is to stay as it is, unlike in "keep a note" or "leave a comment"."""
    return any(
        (word in _KEEPING and following not in ("a", "an"))
        or (word == "not" and lexicon().verbs.get(following) in ("remove", "rename", "replace", "move"))
        for word, following in pairwise([*words, ""])
    )


def _means_all(words: list[str], claim: list[Token]) -> bool:
    """Whether the object of the first verb is all of the quoted code."""
    if len(words) < 3 or not _CLOSING.issuperset(words[3:4]):
        return False
    if words[1] == "this" and words[2] in _STRETCHES:
        return True
    # "Delete this code" also stands for a linter's edit, which may take no more than a comma.
    dead = {token.stem for token in claim} & _DEAD
    if words[1:3] == ["this", "cod"]:
        return bool(dead - {"unus"})
    return bool(dead) and words[1] == "the" and words[2] in _STRETCHES and not any(t.code for t in claim)


def read_manner(fix: list[Token], signs: list[int], claim: list[Token]) -> Manner:
    """The manner of a fix, given the signs of its tokens."""
    verbs = lexicon().verbs
    words = [token.stem for token in fix if not token.code]
    acts = [(t.stem, sign) for t, sign in zip(fix, signs, strict=True) if t.stem in verbs and not t.code]
    if len(acts) > 1 and acts[0][0] == "do" and acts[1][1] < 0:
        del acts[0]
    verb, sign = acts[0] if acts else ("", 0)
    denies = not lexicon().classes["denier"].isdisjoint(words)
    return Manner(
        verb=verb,
        kind=verbs.get(verb, ""),
        forbids=sign < 0,
        denies=denies,
        keeps=_keeps(words),
        insists=not _INSISTING.isdisjoint(words),
        removes=any(verbs[word] == "remove" and wanted > 0 for word, wanted in acts),
        renames=not _NAMING.isdisjoint(words + [token.stem for token in claim if not token.code]),
        hedges=not denies and any(one == "or" and other in verbs for one, other in pairwise(words)),
        sweeps=verbs.get(verb) == "remove" and _means_all([token.stem for token in fix], claim),
    )
