"""Real pushes to a bare remote."""

import sys

import pytest
import yaml

from tests.support.loop import CRITICAL, DROPS, SIDES, follow, merge, push, pushed, put, shell, with_remote
from tests.support.repo import Repo
from tests.support.reviews import APP, drop, finding, result, sarif
from tests.support.shared import ROOT

CONFIG = ".reviewgate/config.yaml"
MANIFEST = ROOT / ".pre-commit-hooks.yaml"
FIXED = APP.replace("value_50 = compute(50)", "with open(name) as handle: pass")


@pytest.fixture
def native(app):
    assert with_remote(app).run("hook", "install").returncode == 0
    return app


def use_pre_commit(repo, name, stage):
    """Our manifest's hook, run from the installation under test."""
    (hook,) = (each for each in yaml.safe_load(MANIFEST.read_text()) if each["id"] == name)
    config = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    repo.commit({".pre-commit-config.yaml": config})
    assert shell(repo, f"pre-commit install -t {stage}").returncode == 0
    return repo


@pytest.fixture(params=["native", "pre-commit"])
def either(request, app):
    if request.param == "native":
        return request.getfixturevalue("native")
    return use_pre_commit(with_remote(app), "reviewgate", "pre-push")


def test_blocked_resolved_pushed(either):
    assert "topic: no reviews: not judged" in push(either, "topic").stdout
    put(either, *SIDES, CRITICAL, branch="topic")
    either.commit({"y.txt": "y"})
    done = push(either, "topic")
    assert (done.returncode, "1 commit old" in done.stdout) == (1, True)
    assert either.git("status", "--porcelain", "--", ":!.claude") == ""
    assert follow(Repo(either.root / "sub"), done.stdout) == 2
    done = push(either, "topic")
    assert (done.returncode, "topic: CONDITIONAL" in done.stdout) == (0, True)
    assert either.git("ls-remote", "origin", "topic").startswith(either.git("rev-parse", "HEAD"))


def test_a_branch_that_is_not_checked_out(either):
    either.git("checkout", "-q", "-b", "other")
    either.commit({"app.py": None, "moved.py": APP})
    moved = [
        drop(each["source_slug"], each["findings"][0] | {"file": "moved.py"}) for each in (*SIDES, CRITICAL)
    ]
    put(either, *moved, branch="other")
    either.git("checkout", "-q", "topic")
    done = push(either, "other")
    assert (done.returncode, follow(either, done.stdout)) == (1, 2)
    assert (push(either, "other").returncode, pushed(either)) == (0, ["main", "other"])


