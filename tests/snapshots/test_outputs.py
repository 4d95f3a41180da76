"""Every report, stored file and help text, whole."""

import hashlib
import json
import sys

import pytest

from tests.support.fixing import replacing
from tests.support.formats import FORMATS
from tests.support.github import NUMBER
from tests.support.pulls import ADD, SUBTRACTS, Pull
from tests.support.reviewing import change_cart, state_bug, verdict
from tests.support.reviews import APP, drop, finding, result, sarif
from tests.support.scripted_agent import ScriptedAgent

REPORTS = ["text", "markdown", "junit", "sarif", "json", "codequality", "github", "moderator", "synthesis"]
COMMANDS = (
    "check list show undo convert capture merge resolve dismiss fixed mitigate "
    "review fix pr hook init completion"
)
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
KEY = "ghp_" + "Z9y8X7w6V5u4" * 3


def clean(repo, cli):
    repo.commit({"app.py": APP})
    repo.write("reviews/ruff.sarif", sarif("ruff"))


def incomplete(repo, cli):
    repo.commit({"app.py": APP})
    repo.write("reviews/ruff.sarif", sarif("ruff", result("E501", 5, level="note")))
    repo.write("reviews/cut.sarif", '{"version": "2.1.0", "runs": [')
    repo.write("reviews/lint.sarif", sarif("lint", invocations=[{"executionSuccessful": False}]))


def rich(repo, cli):
    leak = f'token = "{SECRET}"'
    reviewed = repo.commit({"app.py": APP, "settings.py": f"{leak}\nkey = {KEY!r}\n"})
    now = APP.replace("value_40 = compute(40)\n", "").replace("compute(50)", "compute(50, safe=True)")
    head = repo.commit({"app.py": now})
    injection = "The query is built from user input, which allows SQL injection"
    leaked = finding("secret", None, f"The token {SECRET} is hard-coded", "critical", category="security")
    logic = [
        finding("sql", 5, injection, "critical", "Use a parameter", category="security"),
        finding("inline", 10, "This is slow", fix="Inline this function"),
        finding("document", 20, "The purpose is unclear", "low", "Add a docstring"),
        finding("deleted", 40, "The result is never checked", "high"),
        finding("edited", 50, "The call is unsafe", "high"),
        finding("wrong", 60, "The loop never ends", "high"),
        finding("moved", 70, "A <b>tag</b> | `code` & @name in café", "low"),
        finding("design", None, "The module does two jobs", kind="design_concern"),
        leaked | {"file": "settings.py", "line_start": 1, "code_quote": leak},
    ]
    design = [
        finding("sql-again", 5, injection, "high", category="security"),
        finding("extract", 10, "Hard to maintain", fix="Extract this into a helper function"),
        finding("unused", 20, "A parameter is never read", fix="Remove the unused parameter"),
    ]
    leaks = "The file handle leaks"
    files = {
        "logic.yaml": drop("logic", *logic, head_sha=reviewed, score=3, notes="The tests were not read."),
        "design.json": drop("design", *design, head_sha=reviewed, score=4),
        "early.yaml": drop(
            "bot", finding("early", 30, leaks), head_sha=reviewed, captured_at="2020-01-02T00:00:00Z"
        ),
        "late.yaml": drop(
            "bot", finding("late", 30, leaks), head_sha=head, captured_at="2020-01-03T00:00:00Z"
        ),
        "ruff.sarif": sarif(
            "ruff",
            result("S101", 15, "Use of assert detected"),
            result("E501", 25, level="note", suppressions=[{"kind": "inSource"}]),
            replacing("F841", 35, "compute(35)"),
        ),
        "gitleaks.sarif": sarif(
            "gitleaks", result("github-pat", 2, path="settings.py", region={"snippet": {"text": KEY}})
        ),
        "bandit.sarif": sarif("Bandit", result("B101", 15, "Use of assert detected.", "warning")),
        "style.xml": '<checkstyle version="8"><file name="app.py">'
        '<error line="90" severity="warning" message="Bad name" source="naming"/></file></checkstyle>',
    }
    for name, content in files.items():
        repo.write(f"reviews/{name}", content)
    dismissed = cli("dismiss", "wrong", "reviews", "--reason", "It ends at the sentinel")
    assert dismissed.startswith("exit 0"), dismissed
    return dismissed


SCENARIOS = pytest.mark.parametrize("scenario", [rich, clean, incomplete])


@SCENARIOS
def test_reports(repo, cli, snapshot, monkeypatch, scenario):
    scenario(repo, cli)
    for name in REPORTS:
        assert cli("check", "reviews", "--format", name) == snapshot(name=name)
    assert cli("check", "reviews", "--verbose") == snapshot(name="verbose")
    monkeypatch.setenv("FORCE_COLOR", "1")
    coloured = cli("check", "reviews")
    assert "<esc>" in coloured
    assert coloured == snapshot(name="coloured")


def markers_last(decisions):
    """Which marker a decision stands under follows from its id, and so from the time."""
    return "".join(sorted(decisions.splitlines(True), key=lambda line: line.startswith("  # [")))


