"""Literal fixes: where they land, and where they must not."""

import json
import os
import subprocess

import pytest

from reviewgate.api import Options, Project, judge, load
from reviewgate.workflows.fix.run import apply_fixes
from reviewgate.workflows.fix.select import select
from tests.support.fixing import columns, fix, replacing, state, statuses
from tests.support.reviews import APP, sarif


def run(repo, *results, selection="all", tool="lint", **more):
    """Fix through the API. With no results, from the review that is already saved."""
    if results:
        repo.write("review.sarif", sarif(tool, *results, **more))
    with Project(repo.root, Options(against="worktree")) as project:
        report = judge(project, load(project, ["review.sarif"]))
        return apply_fixes(project, report, select(report, selection)).fixes


def text(repo, path="app.py"):
    return (repo.root / path).read_text()


def age(path):
    os.utime(path, (path.stat().st_mtime - 60,) * 2)


def ruff(repo, rules):
    command = ["ruff", "check", "--isolated", "--no-cache", "--select", rules, "--output-format", "sarif"]
    repo.write("review.sarif", subprocess.run(command, cwd=repo.root, capture_output=True).stdout)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("cp1252", "")]
)
def test_encoding_mark_endings_and_mode_stay(repo, encoding, mark, ending):
    def encoded(content):
        return (mark + content.replace("\n", ending)).encode(encoding)

    repo.commit({"a.txt": encoded("café = 1\nb = 2\nlast")})
    (repo.root / "a.txt").chmod(0o751)
    run(repo, replacing("R", 1, (columns(1, 8, 9), "3\nthé = 4"), path="a.txt"))
    assert (repo.root / "a.txt").read_bytes() == encoded("café = 3\nthé = 4\nb = 2\nlast")
    assert (repo.root / "a.txt").stat().st_mode & 0o777 == 0o751


def test_text_that_the_encoding_lacks_is_refused(repo):
    repo.commit({"a.txt": b"caf\xe9\n"})
    (outcome,) = run(repo, replacing("R", 1, "日本", path="a.txt"))
    assert (outcome.status, "encoding" in outcome.reason) == ("skipped", True)


@pytest.mark.parametrize(
    ("region", "more"),
    [
        (columns(2, 11, 14), {"columnKind": "unicodeCodePoints"}),
        (columns(2, 12, 15), {"columnKind": "utf16CodeUnits"}),
        (columns(2, 11, 14), {}),
        (columns(2, 12, 15), {}),
        ({"charOffset": 16, "charLength": 3}, {"columnKind": "unicodeCodePoints"}),
        ({"byteOffset": 23, "byteLength": 3}, {}),
    ],
)
def test_each_way_of_counting(repo, region, more):
    repo.commit({"app.py": "\ufeffa = 1\nb = 'é😀', old, 2\n"})
    run(repo, replacing("R", 2, (region, "new")), **more)
    assert text(repo) == "\ufeffa = 1\nb = 'é😀', new, 2\n"


def test_columns_that_can_mean_two_things_are_refused(repo):
    repo.commit({"a.txt": "😀 ( ) [ ]\n"})
    (outcome,) = run(repo, replacing("R", 1, (columns(1, 5, 6), "!"), path="a.txt"))
    assert "columnKind" in outcome.reason


def test_shifting_sharing_and_overlapping_edits(repo):
    repo.commit({"app.py": "a = one + two\nb = 2\nc = 3\nd = 4\n"})
    header = (columns(1, 1, 1), "import m\n")
    fixes = run(
        repo,
        replacing("A", 1, (columns(1, 5, 8), "first_one")),
        replacing("B", 1, (columns(1, 11, 14), "2")),
        replacing("C", 1, (columns(1, 5, 14), "lost")),
        replacing("D", 2, (columns(2, 1, 1, last=3), "")),
        replacing("E", 3, "c = m.c\ncc = 0", header),
        replacing("F", 4, header, "d = m.d"),
    )
    assert text(repo) == "import m\na = first_one + 2\nc = m.c\ncc = 0\nd = m.d\n"
    assert [each.finding.rule_id for each in fixes if each.status != "applied"] == ["C"]


