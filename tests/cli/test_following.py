"""Reviews follow their commits through real pushes, and reach no other branch."""

import os
import time

import pytest

from reviewgate.api import Options, Project, check, write_files
from reviewgate.workflows.merge import merge as merge_here
from tests.support.loop import DROPS, LEAK, follow, merge, plans, push, read, shell, with_remote
from tests.support.repo import Repo
from tests.support.reviews import APP, drop, finding, result, sarif

BAD = "handle = open(name_of_the_report, mode_of_the_report)"
CODE = f"def load():\n    {BAD}\n"
QUOTED = finding("leak", None, LEAK, "critical", file="new.py", line_start=2, code_quote=BAD)
PLACELESS = finding("design", None, "The design cannot work", "critical")
OTHER = "echo other >other.txt; git add other.txt; git commit -qm Other"


def review(repo, *findings, folder=f"{DROPS}/topic", name="bot", **more):
    head = repo.git("rev-parse", "HEAD")
    return repo.write(f"{folder}/{name}.yaml", drop("bot", *findings, head_sha=head, **more))


def do(repo, line):
    done = shell(repo, f"set -e; {line}")
    assert done.returncode == 0, done.stdout


@pytest.fixture
def topic(app):
    """The branch `topic` has work of its own, and the hook is installed."""
    assert with_remote(app).run("hook", "install").returncode == 0
    app.git("fetch", "-q", "origin")
    app.write(".git/info/exclude", ".claude\n")
    app.commit({"new.py": CODE})
    return app


@pytest.mark.parametrize(
    ("events", "refspec"),
    [
        ("git branch -m next", "next"),
        ("git branch -m next; git reset -q --soft main; git commit -qm All", "HEAD:other"),
        (f"git checkout -q main; {OTHER}; git checkout -qb next topic; git rebase -q main", "next"),
        ("git checkout -qb next topic~; git branch -qD topic", "next"),
        ("git push -q --no-verify origin topic; git checkout -q main; git merge -q topic", "main"),
        (f"git checkout -q main; {OTHER}; git merge -q --no-edit topic; git branch -d topic", "main"),
        (
            "git checkout -q main; git merge -q --squash topic; git commit -qm All; git branch -D topic",
            "main",
        ),
        ("git checkout -q main; git cherry-pick topic; git reflog expire --expire=now --all", "main"),
        (f"git checkout -q --detach; {OTHER}", "HEAD:refs/heads/other"),
    ],
)
def test_a_review_follows_its_work(topic, events, refspec):
    review(topic, PLACELESS)
    do(topic, events)
    done = push(topic, refspec)
    assert (done.returncode, "design cannot work" in done.stdout) == (1, True), done.stdout
    assert [each.id for each in check(path=topic.root).findings] == ["design"]


