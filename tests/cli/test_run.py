"""`--run`, with real pushes and the real ruff."""

import json
import os

import pytest
import yaml

from reviewgate.api import Project
from reviewgate.workflows.linters import find_linters
from tests.support.loop import follow, push, shell
from tests.support.repo import Repo
from tests.support.shared import ROOT

CONFIG = ".reviewgate/config.yaml"
RUFF = "ruff check --isolated --no-cache --select F821 --output-format sarif"
FILLER = "".join(f"value_{n} = {n}\n" for n in range(20))
OLD = f"import os\n{FILLER}print(os.sep)\nprint(long_missing)\n"


def configure(repo, *reviewers, **more):
    repo.write(CONFIG, {"policy": "strict", "reviewers": list(reviewers), **more})


def ruff(log, given="{files}", **more):
    return {"name": "ruff", "command": f"echo run >> {log}; {RUFF} {given}", "files": ["*.py"], **more}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def gated(repo, tmp_path, log):
    """An old codebase with an old finding, and a remote to which nothing has been pushed."""
    repo.commit({"old.py": OLD, ".gitignore": ".venv/\nnode_modules/\n"})
    repo.git("init", "-q", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    configure(repo, ruff(log))
    assert repo.run("hook", "install", "--run").returncode == 0
    return repo


@pytest.mark.parametrize("base", [None, "main", "origin/main"])
def test_only_what_a_push_to_the_default_branch_breaks_blocks_it(gated, log, base):
    configure(gated, ruff(log), base=base, require_review=True)
    gated.commit({"old.py": OLD + "print(1)\n"})
    assert push(gated, "main").returncode == 0
    gated.commit({"old.py": OLD.replace("import os\n", "")})
    done = push(gated, "main")
    assert (done.returncode, "`os`" in done.stdout, "long_missing`" in done.stdout) == (1, True, False)
    gated.commit({"old.py": OLD})
    assert push(gated, "main").returncode == 0


def test_the_pushed_commit_is_judged_and_the_suggested_command_clears_it(gated, log):
    configure(gated, ruff(log), base="main")
    gated.commit({"new.py": "print(missing)\n"})
    gated.write("new.py", "print(1)\n")
    status = gated.git("status", "--porcelain")
    done = push(gated, "main")
    assert (done.returncode, "new.py:1" in done.stdout) == (1, True)
    assert (gated.git("status", "--porcelain"), (gated.root / "new.py").read_text()) == (status, "print(1)\n")
    assert follow(gated, done.stdout) == 1
    assert (push(gated, "main").returncode, log.read_text()) == (0, "run\n")


def test_uncommitted_work_counts_for_check_but_not_for_a_push(gated, log):
    configure(gated, ruff(log, "."), base="main")
    gated.commit({"new.py": "print(1)\n"})
    gated.write("draft.py", "print(missing)\n")
    assert push(gated, "main").returncode == 0
    assert [each["file"] for each in gated.check("--run")["findings"]] == ["draft.py"]


def test_a_run_is_kept_until_the_code_or_the_tool_changes(gated, log):
    tool = gated.root / ".venv/bin/lint"
    gated.write(tool, f'#!/bin/sh\necho run >> {log}\n{RUFF} "$@"\n')
    tool.chmod(0o755)
    configure(gated, {"name": "ruff", "command": "lint {files}", "files": "*.py"})
    gated.commit({})

    def runs():
        assert gated.check("--run")["exit"] == 1
        return log.read_text().count("run")

    assert (runs(), runs()) == (1, 1)
    gated.commit({"ruff.toml": ""})
    assert runs() == 2
    os.utime(tool, (1, 1))
    assert (runs(), runs()) == (3, 3)


def test_odd_names_reach_the_tool_as_files_in_batches(repo, log):
    names = ["--fix.py", "@args.py", "a b.py", "$(touch made).py", "it's.py", "é.py"]
    many = {f"{'d' * 200}/{'f' * 200}{n}.py": "" for n in range(160)}
    configure(repo, ruff(log, files=["*.py", "!vendor"]))
    repo.commit(dict.fromkeys([*names, "vendor/x.py"], "print(missing)\n") | many)
    assert sorted(each["file"] for each in repo.check("--run")["findings"]) == sorted(names)
    assert (log.read_text(), (repo.root / "made").exists()) == ("run\nrun\n", False)


def test_a_package_s_tool_runs_in_its_folder_with_the_exported_workspace(repo, log):
    linked = {"name": "linked", "command": "cat node_modules/@our/lib/review.json", "folder": "web"}
    configure(repo, ruff(log, folder="web"), linked)
    repo.commit({"app.py": "print(1)\n", "web/app.py": "print(missing)\n", "lib/review.json": "[]"})
    (repo.root / "web/node_modules/@our").mkdir(parents=True)
    (repo.root / "web/node_modules/@our/lib").symlink_to("../../../lib")
    repo.write("lib/review.json", "uncommitted")
    report = repo.check("--run", "--against", "HEAD")
    assert ([each["file"] for each in report["findings"]], report["complete"]) == (["web/app.py"], True)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-linter", "Install the tool"),
        ("echo broken config >&2; exit 2", "broken config"),
        ("echo '[]'; exit 2", "reported no finding"),
        ("no-such-linter | cat", "hides whether the tool failed"),
        ("echo crashed >&2 && false || true", "crashed"),
        ("sleep 5", "reviewer_timeout"),
        ("echo '# edited' >> old.py", "Files changed while it ran"),
    ],
)
def test_a_tool_that_fails_blocks_and_says_why(gated, command, words):
    configure(gated, {"name": "lint", "command": command}, reviewer_timeout=0.2 if "sleep" in command else 60)
    done = push(gated, "main")
    assert (done.returncode, words in " ".join(done.stdout.split())) == (1, True), done.stdout


