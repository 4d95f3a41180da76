"""All that release 84238e2 offered is still there. The frozen files were written by that release."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import reviewgate
from tests.support.reviews import drop, finding
from tests.support.shared import ROOT
from tests.support.surface import config_keys, follow, parameters, roots

FROZEN = ROOT / "fixtures/frozen"
RELEASED = json.loads((FROZEN / "surface-84238e2.json").read_bytes())


def test_names_and_signatures():
    assert [name for name in RELEASED["names"] if not hasattr(reviewgate, name)] == []
    for name, old in RELEASED["signatures"].items():
        new = parameters(getattr(reviewgate, name))
        positional = [each for each in old if "KEYWORD_ONLY" not in each]
        assert new[: len(positional)] == positional, name
        assert set(old) <= set(new), name
        assert [each for each in new if each not in old and each.endswith("required")] == [], name


def test_attributes(app):
    with reviewgate.Project(app.root) as project:
        objects = roots(app, project)
        for name, old in RELEASED["classes"].items():
            value = follow(objects, old["path"])
            assert [each for each in old["attributes"] if not hasattr(value, each)] == [], name


def test_flags(cli):
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(re.findall(r"--[a-z-]+", cli(*command.split(), "--help"))), command


def test_config_keys(repo, cli):
    cli("init", "--schema")
    schema = json.loads((repo.root / ".reviewgate/config.schema.json").read_bytes())
    assert set(RELEASED["config"]) <= set(config_keys(schema))


def test_action_inputs_and_outputs():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    for part, names in RELEASED["action"].items():
        assert set(names) <= set(action[part])


@pytest.mark.parametrize("severity", ["critical", "low"])
def test_the_released_hook_script_still_judges_a_push(app, severity):
    script = (FROZEN / "pre-push-84238e2.sh").read_text()
    script = script.replace("@PYTHON@", sys.executable)
    script = script.replace("@PACKAGE@", str(Path(reviewgate.__file__).parent))
    app.write(".git/hooks/pre-push", script).chmod(0o755)
    app.git("init", "-q", "--bare", "../remote.git")
    review = drop("logic", finding("a", 5, severity=severity), head_sha=app.git("rev-parse", "HEAD"))
    app.write(".claude/review-drops/main/logic.yaml", review)
    command = ["git", "push", "../remote.git", "main"]
    done = subprocess.run(command, cwd=app.root, capture_output=True, text=True)
    blocked = severity == "critical"
    assert ("FAIL" in done.stdout + done.stderr, done.returncode != 0) == (blocked, blocked)
    assert bool(app.git("ls-remote", "../remote.git")) != blocked
