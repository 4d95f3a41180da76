"""Tell which tool printed each finding, where its line does not show that."""

import re
from collections.abc import Sequence
from functools import lru_cache

from reviewgate.adapters.tools import known, shapes
from reviewgate.adapters.tools.diagnostic import Diagnostic

_SOLE_AUTHORS = ("pyright", "zizmor", "oxlint", "stylelint", "eslint", "ruff", "cppcheck")
C_FILE = r"\.(?:c|cc|cpp|cxx|h|hh|hpp|tcc)$|/include/"
_BY_SUFFIX = (
    ("mypy", r"\.pyi?$", r"[a-z-]+", ("error", "note")),
    ("cppcheck", r"\.(?:c|cc|cpp|cxx|h|hpp)$|^nofile$", r"[a-z]+[A-Z]\w*|uninitvar|zerodiv|memleak", None),
    ("gcc", C_FILE, r"|-f.*", ("error", "fatal error", "warning", "note")),
    ("go-vet", r"\.go$", r"", ("",)),
    ("clippy", r"\.rs$", r".*", ("error", "warning")),
    ("actionlint", r"\.ya?ml$", r"[a-z-]+", ("",)),
)
"""Tools that print nothing else of their own: the files that they read, their rule ids, and their words."""


def name_tools(
    found: Sequence[Diagnostic], summaries: Sequence[shapes.Summary], signs: dict[str, None], *, guess: bool
) -> None:
    """Give each finding the tool that the text points to. `signs` gains the summaries' tools."""
    named = {each.tool for each in found}
    for summary in summaries:
        candidates = summary.tools.split()
        seen = {*named, *signs, *("ruff",) * ("flake8" in named)}
        signs[next((tool for tool in candidates if tool in seen), candidates[0])] = None
    shown = [tool for tool in signs if tool]
    for each in found:
        if guess and each.column and not (each.tool or each.rule or each.severity) and _is_dockerfile(each):
            each.tool, each.rule, each.severity = "hadolint", "DL1000", "error"  # Its text omits that rule.
        elif not each.tool and guess:
            each.tool = _tool_by_look(each.path[-8:], each.rule, each.severity, tuple(shown))
        elif each.tool == "flake8" and "ruff" in shown:
            each.tool = "ruff"
        elif each.tool == "shellcheck" and "hadolint" in named and _is_dockerfile(each):
            each.tool = "hadolint"
        if each.tool in ("zizmor", "ruff"):
            each.rule = known.spelling(each.tool, each.rule)
        elif each.tool == "pylint":  # It counts columns from 0.
            each.column += 1


def _is_dockerfile(each: Diagnostic) -> bool:
    return bool(re.search(r"(?:Docker|Container)file(?:[._-][^/]*)?$|\bdockerfile$", each.path))


@lru_cache(maxsize=4096)
def _tool_by_look(path: str, rule: str, word: str, shown: tuple[str, ...]) -> str:
    if len(shown) == 1 and shown[0] in _SOLE_AUTHORS and not (shown[0] == "ruff" and word):
        return shown[0]
    if "golangci-lint" in shown and path.endswith(".go"):
        return "golangci-lint"
    for tool, suffix, rules, words in _BY_SUFFIX:
        if re.search(suffix, path) and re.fullmatch(rules, rule) and (not words or word in words):
            return tool
    return "mypy" if "mypy" in shown and path.endswith((".py", ".pyi")) else ""
