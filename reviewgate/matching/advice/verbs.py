"""Finding the verb of a clause, and what it does to its object."""

from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.tokens import Token

_PREDICATES = {
    "stays": "keep", "stay": "keep", "remains": "keep", "belongs": "move", "belong": "move",
    "goes": "remove", "deserves": "other", "needs": "other", "wants": "other", "suffices": "use",
    "works": "use",
}  # fmt: skip
MODALS = frozenset({"should", "can", "could", "would", "may", "might"})


def _skip_fillers(tokens: list[Token]) -> int:
    known = lexicon()
    for at, token in enumerate(tokens[:-1]):
        adverb = token.text.endswith("ly") and token.stem not in known.verbs
        if token.code or not (
            adverb or token.stem in known.classes["filler"] or token.stem in known.classes["negator"]
        ):
            return at
    return len(tokens) - 1


def find_verb(tokens: list[Token], words: list[str]) -> tuple[int, int, str]:
    """The verb's index, the end of a subject that stands before it, and what the verb does."""
    known = lexicon()
    at = _skip_fillers(tokens)
    following = words[at + 1 : at + 3]
    if words[at] in known.verbs and (not tokens[at].code or words[at] in ("await", "return")):
        told = tokens[at].text.endswith("s") and not tokens[at].text.endswith(("ss", "us"))
        if not told and "should" not in following and following[:1] != ["is"]:
            return at, 0, _with_particle(words, at)
    for middle in range(at + 1, len(words)):
        if words[middle] in known.classes["condition"] or words[middle] == "that":
            break
        if tokens[middle].code:
            continue
        if words[middle] in MODALS or words[middle] in known.classes["copula"]:
            return _find_predicate(words, middle)
        if tokens[middle].text in _PREDICATES:
            elsewhere = words[middle] == "go" and middle < len(words) - 1
            return middle, middle, "move" if elsewhere else _PREDICATES[tokens[middle].text]
    # Any word before "the" or a name is a verb, known or not.
    pointed = following and (following[0] in known.classes["pointer"] or tokens[at + 1].name)
    if pointed and tokens[at].terms and not tokens[at].code and not tokens[at].text.endswith("s"):
        return at, 0, "other"
    return -1, 0, ""


def _with_particle(words: list[str], verb: int) -> str:
    """What a verb does, given that "take it out" removes and "turn it on" adds."""
    rest = words[verb + 1 :]
    if (
        words[verb] in ("tak", "turn", "switch", "leav", "keep", "rip", "com")
        and "into" not in rest
        and "to" not in rest
    ):
        if "off" in rest or "out" in rest or (words[verb] == "tak" and "outsid" in rest):
            return "remove"
        if words[verb] in ("turn", "switch") and "on" in (rest[:1] + rest[-1:]):
            return "add"
    return lexicon().verbs[words[verb]]


def _find_predicate(words: list[str], middle: int) -> tuple[int, int, str]:
    """Read "X should be removed", "X can go", "X is fine" and "X is slow"."""
    known = lexicon()
    modal = words[middle] in MODALS
    for at in range(middle + 1, min(middle + 5, len(words))):
        if words[at] in known.classes["needless"] and (words[at] != "go" or at == len(words) - 1):
            return at, middle, "remove"
        if words[at] in known.classes["approval"] and (not modal or words[at] != "required"):
            return at, middle, "use"
        if modal and words[at] in ("a", "an"):
            break
        if modal and words[at] in known.verbs and words[at] != "do":
            return at, middle, _with_particle(words, at)
    if modal and words[-1] == "do":
        return len(words) - 1, middle, "use"
    return (middle, middle, "other") if modal else (-1, middle, "remark")


def raises_error(rest: list[Token]) -> bool:
    """Whether "raise" before these words throws, and does not increase."""
    if not rest or rest[0].stem in (
        "when",
        "if",
        "on",
        "for",
        "here",
        "instead",
        "there",
        "early",
        "immediat",
    ):
        return True
    named_class = bool(rest[0].name) and rest[0].text[0].isupper() and not rest[0].text.isupper()
    failure = named_class or any(token.stem in ("error", "exception") for token in rest[:4])
    return failure and not any(token.stem in ("to", "abov") for token in rest[:5])
