"""`--base`, `--baseline`, `recheck`, and reviews that replace older ones."""

import pytest

from tests.support.reviews import APP, dispositions, drop, finding, judge, result, sarif

LEAK = "The file handle is never closed, so it leaks"


def lines(report):
    return sorted(each["line_start"] or 0 for each in report["findings"])


def keep_as_baseline(repo, report):
    repo.write("baseline.json", {key: value for key, value in report.items() if key != "exit"})


def test_base_keeps_what_is_within_three_lines_of_a_change(app):
    base = app.commit({"other.py": APP})
    app.commit({"app.py": APP.replace("compute(50)", "compute(0)")})
    linted = sarif("lint", *(result("R1", n) for n in (46, 47, 53, 54)), result("R1", 50, path="other.py"))
    report = judge(app, linted, drop("bot", finding("far", 100), finding("nowhere")), base=base)
    assert lines(report) == [0, 47, 53, 100]
    assert list(dispositions(report).values()).count("pre_existing") == 3


def test_base_counts_what_it_cannot_place(app):
    assert lines(judge(app, sarif("lint", result("R1", 5, path="/srv/build/gen.py")), base="HEAD")) == [5]


def test_a_baseline_follows_shifts_and_renames_but_not_neighbours(app):
    keep_as_baseline(app, judge(app, sarif("ruff", result("S101", 10), result("S101", 20))))
    app.commit({"app.py": None, "new.py": "# one\n# two\n" + APP})
    now = sarif("ruff", *(result("S101", n, path="new.py") for n in (12, 23)))
    assert lines(judge(app, now, baseline="baseline.json")) == [23]


def test_a_baseline_tells_repeated_lines_apart(app):
    app.commit({"app.py": APP.replace("value_60 = compute(60)", "assert ok")})
    keep_as_baseline(app, judge(app, sarif("ruff", result("S101", 60))))
    app.commit({"app.py": "assert ok\n" + APP.replace("value_60 = compute(60)", "assert ok")})
    assert lines(
        judge(app, sarif("ruff", result("S101", 1), result("S101", 61)), baseline="baseline.json")
    ) == [1]


@pytest.mark.parametrize(("severity", "count"), [("medium", 0), ("high", 1)])
def test_a_baseline_holds_for_other_words_until_they_are_more_severe(app, severity, count):
    keep_as_baseline(app, judge(app, drop("x", finding("a", 10, LEAK))))
    again = drop("y", finding("b", 10, "Leak: this file handle is not closed", severity))
    assert len(judge(app, again, baseline="baseline.json")["findings"]) == count


def test_a_baseline_written_under_a_baseline_still_holds_everything(app):
    linted = sarif("ruff", result("S101", 10))
    keep_as_baseline(app, judge(app, linted))
    keep_as_baseline(app, judge(app, linted, baseline="baseline.json"))
    assert judge(app, linted, baseline="baseline.json")["findings"] == []


def test_an_empty_baseline_leaves_nothing_out_so_that_it_can_be_refreshed(app):
    app.write(".reviewgate/config.yaml", {"baseline": "baseline.json"})
    app.write("baseline.json", "")
    linted = sarif("ruff", result("S101", 10))
    refreshed = judge(app, linted)
    assert lines(refreshed) == [10]
    keep_as_baseline(app, refreshed)
    assert lines(judge(app, linted)) == []


def test_an_edit_is_no_proof_of_a_fix_under_recheck(app):
    review = drop("x", finding("a", 10, LEAK, "critical"), head_sha=app.git("rev-parse", "HEAD"))
    app.commit({"app.py": APP.replace("value_10 = compute(10)", "other = thing()")})
    assert (dispositions(judge(app, review)), judge(app, review)["verdict"]) == ({"a": "stale"}, "PASS")
    assert "not confirmed fixed" in app.run("check", "review-0.json").stdout
    app.write(".reviewgate/config.yaml", {"recheck": "high"})
    assert judge(app, review)["verdict"] == "FAIL"
    assert app.run("dismiss", "a", "review-0.json", "--reason", "Fixed").returncode == 0
    assert judge(app, review)["verdict"] == "PASS"


def review(repo, day, *findings, **more):
    return drop(
        "bot",
        *findings,
        head_sha=repo.git("rev-parse", "HEAD"),
        captured_at=f"2026-01-0{day}T00:00:00Z",
        **more,
    )


def test_a_later_review_supersedes_what_it_repeats_and_forgets_nothing(app):
    old = review(app, 1, finding("a", 10, LEAK), finding("b", 40))
    new = review(app, 2, finding("c", 10, "Leak: this file handle is not closed"))
    assert dispositions(judge(app, old, new)) == {"a": "superseded", "b": "kept", "c": "kept"}


@pytest.mark.parametrize(
    ("more", "outcome"),
    [({}, "superseded"), ({"target_args": "docs/"}, "kept"), ({"error": "timed out"}, "kept")],
)
def test_a_complete_review_of_the_changed_file_supersedes(app, more, outcome):
    old = review(app, 1, finding("a", 10))
    app.commit({"app.py": APP + "done = True\n"})
    assert dispositions(judge(app, old, review(app, 2, **more))) == {"a": outcome}


NIT = "### Nits\n- `app.py:90` lacks a comment."


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"## Review\n\n{NIT}", "PASS"),
        (f"## Re-review\n\nAll previous findings are fixed.\n\n{NIT}", "PASS"),
        (f"## Re-review\n\nThe handle is better, though I would go further.\n\n{NIT}", "FAIL"),
        ("## Re-review\n\nSee above for the handle.\n\nNo new issues found.", "FAIL"),
    ],
)
def test_a_second_review_that_does_not_close_the_first_clears_nothing_serious(app, text, verdict):
    first = drop("x", finding("a", 10, LEAK, "critical"), captured_at="2026-01-01T00:00:00Z")
    app.write(".claude/review-drops/main/first.yaml", first | {"head_sha": app.git("rev-parse", "HEAD")})
    app.commit({"app.py": APP.replace("value_10 =", "guard()\nvalue_10 =")})
    app.write("again.md", text + "\n")
    assert app.run("capture", "again.md", "--source", "x").returncode == 0
    assert app.run("check").stdout.startswith(verdict)


@pytest.mark.parametrize(("line", "severity"), [(18, "high"), (11, "medium")])
@pytest.mark.parametrize("claim", [LEAK, "Descriptors pile up under load"])
def test_the_fix_of_a_neighbour_does_not_lower_a_repeat(app, line, severity, claim):
    found = finding("a", 10, LEAK, "high"), finding("b", 18, "SQL injection in the query", "critical")
    first = drop("x", *found, captured_at="2026-01-01T00:00:00Z", head_sha=app.git("rev-parse", "HEAD"))
    head = app.commit({"app.py": APP.replace(f"compute({line})", f"safe({line})")})
    again = drop("x", finding("c", 10, claim, "medium"), captured_at="2026-01-02T00:00:00Z", head_sha=head)
    assert judge(app, first, again)["findings"][0]["severity"] == severity
