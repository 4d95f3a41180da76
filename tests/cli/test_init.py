import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.actions import pull_request, run_action
from tests.support.changes import CONFIG, check_out, lint, propose
from tests.support.loop import push
from tests.support.repo import Repo
from tests.support.reviews import APP, drop, finding

WORKFLOW = ".github/workflows/reviewgate.yml"


def files(repo):
    paths = (path for path in repo.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(repo.root).as_posix(): path.read_text() for path in paths}


def test_the_config_is_strict_and_each_commented_setting_loads(app):
    app.write("sub/ruff.sarif", lint("CONDITIONAL"))
    before = app.check("sub/ruff.sarif", "--policy", "strict")
    assert app.run("init", cwd="sub").returncode == 0
    assert app.check("sub/ruff.sarif")["conditions"] == before["conditions"]

    app.write(CONFIG, re.sub(r"(?m)^# (?=[a-z ])", "", files(app)[CONFIG]))
    assert len(yaml.safe_load(files(app)[CONFIG])) == 11
    assert app.check("ruff=sub/ruff.sarif", "--base", "HEAD")["exit"] == 0


def test_it_works_outside_git_but_for_the_hook(tmp_path):
    folder = Repo(tmp_path)
    assert (folder.run("init", "--hook").returncode, files(folder)) == (2, {})
    assert folder.run("init").returncode == 0
    assert CONFIG in files(folder)


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_nothing_is_overwritten(app, service):
    command = ("init", "--schema", "--ci", service)
    app.run(*command)
    app.commit({name: f"{text}# Ours.\n" for name, text in files(app).items()})
    done = app.run(*command)
    assert (done.returncode, "Wrote" in done.stdout, app.git("status", "--porcelain")) == (0, False, "")


def test_the_other_suffix_is_not_shadowed(app):
    app.commit(
        {".reviewgate/config.yml": "fail_on: never\n", ".github/workflows/reviewgate.yaml": "on: push\n"}
    )
    app.run("init", "--ci", "github")
    assert not {CONFIG, WORKFLOW} & set(files(app))


def test_an_existing_gitlab_pipeline_gets_a_file_to_include(app):
    app.commit({".gitlab-ci.yml": "build: {script: make}\n"})
    done = app.run("init", "--ci", "gitlab")
    assert files(app)[".gitlab-ci.yml"] == "build: {script: make}\n"
    assert list(yaml.safe_load(files(app)[".gitlab/reviewgate.yml"])) == ["include", "reviewgate"]
    assert "- local: .gitlab/reviewgate.yml" in done.stdout


def test_the_schema_is_where_the_config_says(app):
    app.run("init", "--schema")
    name = re.match(r"# yaml-language-server: \$schema=(.*)", files(app)[CONFIG])[1]
    assert "gate" in json.loads(files(app)[f".reviewgate/{name}"])["properties"]


def test_the_hook_blocks_a_push(app, tmp_path):
    app.git("init", "-q", "--bare", tmp_path / "remote")
    assert "pre-push" in app.run("init", "--hook").stdout
    app.git("push", "-q", tmp_path / "remote", "main")
    app.commit({})
    app.write("review.json", drop("ai", finding("A", 5, severity="critical")))
    app.run("capture", "review.json", "--source", "ai")
    done = subprocess.run(["git", "push", tmp_path / "remote", "main"], cwd=app.root, capture_output=True)
    assert (done.returncode, b"FAIL" in done.stdout) == (1, True)


def test_the_workflow_judges_a_pull_request(app):
    app.commit({"ruff.toml": "lint.select = ['F821']\n"})
    app.run("init", "--ci", "github")
    _, install, gate = yaml.safe_load(files(app)[WORKFLOW])["jobs"]["reviewgate"]["steps"]
    app.commit(files(app))
    event = pull_request(*propose(app, {"app.py": APP, "new.py": "print(missing)\n"}))
    checkout = check_out(app, shallow=False)
    assert "pip install ruff" in install["run"]
    job = run_action(checkout, gate["with"], event)
    assert (job.status, job.outputs["verdict"], job.outputs["findings"]) == (1, "FAIL", "1")


@pytest.mark.parametrize(("service", "name"), [("github", WORKFLOW), ("gitlab", ".gitlab-ci.yml")])
@pytest.mark.parametrize("host", ["forge.invalid", "other.invalid"])
def test_an_installation_from_the_same_host_is_named_in_the_ci_file(app, tmp_path, service, name, host):
    commit = app.git("rev-parse", "HEAD")
    record = {"url": f"ssh://git@{host}/tools/gate.git", "vcs_info": {"vcs": "git", "commit_id": commit}}
    app.write(tmp_path / "site/reviewgate_sarif-1.dist-info/direct_url.json", record)
    app.git("remote", "add", "origin", "git@forge.invalid:team/app.git")
    done = app.run("init", "--ci", service, env={"PYTHONPATH": str(tmp_path / "site")})
    text, known = files(app)[name], host == "forge.invalid"
    assert bool(re.search(rf"tools/gate(\.git)?@{commit}", text)) == known
    assert ("OWNER" in text, "REF" in text, "OWNER" in done.stdout) == (not known,) * 3


