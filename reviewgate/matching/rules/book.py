"""Look a rule up, with the problems that it reports, once for each tool and id."""

import re
from collections.abc import Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.matching.rules import rule as tables
from reviewgate.matching.rules.rule import Rule
from reviewgate.model.scales import CATEGORIES, Category

_DENIED_BEFORE = (
    r"(?:\bno(?: risk of| real| actual)?|(?:\bnot|n't)(?: an?| about| vulnerable to| open to| a case of)?"
    r"|\b(?:safe|protected) (?:from|against)|\brather than(?: an?)?|\bunrelated to(?: the)?) $"
)
_DENIED_AFTER = (
    r"\w{0,12}(?: \w{1,12})? (?:is|are) (?:not (?:possible|an? (?:issue|concern|risk|problem))|fine)"
)
_FIELDS = ("rules", "same", "cwe", "says", "unless", "named", "common")


class Concept(Struct, frozen=True, kw_only=True):
    """One entry of `data/concepts.txt`, which explains the fields."""

    name: str
    rules: tuple[str, ...]
    same: tuple[str, ...]
    cwes: tuple[int, ...]
    says: tuple[str, ...]
    unless: tuple[str, ...]
    named: bool
    common: bool

    def stated_in(self, sentence: str) -> bool:
        """Return whether a lower-case sentence asserts this problem."""
        return any(
            all(_asserts(part, sentence) for part in phrase.split(" & ")) for phrase in self.says
        ) and not any(_pattern(words).search(sentence) for words in self.unless)


@cache
def every() -> tuple[Concept, ...]:
    return tuple(_read(name, lines) for name, lines in tables.sections("concepts").items() if name != "words")


def of_check(check: str) -> Sequence[Concept]:
    return _by_check().get(check, ())


@cache
def _by_check() -> dict[str, list[Concept]]:
    index: dict[str, list[Concept]] = {}
    for concept in every():
        for check in dict.fromkeys(concept.rules):
            index.setdefault(check, []).append(concept)
    return index


def _read(name: str, lines: list[str]) -> Concept:
    fields: dict[str, list[str]] = {field: [] for field in _FIELDS}
    for line in lines:
        field, _, value = line.partition(" ")
        fields[field].append(value)
    return Concept(
        name=name,
        rules=tuple(" ".join(fields["rules"] + fields["same"]).split()),
        same=tuple(" ".join(fields["same"]).split()),
        cwes=tuple(map(int, fields["cwe"])),
        says=tuple(fields["says"]),
        unless=tuple(fields["unless"]),
        named=bool(fields["named"]),
        common=bool(fields["common"]),
    )


@cache
def _pattern(source: str) -> re.Pattern[str]:
    for line in tables.sections("concepts")["words"]:
        name, _, words = line.partition(" ")
        source = source.replace(f"{{{name}}}", words)
    return re.compile(source)


def _asserts(source: str, sentence: str) -> bool:
    return any(
        not re.search(_DENIED_BEFORE, sentence[max(0, found.start() - 30) : found.start()])
        and not re.match(_DENIED_AFTER, sentence[found.end() :])
        for found in _pattern(source).finditer(sentence)
    )


# Two advisories of one weakness are two problems, so these ids share no CWE.
_ADVISORY = r"(?i)(?:CVE|GHSA|SNYK|PYSEC|RUSTSEC|GO|OSV|DSA|RHSA)-"
_LEADING_CODE = r"\[?(CVE-\d{4}-\d{4,8}|[A-Z]{1,5}\d{3,4})\b"
_LEADING_NAME = r"([a-z][\w-]{2,40}): "
_LINTERS_WITH_NAMED_CHECKS = ("govet", "revive", "gocritic")


