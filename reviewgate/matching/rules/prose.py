"""Decide what a linter's message is about, and whether a reviewer's prose is about the same."""

import re
from functools import lru_cache
from typing import NamedTuple

from reviewgate.matching.rules import book
from reviewgate.matching.rules import rule as tables
from reviewgate.matching.rules.rule import Rule, RuleMatch, same_rule

_LONGEST = 400
_QUOTED = r"(?<!\w)[`'\"‘]+([^`'\"‘’\n]{1,200})[`'\"’]+"
# Only messages of these kinds are compared by the name that they quote. Elsewhere tools quote different
# things of one problem: for a hard-coded password ruff quotes the variable and bandit its value.
_ABOUT_A_NAME = (
    r"(?i)\bunused\b|\b(?:never|not) used\b|\bundefined (?:name|variable)\b|\bis not defined\b|\bredefin"
    r"|\bshadow|\bbefore (?:assignment|it was defined)|\bprivate member\b"
    r"|\bconform to\b|\bshould be lowercase"
    r"|\bis never (?:read|reassigned)|\bis not accessed|\bcannot find name|\bunbound\b"
    r"|\balready (?:defined|declared)"
    r"|\bused before|\bis obscured by|\bduplicate (?:identifier|key|name)|\bimplicit declaration"
)
_UNQUOTED_NAME = (
    r"Unused import ([\w.]+)|Unused ([\w.]+) imported|protected member (\w+)|ineffectual assignment to (\w+)"
    r"|^(?:func|var|const|type|field) (\S+) is unused|^[Uu]nused (?:variable|import|function):? ([\w$]+)\.?$"
    r"|^This [a-z ]{4,16} ([\w$]+) is unused|^The ([\w$]+) variable is undeclared|^The key (\S+) was already"
    r"|^(?:undefined|declared and not used): (\S+)"
)
# Type checkers quote the types too, each in its own notation, so only these parts of their messages compare.
_PARTS = {
    "member": r"(?:has no attribute|(?:access|assign to) attribute|^Property|has no|No name)"
    r" [\"']([\w$]+)[\"']"
    r'|^"(\w+)" is (?:not a known attribute|unknown import)',
    "parameter": r'^Argument "(\w+)" to|to parameter "(\w+)"|(?:keyword argument|parameter named) "(\w+)"',
    "callee": r'^Argument \S+ to "(\w+)"|in function "(?!__)(\w+)"'
    r'|^No overloads? (?:variant of|for) "(?!__)(\w+)"',
    "module": r"(?:module named|^Import|stubs not installed for|Unable to import)"
    r' ["\']([\w.]+)["\'](?! is not acc)',
    "expression": r'^"(\S+)" is potentially untrusted',
}


class Result(NamedTuple):
    """What a tool reported: its rule, its message and the code that it points at."""

    rule: Rule
    claim: str
    code: str | None


@lru_cache(maxsize=1024)
def distinct_subjects(claim_a: str, claim_b: str) -> bool:
    """Return whether two messages for equivalent rules clearly name different things."""
    if claim_a == claim_b:
        return False
    a, b = _subjects(claim_a[:_LONGEST]), _subjects(claim_b[:_LONGEST])
    for kind, subject in a.items():
        if kind in b:
            return subject != b[kind]
    return False


def same_result(ours: Result, theirs: Result, distance: int) -> RuleMatch | None:
    """Return whether the results of two equivalent rules, so many lines apart, are one problem."""
    kinship = same_rule(ours.rule, theirs.rule)
    if kinship is None or distinct_subjects(ours.claim, theirs.claim):
        return None
    if ours.claim == theirs.claim:
        kinship = RuleMatch(kinship.score + 0.1, kinship.reason, kinship.borrowed)
    if not kinship.borrowed:
        return kinship
    checks = {check for one in (ours, theirs) for check in (*one.rule.checks, *one.rule.meanings)}
    own = {*ours.rule.meanings[:1], *theirs.rule.meanings[:1]}
    for *pair, phrase in (line.split(" ", 2) for line in tables.sections("ids")["only with"]):
        if own == set(pair) and phrase not in ours.claim and phrase not in theirs.claim:
            return None
    a, b = (set(_subjects(one.claim[:_LONGEST]).items()) for one in (ours, theirs))
    # Of several partners on a line, the best names the same thing, and the next best is a published equal.
    published = not set(ours.rule.meanings).isdisjoint(theirs.rule.meanings)
    kinship = RuleMatch(kinship.score + 0.02 * bool(a & b) + 0.01 * published, kinship.reason)
    if distance == 0:
        return kinship
    if tables.words("ids", "two ends").isdisjoint(checks):
        return None
    # If only one message names the thing, the other result has to point at code that holds it.
    named = ((dict(a), theirs.code), (dict(b), ours.code))
    names = [(name, code) for one, code in named if (name := one.get("name") or one.get("expression"))]
    return kinship if len(names) != 1 or _holds(*names[0]) else None


