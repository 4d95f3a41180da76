"""`fixed`, what `resolve` may not hide, and the stored forms of both."""

import json
import os
import time

import msgspec
import pytest
import yaml

import reviewgate
from reviewgate.api import Project
from reviewgate.store.decisions import parse_decisions
from reviewgate.workflows import decide
from tests.support.loop import DROPS, LEAK, SIDES, merge, plans, put
from tests.support.reviews import APP, as_json, dispositions, drop, finding, judge, result, sarif, save
from tests.support.shared import ROOT

FILE = ".reviewgate/decisions.yaml"
FROZEN = ROOT / "fixtures/frozen"
CRITICAL = finding("a", 10, LEAK, "critical")
REWORDED = finding("b", 10, "Leak: this file handle is not closed", "critical")
DAY = "2026-01-0{}T00:00:00Z".format


def record(repo, verb, names, name, *words):
    with Project(repo.root) as project:
        return verb(project, decide.report_for(project, names), name, *words, "The caller does it").decision


def check(repo, *names):
    return as_json(reviewgate.check(names, path=repo.root))


def sides(first, second):
    return [
        each | {"findings": [each["findings"][0] | {"severity": s}]}
        for each, s in zip(SIDES, (first, second), strict=True)
    ]


def fixes(report):
    return {each["id"]: len(each["suggested_fix"]) for each in report["findings"]}


@pytest.mark.parametrize("stamp", [{}, {"captured_at": DAY(2)}])
def test_fixed_holds_for_its_review_also_in_a_plan_and_a_report(app, stamp):
    put(app, drop("x", CRITICAL, **stamp))
    assert app.run("fixed", "a", "--reason", "The caller closes it").returncode == 0
    app.commit({"app.py": "# moved\n" + APP})
    app.write("report.json", check(app))
    assert dispositions(merge(app)) == {"a": "dismissed"}
    assert dispositions(check(app)) == dispositions(check(app, "report.json")) == {"a": "dismissed"}


@pytest.mark.parametrize(
    ("stamp", "again", "verdict"),
    [
        ({"captured_at": DAY(2)}, drop("x", CRITICAL, captured_at=DAY(3)), "FAIL"),
        ({"captured_at": DAY(2)}, drop("y", REWORDED, captured_at=DAY(3)), "FAIL"),
        ({"captured_at": DAY(2)}, drop("y", REWORDED), "FAIL"),
        ({"captured_at": DAY(2)}, drop("y", REWORDED | {"severity": "low"}, captured_at=DAY(3)), "FAIL"),
        ({"captured_at": DAY(2)}, drop("y", REWORDED, captured_at=DAY(1)), "PASS"),
        ({"captured_at": DAY(2)}, drop("x", finding("c", 90), captured_at=DAY(3)), "PASS"),
        ({"captured_at": "2999-01-01"}, drop("y", REWORDED, captured_at="2998-01-01"), "FAIL"),
        ({}, drop("x", REWORDED), "FAIL"),
        ({}, drop("x", CRITICAL, finding("c", 90)), "FAIL"),
    ],
)
def test_fixed_lapses_when_a_later_review_repeats_the_finding(app, stamp, again, verdict):
    first = drop("x", CRITICAL, **stamp)
    record(app, decide.fixed, save(app, first), "a")
    assert [judge(app, first)["verdict"], judge(app, first, again)["verdict"]] == ["PASS", verdict]


def test_a_linter_that_runs_again_lapses_it_though_its_report_is_the_same(app):
    (name,) = save(app, sarif("ruff", result("S101", 10)))
    record(app, decide.fixed, [name], check(app, name)["findings"][0]["id"])
    assert check(app, name)["findings"] == []
    os.utime(app.root / name, (time.time() + 1,) * 2)
    assert len(check(app, name)["findings"]) == 1
    app.git("add", name)
    app.commit({})
    assert check(app, name)["findings"] == []


@pytest.mark.parametrize("config", [{}, {"recheck": "high"}])
def test_fixed_confirms_a_finding_whose_code_changed(app, config):
    names = save(app, drop("x", CRITICAL, head_sha=app.git("rev-parse", "HEAD")))
    app.write(".reviewgate/config.yaml", config)
    app.commit({"app.py": APP.replace("value_10 = compute(10)", "other = thing()")})
    assert dispositions(check(app, *names)) == {"a": "kept" if config else "stale"}
    record(app, decide.fixed, names, "a")
    report = reviewgate.check(names, path=app.root)
    assert (dispositions(as_json(report)), report.unconfirmed) == ({"a": "dismissed"}, ())


