"""`--run` with stand-ins for the tools of Go, Rust, C and others."""

import pytest

from reviewgate.api import Project
from reviewgate.project.run.reviewer import matching
from reviewgate.workflows.linters import find_linters
from tests.cli.test_run import configure

DENIED = "error: bad\n --> a/src/lib.rs:1:1\n  = note: `#[deny(clippy::eq_op)]` on by default\n"
BROKEN = "error[E0308]: mismatched types\n --> a/src/lib.rs:1:1\n"


@pytest.mark.parametrize(
    ("said", "changed", "status"),
    [
        (DENIED, "a/src/other.rs", 0),
        (DENIED, "a/tests/it.rs", 0),
        (DENIED, "a/src/main.rs", 1),
        (DENIED, "b/src/lib.rs", 1),
        (BROKEN, "a/src/other.rs", 1),
        ("a/a.go:1:1: undefined: old (typecheck)\n1 issues:\n", "b/b.go", 1),
    ],
)
def test_an_old_error_counts_if_it_keeps_the_change_from_being_checked(repo, said, changed, status):
    configure(repo, {"name": "lint", "command": "cat said; exit 1"})
    base = repo.commit({"said": said, "a/src/lib.rs": "fn a() {}\n", "a/a.go": "package a\n"})
    repo.commit({changed: "// new\n"})
    assert repo.check("--run", "--base", base)["exit"] == status


BODY = "func Old() {\n\tfirst()\n\tsecond()\n\tbad()\n\tthird()\n\tfourth()\n}\n"
REST = "package a\n" + "".join(f"var v{n} = {n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("left", "new", "status"),
    [("", BODY, 0), (BODY, BODY, 1), ("", "func New() {\n\tbad()\n}\n", 1)],
    ids=["moved", "copied", "another"],
)
def test_an_old_finding_stays_old_when_its_code_moves_to_another_file(repo, left, new, status):
    command = "grep -Hn bad *.go | sed 's/:\t.*/:1: error: wrong [rule]/'"
    configure(repo, {"name": "lint", "command": command})
    base = repo.commit({"a.go": REST + BODY})
    repo.commit({"a.go": REST + left, "b.go": f"package a\n{new}"})
    assert repo.check("--run", "--base", base)["exit"] == status


def test_a_temporary_copy_has_its_own_cache_of_golangci_lint(repo, tmp_path, monkeypatch):
    monkeypatch.delenv("GOLANGCI_LINT_CACHE", raising=False)
    configure(repo, {"name": "lint", "command": f'echo "$GOLANGCI_LINT_CACHE" >> {tmp_path}/log'})
    older = repo.commit({"a.go": "package a\n"})
    repo.commit({"b.go": "package a\n"})
    repo.check("--run")
    repo.check("--run", "--against", older)
    assert [bool(line) for line in (tmp_path / "log").read_text().splitlines()] == [False, True]


@pytest.mark.parametrize("locked", [False, True])
def test_init_finds_clippy_once_for_a_workspace_with_or_without_a_lock_file(repo, locked):
    repo.commit(dict.fromkeys(["Cargo.toml", "a/Cargo.toml", "a/src/lib.rs", *["Cargo.lock"] * locked], "\n"))
    with Project(repo.root) as project:
        found = [
            (each.reviewer.folder, "--locked" in each.reviewer.command) for each in find_linters(project)
        ]
    assert found == [(".", locked)]


def test_init_lets_golangci_lint_report_every_finding_of_a_line(repo):
    repo.commit({".golangci.yml": "\n", "a.go": "package a\n"})
    with Project(repo.root) as project:
        assert "--uniq-by-line=false" in find_linters(project)[0].reviewer.command


