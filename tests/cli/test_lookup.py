"""`list`, `show`, `undo`, and deciding on several findings at once."""

import json
import shlex

import pytest

from reviewgate.store.decisions import parse_decisions
from reviewgate.workflows.lookup import hint
from tests.support.loop import DROPS, LEAK, SIDES
from tests.support.reviews import dispositions, drop, finding, judge, result, sarif, save
from tests.support.shared import ROOT

FILE = ".reviewgate/decisions.yaml"
REVIEWS = (
    drop(
        "logic",
        finding("leak", 10, LEAK, "critical", "Close it"),
        finding("slow", 40, "This is slow", "high"),
        finding("gone", 60, "A print is left in", code_quote="print(absent)"),
        finding("design", None, "The module does two jobs", "low", kind="design_concern"),
    ),
    drop("bot", finding("twin", 10, "Leak: this file handle is not closed", "high", "Use with")),
)


def run(app, *words, status=0):
    done = app.run(*words)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


def first_words(text):
    return [line.split()[0] for line in text.splitlines()]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("", "leak slow design"),
        ("--all", "leak slow design gone"),
        ("--severity HIGH,low", "slow design"),
        ("--severity high+", "leak slow"),
        ("--source Bot", "leak"),
        ("--path **/*.py --severity high", "slow"),
        ("--path ./app.py", "leak slow"),
        ("--path app", ""),
    ],
)
def test_list_has_a_line_for_each_finding_that_is_asked_for(app, flags, ids):
    assert first_words(run(app, "list", *save(app, *REVIEWS), *flags.split())) == ids.split()


def test_list_never_passes_a_mistake_off_as_no_findings(app):
    names = save(app, *REVIEWS)
    assert "bot, logic" in run(app, "list", *names, "--source", "logik", status=2)
    assert "choose from" in run(app, "list", *names, "--severity", "huge", status=2)
    done = app.run("list", *names, "missing.json", "--format", "json")
    listed = json.loads(done.stdout)
    assert (done.returncode, listed["complete"], listed["findings"][0]["blocks"]) == (2, False, True)


def test_the_list_that_a_report_offers_has_its_findings(app):
    base = app.git("rev-parse", "HEAD")
    app.commit({"new.py": "a = 1\n"})
    lint = sarif(
        "lint", result("OLD", 50), *(result(f"N{n}", 1, path="new.py", level="note") for n in range(5))
    )
    offered = run(app, "check", *save(app, lint), "--base", base).partition("See: ")[2]
    assert len(run(app, *shlex.split(offered)[1:]).splitlines()) == 5


def test_show_has_each_reviewers_words_and_why_it_counts_or_not(app):
    names = save(app, *REVIEWS)
    shown = run(app, "show", "twin", *names)
    for said in (
        LEAK,
        "is not closed",
        "Close it",
        "Use with",
        "10 │ value_10",
        "counts, and blocks",
        "merged:",
    ):
        assert said in shown
    assert "does not count, as it is stale" in run(app, "show", "gone", *names)
    run(app, "dismiss", "leak", *names, "--reason", "The pool closes it")
    data = json.loads(run(app, "show", "twin", *names, "--format", "json"))
    assert (data["counts"], [each["id"] for each in data["members"]]) == (False, ["leak", "twin"])
    assert [(each["reason"], each["state"]) for each in data["decisions"]] == [
        ("The pool closes it", "in force")
    ]
    assert "Did you mean leak?" in run(app, "show", "leek", *names, status=2)


@pytest.mark.parametrize("format", ["text", "json"])
def test_show_withholds_a_secret_that_another_reviewer_quotes(repo, format):
    line = 'key = "hunter2-Zq81x7"'
    repo.commit({"conf.py": f"{line}\n"})
    quoting = finding("name", 1, "Bad name") | {"file": "conf.py", "code_quote": line}
    names = save(repo, sarif("gitleaks", result("generic-api-key", 1, path="conf.py")), drop("bot", quoting))
    shown = run(repo, "show", "name", *names, "--format", format)
    assert ("Bad name" in shown, "hunter2" in shown) == (True, False)


