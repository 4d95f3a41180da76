"""`action.yml` under act and the template under gitlab-ci-local, through to posted comments."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.actions import ACTION, pull_request
from tests.support.loopback import BRANCH, NUMBER, TOKEN
from tests.support.pulls import SUBTRACTS, Pull
from tests.support.shared import ROOT, TOOLS

pytestmark = pytest.mark.external

REVIEW = {"findings": [{"severity": "critical", "file": "cart.py", "line": 9, "title": "It divides by zero"}]}
INSIDE = "REVIEWGATE_TEST_LOOPBACK_ONLY"
_LOOPBACK_UP = """\
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))
os.execv(sys.executable, [sys.executable, "-m", "pytest", "-q", "-m", "external", sys.argv[1]])
"""
_AS_IF_INSTALLED = f"""\
venv="$RUNNER_TEMP/reviewgate-venv-$(printf %s "$GITHUB_WORKSPACE/gate" | cksum | cut -d' ' -f1)"
mkdir -p "$venv/bin" && touch "$venv/installed"
printf '#!/bin/sh\\nexec "%s" "$@"\\n' '{sys.executable}' > "$venv/bin/python" && chmod +x "$venv/bin/python"
"""


def ran_apart(request):
    """Run the test again in a network namespace that has only loopback, unless this is that run."""
    if os.environ.get(INSIDE):
        return False
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("This system cannot make a network namespace.")
    command = ["unshare", "-rn", sys.executable, "-c", _LOOPBACK_UP, request.node.nodeid]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {INSIDE: "1"}, capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    return True


def run(command, repo, **env):
    done = subprocess.run(
        command, cwd=repo.root, env=os.environ | env, capture_output=True, text=True, timeout=300
    )
    return done.stdout + done.stderr


def assert_posted(pull, log):
    assert [each[:3] for each in pull.host.inline] == [("cart.py", 4, 4), ("cart.py", 9, 9)], log
    (summary,) = pull.host.comments
    assert all(words in summary["body"] for words in ("FAIL", "divides by zero", "subtracts each price"))
    assert TOKEN not in log


def test_act_runs_the_action(request, repo, tmp_path, closed_port):
    if ran_apart(request):
        return
    with Pull(repo) as pull:
        host = pull.host
        host.user = None
        pull.thread(SUBTRACTS, 4)
        repo.git("checkout", "-q", BRANCH)
        repo.git("remote", "set-url", "origin", "https://github.invalid/OWNER/app.git")
        repo.write("review.json", REVIEW)
        repo.write("gate/action.yml", (ROOT / "action.yml").read_text())
        inputs = {"inputs": "review.json", "inline": True, "pr-comments": True}
        steps = [
            {"uses": "actions/checkout@v7"},
            {"run": _AS_IF_INSTALLED},
            {"uses": "./gate", "with": inputs},
        ]
        workflow = {"on": "pull_request", "jobs": {"gate": {"runs-on": "ubuntu-latest", "steps": steps}}}
        repo.write(".github/workflows/gate.yml", workflow)
        event = repo.write(
            tmp_path / "event.json", pull_request(host.tip("main"), host.tip(BRANCH)) | {"number": NUMBER}
        )
        unused = {
            "name": "Unused",
            "runs": {"using": "composite", "steps": [{"run": "exit 1", "shell": "sh"}]},
        }
        for folder in ("unused", "unused/upload-sarif"):
            repo.write(tmp_path / folder / "action.yml", unused)
        others = (
            step["uses"].replace("/upload-sarif", "") for step in ACTION["runs"]["steps"] if "uses" in step
        )
        command = [
            *(TOOLS / "act/bin/act", "pull_request", "-e", event, "-P", "ubuntu-latest=-self-hosted"),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"),
            *(f"--local-repository={name}={tmp_path / 'unused'}" for name in others),
            *(f"--env={name}={value}" for name, value in host.env.items() if name != "GH_TOKEN"),
            f"--secret=GITHUB_TOKEN={TOKEN}",
        ]
        docker = closed_port.replace("http", "tcp")
        log = run(command, repo, ACT_DISABLE_VERSION_CHECK="1", HOME=str(tmp_path), DOCKER_HOST=docker)
        assert_posted(pull, log)
        assert "the change is blocked" in log


def test_gitlab_ci_local_runs_the_template(request, repo):
    if ran_apart(request):
        return
    with Pull(repo, gitlab=True) as pull:
        host = pull.host
        pull.thread(SUBTRACTS, 4)
        repo.git("checkout", "-q", BRANCH)
        repo.git("remote", "set-url", "origin", "https://gitlab.invalid/group/sub/app.git")
        repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
        repo.write("review.json", REVIEW)
        repo.write("reviewgate.yml", (ROOT / "templates/reviewgate.yml").read_text())
        inputs = {"inputs": "review.json", "inline": True, "pr-comments": True}
        # The job's bash may read ~/.bashrc, since Node gives it a socket for stdin, and find another python3.
        job = {"before_script": [f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"']}
        included = [{"local": "reviewgate.yml", "inputs": inputs}]
        repo.write(".gitlab-ci.yml", {"include": included, "reviewgate": job})
        repo.git("add", ".")
        variables = host.env | {
            "CI_MERGE_REQUEST_IID": NUMBER,
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": host.tip("main"),
        }
        path = f"{os.environ['PATH']}{os.pathsep}{TOOLS}/rsync/bin"
        command = [TOOLS / "node_modules/.bin/gitlab-ci-local", "--force-shell-executor", "--shell-isolation"]
        log = run(
            [*command, *(f"--variable={name}={value}" for name, value in variables.items())], repo, PATH=path
        )
        assert_posted(pull, log)
        assert "FAIL  reviewgate" in log
