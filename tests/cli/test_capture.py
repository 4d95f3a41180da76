import json

import pytest

import reviewgate
from reviewgate.cli.main import main
from tests.support.loop import CRITICAL, DROPS, SIDES, merge, plans, put, read
from tests.support.reviews import APP, as_json, dispositions, drop, finding, result, sarif, save
from tests.support.shared import DATA, ROOT, needs_data

OURS = [
    path
    for folder in ("formats", "edge-cases", "demo/reviews")
    for path in sorted((ROOT / "fixtures" / folder).iterdir())
    if path.name != "expected.json"
]
THEIRS = [
    pytest.param(path, marks=needs_data)
    for path in sorted(DATA.glob("*-reports/*"))
    if path.suffix not in (".md", ".tsv") and "registry" not in path.name
]


def essence(repo, *inputs):
    report = as_json(reviewgate.check(inputs, path=repo.root))
    keys = ("status", "file", "line_start", "severity", "priority", "category", "claim", "rule_id")
    return {
        "findings": sorted(repr([each[key] for key in keys]) for each in report["findings"]),
        "ledger": sorted(dispositions(report).values()),
        **{key: report[key] for key in ("verdict", "exit", "complete", "aggregate_score", "conditions")},
    }


@pytest.mark.parametrize("path", [*OURS, *THEIRS], ids=lambda path: path.name)
def test_neither_capture_nor_merge_changes_the_verdict(repo, path, monkeypatch):
    cited = {each["file"] for each in as_json(reviewgate.check(path, path=repo.root))["findings"]}
    names = [
        name for name in cited if name and "." in name[-6:] and not {*name} & {*":\\"} and name[0].isalpha()
    ]
    repo.commit(dict.fromkeys(["app.py", *sorted(names)[:3]], APP))
    before = essence(repo, path)
    monkeypatch.chdir(repo.root)
    assert main(["capture", str(path), "--source", "saved"]) == 0
    assert essence(repo) == before
    assert main(["merge", "--allow-diverged"]) == before["exit"]
    assert essence(repo) == before


def test_the_drop_is_stamped_quoted_and_ignored(app):
    app.git("checkout", "-q", "-b", "team/topic")
    head = app.commit({"sub/x.txt": "x"})
    log = json.dumps(sarif("ruff", result("F821", 30)))
    done = app.run("capture", "-", "--source", "lint", "--target", "src", stdin=log, cwd="sub")
    path = (app.root / "sub" / done.stdout.strip()).resolve()
    saved = read(path)
    assert (path.parent, path.name[:13]) == (app.root / DROPS / "team/topic", f"lint-{head[:7]}-")
    assert [saved[key] for key in ("source_slug", "target_args", "head_sha", "branch", "captured_by")] == [
        *("lint", "src", head, "team/topic", "review-capture")
    ]
    assert saved["findings"][0]["code_quote"].strip() == "value_30 = compute(30)"
    assert app.git("status", "--porcelain") == ""
    app.commit({"app.py": "# new\n" * 40 + APP})
    assert app.check()["findings"][0]["line_start"] == 70


def test_a_captured_linter_stays_a_linter(app):
    lint = sarif("ruff", result("S101", 10), result("S101", 11), result("F821", 9, path="/build/gone.py"))
    for slug, name in zip("ab", save(app, lint, sarif("Bandit", result("B101", 10))), strict=True):
        app.run("capture", name, "--source", slug)
    assert sorted(dispositions(app.check()).values()) == ["kept", "kept", "kept", "merged"]
    assert [each["status"] for each in app.check("--base", "HEAD")["findings"]] == ["unanchored"]


def test_scores_and_failure_are_kept(app):
    failed = sarif("ruff", invocations=[{"executionSuccessful": False}])
    low, broken = save(app, {"perspective": "risk", "weighted_score": 2.0, "dimensions": []}, failed)
    app.run("capture", low, "--source", "risk")
    assert [app.check()[key] for key in ("verdict", "aggregate_score")] == ["FAIL", 2.0]
    done = app.run("capture", broken, "--source", "ruff")
    assert (done.returncode, "incomplete" in done.stderr, app.check()["exit"]) == (0, True, 2)


def test_a_plan_keeps_its_resolutions(app):
    put(app, *SIDES)
    merge(app)
    (path,) = plans(app)
    path.write_text(path.read_text().replace("resolution: null", "resolution: a"))
    app.run("capture", path, "--source", "all", "--branch", "topic")
    assert dispositions(app.check("--branch", "topic")) == {"a": "kept", "b": "dismissed"}


def test_a_drop_too_large_to_read_is_not_written(app):
    app.write(".reviewgate/config.yaml", "limits: {yaml_mib: 0.0005}")
    done = app.run("capture", *save(app, CRITICAL), "--source", "bot")
    assert (done.returncode, "limits.yaml_mib" in done.stderr, (app.root / DROPS).exists()) == (
        2,
        True,
        False,
    )


def test_a_review_of_uncommitted_code_counts_before_and_after_the_commit(app):
    app.write("app.py", APP.replace("compute(10)", "eval(text)"))
    bad = result("S307", 10, properties={"severity": "BLOCKER"})
    app.run("capture", *save(app, sarif("ruff", bad)), "--source", "ruff")
    assert app.check()["verdict"] == "FAIL"
    app.git("commit", "-q", "-a", "-m", "Evaluate")
    assert merge(app)["verdict"] == app.check()["verdict"] == "FAIL"


@pytest.mark.parametrize("content", ["", "hello", '{"version": "2.1.0", "runs": [{"to'])
def test_an_unreadable_input_saves_nothing(app, content):
    app.write("bad.json", content)
    done = app.run("capture", "bad.json", "--source", "bot")
    assert (done.returncode, "bad.json" in done.stderr, (app.root / DROPS).exists()) == (2, True, False)


def test_names_stay_in_the_folder_and_never_collide(app):
    names = save(app, CRITICAL)
    for slug in ("../../up", "_merged-x", ".hidden", ".hidden"):
        assert app.run("capture", *names, "--source", slug).returncode == 0
    assert len(app.check()["ledger"]) == len(list((app.root / DROPS / "main").iterdir())) == 4


def test_a_detached_head_needs_a_branch(app):
    app.git("checkout", "-q", "--detach")
    names = save(app, drop("bot", finding("a", 10)))
    assert "--branch" in app.run("capture", *names, "--source", "bot").stderr
    app.run("capture", *names, "--source", "bot", "--branch", "topic")
    assert dispositions(app.check("--branch", "topic")) == {"a": "kept"}
