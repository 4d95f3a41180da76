import json

import jsonschema
import pytest
import yaml

from reviewgate.model.errors import ReviewgateError
from tests.support.reading import is_whole, read
from tests.support.shared import ROOT

DROP = """\
source_slug: bot
head_sha: '0123456'
score: 3.5
notes: Looked twice
findings:
  - id: bot-1
    kind: perf_regression
    severity: MUST FIX
    claim: Leaks a socket
    file: net.py
    line_start: 8
    code_quote: s = socket()
    suggested_fix: Close it
    rationale: Seen under load
    cwe: CWE-772
    type: regression
    confidence: 0.9
"""


def one(finding):
    (member,) = read(f"source_slug: bot\nfindings:\n  - {finding}\n", "a.yml").members
    return member


def test_a_drop_is_read_whole():
    (member,) = read(DROP.replace("'", "")).members
    source = member.source
    assert (source.slug, source.commit, source.score, source.is_drop) == ("bot", "0123456", 3.5, True)
    assert (member.own_id, member.severity, member.severity_word) == ("bot-1", "critical", "MUST FIX")
    assert (member.path, member.line_start, member.line_end) == ("net.py", 8, 8)
    assert (member.quote, member.quote_is_own, member.prose) == ("s = socket()", True, True)
    assert (member.fix, member.cwes, member.confidence) == ("Close it", (772,), 90)
    assert (member.hinted_category, member.stated_category) == ("performance", None)
    assert "Looked twice" in json.dumps(source.run)
    assert "Seen under load" in json.dumps(member.raw)


def test_the_schema_accepts_a_drop_and_wants_a_claim():
    schema = json.loads((ROOT / "reviewgate/schemas/drop.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(DROP), schema)
    with pytest.raises(jsonschema.ValidationError, match="claim"):
        jsonschema.validate(yaml.safe_load(DROP.replace("claim:", "title:")), schema)


@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ("file: a.py, line: 10-14", ("a.py", 10, 14, None)),
        ("File: 'src\\a.py', LineStart: '10', LINE_END: 14.0", ("src/a.py", 10, 14, None)),
        ("file: 'a.py:10-14'", ("a.py", 10, 14, None)),
        ("file: 'C:\\w\\a.py:7:2'", ("C:/w/a.py", 7, 7, None)),
        ("file: a.py, line_start: 14, line_end: 10", ("a.py", 10, 14, None)),
        ("file: 'design.md:Retries'", ("design.md", None, None, "Retries")),
        ("file: [a.py, b.py], line: 3", ("a.py", 3, 3, None)),
        ("file: a.py (lines 3-4)", ("a.py", 3, 4, None)),
        ("file: N/A", (None, None, None, None)),
        ("location: In the login flow", (None, None, None, "In the login flow")),
        ("file: 50%25 é.py, line_start: 0", ("50%25 é.py", None, None, None)),
    ],
)
def test_places(keys, place):
    member = one(f"{{claim: no, {keys}}}")
    assert (member.path, member.line_start, member.line_end, member.section) == place
    assert member.claim == "no"


@pytest.mark.parametrize("quote", ["N/A", "[a, b]", "{a: 1}"])
def test_an_inexact_quote_cannot_make_a_finding_stale(quote):
    assert not one(f"{{claim: x, file: a.py, code_quote: {quote}}}").quote_is_own


def test_a_missing_claim_is_malformed_and_names_its_line():
    assert one("{id: x, severity: high}").malformed.startswith("findings[0], line 3: it has no `claim`")


def test_a_missing_severity_is_medium_with_a_warning():
    reviews = read("source_slug: bot\nfindings: [{claim: x}]")
    assert reviews.members[0].severity == "medium"
    assert "no severity" in reviews.warnings[0]


@pytest.mark.parametrize("text", ["none", "N/A", "false", "TBD.", "''"])
def test_a_placeholder_is_no_mitigation(text):
    assert one(f"{{claim: x, mitigation: {text}}}").mitigation is None
    assert one("{claim: x, mitigation: Behind a flag}").mitigation == "Behind a flag"


@pytest.mark.parametrize("rest", ["", "findings:", "findings: none", "findings: {}"])
def test_a_drop_without_a_list_of_findings_is_refused(rest):
    with pytest.raises(ReviewgateError, match="no list of `findings`"):
        read(f"source_slug: bot\n{rest}")


@pytest.mark.parametrize("key", ["score: good", "score: 80", "error: timed out", "failures: [crashed]"])
def test_an_empty_drop_is_clean_unless_it_failed(key):
    assert is_whole(read("source_slug: bot\nfindings: []"))
    assert not is_whole(read(f"source_slug: bot\nfindings: []\n{key}"))


@pytest.mark.parametrize(
    ("summary", "failed"),
    [("I could not access the diff.", True), ("I could not find any problem in the diff.", False)],
)
def test_an_empty_drop_that_says_it_read_nothing_has_failed(summary, failed):
    (source,) = read(json.dumps({"source_slug": "bot", "findings": [], "summary": summary})).sources
    assert bool(source.failures) == failed


@pytest.mark.parametrize(("severity", "count"), [("low", 2), ("high", 1)])
def test_a_serious_finding_beside_a_milder_drop_is_read_too(severity, count):
    data = json.dumps({"source_slug": "bot", "findings": [{"severity": severity, "claim": "Use logging"}]})
    text = f"## Critical\n\n1. **SQL injection** in `db.py:8`: name is pasted in.\n\n```json\n{data}\n```\n"
    assert len(read(text, "review.md").members) == count
