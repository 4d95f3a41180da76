"""Cut the boilerplate from a claim, and read its kinds of fault, its names and its other words."""

import re
from functools import cache, lru_cache

import msgspec

from reviewgate.matching.claims.tokens import (
    BREAK,
    COMMON,
    HARMLESS,
    NOT,
    NOT_BEFORE,
    Token,
    english,
    tokenize,
)

_SCANNED = 60_000
"""Bots put pages of folded analysis before the claim, so more is scanned than is kept."""
KEPT = 1_500

_LABELS = (
    "potential issue|refactor suggestion|nitpick|nit|suggestion|issue|bug risk|bug|question|warning"
    "|error|note|todo|critical|blocker|blocking|major|minor|high|medium|low|info|logic|style|syntax|security"
    "|performance|correctness|testing|maintainability|documentation|reliability|p[0-4]"
)


@cache
def _blocks() -> re.Pattern[str]:
    return re.compile(r"<details\b|</details>|<!--|-->|```+")


@cache
def _trimmings() -> re.Pattern[str]:
    return re.compile(
        r"^_[^_\n]{1,60}_(?: \| _[^_\n]{1,60}_)+ *$"  # CodeRabbit's row of labels
        r"|!\[[^\]\n]{0,80}\]\([^)\n]{0,300}\)"  # a badge
        r"|(?<=\])\(https?:[^)\n]{0,300}\)"  # a link's target
        r"|</?(?:a|b|i|p|br|hr|em|sub|sup|img|code|strong|summary|picture|source)\b(?: [^<>\n]{0,500})?>(?!`)"
        r"|^\W{0,6}(?:useful\? react with|was this (?:comment )?helpful|copilot uses ai|fix in (?:cursor|web)"
        r"|addressed in (?:commit|[0-9a-f]{7})|also applies to|this issue also appears|spotted by"
        r"|(?:severity|confidence|category|priority)\W{0,3}:).{0,200}",
        re.MULTILINE | re.IGNORECASE,
    )


@cache
def _label() -> re.Pattern[str]:
    return re.compile(
        rf"(?:[\W_]{{0,12}}(?:{_LABELS})(?: (?:severity|priority|risk))?(?: ?\([\w, -]{{1,30}}\))?"
        r"(?:[*_]{0,2}[:\]](?:\*\*(?=\s))?|[*_]{1,2}(?=\s)| *\n)){1,4}",
        re.IGNORECASE,
    )


def cut_boilerplate(text: str) -> str:
    """Return the start of what the reviewer says, or of the whole text where nothing else would be left."""
    said = text[:_SCANNED]
    if "<" in said or "```" in said:
        said = _outside_blocks(said)
    said = said.strip()[: 3 * KEPT]
    if "Evidence:" in said:  # Each reviewer proves one problem in its own way.
        said = re.sub(r"(?<=[.\n]) ?Evidence:.*", "", said)
    if "\n" in said or "](" in said or "<" in said:
        said = _trimmings().sub(" ", said).strip()
    head = said[:40]
    if (":" in head or not head[:1].isalpha()) and (label := _label().match(said)):
        said = said[label.end() :]
    return (said.strip() or text[:_SCANNED].strip())[:KEPT]


def _outside_blocks(text: str) -> str:
    """Drop `<details>`, HTML comments and fenced code in one pass."""
    kept: list[str] = []
    start = depth = 0
    closer = ""
    for mark in _blocks().finditer(text):
        token = mark.group()
        if text[mark.start() - 1 : mark.start()] == "`":
            continue  # The claim is about this markup.
        if not depth and not closer:
            kept.append(text[start : mark.start()])
        if closer:
            closer = "" if token.startswith(closer) else closer
        elif token == "<details":
            depth += 1
        elif token == "</details>":
            depth = max(depth - 1, 0)
        elif token != "-->":
            closer = "-->" if token == "<!--" else token
        start = mark.end()
    if not depth and not closer:
        kept.append(text[start:])
    return "\n".join(kept)


_NEGATIONS = frozenset({NOT, NOT_BEFORE})
_NEGATION_REACH = 2


