"""Runs the steps of `action.yml` as GitHub's runner would: its variables, files, conditions and outputs."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.shared import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
REPOSITORY = "OWNER/app"


@dataclass
class Job:
    status: int = 0
    failed_step: str | None = None
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    used: dict = field(default_factory=dict)
    """The inputs of each other action that was called, by the id of its step."""

    @property
    def report(self):
        return json.loads(Path(self.outputs["json"]).read_text())

    @property
    def commands(self):
        """The lines of the log that the runner would obey."""
        return [line for line in self.log.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def pull_request(base, head, *, fork=False, number=7):
    sides = {"base": (base, REPOSITORY), "head": (head, "FORK/app" if fork else REPOSITORY)}
    pull = {side: {"sha": sha, "repo": {"full_name": name}} for side, (sha, name) in sides.items()}
    return {"pull_request": pull | {"number": number}}


def run_action(
    checkout, inputs=None, event=None, *, name=None, env=None, install=False, failing=(), given=None
):
    """Other actions are not run: they fail if `failing` holds their step's id. `given` is their output."""
    temp = Path(tempfile.mkdtemp(prefix="runner ", dir=checkout.root.parent))
    (temp / "event.json").write_text(event if isinstance(event, str) else json.dumps(event or {}))
    if not install:
        _as_if_installed(temp)
    variables = {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_NAME": name or (next(iter(event)) if event else "push"),
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_HEAD_REF": "feature" if event else "",
        "GITHUB_REF_NAME": "7/merge" if event else "main",
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_WORKSPACE": str(checkout.root),
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(temp),
    } | (env or {})
    context = {"github.token": "the-token"} | (given or {})
    assert set(inputs or {}) <= set(ACTION["inputs"])
    for key, spec in ACTION["inputs"].items():
        given = (inputs or {}).get(key, _fill(spec["default"], context))
        context[f"inputs.{key}"] = json.dumps(given) if isinstance(given, bool) else given

    job = Job()
    for step in ACTION["runs"]["steps"]:
        if "if" in step and not _evaluate(step["if"], context):
            continue
        if "uses" in step:
            job.used[step["id"]] = {key: _fill(value, context) for key, value in step["with"].items()}
            status = int(step["id"] in failing)
        else:
            status = _run_script(step, job, context, checkout.root, variables)
        context[f"steps.{step.get('id')}.outcome"] = "failure" if status else "success"
        if status and not step.get("continue-on-error"):
            job.status, job.failed_step = status, step["name"]
            break
    job.outputs = {key: _fill(spec["value"], context) for key, spec in ACTION["outputs"].items()}
    return job


def _as_if_installed(temp):
    """Leave what an earlier use of the Action in this job would have, which spares each test pip."""
    checksum = subprocess.run(["cksum"], input=str(ROOT), capture_output=True, text=True).stdout.split()[0]
    python = temp / f"reviewgate-venv-{checksum}" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    (python.parent.parent / "installed").touch()


def _run_script(step, job, context, workspace, variables):
    folder = Path(tempfile.mkdtemp(dir=variables["RUNNER_TEMP"]))
    files = {
        name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH")
    }
    for path in files.values():
        path.touch()
    (folder / "step.sh").write_text(_fill(step["run"], context))
    own = {key: _fill(value, context) for key, value in step.get("env", {}).items()}
    done = subprocess.run(
        [step["shell"], "--noprofile", "--norc", "-e", "-o", "pipefail", folder / "step.sh"],
        cwd=workspace / _fill(step.get("working-directory", "."), context),
        env=os.environ | variables | files | own,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert "Traceback (most recent call last)" not in done.stdout, done.stdout
    assert not files["GITHUB_ENV"].read_text() + files["GITHUB_PATH"].read_text()
    assert files["GITHUB_STEP_SUMMARY"].stat().st_size <= 2**20
    job.log += done.stdout
    job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
    lines = iter(files["GITHUB_OUTPUT"].read_text().splitlines())
    for line in lines:
        key, form, value = re.fullmatch(r"([\w-]+)(=|<<)(.*)", line).groups()
        if form == "<<":
            value = "\n".join(iter(lines.__next__, value))
        context[f"steps.{step['id']}.outputs.{key}"] = value
    return done.returncode


def _fill(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: _evaluate(match[1], context), str(text))


def _evaluate(expression, context):
    """As much of the expression language as `action.yml` uses."""
    if match := re.fullmatch(r"(\S+) (==|!=) ''", expression):
        return (context.get(match[1], "") == "") == (match[2] == "==")
    names = [name.strip() for name in expression.split("||")]
    assert all(re.fullmatch(r"[\w.-]+", name) for name in names), expression
    return next(filter(None, map(context.get, names)), "")
