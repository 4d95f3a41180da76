"""A report's paths are read from one root, and a doubt about that root excuses no finding."""

import pytest

import reviewgate
from tests.support.reviews import as_json, drop, finding, numbered, result, sarif

FILES = {"main.py": "top", "util.py": "util", "svc/main.py": "value", "svc/only.py": "only"}
FILES |= {"web/main.py": "web", "app/main.py": "app", "src/lib.py": "lib"}


def edit(repo, *paths, line=5):
    texts = {path: (repo.root / path).read_text() for path in paths}
    return repo.commit({path: text.replace(f"compute({line})", "eval(x)") for path, text in texts.items()})


@pytest.fixture
def mono(repo):
    """On a branch that changed line 5 of both files in `svc`."""
    repo.commit({path: numbered(60, name) for path, name in FILES.items()})
    repo.git("checkout", "-qb", "work")
    edit(repo, "svc/main.py", "svc/only.py")
    return repo


def lint(*paths, **more):
    return sarif("lint", *(result(f"R{n}", n, path=path) for path in paths for n in (5, 30)), **more)


def check(repo, *names, cwd=".", base="main"):
    options = reviewgate.Options(base=base)
    return as_json(reviewgate.check(list(names), path=repo.root / cwd, options=options))


def counted(report):
    return sorted(f"{each['file']}:{each['line_start']}" for each in report["findings"])


def in_folder(uri):
    return {"invocations": [{"executionSuccessful": True, "workingDirectory": {"uri": uri}}]}


@pytest.mark.parametrize(
    ("saved", "cwd"),
    [("svc/l.json", "svc"), ("svc/build/l.json", "."), ("l.json", "svc"), ("../l.json", "svc")],
)
def test_the_current_folder_and_the_reports_folder_point_at_the_root(mono, saved, cwd):
    report = check(mono, mono.write(saved, lint("main.py")), cwd=cwd)
    assert counted(report) == ["svc/main.py:5"]
    assert report["sources"][0]["roots"] == ["svc"]
    assert any(note.startswith("The paths of lint are read from svc/.") for note in report["notes"])


def test_from_the_top_a_path_is_taken_as_it_is(mono):
    report = check(mono, mono.write("reports/l.json", lint("main.py")))
    assert (counted(report), report["sources"][0]["roots"], report["notes"]) == ([], ["."], [])


def test_under_two_roots_that_fit_equally_a_finding_counts_if_it_would_under_either(mono):
    edit(mono, "main.py", line=30)
    assert len(check(mono, mono.write("l.json", lint("main.py")), cwd="svc")["findings"]) == 2
    assert counted(check(mono, mono.write("svc/l.json", lint("main.py")), cwd="svc")) == ["svc/main.py:5"]


@pytest.mark.parametrize("stated", ["file://{root}/svc/", "file:///builds/group/project/svc", "svc"])
def test_the_tools_working_directory_is_the_root(mono, stated):
    mono.write("l.json", lint("main.py", **in_folder(stated.format(root=mono.root))))
    assert counted(check(mono, "l.json")) == ["svc/main.py:5"]


def test_prose_may_cite_from_the_top_wherever_it_was_written(mono):
    edit(mono, "main.py", line=30)
    mono.write("svc/l.json", [{"file": "main.py", "line": 30, "severity": "high", "title": "Injection"}])
    assert len(check(mono, "l.json", cwd="svc")["findings"]) == 1


def test_the_other_paths_choose_the_root(mono):
    mono.write("l.json", lint("main.py", "only.py"))
    assert counted(check(mono, "l.json")) == ["svc/main.py:5", "svc/only.py:5"]


def test_quotes_choose_the_root(mono):
    snippet = {"snippet": {"text": "value_30 = compute(30)"}}
    mono.write(
        "l.json", sarif("l", result("A", 5, path="main.py"), result("B", 30, "", "error", "main.py", snippet))
    )
    mono.write("d.json", drop("bot", finding("a", 9, file="main.py")))
    assert counted(check(mono, "l.json", "d.json")) == ["svc/main.py:5", "svc/main.py:9"]


def test_a_fix_is_not_undone_by_a_copy_in_a_namesake(repo):
    reviewed = repo.commit(dict.fromkeys(["app.py", "svc/app.py"], numbered(9)))
    repo.commit({"app.py": numbered(4)})
    repo.write("d.json", drop("bot", finding("a", 7), head_sha=reviewed))
    assert counted(check(repo, "d.json", base=None)) == []


@pytest.mark.parametrize("mount", ["/app", "/usr/src/app", "/srv/x", "C:/a/b", "/home/runner/work/p/p"])
def test_a_mount_point_is_found_from_all_the_paths(mono, mount):
    edit(mono, "main.py")
    mono.write("l.json", lint(f"{mount}/main.py", f"{mount}/src/lib.py"))
    assert counted(check(mono, "l.json")) == ["main.py:5"]


def test_a_package_may_be_mounted_alone(mono):
    mono.write("l.json", lint("/app/main.py", "/app/only.py"))
    assert counted(check(mono, "l.json")) == ["svc/main.py:5", "svc/only.py:5"]
    mono.write("svc/l.json", lint("/code/main.py"))
    assert counted(check(mono, "l.json", cwd="svc")) == ["svc/main.py:5"]


