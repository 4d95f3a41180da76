"""Which findings are fixed, and what is reported."""

import json

import pytest

import reviewgate
from reviewgate.workflows.fix.select import DEFAULT, select
from tests.support.fixing import fix, replacing, script, state, statuses
from tests.support.reviews import APP, drop, finding, sarif, save


@pytest.fixture
def report(app):
    severities = ("critical", "high", "medium", "low", "info")
    prose = drop("ann", *(finding(name, 10 * n, severity=name) for n, name in enumerate(severities, 1)))
    literal = sarif("lint", replacing("R", 45, "x = 1", level="note", properties={"reviewgate": {"id": "L"}}))
    return reviewgate.check(save(app, prose, literal), path=app.root)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (DEFAULT, "critical high medium L"),
        ("all-blocker", "critical"),
        ("ALL-High, Cheap", "critical high L"),
        ("1,3", "critical medium"),
        ("2-4", "high medium low"),
        ("skip 2,all-medium", "critical medium"),
        ("skip 1-4", "L info"),
        ("info,l", "L info"),
        ("none", ""),
        ("", ""),
    ],
)
def test_selections(report, selection, expected):
    assert [each.id for each in select(report, selection)] == expected.split()


@pytest.mark.parametrize(
    "selection", ["7", "0", "2-999999999999", "all,1", "none,cheap", "al-high", "skip x"]
)
def test_bad_selections(report, selection):
    with pytest.raises(reviewgate.ReviewgateError, match="--select"):
        select(report, selection)


def test_a_reviewers_own_numbers_and_costs(app):
    app.write(
        "age.md",
        "## Low\n- **[deslop:low]** `app.py:3` — Odd name.\n  - fix-cost-now: contained\n"
        "## High\n- **[security:high]** `app.py:30` — Leaks a token.\n  - fix-cost-now: sprawling\n",
    )
    report = reviewgate.check(["age.md"], path=app.root)
    assert [each.severity for each in select(report, "1")] == ["low"]
    assert select(report, "cheap") == select(report, "1")


def test_an_empty_selection_says_so_and_runs_nothing(app):
    app.write(".reviewgate/config.yaml", {"test_command": "touch ran"})
    inputs = save(app, sarif("lint", replacing("R", 5, "x = 1")))
    before = state(app)
    done = app.run("fix", *inputs, "--select", "none")
    assert (done.returncode, "Nothing is selected" in done.stdout) == (0, True)
    assert "* 1  [high, cheap]" in app.run("fix", *inputs, "--list").stdout
    assert state(app) == before


def test_an_id_from_check_still_names_its_finding_in_edited_code(app):
    inputs = save(app, sarif("lint", replacing("R", 5, "x = 1")))
    app.write("app.py", APP.replace("compute(5)", "mine(5)"))
    name = app.check(*inputs)["findings"][0]["id"]
    assert len(fix(app, *inputs, "--select", name)["fixes"]) == 1


def test_the_verdict_is_on_what_is_left(app):
    quoted = {"snippet": {"text": "value_5 = compute(5)"}}
    lint = sarif("lint", *(replacing(f"R{n}", n, f"x = {n}") for n in range(10, 100, 10)))
    assert app.check(*save(app, lint))["exit"] == 1
    done = fix(app, "review-0.json", "--out", "out")
    assert (done["exit"], done["verdict"], done["findings"], len(done["ledger"])) == (0, "PASS", [], 9)
    assert json.loads((app.root / "out/reviewgate.json").read_text())["fixes"] == done["fixes"]

    beside = sarif("lint", replacing("S", 5, "five = 5", region=quoted))
    left = fix(app, *save(app, beside, drop("ann", finding("bad", 5, "Loses data", "critical"))))
    assert (left["exit"], [each["id"] for each in left["findings"]]) == (1, ["bad"])
    assert "no agent" in left["fixes"][0]["reason"]


def test_a_conflict_is_refused_and_its_loser_skipped(app):
    agent = script(app, "agent", "Path('app.py').open('a').write('done = 1\\n')")
    inputs = save(
        app,
        drop("ann", finding("a", 5, "The call is slow", fix="Inline the compute function")),
        drop("bob", finding("b", 5, "This is hard to test", fix="Extract compute into a helper function")),
    )
    refused = fix(app, *inputs, "--agent", agent)
    assert statuses(refused) == ["skipped"] * 2
    assert (refused["exit"], (app.root / "app.py").read_text()) == (1, APP)
    app.run("resolve", refused["conflicts"][0]["id"], *inputs, "--keep", "a", "--reason", "Hot path")
    rows = {row["id"]: row for row in fix(app, *inputs, "--agent", agent)["fixes"]}
    assert (rows["a"]["status"], rows["b"]["status"]) == ("applied", "skipped")
    assert "Hot path" in rows["b"]["reason"]
