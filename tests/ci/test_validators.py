"""Other people's validators accept our CI files, the starters and the examples in the docs."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.actions import ACTION
from tests.support.shared import ROOT, TOOLS

STARTERS = ROOT / "reviewgate" / "workflows" / "starters"


def examples(page):
    return re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs" / page).read_text())


def accepts(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def workflows(repo, action):
    """The starter and the examples, as a user has them once OWNER and REF are filled in."""
    texts = [(STARTERS / "github.yml").read_text(), *examples("github-action.md")]
    return [
        repo.write(f".github/workflows/{n}.yml", text.replace("OWNER/reviewgate@REF", action))
        for n, text in enumerate(texts)
    ]


def test_check_jsonschema_and_zizmor_accept_the_action_and_the_workflows(app):
    files = workflows(app, f"OWNER/reviewgate@{app.git('rev-parse', 'HEAD')}")
    accepts("check-jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml")
    accepts("check-jsonschema", "--builtin-schema", "vendor.github-workflows", *files)
    accepts("zizmor", "--offline", "--strict-collection", "action.yml", *files)


@pytest.mark.external
def test_actionlint_accepts_the_workflows_with_their_inputs_and_outputs(repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    accepts(TOOLS / "conda/bin/actionlint", *workflows(repo, "./"), cwd=repo.root)


def test_check_jsonschema_accepts_the_gitlab_files(repo):
    texts = [(STARTERS / "gitlab.yml").read_text(), *examples("gitlab.md")]
    for template in (ROOT / "templates").iterdir():
        texts += template.read_text().split("\n---\n")  # It reads one document at a time.
    files = [repo.write(f"{n}.yml", text) for n, text in enumerate(texts)]
    accepts("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", *files)


def test_the_docs_name_every_input_and_output_and_use_no_other():
    header = next(yaml.safe_load_all((ROOT / "templates" / "reviewgate.yml").read_text()))
    inputs = header["spec"]["inputs"]
    for page, names in (("github-action.md", [*ACTION["inputs"], *ACTION["outputs"]]), ("gitlab.md", inputs)):
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in names if f"`{name}`" not in text] == []
    for example in examples("gitlab.md"):
        for include in yaml.safe_load(example)["include"]:
            assert set(include.get("inputs", ())) <= set(inputs)
