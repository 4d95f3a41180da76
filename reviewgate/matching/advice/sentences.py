"""Pick out the sentences of a comment that say what to do."""

import re
from functools import cache

from reviewgate.matching.advice.tokens import MAX_CHARS, lexicon, stem, tokenize

_SENTENCE_END = (
    r"(?=[\s—,:])(?:(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|\n\n|\n(?=[-*] )| [-—–] |—|, so (?!that )"
    r"|(?: \(|: )(?=(?:it |we |you )?(?:should|consider|please)\b)|, (?=use |get rid |remove |please ))"
)
"""Advice that is tacked on to a description starts a sentence, so that the fault is not read as a wish."""
_ADVISES = (
    r"\b(?:consider|please|should(?! not have)|must(?! have)|i(?:'d| would)"
    r"|(?<!user )(?<!caller )(?<!reader )(?:has|needs) to"
    r"|(?:recommend|suggest)(?:ed|ion)?|(?:better|safer|need) to|would be (?:better|safer|cleaner|clearer)"
    r"|(?:can|could|shall|would) (?:we|you)|^(?:could|shouldn't)|can go(?: too)?\W*$"
    r"|(?:you|we) (?:can|could|might)(?!['’])|how about|why not|instead\W*$"
    r"|needs an? (?:\w+ ){0,3}(?:check|guard)|can (?:\w+ )?be (?:removed|deleted|dropped|inlined))\b"
)
_ADVICE_HINTS = (
    *("consider", "please", "ould", "recommend", "suggest", " to", "must", "i'd", "can", "might"),
    *("shall", "how ab", "why", "instead", "needs a"),
)
_ORDERS = (
    r"(?i)[^\w`]{0,3}(?:(?:either|just|instead|so|fix|nit|always|only|first|then|to [\w ]{1,40},)[:,]? )?"
    r"(?:(do not|don.t|never|avoid|add|keep|remove|delete|get rid|make sure|unlock|go with|stick with"
    r"|extract|hold|panic|propagate|raise|reject|replace|throw|validate) "
    r"|(?:[a-z]+-)?([a-z]+)(?<!ing)(?<![^e]ed)(?<![^s]s)"
    # After a noun that could be a verb, as in "Log output is lost", the clause has a verb of its own.
    r"(?: (?:the|an?|this|that|these|it|them|both|under|outside|just|to `|`)"
    r"|(?=[ .!]|$)(?! of | [a-z]+(?:[^su]s|ed)\b"
    r"|(?: (?!so |that |when |whenever |if |because |since |which |and )[^\s,;:]+)*? "
    r"(?:is|are|was|were|has|have|does|do|can|cannot|will|may|might|\w+n't)\b)))"
)
_LABEL = (
    r"(?im)^\W{0,6}(?:recommend(?:ation|ed fix)|remediation|solution|how to fix|suggest(?:ion|ed fix))"
    r"[*_]{0,2}(?::[*_]{0,2}\s*|\s*\n)"
)
"""A label before advice is no part of it."""
_MOST_SENTENCES = 2


@cache
def _sentence_patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    return re.compile(_SENTENCE_END), re.compile(_ORDERS), re.compile(_ADVISES)


def _opens_with_a_verb(text: str, word: str) -> bool:
    """Return whether its first word is a verb, alone or in a set phrase such as "fall back"."""
    known, root = lexicon(), stem(word.lower())
    return root in known.verbs or (root in known.phrases and tokenize(text[:40])[0].stem in known.verbs)


def _advises(sentence: str) -> bool:
    _, orders, advises = _sentence_patterns()
    if (order := orders.match(sentence)) and (
        order[1] or _opens_with_a_verb(sentence[order.start(2) :], order[2])
    ):
        return True
    said = sentence.lower()
    return any(map(said.__contains__, _ADVICE_HINTS)) and bool(advises.search(said))


def split_advice(claim: str) -> tuple[str, str]:
    """Return the sentences of a comment that say what to do, and those that only describe."""
    found, rest = [], []
    for sentence in _sentence_patterns()[0].split(re.sub(_LABEL, "\n\n", claim[: 3 * MAX_CHARS]).strip()):
        if _advises(sentence):
            found.append(sentence.strip())
        else:
            rest.append(sentence)
    return " ".join(found[:_MOST_SENTENCES]), " ".join(rest)
