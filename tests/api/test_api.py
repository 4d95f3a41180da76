import json
import subprocess
import sys

import sarif_om
from jschema_to_python.to_json import to_json

import reviewgate
from tests.support.reviews import drop, finding, result, sarif, save


def test_load_judge_write(app):
    with reviewgate.Project(app.root, reviewgate.Options(fail_on=("never",))) as project:
        report = reviewgate.judge(
            project, reviewgate.load(project, save(app, drop("x", finding("a", 3, severity="P0"))))
        )
    assert (report.verdict, report.exit_status, report.findings[0].place.line_start) == ("FAIL", 0, 3)
    assert reviewgate.write(report).startswith("FAIL")
    assert all(path.is_file() for path in reviewgate.write_files(report, app.root / "out"))


def test_it_takes_sarif_om_objects_and_plain_data(app):
    found = sarif_om.Result(message=sarif_om.Message(text="Too slow"), rule_id="R1", level="error")
    run = sarif_om.Run(tool=sarif_om.Tool(driver=sarif_om.ToolComponent(name="probe")), results=[found])
    report = reviewgate.check(
        [sarif_om.SarifLog(version="2.1.0", runs=[run]), sarif("ruff", result("F821", 4))], path=app.root
    )
    assert sorted((each.sources, each.severity) for each in report.findings) == [
        (("probe",), "high"),
        (("ruff",), "high"),
    ]


def test_spliced_sarif_equals_what_the_object_model_serialises(app):
    """The expected log is built by hand, so a wrong report cannot agree with it."""
    report = reviewgate.check(save(app, sarif("lint", result("X1", 40, "Ünïcode"))), path=app.root)
    (found,) = report.findings
    words = sarif_om.MultiformatMessageString(text="X1")
    rule = sarif_om.ReportingDescriptor(
        id="X1",
        short_description=words,
        full_description=words,
        help=words,
        default_configuration=sarif_om.ReportingConfiguration(level="error"),
        properties={"tags": []},
    )
    place = sarif_om.PhysicalLocation(
        artifact_location=sarif_om.ArtifactLocation(uri="app.py"),
        region=sarif_om.Region(start_line=40, end_line=40),
    )
    graded = {"severity": "high", "priority": "P2", "category": "other", "status": "verified"}
    expected_result = sarif_om.Result(
        rule_id="X1",
        rule_index=0,
        level="error",
        rank=80.0,
        message=sarif_om.Message(text="Ünïcode"),
        locations=[sarif_om.Location(physical_location=place)],
        partial_fingerprints={"reviewgate/v1": found.survivor.fingerprint},
        properties={"id": found.id, **graded, "sources": ["lint"], "relatedRuleIds": ["X1"]},
    )
    version = reviewgate.__version__
    driver = sarif_om.ToolComponent(
        name="reviewgate", version=version, semantic_version=version, rules=[rule]
    )
    run = sarif_om.Run(
        tool=sarif_om.Tool(driver=driver),
        invocations=[sarif_om.Invocation(execution_successful=True, tool_execution_notifications=[])],
        results=[expected_result],
    )
    log = reviewgate.to_sarif_log(report)
    assert log.runs[0].results[0].locations[0].physical_location == place
    for text in (reviewgate.write(report, "sarif"), to_json(log)):
        (written,) = json.loads(text)["runs"]
        assert written.pop("properties")["totalFindings"] == 1
        assert written == json.loads(to_json(run))


def test_a_text_report_imports_no_library_that_it_does_not_use(app):
    code = "import sys, reviewgate.cli.main as m; m.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", code, "check", *save(app, sarif("ruff"))],
        cwd=app.root,
        capture_output=True,
        text=True,
    )
    loaded = set(done.stderr.split())
    assert "reviewgate.engine.pipeline" in loaded
    assert not loaded & {"sarif_om", "jschema_to_python", "junit_xml", "httpx", "yaml", "shtab"}
    assert not loaded & {"markdown_it", "wcwidth", "charset_normalizer"}
