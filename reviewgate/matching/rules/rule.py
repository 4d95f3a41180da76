"""Read what the tables in `data/` say of one rule, however its tool spells it.

They are plain lines under `[headings]`, because importing a YAML or TOML parser costs more than reading them.
"""

import re
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

from msgspec import Struct

from reviewgate.model.scales import CATEGORIES, Category


@cache
def sections(table: str) -> dict[str, list[str]]:
    """Return the lines under each heading of a table, less comments."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in (Path(__file__).parent / "data" / f"{table}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            lines = found.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            lines.append(line)
    return found


@cache
def words(table: str, heading: str) -> frozenset[str]:
    return frozenset(" ".join(sections(table).get(heading, ())).split())


@cache
def codes(family: str) -> dict[str, str]:
    """Map each code and each name of ruff, pylint or bandit to its code."""
    rows = (line.split() for line in sections(family)["names"])
    return {spelling: row[0] for row in rows for spelling in row}


@cache
def categories(family: str) -> dict[str, Category]:
    """Map a family's ids and `prefix*` patterns to their category."""
    return {entry: name for name in CATEGORIES for entry in words("categories", f"{family} {name}")}


def category_of(check: str) -> Category | None:
    """Return the category of `family:id`, by the longest entry that matches."""
    family, _, rule_id = check.partition(":")
    table = categories(family)
    if rule_id in table:
        return table[rule_id]
    # A code's letters stay whole, so that `E*` says nothing of `ERA001`.
    letters = rule_id.rstrip("0123456789")
    shortest = len(letters) if letters.isupper() else 1
    prefixes = (f"{rule_id[:length]}*" for length in range(len(rule_id), shortest - 1, -1))
    return next((table[prefix] for prefix in prefixes if prefix in table), None)


@cache
def groups(heading: str) -> dict[str, list[str]]:
    """Map each `family:id` to the keys of its groups under one heading of the equivalences."""
    found: dict[str, list[str]] = {}
    for line in sections("equivalents")[heading]:
        entries = (entry.partition(":") for entry in line.split())
        choices = [[f"{family}:{one}" for one in ids.split("|")] for family, _, ids in entries]
        for group in product(*choices):
            for check in group:
                found.setdefault(check, []).append(f"{heading}:{'='.join(group)}")
    return found


@cache
def tool_families() -> dict[str, str]:
    rows = (line.split() for line in sections("ids")["tools"])
    return {word: row[0] for row in rows for word in row[1:]}


@cache
def _cwe_synonyms() -> dict[str, str]:
    rows = (line.split() for line in sections("ids")["cwe synonyms"])
    return {number: row[0] for row in rows for number in row}


def cwe_keys(cwes: tuple[int, ...]) -> set[str]:
    """Return one key for each weakness that is specific enough to tell a problem by."""
    numbers = set(map(str, cwes)) - words("ids", "broad cwes")
    return {f"cwe:{_cwe_synonyms().get(number, number)}" for number in numbers}


_LONGEST_ID = 200
_PYTHON = ("ruff", "bandit", "pylint")
# The old home of ESLint's layout rules and the new one, and the TypeScript versions of its other rules.
_ESLINT_EXTENSION = r"(?:@?typescript-eslint|@stylistic(?:/[jt]s)?)/(.+)"
# As in `eslint.rules.semi`, `eslint(no-undef)`, `gitlab.bandit.B101` and `gosec.G101-1`.
_WRAPPED = r"(?i)(?:\w+\.)?(ruff|flake8|pylint|bandit|gosec|eslint)(?:\.rules)?[./:(](.+?)(?:-\d|\))?"
# As in `eslint-plugin-react(jsx-key)`, `typescript(no-namespace)` and `jsx_a11y/alt-text`.
_OXLINT_SCOPE = r"(?:eslint-plugin-)?([\w-]+)[(/]([\w/-]+)\)?"
_PLUGIN_OF_SCOPE = {
    "typescript": "@typescript-eslint",
    "typescript-eslint": "@typescript-eslint",
    "next": "@next/next",
    "nextjs": "@next/next",
    "node": "n",
}


