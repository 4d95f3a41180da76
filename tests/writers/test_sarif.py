import json
import subprocess

import pytest

from reviewgate.model.member import Problem
from reviewgate.sarif.read import read_run
from reviewgate.writers.formats.sarif import render_runs
from tests.support.formats import FORMATS
from tests.support.rendering import judged, rendered, runs_of
from tests.support.reviews import drop, finding, location, result, sarif
from tests.support.sarif_schema import schema_errors
from tests.support.shared import DATA, TOOLS

OWN_SAMPLES = sorted(FORMATS.iterdir())
SAMPLES = sorted(path for path in DATA.glob("tool-reports/*") if path.suffix not in (".md", ".tsv"))
MULTITOOL = TOOLS / "node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool"
ODD = sarif(
    "lint",
    result(
        "R1",
        3,
        level="CRITICAL",
        ruleIndex=7,
        unknown=1,
        properties={"tags": ["a", "a", 1]},
        relatedLocations=[location("src\\other.py", 0), location("src\\other.py", 0), 4],
        codeFlows=[{"threadFlows": [{"locations": [{"index": 9}]}]}],
        fixes=[{"description": {"text": "Rename it"}}],
        suppressions=[{"state": "accepted"}],
    ),
    result("R1", "4-6", path="src/my file.py", message="A bare string", fixes=[{"artifactChanges": []}]),
    "not a result",
    rules=[
        {"id": "R1", "helpUri": "javascript:x", "help": "bare", "properties": {"security-severity": "null"}}
    ],
)


def run_of(report, **options):
    return json.loads(rendered(report, "sarif", **options))["runs"][0]


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def members(runs):
    skipped = ("raw", "source")
    return [
        {name: getattr(member, name) for name in member.__struct_fields__ if name not in skipped}
        for run in runs
        for member in read_run(run).members
    ]


@pytest.mark.parametrize(
    "source", [*OWN_SAMPLES, *SAMPLES, ODD], ids=lambda each: getattr(each, "name", "odd")
)
def test_any_report_comes_out_valid(root, source):
    assert schema_errors(json.loads(rendered(judged(root, source), "sarif"))) == []
    runs = runs_of(source).runs
    converted = b"".join(render_runs(runs))
    assert schema_errors(json.loads(converted)) == []
    assert members(runs_of(converted).runs) == members(runs)


def test_the_schema_refuses_a_wrong_level():
    assert len(schema_errors(sarif("lint", result("R1", 3, level="fatal")))) == 1


@pytest.mark.parametrize("name", ["sarif", "json"])
def test_it_reads_back(root, name):
    report = judged(
        root, drop("one", finding("f3", 3, severity="critical"), finding("f9", 9, code_quote="gone()")), ODD
    )
    again = judged(root, rendered(report, name).encode())
    assert rendered(again, "markdown") == rendered(report, "markdown")


def test_a_cut_report_says_so_and_reads_back_incomplete(root):
    report = judged(root, sarif("lint", *(result("R1", n) for n in range(1, 11))))
    run = run_of(report, max_results=2)
    assert (len(run["results"]), run["properties"]["omittedResults"]) == (2, 8)
    assert run["properties"]["verdict"] == "FAIL"
    assert not judged(root, rendered(report, "sarif", max_results=2).encode()).complete
    assert judged(root, rendered(report, "sarif", max_results=10).encode()).complete


def test_an_incomplete_run_is_still_one_that_github_takes(root):
    report = judged(root, sarif("lint", result("R1", 1, locations=[])), problems=[Problem("a", "b")])
    run = run_of(report)
    assert run["invocations"][0]["executionSuccessful"] is True
    assert run["properties"]["complete"] is False and "automationDetails" not in run
    assert place(run["results"][0]["locations"][0]) == (report.anchor, 1)
    assert run["results"][0]["properties"]["pinned"] is True