def test_a_fresh_run_replaces_the_tool_s_captured_finding(gated):
    gated.commit({"new.py": "print(missing)\n"})
    assert shell(gated, f"{RUFF} new.py | reviewgate capture - --source ruff").returncode == 0
    gated.commit({"new.py": "missing = 1\nprint(missing)\n"})
    rows = [row for row in gated.check("--run")["ledger"] if row["disposition"] == "superseded"]
    assert [row["evidence"] for row in rows] == ["run_again"]


def test_nothing_runs_unasked_and_the_trusted_rev_supplies_commands_and_programs(gated, log):
    gated.git("add", CONFIG)
    trusted = gated.commit({})
    assert (gated.run("check").returncode, log.read_text()) == (2, "")
    configure(gated, {"name": "ruff", "command": "true"})
    gated.write(".venv/bin/ruff", "#!/bin/sh\n")
    (gated.root / ".venv/bin/ruff").chmod(0o755)
    gated.git("add", "--force", ".venv")
    gated.commit({})
    assert (gated.check("--run")["exit"], gated.check("--run", "--config-from", trusted)["exit"]) == (0, 1)


def test_a_misspelt_folder_is_no_clean_run(gated, log):
    configure(gated, ruff(log, folder="wbe"))
    assert "wbe" in gated.run("check", "--run").stderr


@pytest.mark.parametrize("more", [{"command": 'lint "{files}"'}, {"folder": "../other"}])
def test_an_unsafe_reviewer_is_refused(tmp_path, more):
    configure(Repo(tmp_path), {"name": "lint", "command": "lint"} | more)
    done = Repo(tmp_path).run("check", "--run")
    assert (done.returncode, "config.yaml" in done.stderr) == (2, True)


def test_an_old_fault_in_the_tool_s_own_config_still_blocks(gated):
    gated.commit({"lint.json": "{}\n"})
    gated.git("push", "-q", "--no-verify", "origin", "main")
    configure(gated, {"name": "lint", "command": "echo 'lint.json:1:1: error: bad option'; true lint.json"})
    gated.commit({"new.py": ""})
    assert push(gated, "main").returncode == 1


def test_another_branch_is_pushed_from_a_linked_worktree(gated, tmp_path, log):
    gated.git("add", CONFIG)
    gated.git("worktree", "add", "-q", "-b", "side", tmp_path / "side", gated.commit({}))
    gated.commit({"new.py": "print(missing)\n"})
    side = Repo(tmp_path / "side")
    assert (push(side, "main").returncode, push(side, "side").returncode) == (1, 0)
    assert side.git("status", "--porcelain") == ""


