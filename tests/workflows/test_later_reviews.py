"""What a second captured review clears, and what it must not."""

import json
import re

import pytest

from tests.support.fixing import replacing
from tests.support.loop import CRITICAL, DROPS, merge
from tests.support.reviewing import change_cart, configure, review
from tests.support.reviews import APP, drop, finding, sarif

FIXED = APP.replace("compute(50)", "safe(50)")
LONGER = APP.replace("compute(55)\n", "compute(55)\nmore = 1\n")


def capture(repo, content):
    done = repo.run("capture", "-", "--source", "bot", stdin=json.dumps(content))
    assert done.returncode == 0, done.stderr


def test_a_forgetful_review_of_the_same_uncommitted_code_clears_nothing(app):
    app.write("app.py", LONGER)
    capture(app, CRITICAL)
    capture(app, [])
    later = {"head_sha": app.git("rev-parse", "HEAD"), "captured_at": "2999-01-01"}
    app.write(f"{DROPS}/main/by-hand.yaml", drop("bot", **later))
    assert app.check()["verdict"] == "FAIL"


def test_a_better_score_with_no_findings_replaces_the_earlier_one(app):
    for score, verdict in ((1, "FAIL"), (5, "PASS")):
        capture(app, {"perspective": "risk", "weighted_score": score, "dimensions": []})
        assert app.check()["verdict"] == verdict


def test_a_rename_is_no_change(app):
    capture(app, CRITICAL)
    app.git("mv", "app.py", "new.py")
    app.git("commit", "-qm", "Rename")
    capture(app, [])
    assert app.check()["verdict"] == "FAIL"


def test_a_review_of_an_uncommitted_change_counts_once_that_is_committed(app):
    capture(app, CRITICAL)
    app.write("app.py", LONGER)
    capture(app, [])
    assert app.check()["verdict"] == "FAIL"
    app.commit({"app.py": LONGER})
    assert app.check()["verdict"] == "PASS"


def test_a_review_of_the_fix_does_not_speak_for_the_commits_before_it(app):
    capture(app, CRITICAL)
    app.commit({"app.py": LONGER})
    app.commit({"app.py": FIXED})
    capture(app, [])
    verdicts = [app.check("--against", rev)["verdict"] for rev in ("HEAD~2", "HEAD~1", "HEAD")]
    assert verdicts == ["FAIL", "FAIL", "PASS"]


@pytest.mark.parametrize("add", [None, "--all", "--intent-to-add"])
def test_a_finding_in_a_new_file_goes_when_it_is_fixed(app, add):
    app.write("new.py", "first = unsafe(1)\nsecond = unsafe(2)\n")
    if add:
        app.git("add", add, "new.py")
    index = (app.root / ".git/index").read_bytes()
    capture(app, sarif("lint", replacing("R", 1, "x", path="new.py"), replacing("R", 2, "x", path="new.py")))
    assert (app.root / ".git/index").read_bytes() == index
    app.commit({"new.py": "first = 1\nsecond = unsafe(2)\n"})
    assert [each["line_start"] for each in app.check()["findings"]] == [2]


def test_a_complete_run_replaces_a_failed_one_and_keeps_its_findings(app):
    failed = sarif("lint", replacing("R", 5, "x"), invocations=[{"executionSuccessful": False}])
    capture(app, failed)
    assert merge(app)["exit"] == 2
    capture(app, [])
    for report in (app.check(), merge(app), app.check(), merge(app)):
        assert (report["complete"], len(report["findings"])) == (True, 1)
    assert not list((app.root / DROPS).glob("main/bot-*"))
    capture(app, failed)
    assert app.check()["exit"] == 2


@pytest.mark.parametrize("step", ["intent", "regression"])
def test_only_a_review_with_the_agent_makes_up_for_its_failure(repo, step):
    change_cart(repo)
    answer = "echo '" + json.dumps({"goal": "Cache", "clarity": "clear", "findings": []}) + "'"
    key = {"intent": "clarity", "regression": "history"}[step]
    failed = review(repo, "--capture", "--agent", f"grep -q '\"{key}\":{{' || {answer}")
    assert [each["input"] for each in failed["problems"]] == [step]
    review(repo, "--capture")
    assert repo.check()["exit"] == 2
    review(repo, "--capture", "--agent", answer)
    assert repo.check()["exit"] == 0


def test_tests_that_pass_with_an_uncommitted_fix_do_not_clear_the_commit(app):
    configure(app, test_command="grep -q safe app.py")
    review(app, "--capture")
    app.write("app.py", FIXED)
    assert (review(app, "--capture")["verdict"], app.check()["verdict"]) == ("PASS", "FAIL")
    app.commit({"app.py": FIXED})
    assert app.check()["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("name", "code", "passing", "verdict"),
    [
        ("test_sum", "def test_sum():", [], "FAIL"),
        ("test_sum[1-2]", "def test_sum():", ["t.test_sum[0-0]"], "FAIL"),
        ("Cart adds two prices", "it('adds two prices')", [], "FAIL"),
        ("TestSum/empty", "func TestSum(t) {", [], "FAIL"),
        ("test_sum", "def test_summary():", [], "PASS"),
        ("test_sum", "def test_sum():", ["t.Renamed.test_sum"], "PASS"),
        ("test_sum[1-2]", "def test_sum():", ["t.test_sum[1-3]"], "PASS"),
    ],
)
def test_a_failing_test_that_a_later_run_leaves_out_counts_while_it_exists(app, name, code, passing, verdict):
    def run(*cases):
        xml = f'<testsuite><testcase name="t.test_sum[0-0]"/>{"".join(cases)}</testsuite>'
        assert app.run("capture", "-", "--source", "tests", stdin=xml).returncode == 0

    run(f'<testcase classname="t" name="{name}" file="app.py" line="9"><failure message="no"/></testcase>')
    app.commit({"app.py": APP.replace("value_8 =", f"{code}\nvalue_8 =")})
    run(*(f'<testcase name="{each}"/>' for each in passing))
    assert app.check()["verdict"] == verdict