def _find_faults(tokens: list[Token]) -> tuple[set[str], list[int], set[str]]:
    """Match the vocabulary's phrases, the longest first, and follow each negation."""
    table = english()
    stems = [token.stem for token in tokens] + [""]
    kinds: set[str] = set()
    spelling: list[int] = []
    denied: set[str] = set()
    read_to = 0
    phrases = table.phrases
    for at, token in enumerate(tokens):
        if token.stem in phrases:
            by_second = phrases[token.stem]
            for phrase, kind in by_second.get(stems[at + 1]) or by_second[""]:
                end = at + len(phrase)
                if end > read_to and stems[at:end] == phrase:
                    read_to = end
                    if kind != HARMLESS:
                        kinds.add(kind)
                        spelling += range(at, end)
        if token.term in _NEGATIONS:
            for position in _reach(tokens, at):
                word = tokens[position]
                denied.add(word.term)
                if named := table.denied.get(word.stem) or table.denied.get(word.term):
                    kinds.add(named)
                    spelling.append(position)
    return kinds, spelling, denied


def _reach(tokens: list[Token], at: int) -> list[int]:
    """Return the words that a negation denies: those after it, or those before where it ends its clause."""
    ends_clause = at + 1 == len(tokens) or tokens[at + 1] is BREAK
    step = -1 if ends_clause or tokens[at].term == NOT_BEFORE else 1
    reached: list[int] = []
    at += step
    while 0 <= at < len(tokens) and tokens[at] is not BREAK and len(reached) < _NEGATION_REACH:
        if tokens[at].weight:
            reached.append(at)
        elif reached and step > 0 and tokens[at].term != "or":
            break
        at += step
    return reached


_KEYS = 12
_KIND = 1.25
_SPELLS_KIND = 0.2
"""A word that states a kind keeps this share of its weight, because the kind is counted too."""
_NAME_PARTS = 0.7
_FADE, _FADE_OVER = 0.5, 50
"""Words lose half their weight over 50 tokens: a claim goes from the problem to its effects and its fix."""
_FADING = [1 - _FADE * at / _FADE_OVER for at in range(_FADE_OVER)]
_NONE = frozenset[str]()
_CONSEQUENCE = frozenset({"so", "causing", "allowing", "leading", "letting"})


@cache
def _turn() -> re.Pattern[str]:
    return re.compile(
        r"[.;\n]\W{0,6}(?:Also|Additionally|In addition|Separately|Furthermore|Moreover"
        r"|Second(?:ly)?|Another|More (?:importantly|seriously)|(?:Even )?[Ww]orse|Besides|On top of that)\b"
        r"|(?P<clause>, and (?=there|the |it also|also))"
    )


