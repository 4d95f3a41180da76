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
    reviews = drop("x", finding("a", 3, "Ünïcode", "high", fix="Mend it")), sarif("ruff", result("F821", 40))
    report = reviewgate.check(save(app, *reviews), path=app.root)
    log = reviewgate.to_sarif_log(report)
    assert isinstance(log.runs[0].results[0].locations[0].physical_location.region, sarif_om.Region)
    assert json.loads(to_json(log)) == json.loads(reviewgate.write(report, "sarif"))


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