@pytest.mark.parametrize(
    "path",
    [
        "lib/util.py",
        "/usr/lib/python3/x/util.py",
        "/opt/other/util.py",
        "/ci/build/util.py",
        "/ci/node_modules/x/src/lib.py",
        "../util.py",
        "vendor/src/lib.py",
    ],
)
@pytest.mark.parametrize("others", [(), ("/ci/main.py", "/ci/src/lib.py"), ("main.py", "src/lib.py")])
def test_a_guess_makes_no_finding_pre_existing(mono, path, others):
    assert len(check(mono, mono.write("l.json", lint(path, *others)))["findings"]) == 2


def test_a_step_upwards_starts_in_the_current_folder(mono):
    mono.write("web/l.json", lint("main.py", "../svc/main.py", "../util.py"))
    assert counted(check(mono, "l.json", cwd="web")) == ["svc/main.py:5"]


def test_packages_with_the_same_report_stay_apart_in_any_order(mono):
    edit(mono, "web/main.py")
    names = [mono.write(f"{package}/l.json", lint("main.py")) for package in ("svc", "web")]
    report = check(mono, *names)
    assert counted(report) == ["svc/main.py:5", "web/main.py:5"]
    assert check(mono, *names[::-1]) == report


@pytest.mark.parametrize("form", ["json", "sarif"])
@pytest.mark.parametrize(("made_in", "expected"), [("svc", ["svc/main.py:5"]), (".", [])])
def test_the_root_survives_reading_a_report_back_elsewhere(mono, form, made_in, expected):
    mono.write(f"{made_in}/l.json", lint("main.py"))
    mono.write("web/out.json", reviewgate.write(reviewgate.check(["l.json"], path=mono.root / made_in), form))
    edit(mono, "web/main.py", line=30)
    assert counted(check(mono, "out.json", cwd="web")) == expected


def test_the_root_survives_capture_and_a_plan(mono):
    mono.write("svc/l.json", lint("main.py"))
    assert mono.run("capture", "l.json", "--source", "lint", cwd="svc").returncode == 0
    assert counted(check(mono, cwd="web")) == ["svc/main.py:5"]
    mono.run("merge", cwd="web")
    assert [path.name[:7] for path in (mono.root / ".claude/review-drops/work").glob("*.yaml")] == ["_merged"]
    assert counted(check(mono)) == ["svc/main.py:5"]


def test_a_tools_own_file_as_a_baseline_has_its_root_too(mono):
    old = result("R30", 30, path="main.py", region={"snippet": {"text": "compute(30)"}})
    mono.write("svc/old.json", sarif("lint", old))
    mono.write("svc/l.json", lint("main.py"))
    report = reviewgate.check(
        ["l.json"], path=mono.root / "svc", options=reviewgate.Options(baseline="old.json")
    )
    assert counted(as_json(report)) == ["svc/main.py:5"]


def test_a_drop_in_a_subfolder_is_read_from_there(mono):
    review = drop("bot", finding("a", file="main.py", line_start=9))
    name = mono.write("svc/.claude/review-drops/work/bot.yaml", review)
    assert counted(check(mono, name)) == ["svc/main.py:9"]


def test_a_literal_fix_edits_the_file_under_the_root_and_never_one_of_two(mono):
    change = {"deletedRegion": {"startLine": 9}, "insertedContent": {"text": "mended = 9"}}
    fixes = [{"artifactChanges": [{"artifactLocation": {"uri": "main.py"}, "replacements": [change]}]}]
    for saved, changed in (("l.json", ""), ("svc/l.json", "svc/main.py")):
        name = mono.write(saved, sarif("lint", result("R", 9, path="main.py", fixes=fixes)))
        mono.run("fix", name, "--select", "all", "--no-tests", cwd="svc")
        assert mono.git("diff", "--name-only") == changed


@pytest.mark.parametrize(
    ("attribute", "encoding"), [("-diff", "utf-8"), ("binary", "utf-8"), ("diff=x", "utf-8"), ("", "utf-16")]
)
def test_a_base_compares_the_real_text(repo, attribute, encoding):
    repo.git("config", "diff.x.textconv", "tail -n 2")
    repo.commit({".gitattributes": f"* {attribute}\n", "a.py": numbered(60).encode(encoding)})
    repo.git("checkout", "-qb", "work")
    repo.commit({"a.py": None, "b.py": numbered(60).replace("compute(5)", "eval(x)").encode(encoding)})
    assert counted(check(repo, repo.write("l.json", lint("b.py")))) == ["b.py:5"]


def test_of_a_renamed_file_only_the_findings_on_the_whole_file_are_new(mono):
    mono.git("mv", "util.py", "Util-2.py")
    mono.commit({})
    whole = [result("N", 0, path=path) for path in ("Util-2.py", "main.py")]
    mono.write("l.json", sarif("lint", *whole, result("R", 30, path="Util-2.py")))
    assert counted(check(mono, "l.json")) == ["Util-2.py:None"]
