"""The base severity that a claim's words give, with no agent."""

import pytest

from reviewgate.matching.severity import classify

LEVELS = {
    "Anyone can read another customer's invoices by changing the id.": "critical",
    "Please rename this. Also it allows SQL injection.": "critical",
    "The JWT signature isn't verified here.": "critical",
    "Hard-coded API key.": "critical",
    "This overwrites the only copy. Style aside, please rework it.": "critical",
    "The migration drops the column before its values are copied.": "critical",
    "这里存在SQL注入漏洞": "critical",
    "Hier gehen alle Kundendaten verloren.": "critical",
    "There is no SQL injection here, but the query is untrusted.": "high",
    "Fix the typo. It also crashes on an empty list.": "high",
    "The banner shows up again when the page is loaded a second time.": "high",
    "Tutaj każdy może pobrać cudze faktury bez logowania.": "high",
    "Add a test for the corrupted file case.": "medium",
    "Typo in the docstring of the CSRF middleware.": "low",
    "这个变量命名不太好": "low",
    "User input goes straight into the shell command.": "critical",
    "This skips the permission check for exports.": "critical",
    "A retry charges the customer twice.": "critical",
    "The password is stored in plain text.": "critical",
    "This raises `KeyError` for a new account.": "high",
    "The condition is inverted.": "high",
    "This loop is quadratic.": "medium",
    "Please add metrics here.": "medium",
    "The standard library has this already.": "medium",
    "This duplicates the parser above.": "medium",
    "This import is unused.": "low",
    "Thanks, this fixes the XSS.": None,
    "Why not a list comprehension?": None,
    "This exploits the fact that the list is sorted.": None,
}


@pytest.mark.parametrize(("claim", "level"), LEVELS.items())
def test_the_worst_harm_that_is_named_counts(claim, level):
    harm = classify(claim)
    assert (harm and harm.severity) == level


def test_only_a_presumed_fault_depends_on_presuming():
    assert classify("The banner shows up again when the page is loaded a second time.", presume=False) is None
    assert classify("This allows SQL injection.", presume=False) == ("security", "critical")