def test_from_a_linked_worktree(either, tmp_path):
    either.git("worktree", "add", "-q", "-b", "other", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    put(either, SIDES[0], branch="other")
    put(linked, SIDES[1], branch="other")
    assert push(either, "other").returncode == 1
    done = push(linked, "HEAD")
    assert (done.returncode, follow(linked, done.stdout)) == (1, 1)
    assert (push(linked, "HEAD").returncode, pushed(either)) == (0, ["main", "other"])


def test_tags_of_pushed_commits_and_deletions_pass_quietly(either):
    either.git("push", "-q", "--no-verify", "origin", "main:topic")
    either.write(CONFIG, "require_review: true")
    put(either, CRITICAL, branch="topic")
    either.git("tag", "-a", "v1", "-m", "One", "main")
    for what in ("v1", ":topic", "main"):
        done = push(either, what)
        assert (done.returncode, "reviewgate:" in done.stdout) == (0, False)
    assert pushed(either) == ["main", "v1"]


def test_several_refs_are_each_judged_with_their_own_drops(native):
    for name in ("clean", "clean-too/none", "worst"):
        native.git("branch", name)
    put(native, SIDES[0], branch="clean")
    put(native, CRITICAL, branch="worst")
    done = push(native, "--all")
    assert (done.returncode, pushed(native)) == (1, ["main"])
    for said in ("clean: PASS", "clean-too/none: no reviews", "topic: no reviews", "worst: blocked"):
        assert said in done.stdout
    assert (follow(native, done.stdout), push(native, "--all").returncode) == (1, 0)


def test_the_pushed_commit_is_judged_however_it_is_named(native):
    put(native, CRITICAL, branch="topic")
    bad = native.git("rev-parse", "HEAD")
    native.write("app.py", FIXED)
    assert push(native, "topic:elsewhere").returncode == 1
    native.commit({"app.py": FIXED})
    for source in ("topic~", "HEAD^", bad):
        assert "topic: blocked" in push(native, f"{source}:refs/heads/elsewhere").stdout
    done = push(native, "topic")
    assert (done.returncode, "Changed, not confirmed fixed: leak (critical)" in done.stdout) == (0, True)


def test_drops_and_decisions_that_the_branch_has_committed(native):
    native.git("add", *put(native, CRITICAL, branch="topic"))
    native.commit({})
    native.git("checkout", "-q", "main")
    done = push(native, "topic")
    assert (done.returncode, follow(native, done.stdout)) == (1, 1)
    shell(native, "git checkout topic && git add .reviewgate && git commit -m Decide && git checkout main")
    assert push(native, "topic").returncode == 0


def test_an_unreadable_drop_or_plan_blocks_until_it_is_set_aside(native):
    native.write(f"{DROPS}/topic/it's bad.yaml", "findings: [")
    assert merge(native)["exit"] == 2
    native.write(f"{DROPS}/topic/_merged-1234567-20260101T000000Z.yaml", "<<<")
    done = push(native, "topic")
    assert (done.returncode, follow(Repo(native.root / "sub"), done.stdout)) == (1, 2)
    done = push(native, "topic")
    assert (done.returncode, "no reviews: not judged" in done.stdout) == (0, True)


def test_an_input_that_merge_could_not_read_blocks_until_the_next_merge(native):
    put(native, SIDES[0], branch="topic")
    merge(native, f"{DROPS}/topic", "missing.sarif")
    done = push(native, "topic")
    assert (done.returncode, follow(native, done.stdout), push(native, "topic").returncode) == (1, 1, 0)


def test_a_drop_that_only_the_configs_patterns_read_blocks_everywhere(app):
    app.write(CONFIG, {"patterns": {"own": r"(?P<severity>\w+) in (?P<file>\S+): (?P<message>.+)"}})
    app.write(f"{DROPS}/main/own.txt", "critical in app.py: it leaks\n")
    assert [app.run(*words).returncode for words in (["check"], ["hook", "staged"], ["merge"])] == [1, 1, 1]
    app.write("old.txt", "critical in app.py: it leaks\n")
    assert app.run("check", "old.txt", "--baseline", "old.txt").returncode == 0


def test_require_review(native):
    native.write("review.json", [])
    native.write(CONFIG, "require_reveiw: true")
    assert "require_review" in push(native, "topic").stdout
    native.write(CONFIG, "require_review: true")
    tip = native.git("rev-parse", "--short=7", "HEAD")
    native.git("checkout", "-q", "main")
    done = push(native, "topic")
    assert (done.returncode, follow(native, done.stdout.replace("FILE", "review.json"))) == (1, 1)
    assert len(list((native.root / DROPS / "topic").glob(f"NAME-{tip}-*"))) == 1
    done = push(native, "topic")
    assert (done.returncode, "0 commits old" in done.stdout) == (0, True)


def test_it_judges_nothing_else_and_its_commands_work_beside_what_only_ci_has(native):
    settings = {
        "inputs": ["*.json"],
        "require": ["codeql"],
        "base": "upstream/main",
        "baseline": "ci/old.json",
    }
    native.write(CONFIG, settings | {"reviewers": [{"name": "x", "command": "touch ran"}]})
    native.write("lint.json", sarif("ruff", *(result("F821", line) for line in range(1, 20))))
    native.write("same-id.json", drop("other", finding("leak", 90, severity="critical")))
    put(native, CRITICAL, branch="topic")
    done = push(native, "topic")
    assert (done.returncode, "F821" in done.stdout, follow(native, done.stdout)) == (1, False, 1)
    assert (push(native, "topic").returncode, (native.root / "ran").exists()) == (0, False)


@pytest.mark.parametrize("name", ["two words; $(x)", "--help", "1"])
def test_the_commands_work_whatever_a_finding_is_called(native, name):
    put(native, drop("x", SIDES[0]["findings"][0] | {"id": name, "severity": "P0"}), SIDES[1], branch="topic")
    done = push(native, "topic")
    assert (done.returncode, follow(native, done.stdout), push(native, "topic").returncode) == (1, 2, 0)


def test_with_no_reviews_no_library_is_loaded(native):
    native.write(CONFIG, "# require_review: true\nrequire: [ruff]\nrequire_review: false\n")
    native.write(f"{DROPS}/topic/deeper/bot.yaml", CRITICAL)
    native.git("branch", "other")
    output = shell(native, "PYTHONPROFILEIMPORTTIME=1 git push origin HEAD other").stdout
    loaded = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert (output.count("no reviews: not judged"), "reviewgate.cli.main" in loaded) == (2, True)
    assert not loaded & {"git", "msgspec", "yaml", "reviewgate.api", "reviewgate.engine"}


def test_pre_commit_with_a_root_commit_and_tracked_decisions(app, tmp_path):
    app.git("init", "-q", "--bare", tmp_path / "empty.git")
    app.git("remote", "add", "origin", tmp_path / "empty.git")
    app.commit({".reviewgate/decisions.yaml": "format_version: 1\ndecisions: []\n"})
    put(use_pre_commit(app, "reviewgate", "pre-push"), CRITICAL)
    done = push(app, "main")
    assert (done.returncode, follow(app, done.stdout)) == (1, 1)
    shell(app, done.stdout.partition("after deciding run: ")[2].splitlines()[0])
    assert push(app, "main").returncode == 0


def test_the_staged_hook_judges_the_index(app):
    put(use_pre_commit(app, "reviewgate-staged", "pre-commit"), CRITICAL)
    app.write("app.py", FIXED)
    assert "main: blocked" in shell(app, "git commit --allow-empty -m Unfixed").stdout
    assert shell(app, "git commit -a -m Fixed").returncode == 0


def test_pre_commit_accepts_the_manifest(app):
    assert shell(app, f"{sys.executable} -m pre_commit validate-manifest {MANIFEST}").returncode == 0


@pytest.mark.external
def test_pre_commit_builds_the_hook_from_our_repository(app):
    commit = Repo(ROOT).git("rev-parse", "HEAD")
    config = {"repos": [{"repo": str(ROOT), "rev": commit, "hooks": [{"id": "reviewgate"}]}]}
    with_remote(app).commit({".pre-commit-config.yaml": config})
    shell(app, "pre-commit install -t pre-push")
    put(app, CRITICAL, branch="topic")
    done = push(app, "topic")
    assert ("topic: blocked" in done.stdout, follow(app, done.stdout)) == (True, 1)
    assert push(app, "topic").returncode == 0


def test_a_passing_push_names_what_was_left_out(native):
    branch = "topic"
    put(native, drop("one", finding("leak", 5, severity="critical", code_quote="nonsense()")), branch=branch)
    native.write(f"{DROPS}/{branch}/notes.md", "Ask about the release.")
    done = push(native, branch)
    assert done.returncode == 0
    assert "never there: leak" in done.stdout
    assert "notes.md is no review" in done.stdout


def test_a_tag_is_judged_if_it_alone_brings_its_commits(native):
    put(native, CRITICAL, branch="topic")
    native.git("tag", "-a", "v1", "-m", "One")
    native.git("tag", "file", "HEAD:app.py")
    native.commit({"y.txt": "y"})
    native.git("checkout", "-q", "main")
    done = push(native, "--tags")
    assert (done.returncode, "topic: blocked" in done.stdout, pushed(native)) == (1, True, ["main"])
    native.git("checkout", "-q", "topic")
    native.commit({"app.py": FIXED})
    assert push(native, "--tags", "topic").returncode == 0


@pytest.mark.parametrize("more", ["", "require_review: false  # This takes the slow path.\n"])
@pytest.mark.parametrize("reviewers", ["[]", "\n  # Ours\n  - {name: lint, command: 'true'}"])
def test_an_unjudged_push_names_the_way_to_run_the_reviewers(native, reviewers, more):
    native.commit({".reviewgate/config.yaml": f"reviewers: {reviewers}\n{more}"})
    said = push(native, "topic").stdout
    assert ("not judged" in said, "hook install --run" in said) == (True, reviewers != "[]")
