import json
import re
import shlex
import sys

import pytest
import yaml

from tests.support.loop import (
    CRITICAL,
    DROPS,
    LEAK,
    SIDES,
    follow,
    merge,
    on_terminal,
    plans,
    put,
    read,
    shell,
)
from tests.support.repo import Repo
from tests.support.reviews import APP, dispositions, drop, finding, result, sarif, save
from tests.support.shared import ROOT

GONE = finding("gone", 70, code_quote="never_written()", severity="P1", bench="x")


def test_the_plan_has_its_layout_and_holds_the_drops(app):
    twin = drop("z", finding("twin", 51, LEAK), GONE, finding("vague"), notes="1.10", target_args="src")
    texts = [path.read_text() for path in put(app, *SIDES, CRITICAL, twin)]
    head = app.commit({"app.py": "# new\n" * 3 + APP})
    before = app.check()
    done = app.run("merge")
    (path,) = (app.root / DROPS / "main").iterdir()
    plan = read(path)
    assert done.returncode == 1
    assert re.fullmatch(rf"_merged-{head[:7]}-\d{{8}}T\d{{6}}Z\.yaml", path.name)
    assert " ".join(plan) == (
        "format_version sequence merged_at merged_from_head branch sources summary stale_findings conflicts "
        "overlaps waves slots drops record"
    )
    assert [plan[key] for key in ("format_version", "sequence", "merged_from_head")] == [1, 1, head]
    assert list(plan["sources"][-1].items()) == [
        *(("source_slug", "z"), ("head_sha", app.git("rev-parse", "HEAD~")), ("target_args", "src")),
        *(("captured_at", None), ("findings_total", 3), ("findings_verified", 1), ("findings_stale", 1)),
    ]
    assert list(plan["summary"].items())[:7] == [
        *(("total_raw_findings", 6), ("verified", 4), ("stale", 1), ("unanchored", 1)),
        *(("after_dedup", 4), ("conflicts", 1), ("waves", 2)),
    ]
    assert plan["stale_findings"][0]["original"].items() >= GONE.items()
    assert " ".join(plan["conflicts"][0]).startswith("region finding_a finding_b nature summary resolution")
    assert [plan["conflicts"][0][key] for key in ("region", "resolution")] == ["app.py:13-13", None]
    first = {each["id"]: each for each in plan["waves"][0]["findings"]}
    assert "vague" in first
    assert [first["leak"][key] for key in ("line_start", "drift_lines", "merged_from", "sources")] == [
        *(53, 3, ["leak", "twin"], ["bot", "z"])
    ]
    assert sorted(each["content"] for each in plan["drops"]) == sorted(texts)
    for after in (app.check(), app.check(path)):
        assert (after["ledger"], after["findings"]) == (before["ledger"], before["findings"])
    for said in ("Sources: bot (1)", "Merges: leak + twin", "Conflicts: C-", "Waves: wave 1", "1 commit ago"):
        assert said in done.stdout
    assert follow(app, done.stdout) == 2
    assert app.check()["exit"] == 0


def test_a_plan_is_written_when_all_is_stale_and_none_when_there_is_nothing(app):
    assert (app.run("merge").returncode, plans(app)) == (2, [])
    put(app, drop("z", GONE))
    assert merge(app)["verdict"] == "PASS"
    assert [read(path)["waves"] for path in plans(app)] == [[]]


def test_drops_are_verified_again_from_their_original_place(app):
    put(app, CRITICAL)
    app.commit({"app.py": APP.replace("value_50 = compute(50)\n", "")})
    assert dispositions(merge(app)) == {"leak": "stale"}
    app.commit({"app.py": "# new\n" * 5 + APP})
    put(app, SIDES[0])
    assert [(each["id"], each["drift_lines"]) for each in merge(app)["findings"]] == [("leak", 5), ("a", 5)]
    assert [read(path)["sequence"] for path in plans(app)] == [1, 2]


def test_other_inputs_last_until_the_next_merge_and_fresh_leaves_the_plan_out(app):
    put(app, CRITICAL)
    merge(app)
    names = save(app, sarif("ruff", result("F821", 90)))
    assert len(merge(app, *names)["ledger"]) == len(app.check()["ledger"]) == 2
    assert dispositions(merge(app)) == {"leak": "kept"}
    assert [row["source"] for row in merge(app, *names, "--fresh")["ledger"]] == ["ruff"]
    assert (len(plans(app)), (app.root / names[0]).exists()) == (4, True)
    merge(app)
    assert "nothing to judge" in app.run("check").stderr


def test_a_configured_input_is_read_afresh_and_not_from_the_plan(app):
    app.write(".reviewgate/config.yaml", "inputs: ['*.sarif']")
    app.write("lint.sarif", sarif("ruff", result("F821", 90)))
    assert len(merge(app)["findings"]) == 1
    app.write("lint.sarif", sarif("ruff"))
    assert app.check()["ledger"] == []