def test_stored_files(repo, cli, scrub, snapshot):
    def stored(pattern):
        (path,) = repo.root.rglob(pattern)
        return scrub(f"{path.relative_to(repo.root)}\n{path.read_bytes().decode()}")

    assert rich(repo, cli) == snapshot(name="dismiss")
    assert markers_last(stored("decisions.yaml")) == snapshot(name="decisions")
    assert cli("capture", "reviews/ruff.sarif") == snapshot(name="capture")
    assert stored("ruff*.yaml") == snapshot(name="drop")
    assert cli("merge", "reviews") == snapshot(name="merge")
    assert stored("_merged*.yaml") == snapshot(name="plan")
    assert cli("check") == snapshot(name="check of the plan")
    (repo.root / ".reviewgate/decisions.yaml").unlink()  # The order of two decisions varies with their ids.
    assert cli("mitigate", "sql", "reviews", "--reason", "Only staff reach it") == snapshot(name="mitigate")
    assert markers_last(stored("decisions.yaml")) == snapshot(name="mitigation")


def test_convert(repo, cli, snapshot):
    digests = {}
    for path in sorted(FORMATS.iterdir()):
        repo.write(path.name, path.read_bytes())
        output = cli("convert", path.name)
        digests[path.name] = f"{output[:6]} {hashlib.sha256(output.encode()).hexdigest()}"
    assert digests == snapshot


@pytest.mark.parametrize("outcome", ["blocked", "passed", "incomplete"])
def test_hook(app, scrub, snapshot, outcome):
    head = app.git("rev-parse", "HEAD")
    review = drop("logic", finding("a", 5, severity="critical" if outcome == "blocked" else "low"))
    content = "findings: [" if outcome == "incomplete" else review | {"head_sha": head}
    app.write(".claude/review-drops/main/logic.yaml", content)
    pushed = f"refs/heads/main {head} refs/heads/main {'0' * 40}\n"
    done = app.run("hook", "pre-push", "--", "origin", "../remote.git", stdin=pushed)
    assert done.returncode == {"passed": 0, "blocked": 1, "incomplete": 2}[outcome]
    assert scrub(f"--- stdout\n{done.stdout}--- stderr\n{done.stderr}") == snapshot


def test_review(repo, cli, snapshot, tmp_path):
    change_cart(repo)
    agent = ScriptedAgent(tmp_path / "agent")
    command = agent.script(state_bug=state_bug(), verify=verdict(92))
    repo.write(".reviewgate/config.yaml", {"test_command": "true"})
    assert cli("review", "--agent", command) == snapshot


def test_fix(app, cli, snapshot):
    edit = "import pathlib as l; p = l.Path('app.py'); p.write_text(p.read_text().replace('(9)', '(9, 1)'))"
    app.write("../agent.py", edit)
    app.write(".reviewgate/config.yaml", {"test_command": "! grep -q broken app.py"})
    app.write("r/lint.sarif", sarif("lint", replacing("A", 30, "good = 1"), replacing("B", 60, "broken = 1")))
    app.write("r/logic.yaml", drop("logic", finding("a", 9, "An argument is missing", "high", "Pass 1")))
    assert cli("fix", "r", "--list") == snapshot(name="list")
    assert cli("fix", "r", "--dry-run") == snapshot(name="dry run")
    assert cli("fix", "r", "--agent", f"{sys.executable} -S {app.root.parent}/agent.py") == snapshot
    assert app.git("diff", "-U0") == snapshot(name="diff")


def test_pr(repo, cli, scrub, snapshot, monkeypatch):
    with Pull(repo) as pull:
        for name, value in pull.github.env.items():
            monkeypatch.setenv(name, value)
        threads = [
            pull.thread(SUBTRACTS + ADD, 4),
            pull.thread(f"Bug. {SUBTRACTS}", 4, "coderabbitai[bot]"),
            pull.thread('nit: typo\n\n```suggestion\n    return "Item: " + name\n```', 13),
            pull.thread("The discount is applied twice.", 17),
            pull.thread("The cache is stale.", 3, path="gone.py"),
        ]
        pull.github.statuses.append({"context": "ci", "state": "failure"})
        agent = pull.agent(grades={"applied twice": {"verdict": "wrong"}, "typo": {"base": "low"}})
        runs = {"read": (), "graded": (*agent, "--post"), "auto": (*agent, "--auto", "--stake", "medium+")}
        for name, flags in runs.items():
            assert cli("pr", NUMBER, "--no-review", "--comment", *flags) == snapshot(name=f"{name} output")
            assert scrub(pull.page) == snapshot(name=f"{name} page")
            (comment,) = pull.github.comments
            assert scrub(comment["body"]) == snapshot(name=f"{name} comment")
        replies = [pull.github.replies(thread) for thread in threads]
        assert scrub(json.dumps(replies, indent=1)) == snapshot(name="replies")


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="argparse lays out help differently from 3.13")
def test_help(cli, snapshot):
    assert cli("--help") == snapshot
    for command in COMMANDS.split():
        assert cli(command, "--help") == snapshot(name=command)