class Claim(msgspec.Struct, frozen=True, eq=False):
    """A claim, ready to compare. Only `keys` is for use outside this package."""

    said: str
    text: str
    """This is what is said, in lower case and evenly spaced."""
    tokens: list[Token]
    weights: dict[str, float]
    total: float
    sequence: tuple[str, ...]
    """These are the terms in order, without filler."""
    kinds: frozenset[str]
    kin: frozenset[str]
    """These are its kinds, and those that another reviewer might give to the same fault."""
    spelling: frozenset[str]
    """These terms state its kinds."""
    poles: frozenset[str]
    """The claim takes these sides of a pair of opposites, such as "too large"."""
    names: frozenset[str]
    place: frozenset[str]
    """These are the names and the words inside them."""
    things: frozenset[str]
    """The claim may be about these names, uncommon words, and words that often name a variable."""
    denied: frozenset[str]
    wanted: frozenset[str]
    """These terms follow "instead of" or "rather than"."""
    advises: bool

    @property
    def keys(self) -> tuple[str, ...]:
        """The most distinctive terms. At most half are names, so that much code does not hide the others."""
        weights = self.weights
        terms = dict.fromkeys([*sorted(self.kinds), *self.sequence]) or weights
        ranked = sorted(terms, key=weights.__getitem__, reverse=True)
        first = [term for term in ranked if term in self.names][: _KEYS // 2]
        return tuple(dict.fromkeys(first + ranked[:_KEYS]))[:_KEYS] or (self.text[:40],)

    @property
    def content(self) -> set[str]:
        """The weighted terms but for filler, unless the claim has nothing else."""
        return {*self.kinds, *self.poles, *self.sequence, *self.place} or set(self.weights)

    @property
    def words(self) -> list[Token]:
        return [token for token in self.tokens if token is not BREAK]

    @property
    def lead(self) -> int:
        """How many terms stand before a word, such as "so", that turns to the consequence, or else 0."""
        lead = 0
        for token in self.tokens:
            if lead and token.shown in _CONSEQUENCE:
                return lead
            lead += token.is_content
        return 0

    @property
    def further(self) -> tuple[set[str], set[str]]:
        """The kinds that follow a turn to another matter, and the terms of a whole sentence that does."""
        if not (turn := _turn().search(self.said)):
            return set(), set()
        before, after = tokenize(self.said[: turn.start()]), tokenize(self.said[turn.end() :])
        kinds = _find_faults(after)[0] - _find_faults(before)[0]
        sentence = tokenize(re.split(r"[.!?]\s", self.said[turn.end() :])[0])
        aside = turn["clause"] or kinds or any(token.stem in english().advice for token in sentence)
        terms = set() if aside else {token.term for token in sentence if token.is_content}
        return kinds - english().upkeep - english().opposites.keys(), terms


def parse_claim(text: str) -> Claim:
    """Read a claim and weigh its terms. The work is bounded however long the text is."""
    said = cut_boilerplate(text)
    tokens = tokenize(said)
    if "```" in text and not any(token.weight == 1 for token in tokens):
        # "Apply this change:" says nothing, so the patch is the claim.
        said = text[:KEPT]
        tokens = tokenize(said)
    return weigh_claim(said, tokens)


def weigh_claim(said: str, tokens: list[Token]) -> Claim:
    """Weigh the tokens of what a claim says."""
    found, spelling, denied = _find_faults(tokens)
    sequence = tuple([token.term for token in tokens if token.is_content])
    table = english()
    variables, advice = table.things, table.advice
    weights = dict.fromkeys(sorted(found), _KIND)
    names: set[str] = set()
    place: set[str] = set()
    things: set[str] = set()
    advises = False
    for at, token in enumerate(tokens):
        advises = advises or token.stem in advice
        if not (weight := token.weight):
            continue
        term = token.term
        if at in spelling:
            weight *= _SPELLS_KIND
        elif token.is_name:
            names.add(term)
            weight = max(weight, COMMON)
            for part, part_weight in token.parts:
                place.add(part)
                weights[part] = max(weights.get(part, 0.0), part_weight * _NAME_PARTS / len(token.parts))
        elif weight == 1.0 or term in variables:
            things.add(term)
        weight *= _FADING[at] if at < _FADE_OVER else 1 - _FADE
        if term not in weights or weight > weights[term]:
            weights[term] = weight
    kinds, kin, poles = _sort_kinds(_frozen(found))
    named = _frozen(names)
    return Claim(
        said=said,
        text=" ".join(said.lower().split()).rstrip(".!。"),
        tokens=tokens,
        weights=weights,
        total=sum(weights.values()),
        sequence=sequence,
        kinds=kinds,
        kin=kin,
        spelling=frozenset([tokens[at].term for at in spelling]) if spelling else _NONE,
        poles=poles,
        names=named,
        place=named | place if place else named,
        things=named | things if things else named,
        denied=_frozen(denied),
        wanted=_wanted(tokens) if "instead of" in said or "rather than" in said else _NONE,
        advises=advises,
    )


@lru_cache(maxsize=4096)
def _sort_kinds(found: frozenset[str]) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """Return a claim's `kinds`, `kin` and `poles`, which many claims share."""
    table = english()
    kinds = found.difference(table.opposites)
    return kinds, kinds.union(*[table.related.get(kind, ()) for kind in kinds]), found - kinds


def _frozen(terms: set[str]) -> frozenset[str]:
    """Freeze a set. Empty sets share one object, because a run can hold 100,000 claims."""
    return frozenset(terms) if terms else _NONE


def _wanted(tokens: list[Token]) -> frozenset[str]:
    for at, token in enumerate(tokens):
        if token.stem in ("instead", "rather") and tokens[at + 1 : at + 2] != [BREAK]:
            return frozenset([later.term for later in tokens[at + 2 : at + 7] if later.weight >= COMMON][:3])
    return _NONE
