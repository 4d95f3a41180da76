import shlex
import subprocess
import sys

import pytest

from tests.support.loop import LEAK, SIDES, filled_in, on_terminal, shell
from tests.support.reviews import APP, dispositions, drop, finding, judge, result, sarif, save
from tests.support.shared import ROOT

FILE = ".reviewgate/decisions.yaml"


def decide(repo, verb, name, reviews, *more):
    done = repo.run(verb, name, *save(repo, *reviews), "--reason", "Because: no # really", *more)
    assert done.returncode == 0, done.stderr


def test_a_dismissal_covers_the_whole_finding_and_says_who(app):
    reviews = drop("x", finding("a", 10, LEAK, "critical")), drop("y", finding("b", 11, LEAK))
    decide(app, "dismiss", "b", reviews)
    report = judge(app, *reviews)
    assert (dispositions(report), report["verdict"]) == ({"a": "dismissed", "b": "dismissed"}, "PASS")
    assert all(
        "test@example.invalid" in row["reason"] and "no # really" in row["reason"] for row in report["ledger"]
    )


def test_it_holds_for_new_words_after_a_rebase_but_not_for_another_problem(app):
    decide(app, "dismiss", "a", [drop("x", finding("a", 10, LEAK))])
    app.write("app.py", "# new\n" * 30 + APP)
    app.git("commit", "-q", "-a", "--amend", "-m", "Rewritten")
    app.git("reflog", "expire", "--expire=now", "--all")
    app.git("gc", "-q", "--prune=now")
    reworded = finding("c", 10, "Leak: this file handle is not closed", line_start=40)
    other = finding("d", 10, "Division by zero when the list is empty", line_start=40)
    assert dispositions(judge(app, drop("x", reworded, other))) == {"c": "dismissed", "d": "kept"}


def test_it_does_not_move_to_the_same_rule_on_the_next_line(app):
    name = judge(app, sarif("ruff", result("S101", 10)))["findings"][0]["id"]
    decide(app, "dismiss", name, [sarif("ruff", result("S101", 10))])
    assert judge(app, sarif("Bandit", result("B101", 10)))["findings"] == []
    assert len(judge(app, sarif("ruff", result("S101", 11)))["findings"]) == 1


def test_it_lapses_when_a_more_severe_member_joins_or_on_its_date(app):
    mild = drop("x", finding("a", 10, LEAK))
    decide(app, "dismiss", "a", [mild], "--until", "2999-01-01")
    assert judge(app, mild)["findings"] == []
    assert judge(app, mild, drop("y", finding("b", 10, LEAK, "critical")))["verdict"] == "FAIL"
    app.write(FILE, (app.root / FILE).read_text().replace("2999", "2020"))
    assert dispositions(judge(app, mild)) == {"a": "kept"}


def test_the_reviewers_own_id_names_the_finding_of_its_latest_review(app):
    reviews = [drop("x", finding("a", 10, LEAK), captured_at=f"2026-01-0{day}") for day in (1, 2)]
    done = app.run("dismiss", "a", *save(app, *reviews, drop("y", finding("a", 90))), "--reason", "x")
    assert (done.returncode, "y:a" in done.stderr) == (2, True)
    decide(app, "dismiss", "a", reviews)
    assert sorted(dispositions(judge(app, *reviews)).values()) == ["dismissed", "superseded"]


def test_decisions_made_at_once_are_all_kept(app):
    review = drop("x", *(finding(f"f{line}", line) for line in (10, 40, 70, 100)))
    command = [sys.executable, "-m", "reviewgate", "dismiss", "--reason", "x"]
    names = save(app, review)
    running = [subprocess.Popen([*command, each["id"], *names], cwd=app.root) for each in review["findings"]]
    assert ([each.wait() for each in running], judge(app, review)["findings"]) == ([0] * 4, [])


def test_mitigate(app):
    review = drop("x", finding("a", 10, severity="critical"))
    decide(app, "mitigate", "a", [review])
    assert (judge(app, review)["verdict"], dispositions(judge(app, review))) == ("CONDITIONAL", {"a": "kept"})


@pytest.mark.parametrize(
    ("keep", "left"), [("a", ["a"]), ("b", ["b"]), ("both", ["a", "b"]), ("neither", [])]
)
def test_resolve(app, keep, left):
    name = judge(app, *SIDES)["conflicts"][0]["id"]
    decide(app, "resolve", name, SIDES, "--keep", "neither")
    decide(app, "resolve", name, SIDES, "--keep", keep)
    report = judge(app, *SIDES)
    assert ([each["id"] for each in report["findings"]], report["exit"]) == (left, 0)
    assert report["conflicts"][0]["resolution"] is not None


def test_within_one_finding_only_the_fix_is_dropped(app):
    ours = drop("x", finding("a", 10, "The timeout is wrong", fix="Increase the timeout"))
    theirs = drop("y", finding("b", 10, "The timeout is wrong", fix="Decrease the timeout"))
    decide(app, "resolve", judge(app, ours, theirs)["conflicts"][0]["id"], [ours, theirs], "--keep", "b")
    assert [each["suggested_fix"] for each in judge(app, ours, theirs)["findings"]] == [
        ["Decrease the timeout"]
    ]
    assert dispositions(judge(app, ours)) == {"a": "kept"}