@pytest.mark.parametrize(
    ("config", "own", "others"),
    [
        (".rubocop.yml", ["Gemfile", "Rakefile", "a.gemspec", "exe/tool"], ["Gemfile.lock"]),
        (".hadolint.yaml", ["Containerfile", "Dockerfile-dev", "api.dockerfile"], ["dockerfile.py"]),
        (".github/actionlint.yaml", [".github/workflows/a.yml"], [".github/workflows/data/a.yml"]),
    ],
)
def test_init_gives_a_linter_all_of_its_files(repo, config, own, others):
    repo.commit(dict.fromkeys([config, *own, *others], "#!/usr/bin/env ruby\n"))
    with Project(repo.root) as project:
        assert matching(find_linters(project)[0].reviewer, own + others) == own


def test_init_offers_an_installed_linter_that_the_project_does_not_configure(repo):
    repo.commit({"a.c": "\n", ".gitignore": ".venv/\n"})
    for name in ("cppcheck", "shellcheck"):
        repo.write(f".venv/bin/{name}", "#!/bin/sh\n")
        (repo.root / ".venv/bin" / name).chmod(0o755)
    said = repo.run("init").stdout
    assert ("name: cppcheck" in said, "shellcheck" in said) == (True, False)


def test_a_changed_header_is_checked_through_the_sources_that_include_it(repo, tmp_path):
    configure(repo, {"name": "cc", "command": f"echo {{files}} >> {tmp_path}/log", "files": ["*.c"]})
    sources = {"a.c": '#include "inc/a.h"\n', "b.c": "# include <b.h>\n", "c.c": '#include "c.h"\n'}
    base = repo.commit({**sources, "inc/a.h": '#include "b.h"\n', "inc/b.h": '#include "a.h"\n'})
    repo.commit({"inc/b.h": '#include "a.h"\nint b;\n'})
    assert repo.check("--run", "--base", base)["exit"] == 0
    assert (tmp_path / "log").read_text() == "a.c b.c\n"


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("u.c", "u.c:1:1: error: There is an unknown macro here somewhere. [unknownMacro]"),
        ("Dockerfile", "Dockerfile:1:4 missing whitespace"),
    ],
)
def test_an_old_error_that_stops_the_parser_counts_in_a_changed_file(repo, path, said):
    configure(repo, {"name": "lint", "command": f"echo '{said}'"})
    base = repo.commit({path: "old\n" * 9})
    repo.commit({path: "old\n" * 9 + "new\n"})
    assert repo.check("--run", "--base", base)["exit"] == 1


@pytest.mark.parametrize(
    ("said", "ends", "status"),
    [
        ("", 0, 0),
        ("go: downloading x.org/y v1.0.0\n# m\n{}\n", 0, 0),
        ("a.go:1:1: words of a later version\n", 1, 1),
        ("go: updates to go.mod needed\n", 1, 2),
        ('{\n\t"m": {\n\t\t"printf": {\n\t\t\t"error": "it crashed"\n\t\t}\n\t}\n}\n', 0, 2),
    ],
)
def test_under_go_vet_json_all_but_the_json_is_a_failed_build(repo, said, ends, status):
    configure(repo, {"name": "go-vet", "command": f"cat said >&2; exit {ends} # go vet -json ./..."})
    repo.commit({"said": said, "a.go": "package a\n"})
    assert repo.check("--run")["exit"] == status


def test_a_backtrace_of_rust_does_not_hide_the_cause(repo):
    configure(repo, {"name": "lint", "command": "cat said >&2; exit 3"})
    repo.commit({"said": "no inputs\n\nStack backtrace:\n" + "   0: <unknown>\n" * 9})
    assert "no inputs" in repo.run("check", "--run").stdout


@pytest.mark.parametrize(("heading", "status"), [("", 1), ("# m/a\n", 0)])
def test_an_old_error_in_loading_one_go_package_counts_for_all(repo, heading, status):
    configure(repo, {"name": "go-vet", "command": "cat said >&2; exit 1 # go vet -json ./..."})
    base = repo.commit({"said": f"{heading}a/a.go:1:1: odd\n", "a/a.go": "package a\n"})
    repo.commit({"b/b.go": "package b\n"})
    assert repo.check("--run", "--base", base)["exit"] == status