@cache
def family_of(tool: str) -> str | None:
    """Return the family of ids that a tool uses, if its name says so."""
    named = {tool_families().get(word) for word in re.split(r"[^a-z0-9]+", tool.lower())} - {None}
    return named.pop() if len(named) == 1 else None


def checks_of(tool: str, rule_id: str) -> tuple[str, ...]:
    """Return the checks that an id may mean. An unknown tool may give several, and an unknown id none."""
    family = family_of(tool)
    if family == "own" or len(rule_id) > _LONGEST_ID:
        return ()
    if wrapped := re.fullmatch(_WRAPPED, rule_id):
        family, rule_id = family_of(wrapped[1]), wrapped[2]
    if both := re.fullmatch(r"([A-Z]+\d+)[ :(/]+[a-z_-]+\)?", rule_id):
        rule_id = both[1]
    if family is None:
        return _by_shape(rule_id)
    return (check_of(family, rule_id),)


def borrowing_check(tool: str, rule_id: str) -> str | None:
    """Return the check of a tool whose rules are known by the rules of others that report the same."""
    for line in sections("ids")["borrowing ids"]:
        family, shape = line.split()
        if found := re.fullmatch(shape, rule_id[:_LONGEST_ID]):
            return f"{family}:{found[1]}"
    named = words("ids", "borrowing tools").intersection(re.split(r"[^a-z0-9]+", tool))
    return f"{min(named)}:{rule_id}" if len(named) == 1 and rule_id else None


def published(check: str) -> list[str]:
    """Return the checks and weaknesses that a rule reports, by the generated table of its tool alone."""
    family, _, rule_id = check.partition(":")
    return _published(family).get(rule_id, []) if family in words("ids", "generated") else []


@cache
def _published(family: str) -> dict[str, list[str]]:
    return {row[0]: row[1:] for row in map(str.split, sections(family)["reports"])}


def is_listed(check: str) -> bool:
    """Return whether the tables know this very check, and so also what it is equivalent to."""
    family, _, rule_id = check.partition(":")
    if family in _PYTHON:
        return rule_id in codes(family)
    if family == "gosec":
        return bool(re.fullmatch(r"G[1-7]\d\d", rule_id))
    if family == "go" and re.fullmatch(r"(?:SA[1-9]|ST1|QF1|S1)\d{3}", rule_id):
        return True
    return rule_id in categories(family)


def spellings(check: str) -> set[str]:
    """Return the ids by which prose may cite a check."""
    family, _, rule_id = check.partition(":")
    if family == "bandit":
        return {rule_id, f"S{rule_id[1:]}"}
    if family == "pylint":
        return {rule_id, f"PL{rule_id}"}
    return {rule_id, rule_id.rpartition("/")[2]}


def check_of(family: str, rule_id: str) -> str:
    """Return `family:id` in the one spelling that the tables use."""
    if family in _PYTHON:
        rule_id = codes(family).get(rule_id, rule_id)
    if family == "ruff" and re.fullmatch(r"S\d{3}", rule_id):
        return f"bandit:B{rule_id[1:]}"
    if family == "ruff" and re.fullmatch(r"PL[CERW]\d{4}", rule_id):
        return f"pylint:{rule_id[2:]}"
    if family == "go" and re.fullmatch(r"G\d{3}", rule_id):
        return f"gosec:{rule_id}"
    if family == "eslint":
        if scoped := re.fullmatch(_OXLINT_SCOPE, rule_id):
            scope = scoped[1].replace("_", "-")
            rule_id = f"{_PLUGIN_OF_SCOPE.get(scope, scope)}/{scoped[2]}".removeprefix("eslint/")
        extension = re.fullmatch(_ESLINT_EXTENSION, rule_id)
        if extension and is_listed(f"eslint:{extension[1]}"):
            rule_id = extension[1]
    return f"{family}:{rule_id}"


