import csv
import json

import pytest

from reviewgate.model.member import Edit
from tests.support.reading import is_whole, read
from tests.support.reviews import bare_result, sarif
from tests.support.shared import DATA, ROOT, needs_data

EDGE_CASES = ROOT / "fixtures" / "edge-cases"
EXPECTED = json.loads((EDGE_CASES / "expected.json").read_text())
SEVERITIES = {"error": ("critical", "high"), "warning": ("medium",), "note": ("low", "info")}


def only(result, **run):
    (member,) = read(sarif("lint", result, **run)).members
    return member


@pytest.mark.parametrize("name", EXPECTED)
def test_edge_case(name):
    expected = EXPECTED[name]
    reviews = read((EDGE_CASES / name).read_bytes().replace(b"@ROOT@", b"/checkout"), name)
    live = [member for member in reviews.members if not member.suppressed]
    first = expected["first"]
    assert len(live) == expected["findings"]
    assert is_whole(reviews) != expected["incomplete"]
    assert (live[0].path and live[0].path.removeprefix("/checkout/")) == first["file"]
    assert live[0].line_start == first["line"]
    assert live[0].severity in SEVERITIES[first["level"]]
    assert first["text"] in live[0].claim


@needs_data
def test_real_logs_match_their_manifest():
    folder = DATA / "tool-reports"
    rows = csv.DictReader((folder / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t")
    failed = set()
    for row in (row for row in rows if row["file"].endswith(".sarif")):
        reviews = read((folder / row["file"]).read_bytes())
        assert len(reviews.members) == int(row["results"]), row["file"]
        assert not any("{0}" in member.claim for member in reviews.members)
        if row["first_line"]:
            first = next(member for member in reviews.members if member.path)
            assert first.line_start == int(row["first_line"]), row["file"]
        if not is_whole(reviews):
            failed.add(row["file"])
    assert failed == {"spotbugs.sarif", "qodana-sanity.sarif"}


RULES = [
    {"id": "A", "defaultConfiguration": {"level": "note"}},
    {"id": "B", "defaultConfiguration": {"level": "error"}},
]


@pytest.mark.parametrize(
    ("keys", "rule", "severity"),
    [
        ({"ruleId": "A", "ruleIndex": 1}, "A", "low"),
        ({"ruleIndex": 1}, "B", "high"),
        ({"ruleIndex": -1}, None, "medium"),
        ({"ruleId": "B/sub"}, "B/sub", "high"),
        ({"rule": {"id": "B"}, "level": "NOTE"}, "B", "low"),
        ({"ruleId": "B", "kind": "review"}, "B", "info"),
        ({"ruleId": "B", "properties": {"severity": "minor"}}, "B", "high"),
    ],
)
def test_rule_and_level(keys, rule, severity):
    member = only(bare_result(**keys), rules=RULES)
    assert (member.rule_id, member.severity, member.suppressed) == (rule, severity, None)


def test_an_invocation_overrides_the_level_of_a_rule():
    override = {"descriptor": {"index": 0}, "configuration": {"level": "error"}}
    invocations = [{"executionSuccessful": True, "ruleConfigurationOverrides": [override]}]
    result = bare_result(ruleId="A", provenance={"invocationIndex": 0})
    assert only(result, rules=RULES, invocations=invocations).severity == "high"


def test_a_rule_of_an_extension_gives_score_cwes_and_template():
    rule = {
        "id": "X",
        "messageStrings": {"m": {"text": "{{{0}}} reaches [this sink](1)"}},
        "properties": {"security-severity": "9.1", "tags": ["external/cwe/cwe-089"]},
    }
    result = {"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"id": "m", "arguments": ["q"]}}
    member = only(result, tool={"driver": {"name": "CodeQL"}, "extensions": [{"rules": [rule]}]})
    assert (member.claim, member.security_severity, member.cwes) == ("{q} reaches this sink", 9.1, (89,))
    assert (member.hinted_category, member.stated_category) == ("security", None)


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ({"uri": "caf%C3%A9%2520.py"}, "café%20.py"),
        ({"uri": "100%ab.py"}, "100%ab.py"),
        ({"uri": ".\\src\\a.py"}, "src/a.py"),
        ({"uri": "file:///c%3A/w/a.py"}, "c:/w/a.py"),
        ({"uri": "a.py", "uriBaseId": "%SRCROOT%"}, "a.py"),
        ({"uri": "a.py", "uriBaseId": "SRC"}, "/w/src/a.py"),
        ({"uri": "a.py", "uriBaseId": "LOOP"}, "x/a.py"),
        ({"index": 0}, "listed.py"),
        ({"uri": "a.py", "index": 0}, "a.py"),
    ],
)
def test_paths(location, path):
    bases = {
        "SRC": {"uri": "src", "uriBaseId": "ROOT"},
        "ROOT": {"uri": "file:///w/"},
        "LOOP": {"uri": "x/", "uriBaseId": "LOOP"},
    }
    result = {"message": {"text": "x"}, "locations": [{"physicalLocation": {"artifactLocation": location}}]}
    assert only(result, originalUriBaseIds=bases, artifacts=[{"location": {"uri": "listed.py"}}]).path == path


@pytest.mark.parametrize(
    ("keys", "suppressed"),
    [
        ({"suppressions": []}, False),
        ({"suppressions": [{"kind": "inSource"}]}, True),
        ({"suppressions": [{"kind": "external", "status": "underReview"}]}, False),
        ({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}, False),
        ({"suppressions": "none"}, False),
        ({"kind": "pass"}, True),
        ({"baselineState": "absent"}, True),
        ({"baselineState": "unchanged"}, False),
    ],
)
def test_suppression(keys, suppressed):
    assert bool(only(bare_result(**keys)).suppressed) == suppressed


def test_a_fix_gives_advice_and_edits():
    replacement = {"deletedRegion": {"startLine": 3, "startColumn": 2}, "insertedContent": {"text": "y"}}
    change = {"artifactLocation": {"uri": "a.py"}, "replacements": [replacement]}
    member = only(bare_result(fixes=[{"description": {"text": "Use y"}, "artifactChanges": [change]}]))
    assert member.fix == "Use y"
    assert member.edits == (Edit(path="a.py", line_start=3, line_end=3, column_start=2, text="y"),)


def test_numbered_context_is_cut_from_a_snippet():
    region = {"startLine": "9", "snippet": {"text": "8: a\n9: b\n10: c\n"}}
    assert only(bare_result(region=region)).quote == "b"


@pytest.mark.parametrize(
    "run",
    [
        {"results": None},
        {"invocations": [{"executionSuccessful": False}]},
        {"invocations": [{"toolExecutionNotifications": [{"level": "error", "message": {"text": "x"}}]}]},
        {"properties": {"verdict": "BLOCK"}},
        {"externalPropertyFileReferences": {"results": [{"guid": "1"}]}},
    ],
)
def test_a_failed_run_is_not_clean(run):
    assert is_whole(read(sarif("lint")))
    assert not is_whole(read(sarif("lint", **run)))


def test_garbage_keeps_its_row():
    members = read(sarif("lint", 7, bare_result(), {})).members
    assert [member.malformed and member.malformed[:10] for member in members] == [
        "results[0]",
        None,
        "results[2]",
    ]


def test_an_unknown_level_warns_once():
    reviews = read(sarif("lint", bare_result(level="spicy"), bare_result(level="spicy")))
    assert [member.severity for member in reviews.members] == ["medium", "medium"]
    assert len(reviews.warnings) == 1
