"""The gate does not vanish: hook managers, sparse checkouts, old reports and killed writes."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.loop import CRITICAL, push, put, shell, with_remote
from tests.support.repo import Repo
from tests.support.reviews import drop, finding, save
from tests.support.shared import TOOLS

CALL = 'reviewgate hook pre-push "$@"\n'
LEFTHOOK = "pre-push: {scripts: {reviewgate.sh: {runner: sh, use_stdin: true}}}"
MANAGERS = {
    "husky": ({"package.json": {"scripts": {"prepare": "husky"}}}, {".husky/pre-push": CALL}, "husky"),
    "lefthook": (
        {"lefthook.yml": "pre-push: {commands: {other: {run: 'true'}}}"},
        {"lefthook.yml": LEFTHOOK, ".lefthook/pre-push/reviewgate.sh": CALL},
        "lefthook install",
    ),
    "simple-git-hooks": (
        {"package.json": {"simple-git-hooks": {"pre-commit": "true"}}},
        {"package.json": {"simple-git-hooks": {"pre-push": "reviewgate hook pre-push"}}},
        "simple-git-hooks",
    ),
}


@pytest.fixture
def npm_tools(monkeypatch, tmp_path):
    programs = TOOLS / "node_modules" / ".bin"
    if not all((programs / name).exists() for name in MANAGERS):
        pytest.skip("no hook managers: run `make tools`")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.mark.external
@pytest.mark.usefixtures("npm_tools")
@pytest.mark.parametrize("name", MANAGERS)
def test_what_it_says_to_add_outlasts_the_real_manager(app, name):
    before, added, activation = MANAGERS[name]
    app.commit(before)
    with_remote(app)
    assert shell(app, activation).returncode == 0
    refusal = app.run("hook", "install")
    assert (refusal.returncode, "reviewgate hook pre-push" in refusal.stderr) == (2, True)
    assert all(path in refusal.stderr for path in added)
    assert name != "lefthook" or LEFTHOOK in refusal.stderr
    app.git("checkout", "-q", "main")
    app.commit(added)
    assert [shell(app, activation).returncode for _ in range(2)] == [0, 0]
    assert (app.run("hook", "install").returncode, push(app, "main").returncode) == (0, 0)
    app.git("branch", "-q", "-u", "origin/main")
    put(app, CRITICAL, branch="topic")
    done = push(app, "topic")
    assert (done.returncode, "topic: blocked" in done.stdout, "stdin" in done.stdout) == (1, True, False)


@pytest.mark.external
@pytest.mark.usefixtures("npm_tools")
def test_lefthook_without_use_stdin_still_blocks(app):
    with_remote(app).commit({"lefthook.yml": "pre-push: {commands: {gate: {run: reviewgate hook pre-push}}}"})
    shell(app, "lefthook install")
    put(app, CRITICAL, branch="topic")
    done = push(app, "topic")
    assert (done.returncode, "topic: blocked" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("files", "folder", "said"),
    [
        ({"package.json": {"scripts": {"prepare": "husky"}}}, None, ".husky/pre-push"),
        ({"web/.husky/_/h": ""}, "web/.husky/_", "web/.husky/pre-push"),
        ({".config/lefthook.toml": ""}, None, "use_stdin"),
        ({"lefthook.yml": ""}, None, "make that executable"),
        ({".overcommit.yml": ""}, None, "PrePush"),
        ({"hooks/pre-push": "#!/bin/sh\n"}, "hooks", "hooks/pre-push"),
        ({".gitignore": "hooks\n"}, "hooks", "linked worktree"),
    ],
)
def test_it_refuses_where_the_hook_would_not_last(app, files, folder, said):
    app.commit(files)
    if folder:
        app.git("config", "core.hooksPath", folder)
    done = app.run("init", "--hook")
    assert (done.returncode, said in done.stderr, "hook pre-push" in done.stderr) == (2, True, True)
    assert app.git("status", "--porcelain", "--ignored") == "?? .reviewgate/"
    assert not (app.root / ".git/hooks/pre-push").exists()


def test_a_hook_that_swallows_stdin_does_not_let_another_branch_through(app):
    with_remote(app).git("fetch", "-q")
    app.write(".git/hooks/pre-push", f"#!/bin/sh\ncat >/dev/null\n{CALL}").chmod(0o755)
    put(app, CRITICAL, branch="topic")
    app.git("checkout", "-q", "main")
    done = push(app, "topic")
    assert (done.returncode, "topic: blocked" in done.stdout, "stdin" in done.stdout) == (1, True, True)


def test_our_own_hook_is_quiet_when_there_is_nothing_to_push(app):
    with_remote(app).run("hook", "install")
    put(app, CRITICAL, branch="topic")
    done = push(app, "main")
    assert (done.returncode, "reviewgate" in done.stdout) == (0, False)


@pytest.mark.parametrize("mode", ["--sparse-index", "--no-cone"])
def test_a_sparse_checkout_keeps_its_settings(app, mode):
    names = save(app, drop("ai", *(finding(id, 10 * n, severity="high") for n, id in enumerate("abcd", 1))))
    baseline = app.write("gate/old.json", drop("ai", finding("d", 40, severity="high"))).read_text()
    registry = {"quality_gates": {"CONDITIONAL_PASS": {"max_major": 0}}}
    config = {"baseline": "gate/old.json", "registry": "gate/registry.json"}
    app.run("dismiss", "a", *names, "--reason", "Wrong")
    app.git("add", ".reviewgate")
    app.commit({".reviewgate/config.yaml": config, "gate/old.json": baseline, "gate/registry.json": registry})
    app.git("sparse-checkout", "set", mode, "svc" if mode == "--sparse-index" else "/app.py")

    def counted():
        report = app.check(*names)
        return report["verdict"], [each["id"] for each in report["findings"]]

    assert (counted(), (app.root / ".reviewgate").exists()) == (("FAIL", ["b", "c"]), False)
    assert "git add --sparse" in app.run("dismiss", "b", *names, "--reason", "Wrong").stderr
    app.git("add", "--sparse", ".reviewgate")
    app.commit({})
    app.git("sparse-checkout", "reapply")
    assert counted() == ("FAIL", ["c"])


@pytest.fixture
def reports(app):
    app.write("clean.json", [])
    assert app.run("check", "clean.json", "--out", "reports").returncode == 0
    app.write("reports/notes.txt", "mine")
    return app.root / "reports"


@pytest.mark.parametrize(
    "words",
    [
        "check clean.json --base nosuch",
        "check --formt x",
        "merge --config no",
        "fix --config no",
        "pr --auto",
    ],
)
def test_a_run_that_cannot_judge_leaves_no_older_report(app, reports, words):
    assert app.run(*words.split(), "--out=reports").returncode == 2
    assert [path.name for path in reports.iterdir()] == ["notes.txt"]


def test_an_older_report_can_be_read_and_is_not_lost(app, reports):
    words = ("check", "clean.json", "--baseline", "reports/reviewgate.json", "--out", "reports")
    assert [app.run(*words, *more).returncode for more in (["--help"], [], ["--base", "nosuch"])] == [0, 0, 2]
    assert sorted(path.name for path in reports.iterdir()) == ["notes.txt", "reviewgate.json.old"]


def test_a_terminated_run_leaves_no_older_report(app, reports):
    command = [sys.executable, "-m", "reviewgate", "check", "-", "--out", "reports"]
    with subprocess.Popen(command, cwd=app.root, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        child.stdin.write(b" " * 2**20)  # More than a pipe holds, so this waits until the run is reading.
        child.send_signal(signal.SIGTERM)
    assert (child.returncode, [path.name for path in reports.iterdir()]) == (130, ["notes.txt"])


def test_the_action_leaves_no_older_report(app, reports, tmp_path):
    env = os.environ | {"INPUT_ARGS": "--out reports", "INPUT_POLICY": "lax", "RUNNER_TEMP": str(tmp_path)}
    done = shell(app, f"{sys.executable} -m reviewgate.cli.ci github", env=env)
    assert ("unknown policy" in done.stdout, [path.name for path in reports.iterdir()]) == (
        True,
        ["notes.txt"],
    )


def test_closed_streams_change_no_verdict(app):
    (name,) = save(app, CRITICAL)
    done = shell(app, f"reviewgate check {name} --out reports >&- <&-")
    assert (done.returncode, done.stdout) == (1, "")
    assert json.loads((app.root / "reports/reviewgate.json").read_text())["verdict"] == "FAIL"


def test_a_killed_write_leaves_nothing_to_commit(tmp_path):
    repo = Repo.create(tmp_path)
    program = (
        "import os, pathlib; from reviewgate.store.files import write_atomically; {}"
        "write_atomically(pathlib.Path('.reviewgate/file'), [b'text'])"
    )
    killed = program.format("os.fsync = lambda _: os.kill(os.getpid(), 9); ")
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == -9
    repo.git("add", "-A")
    assert repo.git("status", "--porcelain") == ""
    subprocess.run([sys.executable, "-c", program.format("")], cwd=tmp_path, check=True)
    assert [path.name for path in (tmp_path / ".reviewgate").iterdir()] == ["file"]


def test_install_only_confirms_the_script_of_a_manager(app):
    app.commit({".githooks/pre-push": CALL})
    (app.root / ".githooks/pre-push").chmod(0o755)
    app.git("config", "core.hooksPath", ".githooks")
    done = app.run("hook", "install")
    assert (done.returncode, done.stdout) == (0, "Kept .githooks/pre-push, which already calls reviewgate.\n")


def test_uninstall_names_the_line_that_a_manager_still_runs(app):
    app.run("hook", "install")
    app.commit({"package.json": {"scripts": {"prepare": "husky"}}, ".husky/pre-push": CALL})
    done = app.run("hook", "uninstall")
    assert (done.returncode, done.stdout, "out of .husky/pre-push" in done.stderr) == (2, "", True)
    assert not (app.root / ".git/hooks/pre-push").exists()