def test_the_index_is_judged_as_it_is_staged(gated):
    gated.write("new.py", "print(missing)\n")
    gated.git("add", "new.py")
    gated.write("new.py", "print(1)\n")
    done = gated.run("hook", "staged", "--run")
    assert (done.returncode, "`missing`" in done.stdout) == (1, True)


def test_the_pre_commit_hook_runs_the_reviewers(gated):
    gated.run("hook", "uninstall")
    (hook,) = (h for h in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()) if "run" in h["id"])
    gated.commit(
        {".pre-commit-config.yaml": {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}}
    )
    gated.commit({"new.py": "print(missing)\n"})
    assert shell(gated, "pre-commit install -t pre-push").returncode == 0
    done = push(gated, "main")
    assert (done.returncode, "`missing`" in done.stdout, "long_missing`" in done.stdout) == (1, True, False)


@pytest.mark.parametrize(("mark", "complete"), [("i", True), ("\u00d7", False)])
def test_biome_s_remark_on_its_schema_is_no_failure(repo, mark, complete):
    said = (
        f"biome.json:1:1 deserialize {'━' * 24}\n\n  {mark} The configuration schema version does not match\n"
    )
    repo.commit({"biome.json": "{}\n", "out.txt": f"{said}\nChecked 2 files in 3ms. No fixes applied.\n"})
    configure(repo, {"name": "biome", "command": "cat out.txt >&2"})
    assert repo.check("--run")["complete"] == complete


def test_the_pushed_config_applies_where_the_checkout_has_no_reviewers(gated):
    gated.git("switch", "-qc", "feature")
    gated.commit({"new.py": "print(missing)\n"})
    gated.git("switch", "-q", "main")
    done = push(gated, "feature")
    assert (done.returncode, "new.py:1" in done.stdout) == (1, True), done.stdout
    assert follow(gated, done.stdout) == 1
    assert push(gated, "feature").returncode == 0


def test_a_file_that_is_renamed_into_a_tool_s_files_has_no_old_findings(gated):
    base = gated.commit({"draft.txt": "print(missing)\n"})
    gated.git("mv", "draft.txt", "draft.py")
    gated.git("mv", "old.py", "older.py")
    assert [each["file"] for each in gated.check("--run", "--base", base)["findings"]] == ["draft.py"]


def test_formatting_makes_no_old_finding_new(gated):
    base = gated.commit({"wrap.py": "print('a', gone)\n", "edit.py": "print('a', gone)\n"})
    gated.commit(
        {"wrap.py": 'print(\n    "a",\n    gone,\n)\n', "edit.py": 'print("a", gone)\nprint(gone)\n'}
    )
    found = gated.check("--run", "--base", base)["findings"]
    assert [(each["file"], each["line_start"]) for each in found] == [("edit.py", 2)]


def test_a_moved_folder_that_left_ignored_files_behind_is_no_clean_run(gated, log):
    configure(gated, ruff(log, folder="web"))
    gated.write("web/node_modules/left.js", "")
    gated.commit({"site/new.py": "print(missing)\n"})
    done = gated.run("check", "--run")
    assert (done.returncode, "the folder web" in done.stderr) == (2, True)


def test_a_check_with_nothing_to_judge_points_to_run(gated):
    assert "Add --run" in gated.run("check").stderr


def test_an_old_syntax_error_counts_once_it_hides_a_change(gated, log):
    configure(gated, ruff(log, "."))
    base = gated.commit({"broken.py": f"{FILLER}def (:\n"})
    gated.commit({"new.py": "print(1)\n"})
    assert gated.check("--run", "--base", base)["exit"] == 0
    gated.commit({"broken.py": f"print(missing)\n{FILLER}def (:\n"})
    assert gated.check("--run", "--base", base)["exit"] == 1