def test_ruff_and_then_the_same_report_again(repo):
    repo.commit({"app.py": "import os, sys\nimport json\n\nprint(json, f'a')\n"})
    ruff(repo, "F")
    assert [each.status for each in run(repo)] == ["applied"] * 3
    assert text(repo) == "import json\n\nprint(json, 'a')\n"
    assert {each.status for each in run(repo)} == {"skipped"}
    assert text(repo) == "import json\n\nprint(json, 'a')\n"


@pytest.mark.parametrize(
    "edit",
    [
        (columns(2, 1, 1, last=3), ""),
        (columns(2, 1, 1), "n = 0\n"),
        (columns(2, 6, 6), "0"),
        (columns(2, 6, 1, last=3), "; "),
        "x = 1\ny = 2",
    ],
)
@pytest.mark.parametrize("commit", [False, True])
def test_no_fix_is_made_twice(repo, edit, commit):
    repo.commit({"app.py": "a = 1\nx = 1\nx = 1\nb = 1\n"})
    assert run(repo, replacing("R", 2, edit))[0].status == "applied"
    once = text(repo)
    if commit:
        repo.commit({"app.py": once})
    assert run(repo, replacing("R", 2, edit))[0].status == "skipped"
    assert text(repo) == once


def test_a_later_run_follows_the_earlier_one_and_a_reverted_fix_is_made_again(app):
    results = [replacing("A", 2, (columns(2, 1, 1, last=3), "")), replacing("B", 9, "nine = 9")]
    run(app, *results, selection="1")
    run(app, selection="2")
    fixed = APP.replace("value_2 = compute(2)\n", "").replace("value_9 = compute(9)", "nine = 9")
    assert text(app) == fixed
    app.git("checkout", "app.py")
    run(app)
    assert text(app) == fixed


def test_ruffs_fixes_follow_code_that_moved(repo):
    repo.commit({"app.py": "import os\nimport json\n\nprint(json)\n"})
    ruff(repo, "F")
    repo.write("app.py", "import re\n\nimport os\nimport json\n\nprint(json, re)\n")
    run(repo)
    assert text(repo) == "import re\n\nimport json\n\nprint(json, re)\n"


@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize("edited", ["top = 0\n" + APP, APP.replace("compute(5)", "mine(5)")])
def test_a_fix_with_no_quote_is_refused_after_an_edit(app, edited, commit):
    age(app.write("review.sarif", sarif("lint", replacing("R", 5, "five = 5"))))
    app.commit({"app.py": edited}) if commit else app.write("app.py", edited)
    assert run(app)[0].status == "skipped"
    assert text(app) == edited


def test_an_edit_further_down_is_no_obstacle(app):
    age(app.write("review.sarif", sarif("lint", replacing("R", 5, "five = 5"))))
    app.write("app.py", APP + "mine = 1\n")
    run(app)
    assert text(app) == APP.replace("value_5 = compute(5)", "five = 5") + "mine = 1\n"


@pytest.mark.parametrize("above", ["top = 0\n" + APP, APP.partition("\n")[2]])
def test_a_fix_follows_its_quote_with_no_history(repo, above):
    repo.commit({"app.py": above})
    quoted = {"snippet": {"text": "value_5 = compute(5)"}}
    run(repo, replacing("R", 5, (columns(5, 11, 18), "work"), region=quoted))
    assert text(repo) == above.replace("compute(5)", "work(5)")


def test_a_suggestion_block_is_carried_from_its_commit(app):
    comment = {
        "id": 71,
        "user": {"login": "ann"},
        "path": "app.py",
        "line": 5,
        "commit_id": app.git("rev-parse", "HEAD"),
        "diff_hunk": "@@ -4,1 +4,2 @@\n value_4 = compute(4)\n+value_5 = compute(5)",
        "body": "Too slow.\n```suggestion\nvalue_5 = 5\n```",
    }
    app.commit({"app.py": "top = 0\n" + APP})
    app.write("comments.json", [comment])
    assert statuses(fix(app, "comments.json", "--select", "71")) == ["applied"]
    assert text(app) == "top = 0\n" + APP.replace("compute(5)", "5")


