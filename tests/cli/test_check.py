import json
import subprocess

import pytest

from reviewgate import __version__
from reviewgate.cli.main import COMMANDS
from reviewgate.writers import FORMATS, OUT_FILES
from tests.support.repo import Repo
from tests.support.reviews import APP, dispositions, drop, finding, result, sarif, save
from tests.support.shared import ROOT

BAD = drop("bot", finding("a", 10, severity="critical"))
DROPS = ".claude/review-drops"


def test_version_and_help(repo):
    assert repo.run("--version").stdout == f"reviewgate {__version__}\n"
    for command in COMMANDS:
        assert repo.run(command, "--help").stdout.startswith(f"usage: reviewgate {command}")
    assert "Did you mean `check`?" in repo.run("chek").stderr
    assert repo.run().returncode == 2


@pytest.mark.parametrize("format", FORMATS)
def test_the_format_never_changes_the_exit_status(app, format):
    done = app.run("check", *save(app, BAD), "--format", format)
    assert (done.returncode, bool(done.stdout), done.stderr) == (1, True, "")


@pytest.mark.parametrize("content", [None, "", '{"version": "2.1.0", "runs": [{"to', "hello", '{"a": 1}'])
def test_a_bad_input_is_named_and_the_rest_is_judged(app, content):
    if content is not None:
        app.write("bad.json", content)
    names = ["bad.json", *save(app, drop("bot", finding("a", 10)))]
    done = app.run("check", *names, "--format", "json", "--out", "out")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], dispositions(report)) == (2, "CONDITIONAL", {"a": "kept"})
    assert "bad.json" in done.stderr
    assert sorted(path.name for path in (app.root / "out").iterdir()) == sorted(OUT_FILES.values())
    assert app.check("out")["exit"] == app.check("out/reviewgate.sarif")["exit"] == 2
    assert app.check(*names, "--allow-partial")["exit"] == 0
    assert app.check("bad.json", "--allow-partial")["exit"] == 2
    assert app.check("-", stdin=app.run("convert", *names).stdout)["exit"] == 2


def test_no_input_is_no_pass(app):
    (app.root / "empty").mkdir()
    assert [app.run("check", *args).returncode for args in ([], ["empty"], ["*.sarif"])] == [2, 2, 2]


def test_folders_globs_stdin_and_slugs(app):
    app.write("in/deep/one.YML", drop("one", finding("a", 10)))
    app.write("in/README.md", "# Where reviews go\n")
    app.write("two.sarif", sarif("ruff", result("F821", 30)))
    report = app.check("in", "mine=*.sarif", "piped=-", stdin=json.dumps(sarif("ruff", result("F821", 60))))
    assert ([each["source_slug"] for each in report["sources"]], report["exit"]) == (
        ["mine", "one", "piped"],
        0,
    )


def test_default_inputs_from_a_subfolder_a_worktree_and_a_detached_head(app, tmp_path):
    app.commit(
        {"sub/x.txt": "x", ".reviewgate/config.yaml": "inputs: lint.sarif", "lint.sarif": sarif("ruff")}
    )
    app.write(f"{DROPS}/team/topic/bot.yaml", BAD)
    app.git("worktree", "add", "-q", "-b", "team/topic", tmp_path / "linked")
    assert Repo(tmp_path / "linked").check(cwd="sub")["exit"] == 1
    assert app.check(cwd="sub")["exit"] == 0
    app.git("checkout", "-q", "--detach")
    assert app.check("--branch", "team/topic")["exit"] == 1
    assert app.check(env={"GITHUB_HEAD_REF": "team/topic"})["exit"] == 1
    assert app.check("--branch", "team")["exit"] == 0


def test_against(app):
    names = save(app, BAD)
    app.write("app.py", APP.replace("value_10 = compute(10)", "gone()"))
    assert [app.check(*names, "--against", each)["exit"] for each in ("HEAD", "index", "worktree")] == [
        1,
        1,
        0,
    ]
    app.git("add", "app.py")
    assert app.check(*names, "--against", "index")["exit"] == 0
    assert app.run("check", *names, "--against", "nowhere").returncode == 2


def test_outside_git(tmp_path):
    folder = Repo(tmp_path)
    folder.write("app.py", APP)
    assert folder.check(*save(folder, BAD))["findings"][0]["status"] == "verified"


def test_judging_changes_nothing(app):
    names = save(app, BAD)
    app.write("app.py", APP)  # Git would like to refresh the index for this.

    def state():
        return {path: path.stat().st_mtime_ns for path in app.root.rglob("*")}

    before = state()
    app.run("check", *names, "--base", "HEAD", "--against", "worktree")
    assert state() == before


def test_a_change_cannot_loosen_its_own_gate(app):
    names = save(app, BAD)
    empty = app.git("rev-parse", "HEAD")
    app.commit(
        {
            ".reviewgate/config.yaml": "baseline: old.json",
            "old.json": app.run("check", "-", "--format", "json", stdin="[]").stdout,
        }
    )
    app.commit({"old.json": app.run("check", *names, "--format", "json").stdout})
    assert app.check(*names)["exit"] == 0
    assert (
        app.check(*names, "--config-from", "HEAD~")["exit"]
        == app.check(*names, "--config-from", empty)["exit"]
        == 1
    )
    assert "fetch-depth" in app.run("check", *names, "--config-from", "origin/main").stderr