@pytest.mark.parametrize(("error", "status"), [("TS1109: Expression expected.", 1), ("TS2304: No name.", 0)])
def test_an_old_syntax_error_in_any_file_counts_for_tsc(repo, error, status):
    configure(repo, {"name": "tsc", "command": f"echo 'old.ts(1,7): error {error}'; exit 2"})
    base = repo.commit({"old.ts": "let = = 1\n"})
    repo.commit({"new.ts": "missing()\n"})
    assert repo.check("--run", "--base", base)["exit"] == status


def test_init_gives_shellcheck_the_scripts_without_a_suffix(repo):
    repo.commit({".shellcheckrc": "", "bin/deploy": "#!/usr/bin/env bash\n", "bin/tool": "#!/bin/zsh\n"})
    with Project(repo.root) as project:
        assert [each.reviewer.files for each in find_linters(project)] == [("*.sh", "*.bash", "bin/deploy")]


def test_a_title_and_its_description_are_each_said_once(repo):
    repo.commit({"app.py": "print(1)\n"})
    entry = {
        "severity": "high",
        "title": "Bad call",
        "description": "It prints.",
        "file": "app.py",
        "line": 1,
    }
    repo.write("review.json", json.dumps({"findings": [entry]}))
    assert repo.check("review.json")["findings"][0]["claim"] == "Bad call\n\nIt prints."


def test_unpushed_commits_of_a_local_base_are_judged_with_the_branch_that_carries_them(gated, log):
    configure(gated, ruff(log), base="main")
    gated.commit({})
    assert push(gated, "main").returncode == 0
    gated.commit({"new.py": "print(missing)\n"})
    gated.git("switch", "-qc", "feature")
    gated.commit({"other.py": "print(1)\n"})
    done = push(gated, "feature:main")
    assert (done.returncode, "new.py:1" in done.stdout) == (1, True)
    assert (gated.check("--run")["exit"], gated.check("--run", "--base", "main")["exit"]) == (1, 0)


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("vet: a/a.go:1:1: undefined: old", 1),
        ("vet: b/b.go:1:1: undefined: old", 0),
        ("a/a.go:1:1: unreachable code", 0),
    ],
)
def test_an_old_compile_error_counts_in_a_changed_go_package(repo, said, status):
    configure(repo, {"name": "go-vet", "command": f"echo '{said}' >&2; exit 1"})
    base = repo.commit({"a/a.go": "package a\n", "b/b.go": "package b\n"})
    repo.commit({"a/new.go": "package a\n"})
    assert repo.check("--run", "--base", base)["exit"] == status


def test_a_change_to_what_is_checked_is_named_beside_the_verdict(gated, log):
    settings = '[project]\nversion = "1"\n[tool.ruff.lint]\nselect = ["F"]\n'
    gated.git("add", CONFIG)
    gated.commit({"pyproject.toml": settings})
    assert "config" not in push(gated, "main").stdout
    gated.commit({"pyproject.toml": settings.replace("1", "2")})
    assert "settings" not in push(gated, "main").stdout
    gated.commit({"pyproject.toml": settings.replace('"F"', ""), "sub/ruff.toml": "", ".flake8": ""})
    said = "The change edits the settings of ruff: pyproject.toml, sub/ruff.toml."
    assert gated.check("--run", "--base", "HEAD~")["doubts"][0].startswith(said)
    assert f"main: {said}" in push(gated, "main").stdout
    gated.commit({CONFIG: {"policy": "strict"}, "new.py": "print(missing)\n"})
    assert "main: The config no longer lists the reviewer ruff" in push(gated, "main").stdout


def test_a_failed_tool_is_said_before_the_verdict(gated):
    configure(gated, {"name": "lint", "command": "exit 3"})
    gated.commit({"new.py": ""})
    assert "\nINCOMPLETE, at best CONDITIONAL: " in push(gated, "main").stdout


def test_a_tool_may_leave_out_the_files_that_it_is_given(repo):
    report = json.dumps({"errors": [], "metrics": {"_totals": {"loc": 0}}, "results": []})
    repo.commit({"tests/test_app.py": ""})
    for rest, status in ((": {files}", 0), (": .", 2), (": {files}; exit 1", 2)):
        configure(repo, {"name": "bandit", "command": f"echo '{report}'; {rest}", "files": ["*.py"]})
        assert repo.check("--run")["exit"] == status


