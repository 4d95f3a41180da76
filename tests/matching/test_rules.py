import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewgate.matching.rules import RuleBook, distinct_subjects, prose_rule, same_rule
from reviewgate.matching.rules import book as concepts
from reviewgate.matching.rules import rule as spelling
from reviewgate.matching.rules import rule as tables

BOOK = RuleBook()


def rule(text, cwes=(), book=BOOK):
    """A rule from `tool id` or `tool id message`."""
    tool, rule_id, *claim = text.split(" ", 2)
    return book.lookup(tool, rule_id, "".join(claim), cwes)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ruff S101", "Bandit B101"),
        ("ruff assert", "Bandit assert_used"),
        ("flake8 S602", "report B602"),
        ("ruff S307", "pylint eval-used"),
        ("ruff PLW0603", "pylint global-statement"),
        ("ruff unused-import", "PyLint W0611"),
        ("ruff E501", "pylint C0301(line-too-long)"),
        ("flake8 B001", "ruff E722"),
        ("gl-code-quality-report F401", "ruff F401"),
        ("semgrep gitlab.bandit.B608", "ruff S608"),
        ("ESLint no-unused-vars", "ESLint @typescript-eslint/no-unused-vars"),
        ("ESLint no-throw-literal", "lint @typescript-eslint/only-throw-error"),
        ("checkstyle eslint.rules.semi", "eslint @stylistic/semi"),
        ("oxlint eslint(no-undef)", "eslint no-undef"),
        ("eslint some-plugin/some-rule", "report some-plugin/some-rule"),
        ("gosec G101", "golangci-lint gosec G101: Potential hardcoded credentials"),
        ("gosec G201", "report gosec G201: SQL string formatting"),
        ("gosec G104", "golangci-lint errcheck"),
        ("staticcheck SA1019", "golangci-lint staticcheck SA1019: strings.Title is deprecated"),
        ("one no-frobs", "two no-frobs"),
    ],
)
def test_one_problem_under_two_ids(a, b):
    kinship = same_rule(rule(a), rule(b))
    assert kinship.score == 1
    assert kinship == same_rule(rule(b), rule(a))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ruff S101", "bandit B102"),
        ("flake8 B001", "bandit B001"),
        ("ruff G201", "gosec G201"),
        ("ruff G201", "golangci-lint gosec G201: SQL string formatting"),
        ("pylint E1101", "cfn-lint E1101"),
        ("pylint C0301", "flake8 E301"),
        ("ruff F841", "flake8 B007"),
        ("gosec G101", "golangci-lint gosec G104: Errors unhandled"),
        ("golangci-lint govet printf: wrong type", "report govet shadow: declaration of x"),
        ("golangci-lint gosec something", "report gosec something else"),
        ("one error", "two error"),
        ("one 101", "two 101"),
    ],
)
def test_different_problems_share_no_key(a, b):
    assert set(rule(a).keys).isdisjoint(rule(b).keys)


def test_a_specific_cwe_joins_rules_that_are_not_known_to_differ():
    codeql = rule("CodeQL py/command-line-injection", (78, 88))
    assert 0 < same_rule(codeql, rule("ruff S602")).score < 1
    assert same_rule(codeql, prose_rule((77,))).reason == "same weakness CWE-78"
    assert same_rule(rule("bandit B602", (78,)), rule("ruff S605")) is None
    assert same_rule(rule("bandit B602", (78,)), rule("ruff S607")) is None
    assert same_rule(codeql, rule("bandit B404", (78,))) is None
    assert same_rule(codeql, rule("CodeQL py/shell-command-constructed-from-input", (78,))) is None
    assert same_rule(rule("trivy CVE-2024-1111", (787,)), rule("grype CVE-2024-2222", (787,))) is None


@pytest.mark.parametrize("cwe", [20, 398, 703, 710])
def test_a_broad_cwe_gives_no_key(cwe):
    assert prose_rule((cwe,)).keys == ()
    assert same_rule(rule("one a-rule", (cwe,)), rule("two b-rule", (cwe,))) is None


def test_the_exact_twin_is_a_better_partner_than_a_close_rule():
    ruff = rule("ruff S308")
    assert same_rule(ruff, rule("bandit B703")).score < same_rule(ruff, rule("bandit B308")).score


def test_the_config_adds_groups():
    book = RuleBook([["ruff:S101", "MyLinter:no-assert"], ["java:S106", "SystemPrintln"]])

    def same(a, b):
        return same_rule(rule(a, book=book), rule(b, book=book))

    assert "by the config" in same("ruff S101", "mylinter no-assert").reason
    assert same("bandit B101", "mylinter no-assert")
    assert same("SonarQube java:S106", "PMD SystemPrintln")
    assert same("ruff S101", "other no-assert") is None
    assert same("ruff S101", "PMD SystemPrintln") is None


