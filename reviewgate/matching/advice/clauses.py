"""A fix as clauses: the verb of each, its object, and which words are asked for or rejected."""

import msgspec

from reviewgate.matching.advice.tables import lexicon
from reviewgate.matching.advice.tokens import Token
from reviewgate.matching.advice.verbs import MODALS, find_verb, raises_error

MAX_CLAUSES = 10
MAX_TERSE = 9
_STOPS = frozenset(".;:!?")
_JOINS = frozenset({",", "and", "but", "then", "or", "nor", "(", ")", "by"})
_REJECTS = frozenset({"insteadof", "without", "no"})


class Clause(msgspec.Struct, frozen=True):
    """One instruction."""

    tokens: list[Token]
    words: list[str]
    """The stems of the tokens."""
    verb: int
    """The index of the verb, or -1."""
    kind: str
    """What the verb does (see `Lexicon.verbs`); empty without one."""
    negated: bool
    purpose: bool
    """It says what the fix achieves ("so that ..."), not what to do."""
    phrases: list[tuple[str, int, int]]
    """Preposition, start and end of each noun phrase. The first is the object, and may be empty."""
    signs: list[int]
    """For each token: 1 asked for, -1 rejected, 0 only mentioned."""

    def case(self) -> list[Token]:
        """The words that limit the instruction: "on 503", "if the file is missing"."""
        for preposition, start, end in self.phrases:
            if preposition in ("when", "if", "whenever") or (preposition in ("on", "for") and end > start):
                return self.tokens[start:end]
        return []

    def phrase(self, *prepositions: str) -> list[Token]:
        """The first noun phrase after one of these prepositions; the object after `""`."""
        for preposition, start, end in self.phrases:
            if preposition in prepositions and end > start:
                return self.tokens[start:end]
        return []


class _Run(msgspec.Struct):
    opener: str
    tokens: list[Token]


def _starts_clause(tokens: list[Token], at: int) -> bool:
    known = lexicon()
    for token in tokens[at : at + 4]:
        if token.code:
            return token.stem in ("await", "return")
        if token.stem in known.verbs or token.stem in known.classes["negator"]:
            return True
        if token.stem not in known.classes["filler"]:
            return token.stem in ("it", "they", "there")
    return False


def _introduces_code(before: list[Token], after: list[Token]) -> bool:
    """Whether a colon only names the object, as in "Remove unused import: `os`"."""
    return bool(after and after[0].code) and len(before) <= 4 and not any(token.code for token in before)


def _split(tokens: list[Token]) -> list[_Run]:
    classes = lexicon().classes
    runs = [_Run(".", [])]
    for at, token in enumerate(tokens):
        word = "" if token.code else token.stem
        run = runs[-1]
        if word == ":" and _introduces_code(run.tokens, tokens[at + 1 : at + 2]):
            continue
        aside = run.opener in classes["condition"] or run.opener in _REJECTS
        if (
            word in _STOPS
            or word in _REJECTS
            or word in classes["reason"]
            or word in ("so", "but")
            or (word in classes["condition"] and not run.tokens and at + 1 < len(tokens))
            or (word in _JOINS and ((aside and word == ",") or _starts_clause(tokens, at + 1)))
        ):
            runs.append(_Run(word, []))
        elif word not in ("(", ")"):
            run.tokens.append(token)
    return [run for run in runs if run.tokens]


def _noun_phrases(tokens: list[Token], start: int, subject: int) -> list[tuple[str, int, int]]:
    classes = lexicon().classes
    phrases = [("", 0, subject)] if subject else []
    opener = "=" if subject else ""
    for at in range(start, len(tokens)):
        word = tokens[at].stem
        if not tokens[at].code and (
            word in classes["preposition"]
            or word in classes["condition"]
            or word in (",", "and")
            or (word == "that" and at > start)
        ):
            phrases.append((opener, start, at))
            opener, start = word, at + 1
    phrases.append((opener, start, len(tokens)))
    return phrases