def test_mypy_gets_the_users_of_a_deleted_module_and_no_two_modules_of_one_name(repo, log):
    configure(repo, {"name": "mypy", "command": f": mypy; echo {{files}} >> {log}", "files": ["*.py"]})
    base = repo.commit({"lib.py": "x = 1\n", "app.py": "import lib\n", "other.py": "import os\n"})
    repo.git("rm", "-q", "lib.py")
    repo.commit(dict.fromkeys(["a/run.py", "b/run.py", "c/__init__.py", "c/run.py"], ""))
    assert repo.check("--run", "--base", base)["exit"] == 0
    assert log.read_text().splitlines() == ["a/run.py app.py c/__init__.py c/run.py", "b/run.py"]


def test_the_hook_gives_the_reviewer_for_a_language_that_a_push_brings(gated, log):
    gated.commit({"new.py": "", "notes.md": ""})
    assert "No reviewer" not in push(gated, "main").stdout
    entries = []
    for folder in ("svc", "svc/tool"):
        gated.commit({f"{folder}/go.mod": "module svc\n", f"{folder}/main.go": "package main\n"})
        said = push(gated, "main", "--dry-run").stdout
        assert f"No reviewer checks {folder}/go.mod and 1 more." in said
        entries.append(yaml.safe_load(said.partition("in the config: ")[2].partition("\n")[0]))
        assert (entries[-1]["command"], entries[-1]["folder"]) == ("go vet -json ./...", folder)
        gated.write(".venv/bin/go", "#!/bin/sh\n")
        (gated.root / ".venv/bin/go").chmod(0o755)
        configure(gated, ruff(log), *entries)
        done = push(gated, "main")
        assert (done.returncode, "No reviewer" in done.stdout) == (0, False)


def test_a_piped_linter_s_undefined_name_counts_if_the_change_removed_its_import(gated):
    gated.commit({"old.py": OLD.replace("import os\n", "")})
    said = "old.py:21:7: F821 undefined name 'os'\nold.py:22:7: F821 undefined name 'long_missing'\n"
    found = gated.check("-", "--base", "HEAD~", stdin=said)["findings"]
    assert [each["line_start"] for each in found] == [21]


def test_only_reviewers_that_ran_are_counted_and_a_new_syntax_error_needs_no_note(gated, log):
    configure(gated, ruff(log), {"name": "css", "command": "false", "files": ["*.css"]})
    gated.commit({"notes.txt": "Hello\n"})
    assert "No reviewer had a file" in gated.run("check", "--run", "--base", "HEAD~").stdout
    gated.commit({"new.py": "x = = 1\n"})
    text = gated.run("check", "--run", "--base", "HEAD~").stdout
    assert ("From 1 reviewer," in text, "does not compile" in text) == (True, False)


def test_a_conflict_marker_that_the_change_brings_blocks_in_any_file(gated):
    conflict = "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> other\n"
    base = gated.commit({"guide.md": conflict})
    gated.commit({"guide.md": f"Merging\n=======\n{conflict}", "package.json": f"{{\n{conflict}}}\n"})
    report = gated.check("--run", "--base", base)
    assert (report["exit"], [(e["file"], e["line_start"]) for e in report["findings"]]) == (
        1,
        [("package.json", 2)],
    )


def test_each_new_conflict_is_shown_at_its_own_line_with_markers_of_the_size_that_git_uses(gated):
    def conflict(text, size=7):
        return f"{'<' * size} HEAD\n{text}\n{'=' * size}\n{text}\n{'>' * size} other\n"

    sizes = "*.txt conflict-marker-size=32\n"
    base = gated.commit({"guide.md": conflict("example"), ".gitattributes": sizes})
    guide = conflict("above") + conflict("example") + conflict("below")
    gated.commit({"guide.md": guide, "meant.txt": conflict("data"), "real.txt": conflict("data", 32)})
    found = sorted((e["file"], e["line_start"]) for e in gated.check("--run", "--base", base)["findings"])
    assert found == [("guide.md", 1), ("guide.md", 11), ("real.txt", 1)]
