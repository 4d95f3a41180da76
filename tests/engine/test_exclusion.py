"""Each way out of the count, with the evidence that it needs and without."""

import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reviewgate
from reviewgate.engine.verify.tokens import reduce
from tests.support.repo import Repo
from tests.support.reviews import APP, as_json, drop, finding, judge, numbered, result, sarif, save

QUERY = 'return db.execute("select * from t where n = " + name)'


def critical(repo, path, line, quote, commit="HEAD", minute=0, **more):
    said = finding("bug", None, "User input reaches the query", "critical", file=path, line_start=line)
    return review(repo, said | {"code_quote": quote} | more, commit=commit, minute=minute)


def review(repo, *findings, commit="HEAD", minute=1):
    sha = repo.git("rev-parse", commit) if commit == "HEAD" else commit
    return drop("ai", *findings, head_sha=sha, captured_at=f"2026-01-01T00:{minute:02}:00Z")


def evidence(repo, *reviews, **options):
    """What took the first review's first finding out of the count, or None if it counts."""
    rows = judge(repo, *reviews, **options)["ledger"]
    return next(row["evidence"] for row in rows if row["severity"] == "critical" or len(rows) == 1)


RESTYLED = [
    ("a.js", "db.query('a' + u)", 'db.query("a" + u);'),
    ("a.js", "get(u, {'verify': false}, x => /a/mg);", "get(u, { verify: false }, (x) => /a/gm);"),
    ("a.ts", "function run(u) { return eval(u) }", "function run(u?: Map<A, B>): string { return eval(u); }"),
    ("a.py", r"run('n = \'%s\'' % u)", """run("n = '%s'" % u)"""),
    ("a.py", "get(u, 0XFF, 1E3, timeout=.50)", "get(u, 255, 1_000, timeout=0.5)"),
    ("a.py", "run('sel'\n    f'ect {u}')", 'run(f"select {u}")'),
    ("a.py", "run(a,  # the query\n    b)", "run(\n    a,\n    b,  # Reworded.\n)"),
    (
        "a.py",
        "def run(a, b=1):\n    q = eval(a)",
        "def run(a: str, b: int = 1) -> X[a, b]:\n    q: Any = eval(a)",
    ),
    ("a.c", "// never free the\n// buffer twice", "// never free\n// the buffer twice"),
    ("a.c", "#include <zlib.h>\n#include <aio.h>", "#include <aio.h>\n#include <zlib.h>"),
    ("a.go", 'rules := []Rule{Rule{"allow", all}}', 'rules := []Rule{{"allow", all}}'),
    ("a.html", '<input name="secret">', '<input name="secret" />'),
    ("a.py", "run(f'{a} b'\n    f'{c}')", 'run(f"{a} b{c}")'),
    ("a.css", "a { color: #FFF; margin: 0.50PX }", "a {\n  color: #fff;\n  margin: 0.5px;\n}"),
]
EDITED = [
    ("a.py", "data = yaml.load(text)", "data = yaml.safe_load(text)"),
    ("a.py", "load(text)", "safe_load(text)"),
    ("a.py", "data = yaml.load(text)", "data = yaml.load(text, Loader=Safe)"),
    ("a.py", "get(u, verify=False)", "get(u, verify=True)"),
    ("a.py", "if size < limit: stop()", "if size <= limit: stop()"),
    ("a.py", "open(name, 'r').read()", "open(name, 'rb').read()"),
    (
        "a.py",
        "execute(\n  'where n = '\n  + name,\n  timeout=1,\n)",
        "execute('where n = ?', [name], timeout=1)",
    ),
    ("a.go", "os.Chmod(name, 644)", "os.Chmod(name, 0644)"),
    ("a.sh", "rm -rf $folder", 'rm -rf "$folder"'),
]


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("path", "before", "after"), RESTYLED + EDITED)
def test_only_a_change_of_tokens_makes_a_finding_stale(repo, path, before, after, known):
    old = repo.commit({path: f"start()\n{before}\nend()\n"})
    repo.commit({path: f"start()\n{after}\nend()\n"})
    expected = "code_edited" if (path, before, after) in EDITED else None
    assert evidence(repo, critical(repo, path, 2, before, old if known else None)) == expected


@given(
    st.text("ab_1.e \n\\'\"`()[]{}:,=<>-#/*?x0", max_size=60),
    st.sampled_from(["py", "ts", "go", "sh", "md", "c"]),
)
def test_every_view_keeps_the_lines(source, suffix):
    for view in ("code", "text", "words"):
        assert reduce(source, f"a.{suffix}", view).count("\n") == source.count("\n")