def _by_shape(rule_id: str) -> tuple[str, ...]:
    # A ruff name of one word, such as `print`, could be anybody's. So could the first numbers of a
    # home-made series, and pylint's C2 and C3, which are errors of Microsoft's compiler too.
    if re.fullmatch(r"[AG]00\d|C[23]\d{3}", rule_id):
        return ()
    distinctive = not rule_id.isalpha()
    found = {check_of(family, rule_id) for family in _PYTHON if distinctive and rule_id in codes(family)}
    found.update(check for family in ("go", "eslint") if is_listed(check := check_of(family, rule_id)))
    if not found and "/" in rule_id:
        found.update(check for family in ("go", "eslint") if category_of(check := f"{family}:{rule_id}"))
    return tuple(sorted(found))


class Rule(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A check, whichever tool ran it and however that tool spells it."""

    keys: tuple[str, ...] = ()
    """Rules that report the same problem share a key. `same_rule` makes the final decision."""
    category: Category | None = None
    specific: bool = False
    """The id, or failing that the start of the message, names one check."""
    specificity: int = 0
    """A higher number means that the id tells a reader more."""
    whole_file: bool = False
    """It is about the file, so the line that the tool cites is no part of its identity."""
    tool: str = ""
    id: str = ""
    checks: tuple[str, ...] = ()
    """These are the meanings of the id, as `family:id`, if the tables list it."""
    borrowed: frozenset[str] = frozenset()
    """It has these keys only through another tool's rule or a concept, which is weaker evidence."""
    family: str = ""
    """This says whose id it is, if it borrows keys."""
    meanings: tuple[str, ...] = ()
    """If it borrows keys, these are its own check and those that are published as its equals."""
    advisory: bool = False
    """The id names a published vulnerability of a dependency."""


class RuleMatch(Struct, frozen=True):
    """How sure it is, from 0 to 1, that two members are one problem, and the evidence in words."""

    score: float
    reason: str
    borrowed: bool = False
    """The rules are known to be alike, not to be one check, so their places have to agree as well."""


@lru_cache(maxsize=1024)
def prose_rule(cwes: tuple[int, ...]) -> Rule:
    """Return the rule of a finding in prose, which holds only the weaknesses that it cites."""
    return Rule(keys=tuple(sorted(cwe_keys(cwes)))) if cwes else Rule()


@lru_cache(maxsize=16384)
def same_rule(a: Rule, b: Rule) -> RuleMatch | None:
    """Return whether two rules report the same problem. The order of the two does not matter."""
    common = set(a.keys).intersection(b.keys)
    shared = sorted(common - a.borrowed - b.borrowed)
    first, second = sorted((f"{a.tool} {a.id}".strip(), f"{b.tool} {b.id}".strip())) if common else ("", "")
    # Two rules of one tool differ, whatever a third rule has in common with both.
    borrowed = a.family != b.family
    if borrowed and len(common) > len(shared) and all(key.startswith("cwe:") for key in shared):
        return RuleMatch(0.95, f"equivalent rules {first} and {second}", borrowed)
    if not shared:
        return None
    kinds = {key.partition(":")[0] for key in shared}
    if kinds != {"cwe"}:
        if a.id == b.id:
            return RuleMatch(1.0, f"same rule {a.id}", borrowed)
        origin = ", by the config" if kinds <= {"config", "cwe"} else ""
        score = 0.95 if kinds <= {"close", "cwe"} else 1.0
        return RuleMatch(score, f"equivalent rules {first} and {second}{origin}", borrowed and not origin)
    # A CWE is wider than a check. It decides only where nothing says that the checks differ.
    if (a.checks and b.checks) or (a.specific and b.specific and a.tool == b.tool):
        return None
    return RuleMatch(0.8, f"same weakness {shared[0].replace('cwe:', 'CWE-')}")
