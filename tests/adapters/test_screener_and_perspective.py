import pytest

from tests.support.reading import is_whole, read
from tests.support.reviews import bare_result, sarif
from tests.support.shared import DATA, needs_data

PROPERTIES = {"severity": "BLOCKER", "category": "perf", "suggestion": "Cache it", "cwe": "CWE-400"}
RESULT = bare_result(ruleId="performance/slow", level="error", properties=PROPERTIES)


@pytest.mark.parametrize(
    "data",
    [
        [RESULT],
        [bare_result(Severity="BLOCKER", **{k: v for k, v in PROPERTIES.items() if k != "severity"})],
        {"summary": {"riskLevel": "CRITICAL", "totalFindings": 1}, "findings": [RESULT]},
        sarif("CodeAgora-Review", RESULT),
    ],
    ids=["screener", "astray", "moderator", "judge"],
)
def test_properties_outrank_the_level(data):
    (member,) = read(data).members
    assert (member.severity, member.stated_category, member.fix) == ("critical", "performance", "Cache it")
    assert (member.cwes, member.prose) == ((400,), True)


def test_an_empty_array_is_a_clean_review_named_after_its_file():
    reviews = read("[]", "out/security.json")
    assert (reviews.members, reviews.sources[0].slug, is_whole(reviews)) == ((), "security", True)


@pytest.mark.parametrize(
    ("summary", "findings"),
    [
        ({"riskLevel": "HIGH"}, []),
        ({"riskLevel": "CLEAN"}, None),
        ({"riskLevel": "HIGH", "totalFindings": 2}, [RESULT]),
        ({"riskLevel": "CLEAN", "complete": False}, []),
        ({"riskLevel": "CLEAN", "verdict": "FAIL"}, []),
    ],
)
def test_a_moderator_that_lists_less_than_it_knows_is_incomplete(summary, findings):
    assert is_whole(read({"summary": {"riskLevel": "CLEAN"}, "findings": []}))
    assert not is_whole(read({"summary": summary, "findings": findings}))


@needs_data
def test_real_screeners():
    members = [
        m for path in DATA.glob("reviewer-reports/screener-*") for m in read(path.read_bytes()).members
    ]
    assert len(members) == 19
    assert all(member.stated_category and member.line_start for member in members)


def test_a_perspective_has_a_score_and_sections():
    finding = {
        "id": "RSK-1",
        "severity": "major",
        "location": "design.md:Retries",
        "title": "No cap",
        "description": "Retries never end",
        "recommendation": "Stop at five",
    }
    dimensions = [{"name": "Failure", "score": 3, "findings": [finding]}]
    (member,) = read({"perspective": "risk", "weighted_score": "3.25", "dimensions": dimensions}).members
    assert (member.source.slug, member.source.score, member.severity) == ("risk", 3.25, "high")
    assert (member.path, member.section, member.claim) == (
        "design.md",
        "Retries",
        "No cap\n\nRetries never end",
    )
    assert (member.fix, member.mitigation) == ("Stop at five", None)


def test_a_missing_score_comes_from_the_dimensions():
    dimensions = [{"weight": 3, "score": 1, "findings": []}, {"weight": 1, "score": 5, "findings": []}]
    assert read({"perspective": "risk", "dimensions": dimensions}).sources[0].score == 2


def test_a_perspective_without_dimensions_is_incomplete():
    assert not is_whole(read({"perspective": "risk", "weighted_score": 5}))