def _holds(name: str, code: str | None) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", code or ""))


def name_in(claim: str) -> str | None:
    """Return the import, variable or parameter that a message is about, without its module."""
    return _subjects(claim[:_LONGEST]).get("name")


@lru_cache(maxsize=16384)
def _subjects(claim: str) -> dict[str, str]:
    """Return each kind of thing that the message names, the most specific first."""
    found = {}
    quoted = re.findall(_QUOTED, claim)
    if bare := re.search(_UNQUOTED_NAME, claim):
        found["name"] = bare[bare.lastindex or 0].rpartition(".")[2]
    elif quoted and re.search(_ABOUT_A_NAME, claim):
        found["name"] = quoted[0].partition(" as ")[0].partition("(")[0].rpartition(".")[2]
    for kind, shape in _PARTS.items() if quoted else ():
        if part := re.search(shape, claim):
            found[kind] = part[part.lastindex or 0]
    if package := re.search(r"(?m)^Package: (\S+)", claim):
        found["package"] = package[1]
    algorithms = {name.lower().replace("-", "") for name in re.findall(r"(?i)\b(?:md[245]|sha-?1)\b", claim)}
    if len(algorithms) == 1:
        found["algorithm"] = algorithms.pop()
    if quoted:
        # Two messages that are worded alike quote like things.
        found[f"wording {re.sub(_QUOTED, '_', claim).lower().rstrip('.')}"] = "\n".join(quoted)
    return found


# A finding says what is wrong at its start. What comes later is background, advice and asides.
_OPENING_CHARACTERS = 500
_OPENING_SENTENCES = 3
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.)\s|\n\n|。"
_ASIDE = r"(?i)(?:also|besides|apart from|aside from|unlike|separately|unrelated|as an aside|p\.?s)\b"
_SUPPRESSION = r"(?i)noqa|nosec|nolint|eslint-disable|pylint: ?disable|suppress|false positive"
_CODE_WORD = r"\b\w{1,60}(?:[_.]\w{1,60}){1,8}|\b[a-z]{1,30}[A-Z]\w{0,60}|\b\w{1,60}(?=\()"
_NAMES_NOTHING = r"(?i)(?:remove |delete |drop )?(?:the |this |an )?unused (?:local )?(?:import|variable)\.?"


def describes(rule: Rule, rule_claim: str, prose_claim: str, code: str | None = None) -> RuleMatch | None:
    """Return a match if the prose cites the rule or states its problem. None proves nothing."""
    sentences = _opening(prose_claim[: _OPENING_CHARACTERS * 8])
    name = name_in(rule_claim)
    if name is not None:
        # Of several unused imports side by side, the prose is about the one that it names.
        naming = tuple(sentence for sentence in sentences if _names(sentence, name))
        if not naming and not (len(sentences) == 1 and re.fullmatch(_NAMES_NOTHING, sentences[0])):
            return None
        sentences = naming or sentences
    if cited := _citation(rule, sentences):
        return RuleMatch(0.95, f"the claim cites {cited}")
    # Some messages leave the name out, and then the code has it.
    member = _subjects(rule_claim[:_LONGEST]).get("member")
    for concept in _concepts_of(rule, "" if rule.checks else rule_claim[:_OPENING_CHARACTERS]):
        stating = [one for one in sentences if concept.stated_in(_plain(one))]
        if concept.named and not name:
            stating = [one for one in stating if (_names(one, member) if member else _points_at(one, code))]
        if stating and (not concept.common or _points_at(" ".join(sentences), code, rule_claim)):
            return RuleMatch(0.9, f"the claim describes what {rule.id or rule.tool} reports: {concept.name}")
    return None