@pytest.mark.parametrize("carrier", ["report", "captured drop"])
def test_no_input_can_call_a_finding_fixed(app, carrier):
    names = save(app, drop("x", CRITICAL, captured_at=DAY(1)), drop("y", REWORDED, captured_at=DAY(1)))
    decision = msgspec.to_builtins(record(app, decide.fixed, names, "a"))
    (app.root / FILE).unlink()
    if carrier == "report":
        data = check(app, *names)
        data["record"]["rulings"] = [decision]
    else:
        data = yaml.safe_load((FROZEN / "captured-drop-v1.yaml").read_text())
        data["origin"] = json.dumps(json.loads(data["origin"]) | {"rulings": [decision]})
    app.write("carrier.json", data)
    report = check(app, "carrier.json", *names)
    assert (report["complete"], report["verdict"]) == (True, "FAIL")


@pytest.mark.parametrize(
    ("severities", "keep", "left", "version"),
    [
        (("critical", "medium"), "b", {"a": 0, "b": 1}, 1),
        (("high", "medium"), "a", {"a": 1}, 1),
        (("high", "critical"), "neither", {"a": 0, "b": 0}, 1),
        (("medium", "high"), "neither", {"b": 0}, 2),
    ],
)
def test_a_rejected_serious_side_loses_only_its_fix(app, severities, keep, left, version):
    put(app, *sides(*severities))
    record(app, decide.resolve, [], check(app)["conflicts"][0]["id"], keep)
    assert (fixes(check(app)), check(app)["summary"]["unresolved_conflicts"]) == (left, 0)
    assert yaml.safe_load((app.root / FILE).read_text())["format_version"] == version

    (app.root / FILE).unlink()
    merge(app)
    (plan,) = plans(app)
    plan.write_text(plan.read_text().replace("resolution: null", f"resolution: {keep}", 1))
    assert fixes(merge(app)) == fixes(check(app)) == left


@pytest.mark.parametrize(
    ("keep", "reason", "message"),
    [
        ("a", "WHY", "placeholder"),
        ("a", " <why> ", "placeholder"),
        ("SIDE", "WHY", "Keep a, b, both or neither"),
    ],
)
def test_placeholders_are_refused(app, keep, reason, message):
    with Project(app.root) as project:
        report = decide.report_for(project, save(app, *SIDES))
        with pytest.raises(reviewgate.ReviewgateError, match=message):
            decide.resolve(project, report, report.conflicts[0].id, keep, reason)
    assert not (app.root / FILE).exists()


@pytest.mark.parametrize("file_exists", [False, True])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_branches_with_different_format_versions_merge(app, file_exists, order):
    names = save(app, drop("x", *(finding(name, 10 + 30 * n) for n, name in enumerate("abcd"))))
    if file_exists:
        record(app, decide.dismiss, names, "c")
        app.git("add", ".reviewgate")
    start = app.commit({})
    for name in order:
        app.git("checkout", "-q", "-b", name, start)
        record(app, decide.fixed if name == "a" else decide.dismiss, names, name)
        app.git("add", ".reviewgate")
        app.commit({})
    app.git("merge", "-q", order[0])
    assert set(fixes(check(app, *names))) == ({"d"} if file_exists else {"c", "d"})
    record(app, decide.dismiss, names, "d")
    stored = yaml.safe_load((app.root / FILE).read_text())
    assert (stored["format_version"], len(stored["decisions"])) == (2, 3 + file_exists)


def test_the_second_decisions_format_opens(app):
    app.write(FILE, (FROZEN / "decisions-v2.yaml").read_bytes())
    report = judge(app, *sides("medium", "high"), drop("z", finding("c", 50, LEAK, "critical")))
    assert dispositions(report) == {"a": "dismissed", "b": "kept", "c": "dismissed"}
    assert all(
        mark.around for each in parse_decisions((app.root / FILE).read_bytes(), "") for mark in each.members
    )


