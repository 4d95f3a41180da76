"""The base severity that a claim's words give, with no agent."""

import pytest

from reviewgate.matching.severity import harm_of, presumed_harm

LEVELS = {
    "Anyone can read another customer's invoices by changing the id.": "blocker",
    "Please rename this. Also it allows SQL injection.": "blocker",
    "The JWT signature isn't verified here.": "blocker",
    "Hard-coded API key.": "blocker",
    "This overwrites the only copy. Style aside, please rework it.": "blocker",
    "The migration drops the column before its values are copied.": "blocker",
    "这里存在SQL注入漏洞": "blocker",
    "Hier gehen alle Kundendaten verloren.": "blocker",
    "There is no SQL injection here, but the query is untrusted.": "high",
    "Fix the typo. It also crashes on an empty list.": "high",
    "The banner shows up again when the page is loaded a second time.": "high",
    "Tutaj każdy może pobrać cudze faktury bez logowania.": "high",
    "Add a test for the corrupted file case.": "medium",
    "Typo in the docstring of the CSRF middleware.": "low",
    "这个变量命名不太好": "low",
    "Thanks, this fixes the XSS.": None,
    "Why not a list comprehension?": None,
    "This exploits the fact that the list is sorted.": None,
}


@pytest.mark.parametrize(("claim", "level"), LEVELS.items())
def test_the_worst_harm_that_is_named_counts(claim, level):
    harm = harm_of(claim) or presumed_harm(claim)
    assert (harm and harm[1]) == level