def test_under_strict_an_edit_counts_and_a_deletion_does_not(repo):
    code = f"def get(db, name):\n    {QUERY}\n"
    repo.commit({"app.py": APP + code})
    first = critical(repo, "app.py", 122, QUERY)
    repo.commit({"app.py": APP + code.replace("+ name", "+ str(name)")})
    assert evidence(repo, first, policy="strict") is None
    assert evidence(repo, first, review(repo), policy="strict") == "changed_and_reviewed"
    repo.commit({"app.py": APP, "db.py": code.replace("+ name", "+ label")})
    assert evidence(repo, first, policy="strict") is None
    repo.commit({"db.py": None})
    assert evidence(repo, first, policy="strict") == "code_deleted"


@pytest.mark.parametrize("quote", [QUERY, None])
def test_a_renamed_file_keeps_its_finding_in_a_shallow_clone(repo, tmp_path, quote):
    repo.commit({"app.py": f"def get(db, name):\n    {QUERY}\n"})
    first = critical(repo, "app.py", 2, quote)
    repo.git("mv", "app.py", "db.py")
    repo.commit({})
    repo.git("clone", "-q", "--depth=1", f"file://{repo.root}", tmp_path / "ci")
    assert evidence(Repo(tmp_path / "ci"), first) is None
    [found] = judge(repo, first | {"head_sha": None})["findings"]
    assert (found["file"], found["status"]) == ("db.py", "verified")


def notebook(*cells):
    content = [{"cell_type": "code", "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": content, "nbformat": 4}, indent=1)


def test_a_notebook_is_read_by_its_cells(repo):
    cell = 'name = input("Name")\nrun("rm " + name)'
    repo.commit({"n.ipynb": notebook("a = 1", cell), "old.ipynb": notebook("eval(a)")})
    first = critical(repo, "n.ipynb", 2, cell)
    repo.git("checkout", "-qb", "topic")
    repo.commit({"n.ipynb": notebook("a = 1", cell.replace('"', "'"), *["b = 2"] * 5, "eval(b)")})
    assert evidence(repo, first) is None
    lint = sarif("ruff", result("S307", 9, path="n.ipynb"), result("S307", 1, path="old.ipynb"))
    assert [each["file"] for each in judge(repo, lint, base="main")["findings"]] == ["n.ipynb"]
    repo.commit({"n.ipynb": notebook("a = 1", cell.replace("+ name", "+ quote(name)"))})
    assert evidence(repo, first) == "code_edited"


def test_a_file_behind_a_filter_is_read_as_it_is_checked_out(repo, tmp_path):
    for step in ("clean", "smudge"):
        repo.git("config", f"filter.rot.{step}", "tr A-Za-z N-ZA-Mn-za-m")
    repo.commit({".gitattributes": "*.py filter=rot\n", "app.py": f"{QUERY}\n"})
    first = critical(repo, "app.py", 1, QUERY)
    assert judge(repo, first)["findings"][0]["status"] == "verified"
    repo.git("clone", "-q", ".", tmp_path / "locked")
    assert evidence(Repo(tmp_path / "locked"), first) is None
    repo.write("app.py", "return safe(db, name)\n")
    assert evidence(repo, first) is None
    repo.commit({"app.py": "return safe(db, name)\n"})
    assert evidence(repo, first) == "code_edited"


BODY = "".join(f"    step_{n}(db)\n" for n in range(30))
MODULE = f"import b\nimport a\n\n\ndef get(db, name):\n{BODY}    {QUERY}\n\n\n{numbered(60)}"
GUARDED = MODULE.replace("name):\n", "name):\n    check(name)\n")


@pytest.mark.parametrize(
    ("after", "cleared"),
    [
        (MODULE + "\n", False),
        (MODULE.replace("    return", "\n    # Checked.\n    return"), False),
        (MODULE.replace('"', "'").replace("step_29(db)", "step_29(\n        db,\n    )"), False),
        (MODULE.replace("name):", "name: str) -> Rows:"), False),
        (MODULE.replace("compute(50)", "other(50)"), False),
        (MODULE.replace("compute(10)", "other(10)"), True),
        (GUARDED, True),
    ],
    ids=["blank", "comment", "format", "hints", "far", "near", "in its function"],
)
def test_silence_clears_a_critical_finding_only_after_code_near_it_changed(repo, after, cleared):
    repo.commit({"app.py": MODULE})
    first = critical(repo, "app.py", 36, QUERY)
    repo.commit({"app.py": after})
    assert evidence(repo, first, review(repo)) == ("changed_and_reviewed" if cleared else None)


def test_a_reverted_guard_brings_the_finding_back(repo):
    repo.commit({"app.py": MODULE})
    first = critical(repo, "app.py", 36, QUERY)
    repo.commit({"app.py": GUARDED.replace("compute(1)", "other(1)")})
    second = review(repo)
    repo.commit({"app.py": MODULE.replace("compute(1)", "other(1)")})
    assert evidence(repo, first, second) is None


def test_moving_a_function_is_no_change_near_it(repo):
    repo.commit({"app.py": MODULE})
    first = critical(repo, "app.py", 36, QUERY)
    repo.commit({"app.py": numbered(60), "db.py": f"def get(db, name):\n{BODY}    {QUERY}\n"})
    assert evidence(repo, first, review(repo)) is None