def test_a_serious_side_that_the_first_release_rejected_stays_dismissed(app):
    app.write(
        FILE, (FROZEN / "decisions-v1.yaml").read_text().replace("severity: medium", "severity: critical")
    )
    assert dispositions(judge(app, *sides("critical", "critical"))) == {"a": "kept", "b": "dismissed"}


def test_so_does_one_that_a_plan_of_the_first_release_rejects(app):
    plan = (FROZEN / "plan-v1-resolved.yaml").read_bytes()
    app.write(f"{DROPS}/main/_merged-0000000-20260101T000000Z.yaml", plan)
    assert dispositions(merge(app)) == dispositions(check(app)) == {"a": "kept", "b": "dismissed"}


def test_a_captured_drop_of_the_first_release_opens_whole(app):
    app.write("drop.yaml", (FROZEN / "captured-drop-v1.yaml").read_bytes())
    report = check(app, "drop.yaml")
    found = [
        (each["rule_id"], each["line_start"], each["severity"], each["status"]) for each in report["findings"]
    ]
    assert (found, report["complete"]) == (
        [("S101", 30, "low", "verified"), ("E501", 60, "low", "verified")],
        True,
    )
    # Ruff calls everything an error, so its findings are graded by rule. The stored grade is still read.
    assert report["findings"][0]["calibration"].startswith("high to low")


def test_fixed_holds_only_while_the_code_has_its_fix(app):
    put(app, drop("x", CRITICAL, head_sha=app.git("rev-parse", "HEAD")))
    mended = APP.replace("compute(10)", "safe(10)")
    app.write("app.py", mended)
    record(app, decide.fixed, [], "a")
    assert check(app)["verdict"] == "FAIL"
    app.commit({"app.py": mended})
    assert check(app)["verdict"] == "PASS"
    app.commit({"app.py": APP})
    assert "was taken back" in app.run("check").stdout


@pytest.mark.parametrize("policy", ["standard", "strict"])
def test_a_silent_review_does_not_keep_fixed_in_force_after_a_revert(app, policy):
    app.commit({".reviewgate/config.yaml": f"policy: {policy}\n"})
    put(app, drop("x", CRITICAL, captured_at=DAY(1)))
    app.commit({"app.py": APP.replace("compute(10)", "safe(10)")})
    record(app, decide.fixed, [], "a")
    assert check(app)["verdict"] == "PASS"
    later = drop("x", captured_at=DAY(2), head_sha=app.git("rev-parse", "HEAD"))
    app.write(f"{DROPS}/main/later.yaml", later)
    assert check(app)["verdict"] == "PASS"
    app.commit({"app.py": APP})
    assert check(app)["verdict"] == "FAIL"


def test_undo_takes_the_id_that_a_finding_had_before_its_file_was_renamed(app):
    put(app, drop("x", CRITICAL | {"id": None}, head_sha=app.git("rev-parse", "HEAD")))
    name = check(app)["findings"][0]["id"]
    record(app, decide.dismiss, [], name)
    app.commit({"app.py": None, "new.py": APP})
    assert (app.run("undo", name).returncode, check(app)["verdict"]) == (0, "FAIL")


GUARDED = {"app.py": APP.replace("value_10 =", "guard()\nvalue_10 =")}
CALLER = {"caller.py": "guard()\nrun()\n"}


def reviewed(app):
    head = app.commit({"caller.py": "run()\n"})
    return head, save(app, drop("x", CRITICAL, head_sha=head, captured_at=DAY(1)))


@pytest.mark.parametrize("fix", [GUARDED, CALLER])
@pytest.mark.parametrize("committed", [True, False])
def test_fixed_needs_a_fix_that_left_the_quoted_code_in_place(app, fix, committed):
    head, names = reviewed(app)
    for path, text in fix.items():
        app.write(path, text)
    if committed:
        app.commit(fix)
    record(app, decide.fixed, names, "a")
    verdicts = [check(app, *names)["verdict"]]
    app.commit(fix | {"more.py": "more = 1\n"})
    verdicts.append(check(app, *names)["verdict"])
    app.commit({path: app.git("show", f"{head}:{path}") + "\n" for path in fix})
    verdicts.append(check(app, *names)["verdict"])
    assert verdicts == ["PASS" if committed else "FAIL", "PASS", "FAIL"]


