"""Decisions and baselines in clones that lack their commit, and linters' own reports as baselines."""

import pytest

import reviewgate
from reviewgate.api import Project
from reviewgate.workflows import decide
from tests.support.reviews import APP, as_json, judge, numbered, result, sarif, save

RISKY = "eval(text)\n"
OLD = numbered(20) + RISKY + numbered(20, "later")
OTHER = numbered(20, "other") + RISKY + numbered(20, "more")


def linted(*places):
    return sarif("ruff", *(result("S307", line, path=path) for path, line in places))


def places(report):
    return sorted((each["file"], each["line_start"]) for each in report["findings"])


def remember_and_squash(repo, kind, files):
    """Excuse old.py:21 on a branch, of which the squashed commit is then the only trace."""
    repo.commit(files)
    repo.git("checkout", "-q", "-b", "adopt")
    repo.commit({"NOTES": "notes"})
    review = linted(("old.py", 21))
    report = judge(repo, review)
    if kind == "baseline":
        repo.write(".reviewgate/baseline.json", report)
        repo.write(".reviewgate/config.yaml", {"baseline": ".reviewgate/baseline.json"})
    else:
        with Project(repo.root) as project:
            current = decide.report_for(project, save(repo, review))
            decide.dismiss(project, current, report["findings"][0]["id"], "It is a constant")
    repo.git("add", ".reviewgate")
    repo.commit({})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "adopt")
    repo.commit({})
    repo.git("branch", "-q", "-D", "adopt")


def in_clone(repo, shallow, review):
    clone = repo.root.with_name("clone")
    repo.git("clone", "-q", "--no-local", *(["--depth", "1"] * shallow), repo.root, clone)
    return as_json(reviewgate.check([repo.root / save(repo, review)[0]], path=clone))


@pytest.mark.parametrize("kind", ["baseline", "decision"])
@pytest.mark.parametrize("shallow", [False, True])
@pytest.mark.parametrize(
    ("before", "change", "excused", "counted"),
    [
        pytest.param(
            {},
            {"old.py": None, "pkg/new.py": "# moved\n" + OLD, "copy.py": OTHER},
            [("pkg/new.py", 22)],
            [("copy.py", 21)],
            id="renamed beside a new copy",
        ),
        pytest.param({"twin.py": OTHER}, {"old.py": None}, [], [("twin.py", 21)], id="deleted beside a twin"),
        pytest.param({}, {"copy.py": OLD}, [("old.py", 21)], [("copy.py", 21)], id="file copied"),
        pytest.param({}, {"old.py": OTHER + OLD}, [("old.py", 62)], [("old.py", 21)], id="copy on its line"),
        pytest.param(
            {},
            {"old.py": None, "new.py": OLD.replace(RISKY, "eval(request.data)\n")},
            [],
            [("new.py", 21)],
            id="renamed with other code",
        ),
    ],
)
def test_after_a_squash_merge_only_the_same_code_is_excused(
    app, kind, shallow, before, change, excused, counted
):
    remember_and_squash(app, kind, {"old.py": OLD, **before})
    app.commit(change)
    assert places(in_clone(app, shallow, linted(*excused, *counted))) == counted


def test_another_problem_on_renamed_code_counts_in_a_shallow_clone(app):
    remember_and_squash(app, "decision", {"old.py": OLD})
    app.commit({"old.py": None, "new.py": OLD})
    review = sarif("ruff", result("S307", 21, path="new.py"), result("F821", 21, path="new.py"))
    assert [each["rule_id"] for each in in_clone(app, True, review)["findings"]] == ["F821"]


@pytest.mark.parametrize("origin", ["fork", "committed", "first version", "provenance", "snippet"])
def test_a_linters_own_baseline_is_read_in_the_code_that_it_describes(app, origin):
    old = "# header\n" + APP
    if origin == "first version":
        old = APP
    else:
        app.commit({"app.py": old})
    line = old.splitlines().index("value_10 = compute(10)") + 1
    snippet = {"snippet": {"text": "value_10 = compute(10)"}} if origin == "snippet" else None
    stated = [{"revisionId": app.git("rev-parse", "HEAD")}] if origin == "provenance" else []
    base = sarif("ruff", result("S307", line, region=snippet), versionControlProvenance=stated)
    if origin == "committed":
        app.commit({"base.sarif": base})
    app.write("base.sarif", base)
    if origin == "fork":
        app.git("checkout", "-q", "-b", "topic")
    app.commit({"app.py": old.replace("value_10 =", "eval(request.data)\nvalue_10 =")})
    report = judge(app, linted(("app.py", line), ("app.py", line + 1)), baseline="base.sarif")
    assert places(report) == [("app.py", line)]


@pytest.mark.parametrize("region", [None, {"snippet": {"text": "eval('1 + 1')"}}])
def test_a_linters_own_baseline_excuses_nothing_by_line_alone(app, region):
    app.commit({"base.sarif": sarif("ruff", result("S307", 10, region=region))})
    clone = app.root.with_name("clone")
    app.git("clone", "-q", "--no-local", "--depth", "1", app.root, clone)
    review = app.root / save(app, linted(("app.py", 10)))[0]
    report = reviewgate.check([review], path=clone, options=reviewgate.Options(baseline="base.sarif"))
    assert len(report.findings) == 1
    assert any("does not show which code" in warning for warning in report.warnings)
