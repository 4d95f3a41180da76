"""Which words a text speaks for and against, read without parsing so that no wording is left out."""

from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.tokens import Token

_ENDS = frozenset({".", ";", ":", "!", "?", ",", "but", "then", "so", "(", ")"})
_SWAPS = frozenset({"replac", "swap", "substitut", "trad"})
_PARTING = frozenset({"tak", "turn", "switch", "leav", "clear", "cut"})
_AWAY = frozenset({"out", "outsid", "off"})
_GOALS = frozenset({"with", "for", "to", "infavorof", "by"})
_PLACES = frozenset({"from", "in", "on", "around", "insid"}) | _AWAY
_LINKS = frozenset({"is", "are", "can", "could", "should", "seem", "look"})


def _stretches(tokens: list[Token]) -> list[list[Token]]:
    """The text, cut wherever the reach of a negation ends."""
    verbs, fillers = lexicon().verbs, lexicon().classes["filler"]
    stretches = []
    start = 0
    for end, token in enumerate(tokens[:-1], 1):
        joins = token.stem == "and" and (tokens[end].stem in verbs or tokens[end].stem in fillers)
        names = token.stem == ":" and tokens[end].code  # As in "Remove unused import: `os`".
        if (joins or token.stem in _ENDS) and not (token.code or names):
            stretches.append(tokens[start:end])
            start = end
    return [*stretches, tokens[start:]]


def _dismissed(words: list[str]) -> int:
    """The length of the subject in "X can go" or "X is not needed"; 0 for other sentences."""
    at = next((at for at, word in enumerate(words) if word in _LINKS), 0)
    if not at:
        return 0
    known = lexicon()
    rest = [word for word in words[at + 1 : at + 5] if word not in _ENDS]
    gone = any(
        (word in known.classes["needless"] and (word != "go" or word == rest[-1]))
        or known.verbs.get(word) == "remove"
        for word in rest[:3]
    )
    if "not" in rest:
        return 0 if gone or known.classes["approval"].isdisjoint(rest[:3]) else at
    return at if gone else 0


def _takes_away(words: list[str], at: int) -> bool:
    """Whether what follows this word is to go: "drop X", "swap X for Y", "turn X off", "from X to Y"."""
    word = words[at]
    if word in _PARTING and not _AWAY.isdisjoint(words[at + 1 : at + 6]):
        return True
    if lexicon().verbs.get(word) == "remove":
        return "to" not in words[at + 1 : at + 4] and not (at and words[at - 1] in ("the", "a"))
    return word in _SWAPS or (word == "from" and "to" in words[at:])


def _switched_off(tokens: list[Token], at: int) -> bool:
    """Whether a piece of code denies this word, as `no-store` and `ssr: false` do."""
    code = tokens[at].code
    if at and tokens[at - 1].code == code and tokens[at - 1].stem == "no":
        return True
    return any(t.code == code and t.stem in ("fals", "off", "never") for t in tokens[at + 1 : at + 3])


def _stretch_signs(tokens: list[Token]) -> list[int]:
    classes = lexicon().classes
    deniers, reasons, conditions = classes["denier"], classes["reason"], classes["condition"]
    words = ["" if token.code else token.stem for token in tokens]
    signs: list[int] = []
    sign, taking, aside = 1, False, False
    for at, word in enumerate(words):
        if word in reasons or (word in conditions and (word != "onc" or "is" in words[at:])):
            aside = True
        elif word in ("insteadof", "without"):
            sign, taking, aside = -1 if word == "insteadof" else -sign, False, False
        elif (
            (word in deniers and words[at + 1 : at + 2] != ["els"])
            or (word == "over" and "prefer" in words[:at])
            or (word == "outsid" and "keep" in words[:at])
        ):
            sign = -sign
        elif taking and word in _GOALS:
            taking = False
        elif taking and word in _PLACES:
            aside = True
        denied = (at > 0 and words[at - 1] == "non") if word else _switched_off(tokens, at)
        signs.append(0 if aside else -sign if taking != denied else sign)
        taking = taking or _takes_away(words, at)
    subject = _dismissed(words)
    return [-1] * subject + signs[subject:]


def fix_signs(tokens: list[Token]) -> list[int]:
    """For each token of a fix: 1 asked for, -1 rejected, 0 only mentioned."""
    return [sign for stretch in _stretches(tokens) for sign in _stretch_signs(stretch)]


def claim_signs(tokens: list[Token]) -> list[int]:
    """For each token of a claim: -1 if it describes what is wrong, 1 if what is lacking or required."""
    deniers = lexicon().classes["denier"]
    signs = []
    required = denied = False
    for token in tokens:
        word = token.stem
        if word in _ENDS:
            required = denied = False
        elif word in ("should", "need", "expect", "want"):
            required = True
        elif word in deniers or word in ("missing", "lack"):
            denied = True
        signs.append(1 if required != denied else -1)
    return signs