def _signs(
    words: list[str], verb: int, kind: str, negated: bool, phrases: list[tuple[str, int, int]]
) -> list[int]:
    sign = -1 if negated else 1
    signs = [sign] * len(words)
    conditions = lexicon().classes["condition"]
    swaps = kind == "replace" and words[verb] in ("replac", "swap") and len(phrases) > 1
    for opener, start, end in phrases:
        if opener in conditions:
            signs[start:] = [0] * (len(words) - start)
            break
        if (
            (opener in ("", "off", "out") and kind == "remove")
            or (not opener and swaps)
            or (opener == "from" and kind == "replace")
        ) or (opener == "over" and words[verb] in ("prefer", "favor", "favour", "use")):
            signs[start:end] = [-sign] * (end - start)
        elif (not opener and kind == "replace" and len(phrases) > 1) or (
            opener not in ("", "=", "infavorof", "off", "out") and kind == "remove"
        ):
            signs[start:end] = [0] * (end - start)
    return signs


def _is_remark(tokens: list[Token], opener: str) -> bool:
    """Whether words with no instructing verb describe the code, unlike a terse "UTC, please"."""
    prose = [token for token in tokens if not token.code]
    verbs = lexicon().verbs
    told = any(
        token.text.endswith("s") and token.text != token.stem and token.stem in verbs
        for token in tokens[:-1]
        if not token.code
    )
    return opener not in _REJECTS and (told or len(prose) > MAX_TERSE)


def _clause(run: _Run, negated: bool) -> Clause | None:
    classes = lexicon().classes
    tokens = run.tokens
    words = [token.stem for token in tokens]
    verb, subject, kind = find_verb(tokens, words)
    if kind == "remark" or (verb < 0 and _is_remark(tokens, run.opener)):
        return None
    if verb >= 0 and words[verb] == "rais" and raises_error(tokens[verb + 1 :]):
        words[verb] = "throw"
    before = tokens[: verb + 3 if subject and words[verb] in MODALS else verb if verb >= 0 else 3]
    negators = [at for at, token in enumerate(before) if token.stem in classes["negator"] and not token.code]
    negated ^= len(negators) % 2 == 1
    start = verb + 1 if verb >= 0 else negators[-1] + 1 if negators else 0
    phrases = _noun_phrases(tokens, start, subject)
    signs = _signs(words, verb, kind, negated, phrases)
    if subject and words[verb] in MODALS:
        words[verb] = "should"
    if subject and kind not in ("remove", "use", "keep", "add"):
        signs[:subject] = [min(sign, 0) if negated else sign for sign in signs[:subject]]
    return Clause(tokens, words, verb, kind, negated, run.opener == "so", phrases, signs)


def read_clauses(tokens: list[Token]) -> list[Clause]:
    """The instructions of a fix. Reasons, remarks and free choices ("fix it or drop it") are left out."""
    classes = lexicon().classes
    clauses: list[Clause] = []
    remarking = False
    for run in _split(tokens)[:MAX_CLAUSES]:
        if run.opener in classes["reason"] or run.opener in classes["condition"]:
            continue
        if remarking and run.opener in ("insteadof", "without", "by", "or"):
            continue  # "It calls `a` instead of `b`" is still a description.
        last = clauses[-1] if clauses else None
        after_negation = last is not None and last.negated
        if run.tokens[0].stem in ("or", "alternatively") or (run.opener == "or" and not after_negation):
            del clauses[-1:]
            continue
        if run.opener in ("or", "nor", "by"):
            negated = after_negation
        elif run.opener == "and" and last is not None:
            negated = after_negation and last.verb == len(last.words) - 1
        else:
            negated = run.opener in _REJECTS and not (run.opener == "without" and after_negation)
        clause = _clause(run, negated)
        remarking = clause is None
        clauses += [clause] if clause else []
    return clauses


def quote(tokens: list[Token]) -> str:
    """A clause in about the reviewer's words."""
    pieces: list[str] = []
    for token in tokens:
        piece = f"`{' '.join(token.code.split())}`" if token.code else token.text
        if piece != "please" and (not pieces or piece != pieces[-1]):
            pieces.append(piece)
    return shorten(" ".join(pieces).replace(" ,", ","))


def shorten(text: str) -> str:
    """As much of a text as fits in a summary."""
    return text if len(text) <= 90 else text[:87] + "..."