class RuleBook:
    """The built-in tables, plus the config's groups of equivalent rules, each `tool:id` or a bare id."""

    def __init__(self, extra: Sequence[Sequence[str]] = ()) -> None:
        self._rules: dict[tuple[str, str | None, tuple[int, ...]], Rule] = {}
        self._refined: dict[tuple[Rule, str, tuple[int, ...]], Rule] = {}
        self._configured: dict[str, set[str]] = {}
        for group in extra:
            key = f"config:{'='.join(sorted(group))}"
            for entry in group:
                for handle in _entry_handles(entry.strip()):
                    self._configured.setdefault(handle, set()).add(key)

    def lookup(self, tool: str, rule_id: str | None, claim: str, cwes: tuple[int, ...] = ()) -> Rule:
        """Return the rule of a result. The claim is read only where the id names no single check."""
        rule = self._rules.get((tool, rule_id, cwes))
        if rule is None:
            rule = _borrow(self._read(tool, (rule_id or "").strip(), cwes))
            self._rules[tool, rule_id, cwes] = rule
        if rule.specific or (finer := _id_in_claim(rule.id, claim)) is None:
            return rule
        refined = self._refined.get((rule, finer, cwes))
        if refined is None:
            refined = self._refined[rule, finer, cwes] = self._refine(rule, finer, cwes)
        return refined

    def _read(self, tool: str, rule_id: str, cwes: tuple[int, ...]) -> Rule:
        tool = tool.strip().lower()
        cwe = re.fullmatch(r"(?i)cwe[-_ ]?(\d{1,5})", rule_id)
        if cwe or not rule_id or rule_id.lower() in tables.words("ids", "coarse"):
            keys = tables.cwe_keys((*cwes, int(cwe[1])) if cwe else cwes)
            return Rule(
                keys=tuple(sorted(keys | self._configured_keys(tool, rule_id, ()))),
                category=tables.categories("go").get(rule_id),
                specificity=1 if rule_id else 0,
                tool=tool,
                id=rule_id,
            )
        return self._specific(tool, rule_id, tables.checks_of(tool, rule_id), cwes)

    def _specific(self, tool: str, rule_id: str, checks: tuple[str, ...], cwes: tuple[int, ...]) -> Rule:
        listed = tuple(check for check in checks if tables.is_listed(check))
        keys = {*checks, *self._configured_keys(tool, rule_id, checks)}
        if tables.family_of(tool) is None or not listed:
            # A bare number means nothing outside its own tool.
            keys.add(f"id:{tool}:{rule_id}" if rule_id.isdigit() else f"id:{rule_id.lower()}")
        for check in checks:
            keys.update(tables.groups("same").get(check, ()), tables.groups("close").get(check, ()))
            cwes += tuple(cwe for concept in of_check(check) for cwe in concept.cwes)
        advisory = bool(re.match(_ADVISORY, rule_id))
        if tables.words("ids", "incidental cwes").isdisjoint(checks) and not advisory:
            keys |= tables.cwe_keys(cwes)
        return Rule(
            keys=tuple(sorted(keys)),
            category=_category(checks),
            specific=True,
            specificity=2 + bool(listed) + (bool(listed) and rule_id.startswith("@")),
            whole_file=not tables.words("ids", "whole file").isdisjoint(checks),
            tool=tool,
            id=rule_id,
            checks=listed,
            advisory=advisory,
        )

    def _refine(self, coarse: Rule, finer: str, cwes: tuple[int, ...]) -> Rule:
        # golangci-lint's `gosec` says whose code it is better than the tool's name does.
        tool = coarse.id if tables.family_of(coarse.id) else coarse.tool
        rule = self._specific(coarse.tool, finer, tables.checks_of(tool, finer), cwes)
        configured = (key for key in coarse.keys if key.startswith("config:"))
        return Rule(
            keys=tuple(sorted({*rule.keys, *configured})),
            category=rule.category or coarse.category,
            specific=True,
            specificity=coarse.specificity,
            whole_file=rule.whole_file,
            tool=rule.tool,
            id=rule.id,
            checks=rule.checks,
            advisory=rule.advisory,
        )

    def _configured_keys(self, tool: str, rule_id: str, checks: tuple[str, ...]) -> set[str]:
        handles = (_handle("", rule_id), _handle(tool, rule_id), *checks)
        return {key for handle in handles for key in self._configured.get(handle, ())}


def _borrow(rule: Rule) -> Rule:
    """Add the keys of other tools' rules that report the same. Nothing that a fingerprint holds changes."""
    check = tables.borrowing_check(rule.tool, rule.id)
    if check is None:
        return rule
    family = check.partition(":")[0]
    published = tables.published(check)
    concepts = [concept for concept in of_check(check) if check in concept.same]
    partners = [*published, *(one for concept in concepts for one in concept.same)]
    # A check of the same tool is no partner, or two of its rules would lend each other their keys.
    others = {one for one in partners if not one.startswith((f"{family}:", "cwe:"))}
    cwes = {one for one in published if one.startswith("cwe:")}
    cwes |= tables.cwe_keys(tuple(cwe for concept in concepts for cwe in concept.cwes))
    borrowed = others.union(*(tables.groups("same").get(one, ()) for one in others))
    if family in tables.words("ids", "exact cwes"):
        borrowed |= {f"exact {key}" for key in (*cwes, *rule.keys) if key.startswith("cwe:")}
    return replace(
        rule,
        keys=tuple(sorted({*rule.keys, check, *cwes, *borrowed})),
        borrowed=frozenset(borrowed.difference(rule.keys) | (set() if rule.specific else {check})),
        family=family,
        meanings=(check, *(one for one in published if one not in cwes)),
    )


def _id_in_claim(coarse_id: str, claim: str) -> str | None:
    claim = claim.removeprefix(f"{coarse_id}: ")  # golangci-lint's Code Climate output repeats the linter.
    if coarse_id in _LINTERS_WITH_NAMED_CHECKS:
        name = re.match(_LEADING_NAME, claim)
        return f"{coarse_id}/{name[1]}" if name else None
    code = re.match(_LEADING_CODE, claim)
    if code and (code[1].startswith("CVE") or any(map(tables.is_listed, tables.checks_of("", code[1])))):
        return code[1]
    return None


def _category(checks: tuple[str, ...]) -> Category | None:
    """Return the most serious category that the id may have, so that an unclear id caps no severity."""
    found = {tables.category_of(check) for check in checks}
    return next((category for category in CATEGORIES if category in found), None)


def _handle(tool: str, rule_id: str) -> str:
    return f"{''.join(filter(str.isalnum, tool))} {rule_id}".lower()


def _entry_handles(entry: str) -> set[str]:
    """Return what a configured entry matches. An id may hold a colon of its own, so both readings count."""
    tool, colon, rule_id = entry.partition(":")
    if not colon:
        return {_handle("", entry), *tables.checks_of("", entry)}
    rule_id = rule_id.strip()
    checks = tables.checks_of(tool, rule_id) if tables.family_of(tool) else ()
    return {_handle("", entry), _handle(tool, rule_id), *checks}