def test_the_printed_commands_clear_the_block(app):
    names = save(app, *SIDES, drop("z", finding("c", 50, severity="critical")))
    commands = [
        line
        for line in app.run("check", *names).stdout.splitlines()
        if line.strip().startswith("reviewgate ")
    ]
    assert [app.run(*shlex.split(line)[1:]).returncode for line in commands] == [2, 2]
    assert [app.run(*shlex.split(filled_in(line))[1:]).returncode for line in commands] == [0, 0]
    assert app.run("check", *names).returncode == 0


def test_resolve_asks_on_a_terminal(app):
    for number, side in enumerate(SIDES):
        app.write(f".claude/review-drops/main/{number}.yaml", side)
    assert app.run("resolve").returncode == 2
    assert "1 left open" in on_terminal(app, "s\n", "resolve")[1]
    assert "1 left open" in on_terminal(app, "1\n\x04", "resolve")[1]
    status, screen = on_terminal(app, "what\n2\nIt is shared\n", "resolve")
    assert (status, "Inline this function" in screen, "0 left open" in screen) == (0, True, True)
    assert dispositions(app.check()) == {"a": "dismissed", "b": "kept"}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["dismiss", "leak-2", "--reason", "x"], "Did you mean leak-1?"),
        (["dismiss", "leak-1", "--reason", " "], "reason is empty"),
        (["dismiss", "leak-1", "--reason", "x", "--until", "soon"], "YYYY-MM-DD"),
        (["dismiss", "leak-1", "--reason", "x", "--until", "2020-01-01"], "not in the future"),
        (["resolve", "C-0", "--reason", "x", "--keep", "both"], "no conflict or overlap"),
    ],
)
def test_mistakes_record_nothing(app, args, message):
    done = app.run(*args, *save(app, drop("x", finding("leak-1", 10))))
    assert (done.returncode, message in done.stderr, (app.root / FILE).exists()) == (2, True, False)


@pytest.mark.parametrize("one_marker", [False, True])
@pytest.mark.parametrize("file_exists", [False, True])
def test_two_branches_decisions_merge(app, file_exists, one_marker):
    review = drop("x", *(finding(name, line) for name, line in (("a", 10), ("b", 40), ("c", 70))))
    if file_exists:
        decide(app, "dismiss", "c", [review])
        if one_marker:  # Without markers both entries go at the end, where git has to combine them.
            text = (app.root / FILE).read_text()
            app.write(FILE, "".join(line for line in text.splitlines(True) if not line.startswith("  # [")))
        app.git("add", ".reviewgate")
    start = app.commit({})
    for name in ("a", "b"):
        app.git("checkout", "-q", "-b", name, start)
        decide(app, "dismiss", name, [review])
        app.git("add", ".reviewgate")
        app.commit({})
    app.git("merge" if file_exists == one_marker else "rebase", "-q", "a")
    assert dispositions(judge(app, review)) == {
        "a": "dismissed",
        "b": "dismissed",
        "c": "dismissed" if file_exists else "kept",
    }


def test_a_change_shows_its_decisions_and_a_fork_cannot_use_them(app):
    base = app.git("rev-parse", "HEAD")
    review = drop("x", finding("a", 10, severity="critical"))
    decide(app, "dismiss", "a", [review])
    app.git("add", ".reviewgate")
    app.commit({})
    assert len(judge(app, review, base=base)["new_decisions"]) == 1
    assert judge(app, review)["new_decisions"] == []
    assert judge(app, review, decisions_from=base)["verdict"] == "FAIL"


def test_the_first_format_still_opens_and_a_newer_one_is_refused(app):
    frozen = (ROOT / "fixtures/frozen/decisions-v1.yaml").read_text()
    app.write(FILE, frozen)
    reviews = (*SIDES, drop("z", finding("c", 50, LEAK, "critical"), finding("d", 80, severity="critical")))
    report = judge(app, *reviews)
    assert dispositions(report) == {"a": "kept", "b": "dismissed", "c": "dismissed", "d": "kept"}
    assert (report["verdict"], report["exit"]) == ("CONDITIONAL", 0)
    assert all(row["fingerprint"] in frozen for row in report["findings"])
    app.write(FILE, frozen.replace("format_version: 1", "format_version: 3"))
    done = app.run("check", "review-0.json")
    assert (done.returncode, "Upgrade reviewgate" in done.stderr) == (2, True)


def test_the_first_baseline_format_still_opens(app):
    app.write("baseline.json", (ROOT / "fixtures/frozen/baseline-v1.json").read_bytes())
    report = judge(app, sarif("ruff", result("S101", 10), result("S101", 11)), baseline="baseline.json")
    assert [each["line_start"] for each in report["findings"]] == [11]


def test_resolve_with_a_closed_stdin_says_what_it_needs(app):
    done = shell(app, "reviewgate resolve <&-")
    assert done.returncode == 2
    assert "resolve needs ID, --keep and --reason" in done.stdout