def test_a_score_is_not_replaced_by_a_review_that_lacked_its_commit(app):
    def score(value):
        capture(app, {"perspective": "risk", "weighted_score": value, "dimensions": []})

    for branch, value in (("weak", 1), ("sound", 5)):
        app.git("checkout", "-qb", branch, "main")
        app.commit({f"{branch}.py": f"{branch} = 1\n"})
        score(value)
    app.git("merge", "-q", "--no-edit", "weak")
    assert [each["aggregate_score"] for each in (app.check(), merge(app), app.check())] == [1, 1, 1]
    score(2)
    app.git("commit", "-q", "--amend", "-m", "Reworded")
    score(4)
    assert app.check()["aggregate_score"] == 4


def test_a_passing_run_needs_its_fix_also_in_a_file_with_other_edits(app):
    def run(outcome):
        xml = f'<testsuite><testcase classname="t" name="test_sum">{outcome}</testcase></testsuite>'
        assert app.run("capture", "-", "--source", "tests", stdin=xml).returncode == 0

    run('<failure message="no"/>')
    app.commit({"app.py": f"other = 1\n{APP}"})
    app.write("app.py", f"other = 1\n{FIXED}")
    run("")
    assert app.check()["verdict"] == "FAIL"
    app.commit({"app.py": f"other = 2\n{FIXED}"})
    assert app.check()["verdict"] == "PASS"


@pytest.mark.parametrize(("kept", "back"), [(50, "b"), (56, "a")])
def test_reverting_one_fix_leaves_the_finding_beside_it_fixed(app, kept, back):
    def guarded(*lines):
        return {
            "app.py": re.sub(rf"(?m)^(?=.*compute\(({'|'.join(map(str, lines))})\))", r"check(\1)\n", APP)
        }

    capture(app, drop("bot", finding("a", 50, "It leaks", "critical"), finding("b", 56, "It hangs", "high")))
    app.commit(guarded(50, 56))
    capture(app, [])
    app.commit(guarded(kept))
    assert [each["id"] for each in app.check()["findings"]] == [back]


@pytest.mark.parametrize(
    ("line", "quote", "counts"),
    [
        (2, "return pickle.loads(f.read())", True),
        (12, "return pickle.loads(f.read())", True),
        (90, "pickle.load(handle)", True),
        (2, "def load(path):\n    return cache[path]", False),
        (2, "return eval(handle)", False),
    ],
)
def test_under_strict_a_misquote_counts_and_invented_code_does_not(repo, line, quote, counts):
    head = repo.commit({"app.py": "def load(handle):\n    return pickle.loads(handle.read())\n"})
    found = finding("a", None, "It is unsafe", "critical", file="app.py", line_start=line, code_quote=quote)
    repo.write("bot.yaml", drop("bot", found, head_sha=head))
    assert repo.check("bot.yaml", "--policy", "strict")["exit"] == counts


def test_a_misquote_is_followed_as_the_code_that_it_means(app):
    def status(code):
        app.commit({"load.py": f"def load(handle):\n    assert handle\n{code}"})
        return app.check("--policy", "strict")["exit"]

    unsafe, quote = "    return pickle.loads(handle.read())\n", "return pickle.loads(f.read())"
    app.commit({"load.py": f"def load(handle):\n    assert handle\n{unsafe}"})
    found = finding("a", None, "It is unsafe", "critical", file="load.py", line_start=3, code_quote=quote)
    capture(app, drop("bot", found))
    capture(app, [])
    assert [status(f"{unsafe}\n"), status(""), status(unsafe.replace("pickle", "json"))] == [1, 0, 1]
    capture(app, [])
    assert [app.check("--policy", "strict")["exit"], status(unsafe)] == [0, 1]


@pytest.mark.parametrize(("guard", "verdict"), [("    check(path)\n", "PASS"), ("", "FAIL")])
def test_a_reviewed_fix_moves_to_another_file_with_its_function(app, guard, verdict):
    load = "def load(path):\n    size = measure(path)\n{}    return fetch(path, size)\n".format
    app.commit({"app.py": APP + load("")})
    line, quote = APP.count("\n") + 3, "return fetch(path, size)"
    capture(
        app,
        drop(
            "bot",
            finding("a", None, "It leaks", "critical", file="app.py", line_start=line, code_quote=quote),
        ),
    )
    app.commit({"app.py": APP + load("    check(path)\n")})
    capture(app, [])
    app.commit({"app.py": APP, "load.py": load(guard)})
    assert app.check()["verdict"] == verdict