CATEGORIES = {
    "style": "ruff E501, ruff D103, ruff ANN001, ruff N802, ruff I001, ruff Q000, ruff COM812, ruff PLR2004, "
    "ruff line-too-long, flake8 W503, pylint invalid-name, eslint semi, eslint prettier/prettier, "
    "report @stylistic/indent, report goimports, golangci-lint staticcheck ST1003: no underscores",
    "correctness": "ruff F821, ruff E722, ruff invalid-syntax, flake8 E999, ruff B006, ruff W605, "
    "ruff PLE0101, pylint no-member, eslint no-undef, eslint @typescript-eslint/no-floating-promises, "
    "golangci-lint errcheck, golangci-lint staticcheck SA5011: possible nil dereference",
    "security": "ruff S608, bandit B602, eslint no-eval, gosec G101, golangci-lint gosec, report G201",
    "performance": "ruff PERF401, golangci-lint prealloc",
    None: "flake8 EXOTIC1, eslint some-plugin/some-rule, mine E9000, mine A001, mine print, msvc C2801",
}


@pytest.mark.parametrize("category", CATEGORIES)
def test_categories(category):
    assert [one for one in CATEGORIES[category].split(", ") if rule(one).category != category] == []


def test_the_more_an_id_tells_the_more_specific_it_is():
    ids = [
        "golangci-lint gosec G101: x",
        "mine a-rule",
        "eslint no-shadow",
        "eslint @typescript-eslint/no-shadow",
    ]
    ranks = [BOOK.lookup("mine", None, "").specificity, *(rule(one).specificity for one in ids)]
    assert ranks == sorted(set(ranks))


def test_a_result_without_an_id_is_known_by_a_code_that_starts_its_message():
    assert same_rule(BOOK.lookup("lint", None, "F401 'os' imported but unused"), rule("ruff F401"))
    assert BOOK.lookup("lint", None, "SHA256 is computed twice").keys == ()


@pytest.mark.parametrize(
    ("a", "b", "distinct"),
    [
        ("`os` imported but unused", "Unused import sys", True),
        ("`os` imported but unused", "Unused import os", False),
        ("`os.path` imported but unused", "Unused path imported from os", False),
        ("`numpy` imported but unused", "'numpy as np' imported but unused", False),
        ("Undefined name `a`", "Undefined variable 'b'", True),
        ("Local variable `a` is assigned to but never used", "Unused variable 'a'", False),
        ("'a' is defined but never used.", "'b' is assigned a value but never used.", True),
        ("Probable use of insecure hash functions in `hashlib`: `sha1`", "Use of weak MD5 hash", True),
        ('Possible hardcoded password assigned to: "KEY"', "Possible hardcoded password: 'dev'", False),
        (
            "Error return value of `f.Close` is not checked",
            "Error return value of `g.Sync` is not checked",
            True,
        ),
        ("Package: musl\nInstalled Version: 1", "Package: musl-utils\nInstalled Version: 1", True),
        ("Use of `assert` detected", "Use of assert detected.", False),
    ],
)
def test_subjects(a, b, distinct):
    assert distinct_subjects(a, b) is distinct_subjects(b, a) is distinct


def test_every_rule_of_the_installed_ruff_is_known_by_code_and_by_name():
    command = [sys.executable, "-m", "ruff", "rule", "--all", "--output-format", "json"]
    rules = [one for one in json.loads(subprocess.check_output(command)) if one["code"]]
    assert len(rules) > 900
    for one in rules:
        by_code, by_name = rule(f"ruff {one['code']}"), rule(f"ruff {one['name']}")
        assert by_code.category is not None, one["code"]
        assert same_rule(by_code, by_name).score == 1
        if one["category"] == "formatting":
            assert by_code.category == "style", one["code"]
        if one["category"] == "correctness" and one["code"].startswith(("F5", "F6", "F7", "F8", "PLE", "B0")):
            assert by_code.category == "correctness", one["code"]


def test_the_tables_name_python_rules_that_exist():
    named = {*tables.groups("same"), *tables.groups("close")}
    named.update(check for concept in concepts.every() for check in concept.rules)
    python = [check for check in named if check.startswith(("ruff:", "pylint:", "bandit:"))]
    assert len(python) > 200
    assert sorted(check for check in python if not spelling.is_listed(check)) == []


@given(st.sampled_from(["ruff", "eslint", "golangci-lint", "", "?"]), st.none() | st.text(), st.text())
def test_any_id_gives_one_interned_rule_that_matches_itself(tool, rule_id, claim):
    found = BOOK.lookup(tool, rule_id, claim)
    assert found is BOOK.lookup(tool, rule_id, claim)
    assert not found.specific or same_rule(found, found).score == 1


def test_rules_about_a_whole_file_say_so():
    assert rule("ruff D100").whole_file
    assert rule("pylint missing-module-docstring").whole_file
    assert not rule("ruff D103").whole_file
