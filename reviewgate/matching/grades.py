"""Grade a tool's finding by its rule, so that the report's format makes no difference."""

import re
from fnmatch import translate
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from reviewgate.model.scales import Category, Severity

_ALIASES = {"flake8": "ruff", "oxlint": "eslint", "gnu": "gcc", "clang": "gcc", "rustc": "clippy"}
_EXACT: dict[str, Severity] = {"high": "high", "medium": "medium", "low": "low"}
_SURE_DEFECT = (
    r"(?i)(?:syntax ?error|parsing error|invalid syntax|undefined name|undefined:|indentationerror"
    r"|unterminated |unmatched '|'.' was never closed|closing parenthesis|unexpected (?:indent$|eof)"
    r"|expected (?:'.{1,9}'(?:$|, found)|an indented|\w+, found)|missing parentheses in call|cannot assign to"
    r"|invalid (?:character|decimal literal|operation:)|'\w+' (?:outside|not properly in) |duplicate argument"
    r"|local variable .{1,200} referenced before|cannot use .{1,300} as |missing return$"
    r"|(?:not enough|too many) (?:arguments in call|return values)|\S+ undefined \(type |unindent )"
)
"""How Pyflakes, Go and others that name no rule begin the message of a syntax or type error."""
_GO_ADVICE = (
    r"append with no values|self-assignment of |direct assignment to atomic|(?:redundant|suspect) (?:or|and):"
    r"|unreachable code|possible (?:misuse|malformed) |misuse of unbuffered|loop variable \S+ captured"
    r"|misplaced \+build|\+build lines |frame pointer is |address format |WaitGroup\.Add |struct field "
    r"|comparison of function |impossible type assertion: no type can|this return statement may |ineffectual "
    r"|the \S+ function (?:is not used on|returned by)|result of \S+ call not used|using \S+ before checking"
    r"|call to \S+ (?:is not deferred|has a missing|missing a final|from a non-test|on \S+ defined outside)"
    r"|non-constant format string|missing \.\.\. in args|fuzz(?:ing arguments| target) "
    r"|\S+ (?:format %|call (?:has|needs) |arg |has malformed |refers to unknown "
    r"|does not (?:support error-wrapping|take io\.Writer)|requires go[\d.]+ or later \((?:file|module))"
    r"|(?!non-canonical).{0,300}(?: (?:copies|passes) lock|uses unkeyed fields|passes non-pointer"
    r"|too small for shift|yields a string of one rune|\(\*testing\.F\)\.Add|errors\.As |\bshould )"
)
"""`go vet` prints the errors of the compiler and of the module loader just as it prints its own advice.

Its advice is the shorter list. Style checkers print the same shape of line, and word theirs with "should".
"""
_COMPILERS = ("gcc", "clippy")
"""Where these call hygiene an error, as under `-Werror` or `-D warnings`, the build has failed."""
_CPPCHECK_SCORES: tuple[tuple[float, Severity], ...] = ((9, "high"), (7, "medium"), (0, "low"))


class Grade(NamedTuple):
    severity: Severity
    category: Category | None
    why: str
    replaces_score: bool = False


@cache
def _table() -> dict[str, dict[str, list[str]]]:
    """Map each tool of `data/grades.txt` to its classes, and each class to its rules."""
    table: dict[str, dict[str, list[str]]] = {}
    rules: list[str] = []
    for line in (Path(__file__).parent / "data" / "grades.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            tool, name = line[1:-1].split()
            rules = table.setdefault(tool, {}).setdefault(name, [])
        elif not line.startswith("#"):
            rules += line.split()
    return table


@cache
def _matcher(tool: str, name: str) -> tuple[frozenset[str], re.Pattern[str]]:
    rules = _table().get(tool, {}).get(name, [])
    patterns = [translate(rule) for rule in rules if re.search(r"[*?]", rule)]
    return frozenset(rules), re.compile("|".join(patterns) or "(?!)")


def class_of(tool: str, rule: str, names: tuple[str, ...]) -> str | None:
    """Return the first of these classes that lists the rule itself, else the first whose pattern fits."""
    exact = (name for name in names if rule in _matcher(tool, name)[0])
    return next(exact, None) or next((name for name in names if _matcher(tool, name)[1].match(rule)), None)


@lru_cache(maxsize=256)
def _family(tool: str) -> str:
    name = tool.lower().partition(" ")[0]
    return _ALIASES.get(name, name)


def _at_least_high(severity: Severity) -> Severity:
    return "critical" if severity == "critical" else "high"


def grade(
    tool: str,
    rule: str | None,
    claim: str,
    severity: Severity,
    score: float | None,
    category: Category | None,
) -> Grade | None:
    """Return what the table makes of a tool's finding, or None if it does not know the tool."""
    if not rule and re.match(_SURE_DEFECT, claim):
        return Grade(_at_least_high(severity), "correctness", "a sure defect")
    if not rule and tool == "go-vet" and severity == "medium" and not re.match(_GO_ADVICE, claim):
        return Grade("high", "correctness", "no known advice of go vet, so taken for a build error")
    if tool == "golangci-lint" and (check := re.match(r"[A-Z]{1,2}\d{3,4}(?=: )", claim)):
        rule = check[0]
    return _by_rule(tool, (rule or "")[:200], severity, score, category)


@lru_cache(maxsize=4096)
def _by_rule(
    tool: str, rule: str, severity: Severity, score: float | None, category: Category | None
) -> Grade | None:
    if (family := _family(tool)) not in _table():
        return None
    if family == "eslint":  # A plugin's or Oxlint's version of a rule is graded as the rule is.
        rule = re.sub(r"^(?:@typescript-eslint/|(?:eslint|typescript(?:-eslint)?)\()([^)]+)\)?$", r"\1", rule)
    why, recovered = "the tool's own grade", bool(score and family == "cppcheck")
    if score and recovered:
        severity = next(band for floor, band in _CPPCHECK_SCORES if score >= floor)
    severity = "low" if severity == "info" else severity  # Most formats have one word for both.
    name = class_of(family, rule, ("defect", *_EXACT, "nit", "hygiene"))
    one_level = "one-level" in _table()[family]
    if name == "defect":
        return Grade(_at_least_high(severity), "correctness", "a sure defect", recovered)
    if name in ("nit", "hygiene") or (not name and category == "style"):
        if family in _COMPILERS and severity in ("critical", "high"):
            return Grade(severity, "correctness", "it fails the build")
        low = name == "nit" or severity == "low"
        return Grade("low" if low else "medium", "style", "style is at most medium", recovered)
    name = name or ("medium" if one_level and severity != "low" else None)
    if name in _EXACT and severity != "critical":  # No format gives that to everything, so someone meant it.
        severity, why = _EXACT[name], "graded by its rule"
    return Grade(severity, None, why, recovered)