@pytest.mark.parametrize("verb", ["dismiss", "fixed"])
def test_several_are_decided_at_once_or_none_and_one_is_undone_alone(app, verb):
    names = save(app, *REVIEWS)
    run(app, verb, "leak,nonesuch", *names, "--reason", "Known", status=2)
    assert not (app.root / FILE).exists()
    assert len(run(app, verb, "leak, slow,twin", *names, "--reason", "Known").splitlines()) == 2
    run(app, "undo", "twin", *names)
    report = judge(app, *REVIEWS)
    assert [dispositions(report)[name] for name in ("leak", "slow")] == ["kept", "dismissed"]
    assert [each["members"] for each in report["new_decisions"]] == [["slow"]]
    assert "no decision on leak" in run(app, "undo", "leak", *names, status=2)
    run(app, verb, "leak", *names, "--reason", "Known after all")
    assert dispositions(judge(app, *REVIEWS))["leak"] == "dismissed"


def test_several_are_undone_at_once_or_none(app):
    names = save(app, *REVIEWS)
    run(app, "dismiss", "leak,slow", *names, "--reason", "Known")
    run(app, "undo", "leak,design", *names, status=2)
    assert len(run(app, "undo", "leak,twin, slow", *names).splitlines()) == 2
    assert "dismissed" not in dispositions(judge(app, *REVIEWS)).values()


def test_a_list_says_when_only_a_conflict_blocks(app):
    assert "blocked. 1 unresolved conflict" in app.run("list", *save(app, *SIDES)).stderr


def test_a_decision_is_listed_and_undone_by_its_own_id_with_no_review_left(app):
    run(app, "mitigate", "leak", *save(app, *REVIEWS), "--reason", "It is off")
    (name,) = first_words(run(app, "list", "--decisions"))
    run(app, "undo", name, "--reason", "It is on now")
    (listed,) = json.loads(run(app, "list", "--decisions", "--format", "json"))["decisions"]
    assert (listed["state"], listed["undo"]["reason"]) == ("undone", "It is on now")
    assert "already undone" in run(app, "undo", name, status=2)
    assert "format_version: 2" in (app.root / FILE).read_text()
    assert judge(app, *REVIEWS)["verdict"] == "FAIL"


def test_a_settled_conflict_opens_again_although_a_plan_shows_it_settled(app):
    for side in SIDES:
        app.write(f"{DROPS}/main/{side['source_slug']}.yaml", side)
    (pair,) = json.loads(app.run("check", "--format", "json").stdout)["conflicts"]
    run(app, "resolve", pair["id"], "--keep", "a", "--reason", "It is hot")
    run(app, "merge")
    run(app, "undo", pair["id"])
    report = json.loads(app.run("check", "--format", "json").stdout)
    assert (report["exit_status"], set(dispositions(report).values())) == (1, {"kept"})


@pytest.mark.parametrize("other", ["dismiss", "undo"])
def test_an_undo_survives_a_union_merge(app, other):
    names = save(app, *REVIEWS)
    run(app, "dismiss", "leak,design", *names, "--reason", "Known")
    text = (app.root / FILE).read_text()  # Without markers the entries meet, and git has to combine them.
    app.write(FILE, "".join(line for line in text.splitlines(True) if not line.startswith("  # [")))
    app.git("add", ".reviewgate")
    start = app.commit({})
    for branch, words in (
        ("a", ("undo", "leak")),
        ("b", (other, "slow" if other == "dismiss" else "design")),
    ):
        app.git("checkout", "-q", "-b", branch, start)
        run(app, *words, *names, "--reason", "On second thoughts")
        app.git("add", ".reviewgate")
        app.commit({})
    app.git("merge", "-q", "a")
    fates = dispositions(judge(app, *REVIEWS))
    expected = "dismissed" if other == "dismiss" else "kept"
    assert [fates[name] for name in ("leak", "slow", "design")] == ["kept", expected, expected]


def test_the_frozen_sample_holds_an_undo():
    decisions = parse_decisions((ROOT / "fixtures/frozen/decisions-v2.yaml").read_bytes(), "")
    assert [each.undoes for each in decisions if each.action == "undo"] == ["D-7e11d20c"]


@pytest.mark.parametrize(("name", "is_guessed"), [("claude-002", False), ("claude-a7fc4d9", True)])
def test_a_hashed_id_is_suggested_only_for_a_slip(name, is_guessed):
    assert ("claude-a7fc4d92" in hint(name, ["claude-a7fc4d92"])) == is_guessed
