"""From a tool's name and its spelling of a rule id to the check that is meant, written `family:id`."""

import re
from functools import cache

from reviewgate.matching.rules import tables

_LONGEST_ID = 200
_PYTHON = ("ruff", "bandit", "pylint")
# The old home of ESLint's layout rules and the new one, and the TypeScript versions of its other rules.
_ESLINT_EXTENSION = r"(?:@?typescript-eslint|@stylistic(?:/[jt]s)?)/(.+)"
# As in `eslint.rules.semi`, `eslint(no-undef)`, `gitlab.bandit.B101` and `gosec.G101-1`.
_WRAPPED = r"(?i)(?:\w+\.)?(ruff|flake8|pylint|bandit|gosec|eslint)(?:\.rules)?[./:(](.+?)(?:-\d|\))?"


@cache
def family_of(tool: str) -> str | None:
    """Whose ids a tool uses, if its name says so."""
    named = {tables.tool_families().get(word) for word in re.split(r"[^a-z0-9]+", tool.lower())} - {None}
    return named.pop() if len(named) == 1 else None


def checks_of(tool: str, rule_id: str) -> tuple[str, ...]:
    """The checks that an id may mean: several only where the tool is unknown, none where the id is."""
    family = family_of(tool)
    if family == "own" or len(rule_id) > _LONGEST_ID:
        return ()
    if wrapped := re.fullmatch(_WRAPPED, rule_id):
        family, rule_id = family_of(wrapped[1]), wrapped[2]
    if both := re.fullmatch(r"([A-Z]+\d+)[ :(/]+[a-z_-]+\)?", rule_id):
        rule_id = both[1]
    if family is None:
        return _by_shape(rule_id)
    return (_check(family, rule_id),)


def is_listed(check: str) -> bool:
    """Whether the tables know this very check, and so also what it is equivalent to."""
    family, _, rule_id = check.partition(":")
    if family in _PYTHON:
        return rule_id in tables.codes(family)
    if family == "gosec":
        return bool(re.fullmatch(r"G[1-7]\d\d", rule_id))
    if family == "go" and re.fullmatch(r"(?:SA[1-9]|ST1|QF1|S1)\d{3}", rule_id):
        return True
    return rule_id in tables.categories(family)


def spellings(check: str) -> set[str]:
    """The ids by which prose may cite a check."""
    family, _, rule_id = check.partition(":")
    if family == "bandit":
        return {rule_id, f"S{rule_id[1:]}"}
    if family == "pylint":
        return {rule_id, f"PL{rule_id}"}
    return {rule_id, rule_id.rpartition("/")[2]}


def _check(family: str, rule_id: str) -> str:
    if family in _PYTHON:
        rule_id = tables.codes(family).get(rule_id, rule_id)
    if family == "ruff" and re.fullmatch(r"S\d{3}", rule_id):
        return f"bandit:B{rule_id[1:]}"
    if family == "ruff" and re.fullmatch(r"PL[CERW]\d{4}", rule_id):
        return f"pylint:{rule_id[2:]}"
    if family == "go" and re.fullmatch(r"G\d{3}", rule_id):
        return f"gosec:{rule_id}"
    if family == "eslint":
        rule_id = re.sub(r"^typescript(?:-eslint)?\((.+)\)$", r"@typescript-eslint/\1", rule_id)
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
    found = {_check(family, rule_id) for family in _PYTHON if distinctive and rule_id in tables.codes(family)}
    found.update(check for family in ("go", "eslint") if is_listed(check := _check(family, rule_id)))
    if not found and "/" in rule_id:
        found.update(
            check for family in ("go", "eslint") if tables.category_of(check := f"{family}:{rule_id}")
        )
    return tuple(sorted(found))