@pytest.mark.parametrize(
    ("whole", "other"), [("setup.cfg", "pyproject.toml"), ("pyproject.toml", "mypy.ini")]
)
def test_mypy_is_given_files_unless_the_config_that_it_reads_names_them(repo, whole, other):
    header = {"pyproject.toml": "[tool.mypy]\n"}
    configs = {name: header.get(name, "[mypy]\n") for name in (whole, other)}
    repo.commit(configs | {whole: configs[whole] + "files = 'a.py'\n", "a.py": ""})
    repo.run("init", env={"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"})
    assert yaml.safe_load(files(repo)[CONFIG])["reviewers"][0]["command"] == "mypy --no-pretty {files}"


def test_each_package_of_a_monorepo_gets_its_own_linters(repo):
    solution = '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}'
    configs = {"api/pyproject.toml": "[tool.ruff]\n[tool.mypy]\nfiles = 'src'\n", "api/src/ruff.toml": ""}
    configs |= {"web/tsconfig.json": solution, "lib/tsconfig.json": "{}", "web/.oxlintrc.json": "{}"}
    code = dict.fromkeys(["api/src/a.py", "web/a.ts", "lib/a.ts", "tests/fixtures/ruff.toml"], "")
    repo.commit(
        configs | code | {"package.json": {"devDependencies": {"typescript": "5"}}, "package-lock.json": ""}
    )
    repo.write("node_modules/.bin/tsc", "").chmod(0o755)
    done = repo.run("init", "--ci", "github", env={"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"})
    config = yaml.safe_load(files(repo)[CONFIG])
    found = {each["name"]: (each["folder"], each["command"]) for each in config["reviewers"]}
    assert {name: folder for name, (folder, _) in found.items()} == {
        "ruff": "api",
        "mypy": "api",
        "tsc-lib": "lib",
        "tsc-web-app": "web",
    }
    assert ("{files}" in found["mypy"][1], "-p tsconfig.app.json" in found["tsc-web-app"][1]) == (False, True)
    assert "oxlint in web/.oxlintrc.json, but it is not installed" in done.stdout
    assert (config["base"], "npm ci" in files(repo)[WORKFLOW]) == ("main", True)


def test_it_is_the_only_set_up_and_its_commands_change_no_file(repo, tmp_path):
    repo.commit({"ruff.toml": "fix = true\nfix-only = true\n", "old.py": "import os\nprint(old)\n"})
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    assert "Found ruff in ruff.toml" in repo.run("init", "--hook").stdout
    for line, status in (("print(1)", 0), ("print(new)", 1), ("print(2)", 0)):
        repo.commit({"old.py": f"import os\nprint(old)\n{line}\n"})
        assert push(repo, "main").returncode == status
    assert repo.git("status", "--porcelain") == "?? .reviewgate/"


def test_a_commit_on_the_base_branch_itself_is_not_taken_for_old(app):
    app.run("init")
    app.write("lint.sarif", lint("PASS"))
    assert (app.check("lint.sarif")["exit"], app.check("lint.sarif", "--base", "main")["exit"]) == (1, 0)


def test_the_skill_adds_its_section_once_and_the_prompt_s_answer_is_read(app):
    app.write("AGENTS.md", b"# Ours\r\n")
    app.write(".gitignore", ".claude/\n")
    assert "git add --force .claude/skills/" in app.run("init", "--skill").stdout
    app.run("init", "--skill")
    agents = (app.root / "AGENTS.md").read_bytes()
    assert (agents.startswith(b"# Ours\r\n\r\n## Review"), agents.count(b"## Review")) == (True, 1)
    head = files(app)[".claude/skills/reviewgate/SKILL.md"].split("---")[1]
    assert list(yaml.safe_load(head)) == ["name", "description"]

    answer = json.loads(re.search(r"(?ms)^{.*^}", app.run("prompt").stdout)[0]) | {"source_slug": "model"}
    place = {"file": "app.py", "line_start": 1, "line_end": 1, "code_quote": "value_10 = compute(10)"}
    answer["findings"][0] |= place | {"severity": "high", "category": "correctness"}
    assert app.run("capture", "-", "--source", "agent", stdin=json.dumps(answer)).returncode == 0
    assert [(each["severity"], each["line_start"]) for each in app.check()["findings"]] == [("high", 10)]
