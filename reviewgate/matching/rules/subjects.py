"""What a linter's message is about: the import, variable, algorithm or package that it names."""

import re
from functools import lru_cache

_LONGEST = 400
_QUOTED = r"(?<!\w)[`'\"]+([^`'\"\n]{1,200})[`'\"]+"
# Only messages of these kinds are compared by the name that they quote. Elsewhere tools quote different
# things of one problem: for a hard-coded password ruff quotes the variable and bandit its value.
_ABOUT_A_NAME = (
    r"(?i)\bunused\b|\b(?:never|not) used\b|\bundefined (?:name|variable)\b|\bis not defined\b|\bredefin"
    r"|\bshadow|\bbefore (?:assignment|it was defined)|\bprivate member\b"
    r"|\bconform to\b|\bshould be lowercase"
)
_UNQUOTED_NAME = (
    r"Unused import ([\w.]+)|Unused ([\w.]+) imported|protected member (\w+)|ineffectual assignment to (\w+)"
    r"|^(?:func|var|const|type|field) (\S+) is unused|^[Uu]nused (?:variable|import|function) ([\w$]+)\.?$"
)


def distinct_subjects(claim_a: str, claim_b: str) -> bool:
    """Whether two tools' messages for equivalent rules name different things. In doubt, they do not."""
    if claim_a == claim_b:
        return False
    a, b = _subjects(claim_a[:_LONGEST]), _subjects(claim_b[:_LONGEST])
    for kind, subject in a.items():
        if kind in b:
            return subject != b[kind]
    return False


def name_in(claim: str) -> str | None:
    """The import, variable or parameter that a message is about, without its module."""
    return _subjects(claim[:_LONGEST]).get("name")


@lru_cache(maxsize=16384)
def _subjects(claim: str) -> dict[str, str]:
    """Each kind of thing that the message names, the most telling first."""
    found = {}
    quoted = re.findall(_QUOTED, claim)
    if bare := re.search(_UNQUOTED_NAME, claim):
        found["name"] = bare[bare.lastindex or 0].rpartition(".")[2]
    elif quoted and re.search(_ABOUT_A_NAME, claim):
        found["name"] = quoted[0].partition(" as ")[0].rpartition(".")[2]
    if package := re.search(r"(?m)^Package: (\S+)", claim):
        found["package"] = package[1]
    algorithms = {name.lower().replace("-", "") for name in re.findall(r"(?i)\b(?:md[245]|sha-?1)\b", claim)}
    if len(algorithms) == 1:
        found["algorithm"] = algorithms.pop()
    if quoted:
        # Two messages that are worded alike quote like things.
        found[f"wording {re.sub(_QUOTED, '_', claim).lower().rstrip('.')}"] = "\n".join(quoted)
    return found
