"""List the tools that are known by name: how their rule ids look, and where their rules are explained."""

import re
from functools import lru_cache

from reviewgate.model.scales import Severity

WORDS: dict[str, Severity] = {
    **dict.fromkeys(("convention", "refactor", "style", "help", "hint", "notice", "advice"), "low"),
    **dict.fromkeys(("performance", "portability"), "low"),
    **dict.fromkeys(("undefined", "unknown"), "medium"),
    **dict.fromkeys(("fatal", "fatal error"), "high"),
}
"""The severity words that only tools use."""

NAMES = frozenset(
    {
        *("ruff", "flake8", "pylint", "mypy", "pyright", "bandit", "semgrep", "codespell", "eslint", "tsc"),
        *("oxlint", "biome", "stylelint", "shellcheck", "hadolint", "yamllint", "markdownlint", "actionlint"),
        *("zizmor", "gcc", "cppcheck", "clippy", "go-vet", "golangci-lint", "rubocop"),
    }
)

_RULE_IDS = {
    "hadolint": r"DL\d{4}",
    "shellcheck": r"(?:ShellCheck\.)?SC\d{4}",
    "tsc": r"TS\d{4,5}",
    "markdownlint": r"MD\d{3}(?:/.*)?",
    "pyright": r"report[A-Z]\w+",
    "biome": r"(?:lint|assist)/\w+/\w+",
    "clippy": r"clippy::\w+",
    "oxlint": r"[a-z][\w-]+\([\w/-]+\)",
    "gcc": r"-W[\w=+,-]+",
    "rubocop": r"[A-Z][A-Za-z]+(?:/[A-Z]\w+){1,2}",
    "eslint": r"eslint\.rules\..+|@typescript-eslint/.+",
    "golangci-lint": r"errcheck|govet|staticcheck|ineffassign|unused|gosimple|gosec|revive|gocritic"
    r"|typecheck",
    "pylint": r"[CRWEFI]\d{4}",
    "ruff": r"invalid-syntax|(?:[EWFBSDN]|UP|SIM|RUF|PL[CERW]|ANN|C|I|T|PTH|RET|TRY|PERF|ARG)\d{3}"
    r"|PL[CERW]\d{4}",
}
"""In order: hadolint also reports ShellCheck's rules, so it comes first."""

_SPELLINGS = {
    "shellcheck": ((r"^ShellCheck\.", ""), (r"^(?=\d+$)", "SC")),
    "eslint": ((r"^eslint\.rules\.", ""),),
    "markdownlint": ((r"/.*", ""),),
    "gcc": ((r"^-Werror[=,](?:-W)?", "-W"), (r"=\d+$", "=")),
    "zizmor": ((r"^(?!zizmor/|$)", "zizmor/"),),
}

_LINKS = {
    "ruff": "https://docs.astral.sh/ruff/rules/{}",
    "mypy": "https://mypy.readthedocs.io/en/stable/_refs.html#code-{}",
    "pyright": "https://github.com/microsoft/pyright/blob/main/docs/configuration.md#{}",
    "eslint": "https://eslint.org/docs/latest/rules/{}",
    "stylelint": "https://stylelint.io/user-guide/rules/{}",
    "shellcheck": "https://www.shellcheck.net/wiki/{}",
    "hadolint": "https://github.com/hadolint/hadolint/wiki/{}",
    "yamllint": "https://yamllint.readthedocs.io/en/stable/rules.html#module-yamllint.rules.{snake}",
    "markdownlint": "https://github.com/DavidAnson/markdownlint/blob/main/doc/{lower}.md",
    "zizmor": "https://docs.zizmor.sh/audits/#{}",
}


@lru_cache(maxsize=4096)
def tool_of(rule: str) -> str:
    """Return the tool whose rule ids look like this one, if any does."""
    return next((tool for tool, shape in _RULE_IDS.items() if re.fullmatch(shape, rule[:200])), "")


def tool_of_all(rules: set[str]) -> str:
    """Return the tool that wrote a report, by its rule ids. Two tools' ids together name neither."""
    tools = {tool_of(rule) for rule in rules} - {""}
    if "hadolint" in tools:
        tools.discard("shellcheck")
    return tools.pop() if len(tools) == 1 else ""


@lru_cache(maxsize=4096)
def spelling(tool: str, rule: str) -> str:
    """Return a rule's id as the tool's default output spells it."""
    for pattern, replacement in _SPELLINGS.get(tool, ()):
        rule = re.sub(pattern, replacement, rule)
    if tool == "ruff" and rule.islower() and rule != "invalid-syntax":  # Its preview mode prints names.
        from reviewgate.matching.rules.rule import codes

        return codes("ruff").get(rule, rule)
    return rule


def without_rule(message: str, rule: str) -> str:
    """Return a message without the rule's id, which some formats repeat at its start or its end."""
    return (message.removeprefix(f"{rule}: ").removesuffix(f" ({rule})") or message) if rule else message


def usual_word(tool: str, rule: str) -> str:
    """Return the severity that a tool gives a rule by default, for a format that leaves it out."""
    from reviewgate.matching.grades import class_of

    words = ("error", "warning", "info", "convention")
    named = class_of(tool, rule.rpartition("/")[2], words[:3]) if tool == "biome" else None
    return named or class_of(tool, rule.removeprefix("lint/"), words) or "error"


def link(tool: str, rule: str) -> str:
    """Return the page that explains a rule, for a format that does not say."""
    if tool == "hadolint":
        tool = tool_of(rule)
    rule = rule.removeprefix(f"{tool}/")
    if not re.fullmatch(r"[\w-]+", rule):  # A plugin's rule is explained elsewhere.
        return ""
    return _LINKS.get(tool, "").format(rule, lower=rule.lower(), snake=rule.replace("-", "_"))