def test_a_repeat_never_lowers_a_severity_on_unchanged_code(repo):
    repo.commit({"app.py": MODULE})
    first = critical(repo, "app.py", 36, QUERY)
    assert judge(repo, first, critical(repo, "app.py", 36, QUERY, minute=1, severity="low"))["exit"] == 1
    assert evidence(repo, first, critical(repo, "app.py", 36, QUERY, minute=1)) == "repeated"
    repo.commit({"app.py": GUARDED})
    assert judge(repo, first, critical(repo, "app.py", 37, QUERY, minute=1, severity="low"))["exit"] == 0


def test_a_finding_with_no_place_needs_some_code_to_change(app):
    first = review(app, finding("bug", None, "There are no tests", "critical"), minute=0)
    app.commit({"README.md": "Words", "app.py": f"# A comment.\n{APP}"})
    assert evidence(app, first, review(app)) is None
    app.commit({"test_app.py": "assert run()\n"})
    assert evidence(app, first, review(app)) == "changed_and_reviewed"


def test_a_failure_is_cleared_by_its_test_passing_and_not_by_skipping_it(app):
    def run(body):
        case = f'<testcase classname="t" name="a" file="app.py" line="9">{body}</testcase>'
        xml = f'<testsuite tests="2">{case}<testcase name="b"/></testsuite>'
        assert app.run("capture", "-", "--source", "tests", stdin=xml).returncode == 0
        return reviewgate.check(path=app.root).verdict

    assert run('<failure message="no"/>') == "FAIL"
    app.commit({"app.py": APP.replace("value_8 =", "@skip\nvalue_8 =")})
    assert [run("<skipped/>"), run("")] == ["FAIL", "PASS"]


def test_lines_of_a_report_older_than_the_code_are_not_measured_against_the_base(app):
    app.git("checkout", "-qb", "topic")
    app.commit({"app.py": "\n" * 8 + APP})
    names, options = save(app, sarif("ruff", result("S307", 50))), reviewgate.Options(base="main")
    assert not reviewgate.check(names, path=app.root, options=options).findings
    os.utime(app.root / names[0], (time.time() - 3600,) * 2)
    report = as_json(reviewgate.check(names, path=app.root, options=options))
    assert len(report["findings"]) == 1
    assert "older than the code" in report["doubts"][0]


def test_a_whole_file_rule_counts_wherever_the_file_changed(app):
    app.git("checkout", "-qb", "topic")
    app.commit({"app.py": APP + "more = 1\n"})
    lint = sarif("pylint", result("C0302", 1), result("W0104", 2))
    assert [each["rule_id"] for each in judge(app, lint, base="main")["findings"]] == ["C0302"]


def test_the_review_of_one_package_clears_nothing_in_another(repo):
    repo.commit({"a/app.py": MODULE, "b/lib.py": APP})

    def capture(folder, *findings):
        repo.run("capture", "-", "--source", "ai", cwd=folder, stdin=json.dumps(drop("ai", *findings)))
        return reviewgate.check(path=repo.root).verdict

    assert capture("a", *critical(repo, "app.py", 36, QUERY)["findings"]) == "FAIL"
    repo.commit({"a/app.py": GUARDED})
    assert [capture("b"), capture("a")] == ["FAIL", "PASS"]


def test_sorting_and_joining_imports_is_no_change(repo):
    code = f"\n\ndef get(db, name):\n    {QUERY}\n"
    repo.commit({"app.py": f"import sys, re\nfrom os import sep\nfrom os import path{code}"})
    first = critical(repo, "app.py", 6, QUERY)
    joined = "import re\nimport sys\nfrom os import (\n    path,\n    sep,\n)"
    repo.commit({"app.py": joined + code})
    [step] = reviewgate.check(save(repo, first, review(repo)), path=repo.root).steps
    assert "fixed" in step.command
    repo.commit({"app.py": joined.replace("import re", "import safe as re") + code})
    assert evidence(repo, first, review(repo)) == "changed_and_reviewed"


def test_under_strict_code_that_moved_or_was_uncommitted_and_was_edited_counts(repo):
    line = 'os.system("ls " + name)'
    before = repo.commit({"app.py": APP})
    repo.commit({"app.py": f"{line}\n{APP}"})
    reviews = critical(repo, "app.py", 1, line), critical(repo, "app.py", 1, line, before)
    repo.git("reset", "-q", "--hard", before)
    repo.commit({"app.py": APP + line.replace("name", "folder")})
    assert [evidence(repo, each, policy="strict") for each in reviews] == [None, None]


def test_a_strings_prefix_is_a_token(repo):
    repo.commit({"app.py": 'show("Hello {name}")\n'})
    first = critical(repo, "app.py", 1, 'show("Hello {name}")')
    repo.commit({"app.py": 'show(f"Hello {name}")\n'})
    assert evidence(repo, first) == "code_edited"
