"""Establish why a verified finding does not count. The verifier's word alone discards no harm."""

import re
from collections.abc import Iterator, Sequence

from reviewgate.matching.claims import compare_claims, parse_claim
from reviewgate.matching.rules import RuleBook, describes
from reviewgate.matching.severity import classify, worst_harm
from reviewgate.model.evidence import Discarded, LeftToLinter, NoDefect, Silenced
from reviewgate.model.member import Member

_COMMENT = r"(?:#|//|/\*|--)\s*"
_IGNORES = {
    r"reviewgate: ?ignore": "reviewgate",
    r"noqa\b": "ruff",
    r"nosec\b": "bandit",
    r"nosemgrep\b": "semgrep",
    r"nolint\b": "golangci-lint",
    r"NOLINT(?:NEXTLINE)?\b": "clang-tidy",
    r"NOSONAR\b": "sonar",
    r"(?:type|pyright): ?ignore|@ts-(?:ignore|expect-error)": "mypy",
    r"pylint: ?disable(?:-next)?": "pylint",
    r"eslint-disable(?:-next)?-line": "eslint",
    r"rubocop:disable": "rubocop",
    r"ignore:": "dart",
}
"""Each ignore comment, with the tool whose rules it names."""
_FOR_NEXT_LINE = r"next|@ts-|nosemgrep|^ignore:"
_TYPES = r"type (?:error|hint|annotation|check\w*|mismatch)s?|(?:wrong|incompatible|return) types?|annotat\w+"
_LINT = (
    rf"{_TYPES}|import(?:s|ed)?(?! (?:job|of|from csv))|unused|undefined name|format(?:ting|ter)|indent\w*"
    r"|whitespace|semicolons?|line (?:is )?(?:too long|length)|trailing comma"
)
_OPINIONS = {
    "nit": "it is a nit",
    "style": "it is about style",
    "wish": "no rule demands these tests or docs",
}


def discard(
    claim: str, word: str | None, *, line: str, line_above: str, linted: Sequence[Member], breaks_rule: bool
) -> Discarded | None:
    """`word` is the verifier's reason to discard. `linted` are other reviewers' findings on its lines."""
    if silenced := silencing(claim, line, line_above, agreed=word == "silenced"):
        return silenced
    if worst_harm(claim) or breaks_rule:
        return None
    if word == "linter":
        if twin := next((each for each in linted if _reports(each, claim, line)), None):
            return LeftToLinter(f"discarded: {twin.source.slug} reports it in this run")
        if _opens_with(_LINT, claim) and not _is_about_security(claim):
            return LeftToLinter("discarded: it is about imports, types or formatting, which linters report")
    harm = classify(claim, presume=False)
    if word in _OPINIONS and not (harm and (harm.dimension == "security" or harm.severity == "high")):
        return NoDefect(f"discarded: {_OPINIONS[word]}")
    return None


def silencing(claim: str, line: str, line_above: str, *, agreed: bool = False) -> Silenced | None:
    """Find an ignore comment that names this problem. With `agreed`, the verifier says that there is one."""
    for comment, tool, rules in _ignores(line, line_above):
        if tool == "reviewgate":
            names_it = True
        elif tool == "mypy":
            names_it = _opens_with(_TYPES, claim) and not worst_harm(claim)
        elif rules:
            names_it = any(_names(tool, rule, claim, line, agreed) for rule in rules)
        elif tool in ("bandit", "semgrep"):
            names_it = _is_about_security(claim)
        else:
            names_it = agreed and _opens_with(_LINT, claim) and not worst_harm(claim)
        if names_it:
            return Silenced(f"discarded: the ignore comment `{comment}` silences it")
    return None


def _ignores(line: str, line_above: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each comment that applies to the line, with its tool and the rules that it names."""
    code = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", '""', line[:2000])
    for pattern, tool in _IGNORES.items():
        whole = rf"{_COMMENT}(({pattern})[:=( ]*([\w@./-]+(?:, ?[\w@./-]+| [A-Z]+\d+)*)?)"
        above = re.match(rf"\s*{whole}", line_above[:2000])
        for found in (
            re.search(whole, code),
            above and re.search(f"(?i){_FOR_NEXT_LINE}", above[2]) and above,
        ):
            if found:
                yield found[1].strip(), tool, re.findall(r"[\w@][\w@./-]*", found[3] or "")


def _names(tool: str, rule_id: str, claim: str, line: str, agreed: bool) -> bool:
    """A rule that the tables lack has to be spelt out by the claim, and the verifier has to agree."""
    if describes(RuleBook().lookup(tool, rule_id, ""), "", claim, line):
        return True
    words = re.findall(r"[a-z]{4,}", rule_id.rpartition("/")[2].lower())
    return agreed and bool(words) and all(word[:5] in claim.lower() for word in words)


def _reports(member: Member, claim: str, line: str) -> bool:
    rule = RuleBook().lookup(member.source.tool, member.rule_id, member.claim, member.cwes)
    is_described = describes(rule, member.claim, claim, line)
    return bool(is_described or compare_claims(parse_claim(member.claim), parse_claim(claim), line).same)


def _opens_with(words: str, claim: str) -> bool:
    opening = re.split(r"(?<=[.!?])\s|\n", claim.strip(), maxsplit=1)[0]
    return bool(re.search(rf"(?i)\b(?:{words})\b", re.sub(r"`[^`]*`", " ", opening)))


def _is_about_security(claim: str) -> bool:
    harm = classify(claim, presume=False)
    return bool(harm and harm.dimension == "security")
