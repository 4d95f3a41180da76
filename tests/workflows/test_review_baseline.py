"""The test baseline: real pytest, npm and cargo, and stand-ins for the other runners."""

import shutil

import pytest

from reviewgate.runners.tests import Suite, detect, run_tests
from reviewgate.workflows.review.reviewers import status
from tests.support.reviewing import configure, note, put_on_path, review

SCRIPT = {"scripts": {"test": "node --test"}}
PLACEHOLDER = {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}
NODE_TEST = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, {}));\n"
CARGO = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.mark.parametrize(
    ("files", "failure"),
    [
        (
            {"pyproject.toml": "", "test_a.py": "def test_adds():\n    assert 1 + 1 == {}\n"},
            "test_a.py::test_adds",
        ),
        pytest.param({"package.json": SCRIPT, "a.test.js": NODE_TEST}, "adds", marks=needs("npm")),
        pytest.param(
            {"Cargo.toml": CARGO, "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, {}); }\n"},
            "adds",
            marks=[needs("cargo"), pytest.mark.external],
        ),
    ],
    ids=["pytest", "npm", "cargo"],
)
def test_real_runners(repo, files, failure):
    name, test = list(files.items())[1]
    repo.commit(files | {name: test.replace("{}", "2")})
    report = review(repo)
    assert (note(report, "Tests")[:6], report["exit"]) == ("PASSED", 0)
    repo.write(name, test.replace("{}", "33"))
    report = review(repo)
    (found,) = report["findings"]
    assert (found["severity"], report["complete"], report["exit"]) == ("critical", True, 1)
    assert failure in found["claim"]


@pytest.mark.parametrize(
    ("files", "calls", "output"),
    [
        ({"pubspec.yaml": ""}, ["flutter analyze", "flutter test"], "00:01 +0 -1: adds [E]"),
        ({"package.json": SCRIPT, "yarn.lock": ""}, ["yarn test"], "  ● sums › adds"),
        ({"package.json": SCRIPT, "bun.lockb": ""}, ["bun run test"], "(fail) adds [0.2ms]"),
        ({"package.json": SCRIPT, "pnpm-lock.yaml": ""}, ["pnpm test"], "not ok 1 - adds"),
        ({"Cargo.toml": ""}, ["cargo clippy", "cargo test"], "test adds ... FAILED"),
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."], "--- FAIL: Test_adds (0.00s)"),
        ({"setup.py": "", "package.json": PLACEHOLDER}, ["pytest"], "FAILED t.py::adds - no"),
        ({"REVIEW.md": "# Rules\n- test_command: `mytests -q`\n"}, ["mytests -q"], "FAIL: adds (t.T)"),
    ],
)
def test_each_ecosystem(repo, tmp_path, monkeypatch, files, calls, output):
    program, log = calls[0].split()[0], tmp_path / "log"
    put_on_path(
        monkeypatch, tmp_path / "bin", program, f'echo {program} "$@" >> {log}; echo "{output}"; exit 1'
    )
    repo.commit(files)
    outcome = run_tests(repo.root, detect(repo.root), 60, lint=True)
    assert log.read_text().splitlines() == calls
    assert outcome.status == "failed"
    assert ["adds" in name for name in outcome.failed] == [True]


def test_the_first_match_wins(repo):
    markers = {"pubspec.yaml": "flutter", "package.json": "npm", "Cargo.toml": "cargo", "go.mod": "go"}
    markers |= {"pyproject.toml": "pytest", "REVIEW.md": "own"}
    for name in markers:
        repo.write(name, SCRIPT if name == "package.json" else "test_command: own")
    assert detect(repo.root, "make check") == Suite("make check")
    for name, program in markers.items():
        assert detect(repo.root).test.split()[0] == program
        (repo.root / name).unlink()
    assert detect(repo.root) is None


def test_the_tests_of_a_second_language_are_named(repo, tmp_path, monkeypatch):
    put_on_path(monkeypatch, tmp_path / "bin", "npm", "true")
    repo.commit({"package.json": SCRIPT, "go.mod": ""})
    said = status(run_tests(repo.root, detect(repo.root), 60))
    assert said.startswith("PASSED (`npm test`). Not run: `go test ./...`")


def test_linter_errors_are_context(repo, tmp_path, monkeypatch):
    put_on_path(monkeypatch, tmp_path / "bin", "go", '[ "$1" = test ] || { echo unreachable code; exit 1; }')
    repo.commit({"go.mod": "module a\n"})
    report = review(repo)
    assert (report["findings"], report["exit"]) == ([], 0)
    assert "unreachable code" in note(report, "Linter")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sleep 60", "did not finish within 1 s"),
        ("no-such-runner", "runner is missing"),
        ("pytest", "no tests were collected"),
        ("pytest -k nothing own.py", "no tests were collected"),
        ("echo '?  a  [no test files]'", "no tests were collected"),
        (None, "SKIPPED"),
    ],
)
def test_what_shows_nothing_is_a_note(repo, command, said):
    repo.commit({"own.py": "def test_a():\n    pass\n"})
    configure(repo, test_command=command, test_timeout=1 if command == "sleep 60" else 120)
    report = review(repo)
    assert (report["findings"], report["exit"]) == ([], 0)
    assert said in note(report, "Tests")


def test_code_that_cannot_be_imported_is_a_failure(repo):
    repo.commit({"setup.py": "", "test_a.py": "import no_such_module\n"})
    assert review(repo)["exit"] == 1


def test_no_tests_runs_nothing(repo):
    repo.commit({"a.py": "a = 1\n"})
    configure(repo, test_command="touch ran; false")
    assert review(repo, "--no-tests")["exit"] == 0
    assert not (repo.root / "ran").exists()