def test_config_and_fail_on_flags(app):
    names = save(app, BAD)
    app.write("lax.yaml", "fail_on: never")
    assert app.check(*names, "--config", "lax.yaml")["exit"] == 0
    assert app.check(*names, "--config", "lax.yaml", "--fail-on", "conditional,overlaps")["exit"] == 1
    assert app.run("check", *names, "--config", "missing.yaml").returncode == 2
    assert app.run("check", *names, "--fail-on", "hgih").returncode == 2


def test_a_matrix_joins_but_a_cut_report_is_incomplete(app):
    for job, lines in (("a", (10, 20, 30)), ("b", (30, 40))):
        app.run(
            "check", *save(app, sarif("ruff", *(result("F821", n) for n in lines))), "--out", f"jobs/{job}"
        )
    report = app.check("jobs")
    assert (len(report["ledger"]), report["verdict"], report["complete"]) == (4, "CONDITIONAL", True)
    cut = app.run("check", "jobs", "--format", "sarif", "--max-results", "1").stdout
    assert len(json.loads(cut)["runs"][0]["results"]) == 1
    assert app.check("-", stdin=cut)["exit"] == 2


def test_a_diverged_drop_is_judged_with_a_warning(app):
    reviewed = app.commit({"x.txt": "x"})
    app.git("commit", "-q", "--amend", "-m", "Other")
    done = app.run("check", *save(app, BAD | {"head_sha": reviewed}))
    assert (done.returncode, "diverged" in done.stderr) == (1, True)


def test_a_pass_that_may_be_a_mistake_says_so_beside_the_verdict(app):
    head = app.git("rev-parse", "HEAD")
    misquoted = drop("one", finding("leak", 5, severity="critical", code_quote="nonsense()"), head_sha=head)
    assert "never there: leak" in app.run("check", *save(app, misquoted)).stdout.partition("Gate")[0]
    elsewhere = drop("one", finding("a", 500, file="other.py"))
    assert "Check the folder" in app.run("check", *save(app, elsewhere), "--format", "markdown").stdout
    linted = save(app, sarif("lint", result("R1", 5)))
    assert "No file was added or edited" in app.check(*linted, "--base", "HEAD")["doubts"][0]
    assert app.check(*linted)["doubts"] == []


def test_a_mistyped_flag_gets_a_suggestion(app):
    done = app.run("check", "--bse", "main")
    assert (done.returncode, "Did you mean --base?" in done.stderr) == (2, True)
    assert "--baseline" in app.run("help", "check").stdout


def test_a_secret_reaches_no_report_through_a_neighbour(app):
    app.commit({"app.py": 'import os\nPASSWORD = "hunter2-hunter2"\nassert PASSWORD\n'})
    subprocess.run(["bandit", "-q", "-f", "sarif", "-o", "bandit.sarif", "app.py"], cwd=app.root, check=False)
    assert "hunter2" in (app.root / "bandit.sarif").read_text()
    names = ["bandit.sarif", *save(app, sarif("ruff", result("E501", 2)))]
    shown = app.run("check", *names, "--out", "out").stdout
    for entry in app.check(*names)["findings"]:
        app.run("dismiss", entry["id"], *names, "--reason", "A sample")
    files = [*(app.root / "out").iterdir(), app.root / ".reviewgate/decisions.yaml"]
    assert not [text for text in (shown, *(path.read_text() for path in files)) if "hunter2" in text]


def test_the_demo_shows_each_stage(tmp_path):
    subprocess.run(
        ["bash", ROOT / "fixtures/demo/run.sh", tmp_path / "demo"], check=True, capture_output=True
    )
    report = json.loads((tmp_path / "demo/reports/reviewgate.json").read_text())
    assert {"merged", "stale"} <= set(dispositions(report).values())
    assert (report["findings"][0]["drift_lines"], len(report["conflicts"]), report["verdict"]) == (
        3,
        1,
        "FAIL",
    )


def test_bandits_wrong_snippet_for_a_long_call_moves_no_finding(app):
    call = "subprocess.run(\n    name,\n    check=True,\n    shell=True,\n)\n"
    app.commit({"run.py": f"import subprocess\n\n{call}" + "".join(f"step_{n}()\n" for n in range(9))})
    subprocess.run(["bandit", "-q", "run.py", "-f", "sarif", "-o", "bandit.sarif"], cwd=app.root, check=False)
    (shell,) = (each for each in app.check("bandit.sarif")["findings"] if each["rule_id"] == "B602")
    assert (shell["status"], shell["line_start"]) == ("verified", 3)


def test_a_file_that_bandit_could_not_parse_is_no_clean_result(app):
    app.commit({"broken.py": "def (\n"})
    subprocess.run(["bandit", "-q", "-r", ".", "-f", "sarif", "-o", "bandit.sarif"], cwd=app.root, check=True)
    report = app.check("bandit.sarif")
    assert report["exit"] == 2
    assert "broken.py: syntax error" in report["problems"][0]["message"]


@pytest.mark.parametrize("total", ["3 passed in 0.12s", "===== 1 failed, 2 passed in 61.02s (0:01:01) ====="])
def test_pytests_text_is_refused_with_the_option_that_helps(app, total):
    done = app.run("check", "-", stdin=f"tests/test_app.py ...  [100%]\n\n{total}\n")
    assert (done.returncode, "--junitxml" in done.stderr) == (2, True)