def rules_out(rule: Rule, rule_claim: str, prose_claim: str) -> bool:
    """Return whether shared words count for nothing, given that `describes` found no match.

    They do if the prose lacks the name that the message is about, or if the message names nothing and the
    table knows how its problem is put.
    """
    if name := name_in(rule_claim):
        return name.isidentifier() and not _holds(name, prose_claim)
    return not _subjects(rule_claim[:_LONGEST]) and any(
        concept.says for check in rule.checks for concept in book.of_check(check)
    )


@lru_cache(maxsize=4096)
def _opening(claim: str) -> tuple[str, ...]:
    text = " ".join(claim.split("```")[::2]).strip()[:_OPENING_CHARACTERS].replace("’", "'")
    pieces = (piece.strip(" *#>") for piece in re.split(_SENTENCE_END, text))
    sentences = [" ".join(piece.split()) for piece in pieces if piece.strip()][:_OPENING_SENTENCES]
    return tuple(sentence for sentence in sentences if not re.match(_ASIDE, sentence))


def _plain(sentence: str) -> str:
    return sentence.lower().replace("`", "").replace("**", "")


def _names(sentence: str, name: str) -> bool:
    spans = sentence.split("`")[1::2]
    if not spans and len(name) == 1:
        return bool(re.search(rf"(?:variable |parameter |argument |['\"]){re.escape(name)}\b", sentence))
    return name in re.findall(r"[\w$]+", " ".join(spans) or sentence)


def _points_at(prose: str, code: str | None, message: str = "") -> bool:
    """Return whether the prose uses a name from the code, or one that the message quotes."""
    there = " ".join(((code or "")[:_LONGEST], *re.findall(_QUOTED, message[:_LONGEST])))
    marked = " ".join((*re.findall(_QUOTED, prose), *re.findall(_CODE_WORD, prose)))
    names = set(re.findall(r"[\w$]+", marked or prose)) - tables.words("ids", "keywords")
    return not names.isdisjoint(re.findall(r"[\w$]+", there))


def _citation(rule: Rule, sentences: tuple[str, ...]) -> str | None:
    ids = _citable(rule)
    for sentence in sentences:
        cited = ids.intersection(re.findall(r"[@\w]+(?:[/-]\w+)*", sentence))
        if cited and not re.search(_SUPPRESSION, sentence):
            return min(cited)
    return None


@lru_cache(maxsize=4096)
def _citable(rule: Rule) -> frozenset[str]:
    ids = {rule.id, *(one for check in rule.checks + rule.meanings[:1] for one in tables.spellings(check))}
    # A plain word or number, such as ESLint's `quotes`, turns up in prose by chance.
    return frozenset(
        one for one in ids if rule.specific and len(one) > 3 and not (one.isalpha() or one.isdigit())
    )


@lru_cache(maxsize=4096)
def _concepts_of(rule: Rule, claim: str) -> tuple[book.Concept, ...]:
    """Return a rule's concepts from the table, or else from its CWEs, its id or its message."""
    # A rule that the table lists is not read by the rules that are published as its equals.
    for checks in (rule.checks + rule.meanings[:1], rule.meanings[1:]):
        listed = tuple(concept for check in checks for concept in book.of_check(check))
        if rule.checks:
            return listed
        if any(concept.says for concept in listed):
            return listed + _stated_by("", claim)
    return _stated_by(rule.id, claim) or tuple(
        concept for concept in book.every() if not tables.cwe_keys(concept.cwes).isdisjoint(rule.keys)
    )


def _stated_by(rule_id: str, claim: str) -> tuple[book.Concept, ...]:
    id_words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", rule_id[:_OPENING_CHARACTERS])
    texts = [_plain(text) for text in (id_words, *_opening(claim)[:1])]
    return tuple(concept for concept in book.every() if any(map(concept.stated_in, texts)))