@pytest.mark.parametrize(
    ("text", "left"), [("b", ["b"]), ("both", ["a", "b"]), ("Neither", []), ("Ask the owner", ["a", "b"])]
)
def test_a_resolution_written_by_hand_holds(app, text, left):
    put(app, *SIDES)
    assert merge(app)["exit"] == 1
    (path,) = plans(app)
    path.write_text(path.read_text().replace("resolution: null", f"resolution: {text}"))
    app.commit({"app.py": "# new\n" * 30 + APP})
    for report in (merge(app), app.check()):
        assert ([each["id"] for each in report["findings"]], report["exit"]) == (left, 0)


def test_a_resolution_can_be_changed_or_taken_back_and_waves_are_output_only(app):
    put(app, *SIDES)
    merge(app)
    for resolution, left, status in (("a", ["a"], 0), ("b", ["b"], 0), (None, ["a", "b"], 1)):
        path = plans(app)[-1]
        plan = read(path) | {"waves": []}
        plan["conflicts"][0]["resolution"] = resolution
        path.write_text(yaml.safe_dump(plan))
        report = merge(app)
        assert ([each["id"] for each in report["findings"]], report["exit"]) == (left, status)


def test_a_diverged_drop_needs_consent_once(app):
    (path,) = put(app, CRITICAL)
    app.git("commit", "-q", "--amend", "-m", "Other")
    done = app.run("merge")
    assert (done.returncode, "--allow-diverged" in done.stderr) == (2, True)
    status, screen = on_terminal(app, "\n", "merge")
    assert (status, "Merge anyway?" in screen, path.exists(), plans(app)) == (2, True, True, [])
    assert on_terminal(app, "y\n", "merge")[0] == merge(app)["exit"] == 1
    put(app, SIDES[0])
    app.git("commit", "-q", "--amend", "-m", "Third")
    assert dispositions(merge(app, "--allow-diverged")) == {"a": "kept", "leak": "kept"}


def test_a_shallow_clone_says_unknown(app, tmp_path):
    old = app.git("rev-parse", "HEAD")
    app.commit({"x.txt": "x"})
    app.git("clone", "-q", "--depth", "1", app.root.as_uri(), tmp_path / "shallow")
    clone = Repo(tmp_path / "shallow")
    put(clone, CRITICAL | {"head_sha": old})
    done = clone.run("merge")
    assert (done.returncode, "unknown" in done.stderr, "diverged" in done.stderr) == (2, True, False)
    clone.git("fetch", "-q", "--unshallow")
    assert merge(clone)["exit"] == 1


def test_a_plan_older_than_its_branch_is_left_out(app):
    app.git("checkout", "-q", "-b", "topic")
    put(app, CRITICAL, branch="topic")
    merge(app)
    shell(
        app,
        "git checkout main; git branch -D topic; GIT_COMMITTER_DATE='2099-01-01 12:00' git checkout -b topic",
    )
    put(app, SIDES[0], branch="topic")
    done = app.run("merge")
    assert (done.returncode, "older than the branch" in " ".join(done.stdout.split())) == (0, True)
    assert [read(path)["sequence"] for path in plans(app, "topic")] == [1, 2]


def test_a_plan_from_before_the_first_commit_stays(repo):
    repo.write("app.py", APP)
    repo.write(f"{DROPS}/main/bot.yaml", CRITICAL)
    merge(repo)
    shell(repo, "git add app.py; GIT_COMMITTER_DATE='2099-01-01 12:00' git commit -m First")
    assert repo.check()["exit"] == 1


def test_a_later_review_supersedes_only_what_it_repeats_or_saw_change(app):
    def review(day, *findings, **more):
        put(app, drop("bot", *findings, captured_at=f"2026-01-0{day}T00:00:00Z", **more))
        return dispositions(merge(app))

    review(1, finding("old", 50, LEAK), finding("forgotten", 90, "Division by zero"))
    assert review(2, finding("new", 50, LEAK)) == {"old": "superseded", "new": "kept", "forgotten": "kept"}
    app.commit({"app.py": APP + "guard()\n"})
    assert review(3, target_args="docs")["forgotten"] == "kept"
    assert set(review(4).values()) == {"superseded"}


def test_an_unreadable_or_incomplete_drop_stays_and_is_not_doubled(app):
    partly, good = put(app, drop("partly", finding("a", 10), "oops"), CRITICAL)
    bad = app.write(f"{DROPS}/main/bad.yaml", "findings: [")
    other = app.write(f"{DROPS}/main/sub/bot.yaml", CRITICAL)
    assert (merge(app)["exit"], merge(app, "--allow-partial")["exit"]) == (2, 1)
    assert [path.exists() for path in (partly, good, bad, other)] == [True, False, True, True]
    bad.unlink()
    put(app, drop("partly", finding("a", 10), finding("b", 30)))
    report = app.check()
    assert (sorted(dispositions(report)), report["complete"]) == (["a", "b", "leak"], True)