def test_nothing_is_written_outside_the_findings_own_file(app, tmp_path):
    outside = tmp_path / "app.py"
    outside.write_text("kept = 1\n")
    app.commit({"other.py": "other = 1\n", "book.ipynb": "{}\n"})
    (app.root / "in.py").symlink_to("other.py")
    (app.root / "out.py").symlink_to(outside)
    (app.root / "up").symlink_to(tmp_path)
    paths = ["../app.py", str(outside), "in.py", "out.py", "up/app.py", ".git/config", "book.ipynb"]
    results = [replacing(f"A{n}", 1, "x = 0", path=path) for n, path in enumerate(paths)]
    results += [replacing(f"B{n}", 1, "x = 0", target=path) for n, path in enumerate([*paths, "other.py"])]
    app.write("review.sarif", sarif("lint", *results))
    before = state(app)
    fixes = run(app)
    assert len(fixes) == len(results)
    assert all(each.status == "skipped" and each.reason.startswith("refused") for each in fixes)
    assert (state(app), outside.read_text()) == (before, "kept = 1\n")


def test_two_fixes_that_together_break_the_syntax(repo):
    repo.commit({"app.py": "if True:\n    import os\n    import sys\n"})
    fixes = run(repo, *(replacing(f"R{n}", n, (columns(n, 1, 1, last=n + 1), "")) for n in (2, 3)))
    assert [each.status for each in fixes] == ["applied", "deferred"]
    assert text(repo) == "if True:\n    import sys\n"


def test_a_dry_run_prints_what_git_apply_takes(repo):
    files = {
        "a b.txt": b"one\r\ntwo\r\n",
        'caf\u00e9".txt': b"one\ncaf\xe9",
        "sub/wide.txt": "one\ntwo\n".encode("utf-16"),
    }
    repo.commit(files)
    repo.write("review.sarif", sarif("lint", *(replacing("R", 2, "new", path=path) for path in files)))
    before = state(repo)
    done = subprocess.run(
        ["reviewgate", "fix", "../review.sarif", "--dry-run"], cwd=repo.root / "sub", capture_output=True
    )
    assert state(repo) == before
    assert not (repo.root / ".git/reviewgate").exists()
    subprocess.run(["git", "apply"], cwd=repo.root, input=done.stdout, check=True)
    patched = state(repo)
    repo.git("checkout", ".")
    assert statuses(fix(repo, "review.sarif")) == ["applied"] * 3
    assert state(repo) == patched


def test_outside_git(tmp_path):
    (tmp_path / "app.py").write_text("a = 1\n")
    (tmp_path / "r.sarif").write_text(json.dumps(sarif("lint", replacing("R", 1, "a = 2"))))
    subprocess.run(["reviewgate", "fix", "r.sarif"], cwd=tmp_path, check=True)
    assert (tmp_path / "app.py").read_text() == "a = 2\n"


@pytest.mark.parametrize("rules", ["COM812", "COM812,EM101"])
def test_an_unchanged_line_in_a_rewritten_statement_is_left_alone(repo, rules):
    repo.commit({"app.py": 'def f():\n    raise ValueError(\n        "one"\n        " two"\n    )\n'})
    ruff(repo, rules)
    rewritten = 'def f():\n    msg = (\n        "one"\n        " two"\n    )\n    raise ValueError(msg)\n'
    repo.write("app.py", rewritten)
    assert {each.status for each in run(repo)} == {"skipped"}
    assert text(repo) == rewritten


def test_a_line_break_is_deleted_only_before_the_same_line(repo):
    repo.commit({"a.txt": "one\n\ntwo\n"})
    run(repo, replacing("R", 1, (columns(1, 4, 1, last=2), ""), path="a.txt"))
    assert (run(repo)[0].status, text(repo, "a.txt")) == ("skipped", "one\ntwo\n")