def test_code_that_is_added_elsewhere_takes_no_fix_back(app):
    _, names = reviewed(app)
    app.commit(GUARDED)
    record(app, decide.fixed, names, "a")
    app.commit({"app.py": GUARDED["app.py"] + "more = 1\nvalue_9 = compute(9)\nvalue_10 = compute(10)\n"})
    assert check(app, *names)["verdict"] == "PASS"


def test_a_fix_lower_in_a_stack_holds_for_the_reviewed_branch_above_it(app):
    _, names = reviewed(app)
    app.git("reset", "-q", "--hard", "HEAD~")
    app.commit(GUARDED)
    record(app, decide.fixed, names, "a")
    app.commit({"caller.py": "run()\n"})
    assert check(app, *names)["verdict"] == "PASS"
    app.commit({"app.py": APP})
    assert check(app, *names)["verdict"] == "FAIL"


LOAD = "def load(path):\n    size = 1\n    data = fetch(path)\n    return data\n"
CHECKED = LOAD.replace("    data =", "    check(path)\n    data =")


def review_load(repo, others):
    head = repo.commit({"load.py": LOAD, **others})
    found = finding("a", None, LEAK, "critical", file="load.py", line_start=3, code_quote="fetch(path)")
    return save(repo, drop("x", found, head_sha=head, captured_at=DAY(1)))


@pytest.mark.parametrize(
    ("path", "old", "new", "verdict"),
    [
        ("other.py", "limit = 1\n", "limit = 2\n", "PASS"),
        ("scratch.py", None, "limit = 2\n", "PASS"),
        ("load.py", CHECKED, CHECKED.replace("    size", "    print(path)\n    size"), "PASS"),
        ("caller.py", "one()\ntwo()\nload(a)\n", "guard()\none()\ntwo()\nload(a)\n", "FAIL"),
        ("callee.py", "def fetch(a):\n    one()\n", "def fetch(a):\n    two()\n", "FAIL"),
        ("names.py", "path = None\n", "path = 'a'\n", "FAIL"),
        ("settings.ini", "limit = 1\n", "limit = 2\n", "FAIL"),
    ],
)
def test_beside_a_fix_in_place_only_related_edits_have_to_stay(app, path, old, new, verdict):
    names = review_load(app, {path: old} if old and path != "load.py" else {})
    app.commit({"load.py": CHECKED, path: new})
    record(app, decide.fixed, names, "a")
    app.commit({path: old})
    assert check(app, *names)["verdict"] == verdict


def test_a_fix_holds_when_what_was_merged_from_the_main_branch_is_reverted(app):
    app.commit({"settings.ini": "limit = 1\n"})
    app.git("checkout", "-qb", "topic")
    names = review_load(app, {})
    app.git("checkout", "-q", "main")
    app.write("settings.ini", "limit = 2\n")
    app.git("commit", "-qam", "Raise the limit")
    app.git("checkout", "-q", "topic")
    app.git("merge", "-q", "--no-edit", "main")
    app.commit({"load.py": CHECKED})
    record(app, decide.fixed, names, "a")
    app.commit({"settings.ini": "limit = 1\n"})
    assert check(app, *names)["verdict"] == "PASS"


@pytest.mark.parametrize(("guard", "verdict"), [("", "FAIL"), ("    verify(path)\n", "PASS")])
def test_a_guard_below_an_edited_line_may_be_rewritten_but_not_removed(app, guard, verdict):
    names, resized = review_load(app, {}), CHECKED.replace("size = 1", "size = 2")
    app.commit({"load.py": resized})
    record(app, decide.fixed, names, "a")
    app.commit({"load.py": resized.replace("    check(path)\n", guard)})
    assert check(app, *names)["verdict"] == verdict


def test_fixed_takes_the_id_that_was_printed_before_the_fix(app):
    app.commit({"load.py": LOAD})
    app.run("capture", "-", "--source", "bot", stdin=f"### Critical\n\n- `load.py:2-4`: {LEAK}.\n")
    name = check(app)["findings"][0]["id"]
    app.commit({"load.py": CHECKED})
    record(app, decide.fixed, [], name)
    assert check(app)["verdict"] == "PASS"


def test_undo_says_how_to_name_a_pair_whose_id_has_changed(app):
    put(app, drop("x", CRITICAL))
    assert "list --decisions" in app.run("undo", "C-01234567").stderr
