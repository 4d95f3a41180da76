import pytest

from reviewgate.matching.rules import RuleBook, book, describes, rules_out

BOOK = RuleBook()
SQL = ("bandit", "B608", "Possible SQL injection vector through string-based query construction.")
SHELL = ("ruff", "S602", "`subprocess` call with `shell=True` identified, security issue")
IMPORT = ("ruff", "F401", "`os` imported but unused")
VARIABLE = ("eslint", "no-unused-vars", "'a' is assigned a value but never used.")
SECRET = ("golangci-lint", "gosec", "G101: Potential hardcoded credentials")
TIMEOUT = ("ruff", "S113", "Probable use of `requests` call without timeout")
HASH = ("bandit", "B324", "Use of weak MD5 hash for security.")
ERROR = ("golangci-lint", "errcheck", "Error return value of `f.Close` is not checked")
EQUALITY = ("eslint", "eqeqeq", "Expected '===' and instead saw '=='.")
DEFAULT = ("pylint", "W0102", "Dangerous default value [] as argument")
UNDEFINED = ("ruff", "F821", "Undefined name `math`")
CODEQL = ("CodeQL", "py/sql-injection", "This query depends on a user-provided value.")


def kinship(result, prose):
    return describes(BOOK.lookup(*result), result[2], prose)


@pytest.mark.parametrize(
    ("result", "prose"),
    [
        (SQL, "The query is built with an f-string from user input."),
        (SQL, "Nothing here prevents SQL injection."),
        (SQL, "这里存在SQL注入风险。"),
        (CODEQL, "`name` is concatenated into the SQL; use a parameterized statement."),
        (SHELL, "Passing `shell=True` with a caller's file name lets an attacker run anything."),
        (SHELL, "Bandit is right about B602 here."),
        (IMPORT, "`os` is imported but never used."),
        (IMPORT, "Remove the unused import."),
        (VARIABLE, "The variable a is never read."),
        (SECRET, "The API key is hard-coded in the source."),
        (SECRET, "Hardcoded database password."),
        (TIMEOUT, "This request has no timeout, so a slow server hangs the worker."),
        (HASH, "MD5 is broken for passwords."),
        (ERROR, "The error from `f.Close()` is silently dropped."),
        (EQUALITY, "Use `===` rather than `==`."),
        (DEFAULT, "The default list is shared between calls."),
        (UNDEFINED, "`math` is never imported, so this raises NameError."),
        (("ruff", "E722", "Do not use bare `except`"), "A bare `except:` also catches KeyboardInterrupt."),
        (("ruff", "S506", "Probable use of unsafe loader"), "`yaml.load` can run arbitrary code."),
    ],
)
def test_prose_about_the_rules_problem(result, prose):
    assert kinship(result, prose)


@pytest.mark.parametrize(
    ("result", "prose"),
    [
        (SQL, "This SQL query runs once for each row."),
        (SQL, "There is no SQL injection here, but the join repeats rows."),
        (SQL, "SQL injection is not a concern, but the limit is off by one."),
        (SQL, "The cursor leaks. Also, look at the SQL injection in the other module."),
        (CODEQL, "The cursor is never closed."),
        (SHELL, "`subprocess.run(cmd, shell=True)` ignores the exit status."),
        (SHELL, "The `# noqa: S602` comment gives no reason."),
        (IMPORT, "`sys` is imported but never used."),
        (IMPORT, "Unused import sys"),
        (IMPORT, "`os` is imported twice."),
        (VARIABLE, "There is a parameter that is never used."),
        (SECRET, "The hard-coded password length of 6 is too short."),
        (SECRET, "The password is written to the log."),
        (TIMEOUT, "The response's status is not checked."),
        (HASH, "`md5` is given a str and raises TypeError."),
        (ERROR, "The file is closed twice."),
        (EQUALITY, "`a == b` compares the wrong fields."),
        (DEFAULT, "The default should be 10, not 5."),
        (UNDEFINED, "`floor` is not defined."),
    ],
)
def test_prose_about_something_else(result, prose):
    assert kinship(result, prose) is None


def test_an_unlisted_rule_is_understood_by_its_cwe():
    rule = BOOK.lookup("scanner", "X12", "Tainted data reaches a sink.", (79,))
    assert "cross-site scripting" in describes(rule, "Tainted data reaches a sink.", "Stored XSS.").reason


def test_every_phrase_compiles_and_none_matches_empty_text():
    for concept in book.every():
        parts = [part for phrase in concept.says for part in phrase.split(" & ")]
        assert parts or concept.same
        assert not any(book._pattern(part).search("") for part in (*parts, *concept.unless))


def test_only_the_opening_of_a_long_claim_is_read():
    assert kinship(SQL, "a" * 1_000_000 + " SQL injection") is None
    assert kinship(SQL, "SQL injection. " + "a " * 500_000)


OPTIONAL = ("pyright", "reportOptionalMemberAccess", '"email" is not a known attribute of "None"')


def test_prose_about_a_common_problem_has_to_name_something_of_the_line():
    rule = BOOK.lookup(*OPTIONAL)
    assert describes(rule, OPTIONAL[2], "`user` can be None here.", "send(user.email)")
    assert describes(rule, OPTIONAL[2], "`order` can be None here.", "send(user.email)") is None


def test_a_rule_is_described_like_the_rule_that_it_was_ported_from():
    assert kinship(
        ("biome", "lint/suspicious/noDoubleEquals", "Using == may be unsafe."), "Use `===` rather than `==`."
    )


def test_shared_words_count_only_if_the_prose_has_the_name():
    claim = "Avoid unused private methods such as 'load(String)'."
    rule = BOOK.lookup("PMD", "UnusedPrivateMethod", claim)
    assert rules_out(rule, claim, "Unused private method `save`.")
    assert not rules_out(rule, claim, "Nothing calls the private method `load`.")
