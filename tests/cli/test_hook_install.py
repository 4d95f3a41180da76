import sys

import pytest

from tests.support.loop import CRITICAL, push, put, shell, with_remote
from tests.support.repo import Repo

EARLIER = {
    "sh": '#!/bin/sh\necho "$1 $(cat)" >>seen\n[ ! -e refuse ]\n',
    "python": f"""#!{sys.executable}
import os, sys
print(sys.argv[1], sys.stdin.read(), end="", file=open("seen", "a"))
sys.exit(os.path.exists("refuse"))
""",
}


def script(repo, path, text):
    written = repo.write(path, text)
    written.chmod(0o755)
    return written


@pytest.mark.parametrize(("language", "folder"), [("sh", ".git/hooks"), ("python", "my hooks")])
def test_an_earlier_hook_keeps_running_with_its_stdin_and_comes_back(app, language, folder):
    with_remote(app)
    if folder != ".git/hooks":
        app.git("config", "core.hooksPath", folder)
    hook = script(app, f"{folder}/pre-push", EARLIER[language])
    before = sorted(hook.parent.iterdir())
    assert [app.run("hook", "install", cwd=cwd).returncode for cwd in (".", "sub")] == [0, 0]
    (path,) = put(app, CRITICAL, branch="topic")
    assert "topic: blocked" in push(app, "topic").stdout
    line = f"origin refs/heads/topic {app.git('rev-parse', 'HEAD')} refs/heads/topic {'0' * 40}\n"
    assert (app.root / "seen").read_text() == line
    path.rename(app.root / "refuse")
    assert push(app, "topic").returncode == 1
    assert [app.run("hook", "uninstall").returncode for _ in range(2)] == [0, 0]
    assert (hook.read_text(), sorted(hook.parent.iterdir())) == (EARLIER[language], before)


def test_a_hook_manager_still_finds_its_script_by_name(app):
    with_remote(app).git("config", "core.hooksPath", ".hooks/_")
    script(app, ".hooks/_/pre-push", '#!/usr/bin/env sh\nsh "$(dirname "$0")/../$(basename "$0")"\n')
    app.write(".hooks/pre-push", "cat >seen\n")
    app.run("hook", "install")
    assert push(app, "topic").returncode == 0
    assert (app.root / "seen").read_text().startswith("refs/heads/topic ")


@pytest.mark.parametrize("order", ["ours theirs ours", "theirs ours theirs"])
def test_it_runs_beside_pre_commit_in_any_order(app, order):
    other = {"id": "other", "name": "other hook", "entry": "true", "language": "system", "always_run": True}
    with_remote(app).commit({".pre-commit-config.yaml": {"repos": [{"repo": "local", "hooks": [other]}]}})
    for whose in order.split():
        shell(app, "reviewgate hook install" if whose == "ours" else "pre-commit install -t pre-push")
    put(app, CRITICAL, branch="topic")
    done = push(app, "topic")
    assert (done.returncode, done.stdout.count("topic: blocked"), done.stdout.count("other hook")) == (
        1,
        1,
        1,
    )
    app.run("hook", "uninstall")
    done = push(app, "topic")
    assert (done.returncode, "other hook" in done.stdout) == (0, True)


def test_from_a_linked_worktree_and_with_a_bare_path(app, tmp_path):
    with_remote(app).git("worktree", "add", "-q", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    linked.run("hook", "install")
    put(app, CRITICAL, branch="topic")
    assert (
        "topic: blocked"
        in shell(app, 'PATH="$(dirname "$(command -v git)"):/bin" git push origin topic').stdout
    )
    linked.run("hook", "uninstall")
    assert not (app.root / ".git/hooks/pre-push").exists()


def test_it_never_overwrites_a_hook(app):
    script(app, ".git/hooks/pre-push", "first")
    app.run("hook", "install")
    hook = script(app, ".git/hooks/pre-push", "second")
    assert (app.run("hook", "install").returncode, app.run("hook", "uninstall").returncode) == (2, 0)
    assert (hook.read_text(), hook.with_suffix(".before-reviewgate").read_text()) == ("second", "first")


def test_where_it_cannot_be_installed(app, tmp_path):
    assert "git repository" in Repo(tmp_path).run("hook", "install").stderr
    app.git("config", "core.hooksPath", "/dev/null")
    assert "hooks are turned off" in app.run("hook", "install").stderr


def test_when_its_installation_is_gone_it_uses_the_path_or_blocks(app):
    with_remote(app).run("init", "--hook")
    hook = app.root / ".git/hooks/pre-push"
    hook.write_text(hook.read_text().replace(sys.executable, "/gone/python"))
    done = shell(app, 'PATH="$(dirname "$(command -v git)"):/bin" git push origin topic')
    assert (done.returncode, "no longer installed" in done.stdout) == (1, True)
    assert "no reviews: not judged" in push(app, "topic").stdout