@pytest.mark.parametrize(
    "events",
    [
        "git checkout -qb next main",
        "git checkout -q main; git branch -D topic; git checkout -qb topic",
        "git branch -m old; git checkout -qb topic main",
        "git checkout -q main; git merge topic; git push -q --no-verify origin main; git checkout -qb next",
    ],
)
def test_other_work_does_not_inherit_it(topic, events):
    review(topic, PLACELESS, QUOTED, score=1)
    do(topic, f"{events}; {OTHER}")
    done = push(topic, "HEAD")
    assert (done.returncode, "no reviews" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize(
    ("findings", "events", "status"),
    [
        ([QUOTED], OTHER, 0),
        ([QUOTED], "echo 'unrelated = 1' >new.py; git add new.py; git commit -qm Mine", 0),
        ([QUOTED], "git checkout -q topic -- new.py; git commit -qm Mine", 1),
        ([QUOTED, PLACELESS], OTHER, 1),
        ([QUOTED | {"file": "app.py", "code_quote": None}], OTHER, 1),
    ],
)
def test_one_shared_commit_brings_no_review_that_is_all_about_the_other_work(topic, findings, events, status):
    topic.commit({"new.py": CODE + "    return handle\n"})
    topic.commit({"version.txt": "2\n"})
    review(topic, *findings)
    do(topic, f"git checkout -qb next main; echo 2 >version.txt; git add .; git commit -qm Same; {events}")
    done = push(topic, "next")
    assert (done.returncode, "no reviews" in done.stdout) == (status, not status), done.stdout


def test_a_review_on_a_branch_with_no_commits_follows_a_squash(topic):
    do(topic, "git checkout -qb reviewer")
    review(topic, QUOTED, folder=f"{DROPS}/reviewer")
    do(topic, f"git checkout -qb next main; {OTHER}; git merge -q --squash reviewer; git commit -qm All")
    assert push(topic, "next").returncode == 1


@pytest.mark.parametrize("left", ["def load():\n    return 1\n", None])
def test_a_finding_that_quotes_removed_code_counts_until_it_is_back_and_reviewed(app, left):
    guarded = "def load():\n    require_login(current_user)\n    return 1\n"
    do(app, "git checkout -q main")
    app.commit({"new.py": guarded})
    do(app, "git checkout -qB topic")
    app.commit({"new.py": left})
    gone = QUOTED | {"code_quote": "require_login(current_user)"}
    review(app, gone, captured_at="2026-01-01T00:00:00Z")
    review(app, name="silent", captured_at="2026-01-02T00:00:00Z")
    assert [each.id for each in check(path=app.root).findings] == ["leak"]
    app.commit({"new.py": guarded})
    review(app, name="again", captured_at="2026-01-03T00:00:00Z")
    assert not check(path=app.root).findings


def test_a_name_that_is_used_again_after_its_work_was_published(topic):
    os.utime(review(topic, PLACELESS), (time.time() - 5,) * 2)
    do(topic, "git checkout -q main; git merge -q topic; git push -q --no-verify origin main")
    do(topic, f"git branch -d topic; git checkout -qb topic; {OTHER}")
    done = push(topic, "topic")
    assert (done.returncode, "older than the branch" in done.stdout) == (0, True)


@pytest.mark.parametrize("captured", [False, True])
def test_a_review_of_uncommitted_work_follows_the_work_and_not_the_base(topic, captured):
    do(topic, f"git checkout -q main; {OTHER}; git checkout -qb first")
    topic.write("new.py", CODE)
    if captured:
        topic.write("../review.yaml", drop("bot", QUOTED, PLACELESS))
        assert topic.run("capture", "../review.yaml").returncode == 0
    else:
        review(topic, QUOTED, PLACELESS, folder=f"{DROPS}/first")
    do(topic, "git checkout -qb sibling main; git commit -q --allow-empty -m Sibling")
    assert push(topic, "sibling").returncode == 0
    do(topic, "git checkout -qb second main; git add new.py; git commit -qm Work")
    assert push(topic, "second").returncode == 1


def test_a_drop_in_a_subfolder_and_prose_that_is_not_read(topic):
    topic.write(f"sub/{DROPS}/topic/notes.md", "Ask about the release.")
    assert "notes.md is no review" in push(topic, "--dry-run", "topic").stdout
    path = review(topic, QUOTED, folder=f"sub/{DROPS}/topic")
    assert (push(topic, "topic").returncode, merge(topic)["exit"], path.exists()) == (1, 1, False)


def test_a_capture_outlives_its_worktree(topic, tmp_path):
    do(topic, f"git checkout -q main; git worktree add -q {tmp_path / 'linked'} topic")
    path = topic.write("../review.yaml", drop("bot", QUOTED))
    assert Repo(tmp_path / "linked").run("capture", path).returncode == 0
    topic.git("worktree", "remove", tmp_path / "linked")
    done = push(topic, "topic")
    assert (done.returncode, follow(topic, done.stdout), push(topic, "topic").returncode) == (1, 1, 0)


def test_merge_leaves_another_branch_its_drops_and_fresh_leaves_its_plan_behind(topic):
    review(topic, PLACELESS)
    merge(topic)
    shared = review(topic, QUOTED | {"severity": "low"}, name="second")
    do(topic, "git checkout -qb next")
    assert (len(merge(topic)["ledger"]), len(check(path=topic.root).ledger), shared.exists()) == (2, 2, True)
    assert merge(topic, "--fresh")["exit"] == push(topic, "next").returncode == 0
    assert push(topic, "topic").returncode == 1


def test_strict_requires_a_review_of_the_pushed_code(topic):
    topic.commit({".reviewgate/config.yaml": "policy: strict\nrequire_review: true\n"})
    review(topic)
    topic.commit({".reviewgate/decisions.yaml": "format_version: 1\ndecisions: []\n"})
    assert push(topic, "topic").returncode == 0
    topic.commit({"new.py": CODE + "more()\n"})
    topic.write("new.py", "uncommitted()\n")
    path = topic.write("../clean.json", [])
    assert topic.run("capture", path).returncode == 0
    done = push(topic, "topic")
    assert (done.returncode, "no review is of the pushed code" in done.stdout) == (1, True)
    assert follow(topic, done.stdout.replace("FILE", str(path))) == 1
    assert push(topic, "topic").returncode == 0


def test_a_config_that_a_sparse_checkout_hides_still_requires_a_review(topic):
    topic.commit({".reviewgate/config.yaml": "require_review: true\n"})
    topic.git("sparse-checkout", "set", "sub")
    assert push(topic, "topic").returncode == 1


def test_plans_do_not_grow_with_the_rounds_and_a_reverted_fix_counts_again(app):
    sizes = []
    for day in range(1, 7):
        found = [finding("again", 10, "Division by zero")] + [finding("leak", 90, LEAK, "critical")] * (
            day == 1
        )
        review(app, *found, folder=f"{DROPS}/main", captured_at=f"2026-01-0{day}T00:00:00Z")
        with Project(app.root) as project:
            merge_here(project)
        record = read(plans(app)[-1])["record"]
        sizes.append((len(record["runs"]), sum(map(len, record["sightings"]))))
        app.commit({"app.py": APP.replace("compute(90)", "safely(90)") + f"day = {day}\n"})
    assert (sizes[1:], check(path=app.root).exit_status) == ([(2, 2)] * 5, 0)
    app.commit({"app.py": APP})
    assert check(path=app.root).exit_status == 1


def test_the_plan_marks_what_is_unanchored_and_lists_merged_fixes(app):
    review(app, PLACELESS, finding("a", 10, LEAK, fix="Close it"), folder=f"{DROPS}/main")
    app.write(f"{DROPS}/main/two.yaml", drop("two", finding("b", 10, LEAK, fix="Use a with block")))
    merge(app)
    shown = [each for wave in read(plans(app)[0])["waves"] for each in wave["findings"]]
    assert [(each["status"], each["suggested_fixes"]) for each in shown] == [
        ("unanchored", []),
        ("verified", ["Close it", "Use a with block"]),
    ]


@pytest.mark.parametrize(
    "named", ["reports", "'reports/**/*'", "reports/*", "reports/*.sarif reports/job", ""]
)
def test_the_out_folder_does_not_feed_back(app, named):
    app.write(".reviewgate/config.yaml", "inputs: [reports]")
    job = app.write("../job.sarif", sarif("other", result("X1", 10)))
    write_files(check([job], path=app.root), app.root / "reports/job")
    app.write("reports/ruff.sarif", sarif("ruff", result("F821", 90)))
    write_files(check(path=app.root), app.root / "reports")
    app.write("reports/ruff.sarif", sarif("ruff"))
    shell(app, f"reviewgate check {named} --out reports")
    again = check(["reports/reviewgate.json"], path=app.root, options=Options(out="reports"))
    assert ({each.survivor.member.rule_id for each in again.findings}, again.complete) == ({"X1"}, True)


def test_a_drop_that_was_moved_into_a_new_branchs_folder_counts(app):
    app.git("checkout", "-q", "-b", "topic")
    os.utime(review(app, PLACELESS), (time.time() - 60,) * 2)
    assert check(path=app.root).exit_status == 1


def test_a_nested_checkout_keeps_its_drops_to_itself(app):
    review(app, folder=f"{DROPS}/main")
    review(app, PLACELESS, folder=f"untracked/{DROPS}/main")
    assert check(path=app.root).exit_status == 1
    Repo.create(app.root / "untracked")
    assert check(path=app.root).exit_status == 0


def test_a_misquote_in_a_child_s_review_counts_on_the_parent_and_is_not_called_diverged(topic):
    topic.git("checkout", "-qb", "child")
    topic.commit({"more.py": "more = 1\n"})
    review(topic, QUOTED | {"code_quote": f"{QUOTED['code_quote']} or it"}, folder=f"{DROPS}/child")
    done = topic.run("check", "--policy", "strict", "--branch", "topic", "--against", "topic")
    assert (done.returncode, "diverged" in done.stderr, "builds on" in done.stdout) == (1, False, True)


@pytest.mark.parametrize(("own", "status"), [([QUOTED], 1), ([], 0)])
def test_a_parent_branch_has_what_its_child_s_review_finds_in_its_code(topic, own, status):
    topic.git("checkout", "-qb", "child")
    topic.commit({"new.py": f"{CODE}    return eval(handle)\n"})
    later = QUOTED | {"id": "later", "line_start": 3, "code_quote": "return eval(handle)"}
    review(topic, *own, later, PLACELESS, folder=f"{DROPS}/child", score=1)
    done = push(topic, "topic")
    assert (done.returncode, "no reviews" in done.stdout) == (status, not status), done.stdout
    assert follow(topic, done.stdout) == status
    assert push(topic, "topic").returncode == 0
    assert push(topic, "child").returncode == 1