def test_a_registry_among_the_drops_stays(app):
    put(app, CRITICAL)
    registry = {"perspectives": [{"name": "bot", "weight": 1}], "quality_gates": {"PASS": {"max_major": 0}}}
    path = app.write(f"{DROPS}/main/review-registry.json", registry)
    assert (merge(app)["complete"], path.exists()) == (True, True)


def test_a_damaged_plan_is_never_buried(app):
    put(app, CRITICAL)
    merge(app)
    (path,) = plans(app)
    path.write_text(path.read_text()[:-300])
    put(app, SIDES[0])
    done = app.run("merge")
    assert (done.returncode, "--fresh" in done.stderr, app.check()["exit"]) == (2, True, 2)
    assert merge(app, "--fresh")["exit"] == app.check()["exit"] == 0
    assert path.exists()


def test_the_first_format_still_opens_and_a_newer_one_is_refused(app):
    frozen = (ROOT / "fixtures/frozen/plan-v1.yaml").read_text()
    path = app.write(f"{DROPS}/main/_merged-0000000-20260101T000000Z.yaml", frozen)
    assert dispositions(app.check()) == {"a": "kept", "b": "dismissed", "leak": "kept", "gone": "stale"}
    path.write_text(frozen.replace("\nformat_version: 1", "\nformat_version: 2"))
    for command in ("check", "merge"):
        done = app.run(command)
        assert (done.returncode, "Upgrade reviewgate" in done.stderr) == (2, True)
    assert plans(app) == [path]


def test_a_models_ruling_stays_in_the_plan_for_the_hook(app, tmp_path):
    put(app, SIDES[0], drop("y", finding("b", 10, "No record of calls", fix="Log the argument")))
    answer = json.dumps({"ruling": "conflict", "reason": "No call is left to log"})
    agent = shlex.join([sys.executable, "-c", f"import sys; sys.stdin.read(); print({answer!r})"])
    assert (app.run("merge", "--arbitrate").returncode, plans(app)) == (2, [])
    assert merge(app, "--arbitrate", "--agent", agent)["exit"] == merge(app)["exit"] == 1
    done = app.run("hook", "pre-push", env={"PRE_COMMIT_LOCAL_BRANCH": "refs/heads/main"})
    assert (done.returncode, "model" in done.stdout, "No call is left" in done.stdout) == (1, True, True)
    assert (follow(app, done.stdout), app.check()["exit"]) == (1, 0)


def test_from_a_subfolder_of_a_linked_worktree(app, tmp_path):
    app.commit({"sub/x.txt": "x"})
    app.git("worktree", "add", "-q", "-b", "topic", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    paths = put(app, CRITICAL, branch="topic") + put(linked, SIDES[0], branch="topic")
    assert len(merge(linked, cwd="sub")["findings"]) == 2
    assert ([path.exists() for path in paths], len(plans(app, "topic"))) == ([False, False], 1)


def test_it_takes_the_options_of_check(app):
    app.write("lint.sarif", sarif("ruff", *(result("F821", line) for line in (10, 20, 30, 90))))
    app.write(
        "old.json", app.run("check", *save(app, sarif("ruff", result("F821", 10))), "--format", "json").stdout
    )
    app.write("registry.json", {"perspectives": [], "quality_gates": {"PASS": {"max_major": 1}}})
    app.write("app.py", re.sub(r"(compute\([123]0\))", r"\1  # edited", APP))
    app.commit({"strict.yaml": "fail_on: conditional"})
    flags = shlex.split(
        "lint.sarif --against worktree --base HEAD --baseline old.json --registry registry.json --out out "
        "--max-results 1 --config strict.yaml --config-from HEAD --decisions-from HEAD --branch topic"
    )
    report = merge(app, *flags)
    assert ([each["line_start"] for each in report["findings"]], report["exit"]) == ([20, 30], 1)
    assert len(json.loads((app.root / "out/reviewgate.sarif").read_text())["runs"][0]["results"]) == 1
    assert (merge(app, *flags, "--fail-on", "never")["exit"], len(plans(app, "topic"))) == (0, 2)
    assert app.check(*flags, "--fresh")["findings"] == report["findings"]


def test_a_fork_cannot_settle_its_conflict_through_a_plan(app):
    put(app, *SIDES)
    merge(app)
    (path,) = plans(app)
    path.write_text(path.read_text().replace("resolution: null", "resolution: neither"))
    assert (
        merge(app, "--decisions-from", "HEAD")["exit"] == app.check("--decisions-from", "HEAD")["exit"] == 1
    )
    assert (app.check()["exit"], app.run("check", "--fresh").returncode) == (0, 2)
