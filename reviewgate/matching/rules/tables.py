"""The tables in `data/`, each read when first needed.

They are plain lines under `[headings]`, because importing a YAML or TOML parser costs more than reading them.
"""

from functools import cache
from itertools import product
from pathlib import Path

from reviewgate.model.scales import CATEGORIES, Category


@cache
def sections(table: str) -> dict[str, list[str]]:
    """The lines under each heading of a table, less comments."""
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
    """Each code and each name of ruff, pylint or bandit, to its code."""
    rows = (line.split() for line in sections(family)["names"])
    return {spelling: row[0] for row in rows for spelling in row}


@cache
def categories(family: str) -> dict[str, Category]:
    """A family's ids and `prefix*` patterns, to their category."""
    return {entry: name for name in CATEGORIES for entry in words("categories", f"{family} {name}")}


def category_of(check: str) -> Category | None:
    """The category of `family:id`, by the longest entry that matches."""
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
    """Each `family:id`, to the keys of its groups under one heading of the equivalences."""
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
    """One key for each weakness that is specific enough to tell a problem by."""
    numbers = set(map(str, cwes)) - words("ids", "broad cwes")
    return {f"cwe:{_cwe_synonyms().get(number, number)}" for number in numbers}