def test_flows_fixes_and_related_locations_follow_the_code(root):
    own, other = "file:///ci/build/src/app.py", "file:///ci/build/src/other.py"
    steps = [{"location": location(uri, 2)} for uri in (other, "file:///usr/lib/os.py", own)]
    change = {"deletedRegion": {"startLine": 3, "charOffset": 40}, "insertedContent": {"text": "x = 1"}}
    given = result(
        "R1",
        3,
        locations=[location(own, 3, snippet={"text": "value_7 = compute(7)"})],
        relatedLocations=[location(other, 9)],
        codeFlows=[{"threadFlows": [{"locations": steps}]}],
        fixes=[{"artifactChanges": [{"artifactLocation": {"uri": own}, "replacements": [change]}]}],
    )
    (made,) = run_of(judged(root, sarif("lint", given)))["results"]
    assert place(made["locations"][0]) == ("src/app.py", 7)
    assert place(made["relatedLocations"][0]) == ("src/other.py", 9)
    flow = made["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [place(step["location"]) for step in flow] == [("src/other.py", 2), ("src/app.py", 6)]
    assert made["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"] == {"startLine": 7}


def test_rules_keep_their_metadata_and_agree_with_our_severity(root):
    rule = {"id": "R1", "helpUri": "https://example.invalid/a b", "properties": {"security-severity": 9.9}}
    report = judged(
        root,
        sarif("lint", result("R1", 3), rules=[rule]),
        drop("one", finding("f20", 20, category="security")),
    )
    tool, prose = run_of(report)["tool"]["driver"]["rules"]
    assert (tool["helpUri"], tool["properties"]["security-severity"]) == (
        "https://example.invalid/a%20b",
        "9.9",
    )
    assert (prose["id"], prose["properties"]["security-severity"]) == ("reviewgate/security", "5.5")


def test_a_message_holds_no_link_and_fits_gitlab(root):
    (made,) = run_of(judged(root, sarif("lint", result("R1", 3, "[a](https://b.invalid) " * 500))))["results"]
    assert made["message"]["text"].startswith("\\[a\\](")
    assert len(made["message"]["text"]) <= 2048


def test_sarif_tools_opens_it(root, tmp_path):
    (tmp_path / "out.sarif").write_text(rendered(judged(root, sarif("lint", result("R1", 3))), "sarif"))
    done = subprocess.run(["sarif", "summary", tmp_path / "out.sarif"], capture_output=True, text=True)
    assert "error: 1" in done.stdout


@pytest.mark.external
def test_multitool_finds_no_error_by_githubs_rules(root, tmp_path):
    (tmp_path / "out.sarif").write_text(rendered(judged(root, *OWN_SAMPLES, *SAMPLES, ODD), "sarif"))
    options = ["--rule-kind", "Sarif;Ghas", "--max-file-size-in-kb", "200000", "-o", "v.sarif"]
    done = subprocess.run([MULTITOOL, "validate", "out.sarif", *options], cwd=tmp_path, capture_output=True)
    assert b"1 files scanned" in done.stdout
    results = json.loads((tmp_path / "v.sarif").read_text("utf-8-sig"))["runs"][0]["results"]
    assert [each for each in results if each.get("level") == "error"] == []


def test_rules_past_the_modelled_ones_are_written_the_same(root, monkeypatch):
    log = sarif("lint", *(result(f"R{number}", number) for number in range(1, 5)))
    described = {
        "id": "R4",
        "name": "four",
        "helpUri": "https://lint.invalid/4",
        "properties": {"tags": ["a"]},
    }
    log["runs"][0]["tool"]["driver"]["rules"] = [described]
    report = judged(root, log)
    whole = rendered(report, "sarif")
    monkeypatch.setattr("reviewgate.writers.formats.sarif._MODELLED", 1)
    assert rendered(report, "sarif") == whole
    assert json.loads(whole)["runs"][0]["tool"]["driver"]["rules"][3]["name"] == "four"
