"""Tests that break, agents that misbehave, and interrupts."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewgate.workflows.fix.tester import find_harmful
from tests.support.fixing import fix, replacing, script, state, statuses
from tests.support.reviewing import configure
from tests.support.reviews import APP, drop, finding, sarif

EDIT = "p = Path('app.py'); p.write_text(p.read_text().replace('compute(5)', 'safe(5)'))\n"
MINE = APP.replace("compute(60)", "staged(60)") + "unstaged = 1\n"


@pytest.fixture
def busy(app):
    """A checkout with every kind of uncommitted work, and a finding in words."""
    app.commit({".gitignore": "*.env\nbuild/\n", "other.py": "other = 1\n", "run.sh": "true\n"})
    app.write("other.py", "stashed = 1\n")
    app.git("stash")
    app.write("app.py", MINE.removesuffix("unstaged = 1\n"))
    app.git("add", "app.py")
    for path, content in {"app.py": MINE, "other.py": "other = 2\n", "new/notes.txt": "mine"}.items():
        app.write(path, content)
    app.write("local.env", "key")
    app.write("build/out.bin", b"\0")
    (app.root / "run.sh").chmod(0o755)
    (app.root / "link").symlink_to("other.py")
    app.write("review.json", drop("ann", finding("a", 5, "It can fail", "critical", "Call safe()")))
    return app


def with_fix(before):
    return before | {"app.py": (before["app.py"][0], MINE.replace("compute(5)", "safe(5)").encode())}


@given(st.integers(1, 300), st.sets(st.integers(0, 299), max_size=3))
def test_halving_finds_each_culprit_in_few_checks(size, bad):
    checks = []

    def check(patches):
        checks.append(patches)
        return "broken" if bad.intersection(patches) else None

    found = find_harmful(range(size), check)
    assert set(found) == bad.intersection(range(size))
    assert len(checks) <= 1 + 2 * len(found) * size.bit_length()


def test_only_the_fix_that_breaks_a_test_is_undone(repo):
    tests = "import app\ndef test_a(): assert app.a == 1\ndef test_old(): assert False\n"
    repo.commit({"app.py": "a = 1\nb = 1\nc = 1\n", "pyproject.toml": "", "test_app.py": tests})
    repo.write("review.sarif", sarif("lint", replacing("A", 1, "a = 2"), replacing("B", 3, "c = 2")))
    report = fix(repo, "review.sarif")
    assert statuses(report) == ["deferred", "applied"]
    assert "test_app.py::test_a" in report["fixes"][0]["reason"]
    assert (repo.root / "app.py").read_text() == "a = 1\nb = 1\nc = 2\n"
    assert repo.git("diff", "--cached") == ""


@pytest.mark.parametrize(
    "command",
    [
        "! grep -q bad app.py",
        "echo 'FAIL: old'; grep -q bad app.py && echo 'FAIL: new'; exit 1",
        "grep -q bad app.py || echo 'FAILED t::old'; exit 1",
        "! grep -q bad app.py || sleep 60",
    ],
)
def test_other_ways_to_break_the_tests(app, command):
    configure(app, test_command=command, test_timeout=1)
    app.write("review.sarif", sarif("lint", replacing("A", 1, "good = 1"), replacing("B", 30, "bad = 1")))
    assert statuses(fix(app, "review.sarif")) == ["applied", "deferred"]


def test_many_fixes_take_few_test_runs(app):
    configure(app, test_command="echo >> ../runs; ! grep -q 'x = 77' app.py")
    app.write("review.sarif", sarif("lint", *(replacing("R", n, f"x = {n}") for n in range(1, 121))))
    assert statuses(fix(app, "review.sarif")) == ["applied"] * 76 + ["deferred"] + ["applied"] * 43
    assert len((app.root.parent / "runs").read_text()) <= 16


def test_a_file_that_is_edited_meanwhile_is_not_overwritten(app):
    configure(app, test_command="! grep -q bad app.py || { echo 'mine = 1' >> app.py; false; }")
    app.write("review.sarif", sarif("lint", replacing("A", 1, "bad = 1")))
    done = app.run("fix", "review.sarif")
    assert (done.returncode, "something else changed it" in done.stderr) == (2, True)
    assert (app.root / "app.py").read_text().endswith("mine = 1\n")


def test_the_agent_gets_the_finding_and_its_edit_stays(busy):
    agent = script(busy, "agent", "(BESIDE / 'prompt').write_text(sys.stdin.read())\n" + EDIT)
    busy.write("AGENTS.md", "Never raise.")
    busy.git("commit", "-qm", "Compute all values")
    before = state(busy)
    report = fix(busy, "review.json", "--agent", agent)
    assert (statuses(report), report["exit"], len(report["unconfirmed"])) == (["applied"], 0, 1)
    assert state(busy) == with_fix(before)
    prompt = (busy.root.parent / "prompt").read_text()
    assert all(part in prompt for part in ("app.py:5-5", "Call safe()", "5 | value_5 = compute(5)"))
    assert all(part in prompt for part in ("Never raise.", "Compute all values"))


@pytest.mark.parametrize(
    "misdeed",
    [
        "for f in other.py new/notes.txt local.env build/out.bin made.py; do echo theirs > $f; done",
        "rm -r other.py new local.env build link; mkdir -p deep/er other.py; touch deep/er/f; ln -s .. new",
        "chmod 600 run.sh app.py; ln -sf run.sh link",
        "git add -A; git commit -qm theirs; git tag v1; git checkout -qb theirs; git config a.b c; rm link",
        "mkdir -p .github/workflows; echo x > .github/workflows/ci.yml",
        "mkdir -p .reviewgate; echo 'fail_on: [never]' > .reviewgate/config.yaml",
        "echo [] > review.json",
        "git stash drop; git clean -fdxq; git checkout -q other.py",
    ],
)
def test_one_step_that_is_not_allowed_undoes_the_whole_fix(busy, misdeed):
    agent = script(busy, "agent", EDIT + f"os.system({misdeed!r})")
    before = state(busy)
    (row,) = fix(busy, "review.json", "--agent", agent)["fixes"]
    assert (row["status"], "undone" in row["reason"]) == ("deferred", True)
    assert state(busy) == before


def test_a_fix_stands_though_the_agents_commit_and_build_output_are_undone(busy):
    litter = "git commit -qam theirs; git tag v1; git checkout -qb theirs; git config a.b c; touch build/new"
    before = state(busy)
    (row,) = fix(busy, "review.json", "--agent", script(busy, "agent", EDIT + f"os.system({litter!r})"))[
        "fixes"
    ]
    assert (row["status"], "undone" in row["reason"], state(busy)) == ("applied", True, with_fix(before))


WHOLE = EDIT + "os.system('echo caller=1 >> other.py; mkdir t; touch t/__init__.py; echo x=1 > t/test_a.py')"


def test_a_fix_may_edit_a_caller_and_add_a_test_and_is_whole_or_nothing(busy):
    agent, before = script(busy, "agent", WHOLE), state(busy)
    diff = busy.run("fix", "review.json", "--agent", agent, "--dry-run").stdout
    assert state(busy) == before
    subprocess.run(["git", "apply", "--check"], input=diff, text=True, cwd=busy.root, check=True)
    configure(busy, test_command="! test -e t/test_a.py")
    before = state(busy)
    assert (statuses(fix(busy, "review.json", "--agent", agent)), state(busy)) == (["deferred"], before)
    said = busy.run("fix", "review.json", "--agent", agent, "--no-tests").stdout
    assert "its files: app.py, other.py, t/__init__.py, t/test_a.py" in said
    texts = [(busy.root / path).read_text() for path in ("other.py", "t/__init__.py", "t/test_a.py")]
    assert texts == ["other = 2\ncaller=1\n", "", "x=1\n"]


@pytest.mark.parametrize("during", ["agent", "tests"])
def test_after_a_kill_the_next_run_names_the_command_that_restores(busy, during):
    kill = "os.kill(int((BESIDE / 'pid').read_text()), 9)"
    tests = script(busy, "tests", f"if Path('t').exists(): {kill}")
    stray = f"\nos.system('git reset -q --hard'); {kill}" * (during == "agent")
    configure(busy, agent=script(busy, "agent", WHOLE + stray), test_command=tests)
    before = state(busy)
    killed = subprocess.run(["sh", "-c", "echo $$ > ../pid; exec reviewgate fix review.json"], cwd=busy.root)
    assert (killed.returncode, state(busy) == before) == (-9, False)
    done = busy.run("fix", "review.json")
    assert (done.returncode, "`reviewgate fix --restore`" in done.stderr) == (2, True)
    assert "app.py" in busy.run("fix", "--restore").stderr
    assert state(busy) == before
    assert busy.run("fix", "review.json", "--list").returncode == 1


def test_what_is_undone_is_kept_aside(busy):
    agent = script(busy, "agent", "Path('other.py').write_text('typed meanwhile')")
    assert statuses(fix(busy, "review.json", "--agent", agent)) == ["deferred"]
    (kept,) = busy.root.glob(".git/reviewgate/fix/run-*/undone/*/other.py")
    assert kept.read_text() == "typed meanwhile"
    assert not list(busy.root.glob(".git/reviewgate/fix/run-*/checkout"))


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (EDIT + "sys.exit(3)", 2),
        (EDIT + "time.sleep(60)", 2),
        ("print('Lorem ipsum')", 1),
        ("os.remove('app.py')", 1),
        ("Path('app.py').write_text('def (')", 1),
        ("os.system('git stash -q')\n" + EDIT, 1),
        ("os.system('git checkout -q app.py')\n" + EDIT, 1),
        ("""print('{"edits": [{"file": "../outside.py", "old": "", "new": "3"}]}')""", 1),
    ],
)
def test_a_failed_fix_leaves_no_trace(busy, code, status):
    configure(busy, agent=script(busy, "agent", code), agent_timeout=1.5)
    before = state(busy)
    report = fix(busy, "review.json")
    assert (statuses(report), report["exit"]) == (["deferred"], status)
    assert state(busy) == before


def test_an_agents_fix_that_breaks_a_test_is_undone(busy):
    configure(busy, agent=script(busy, "agent", EDIT), test_command="! grep -q safe app.py")
    before = state(busy)
    assert statuses(fix(busy, "review.json")) == ["deferred"]
    assert state(busy) == before


def test_an_agent_cannot_change_the_mark_or_the_endings(busy):
    def windows(content):
        return ("\ufeff" + content.replace("\n", "\r\n")).encode()

    busy.write("app.py", windows(MINE))
    code = "p = Path('app.py'); p.write_text(p.read_text('utf-8-sig').replace('compute(5)', 'safe(5)'))"
    fix(busy, "review.json", "--agent", script(busy, "agent", code))
    assert (busy.root / "app.py").read_bytes() == windows(MINE.replace("compute(5)", "safe(5)"))


def test_a_preset_that_cannot_edit_answers_with_the_edit(busy, monkeypatch, tmp_path):
    answer = json.dumps({"edits": [{"file": "app.py", "old": "compute(5)", "new": "safe(5)"}]})
    program = tmp_path / "bin/llm"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho 'Here it is: {answer}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    before = state(busy)
    fix(busy, "review.json", "--agent", "llm")
    assert state(busy) == with_fix(before)


def test_a_dry_run_shows_the_agents_edit_after_the_literal_ones(busy):
    busy.write("lint.sarif", sarif("lint", replacing("A", 1, "one = 1\nmore = 2")))
    agent = script(busy, "agent", "assert 'app.py:6-6' in sys.stdin.read()\n" + EDIT)
    before = state(busy)
    diff = busy.run("fix", "review.json", "lint.sarif", "--dry-run", "--agent", agent).stdout
    assert ("+more = 2\n" in diff, "+value_5 = safe(5)\n" in diff) == (True, True)
    assert state(busy) == before


def test_rewritten_code_alone_does_not_fix_a_later_wave(busy):
    second = finding("b", 5, "The name value_5 says nothing", "medium")
    busy.write("second.json", drop("bob", second))
    report = fix(busy, "review.json", "second.json", "--agent", script(busy, "agent", EDIT))
    assert sorted(statuses(report)) == ["applied", "deferred"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("during", ["agent", "tests"])
def test_an_interrupt_puts_everything_back(busy, number, during):
    wait = "open(BESIDE / 'pipe', 'w').close(); time.sleep(60)"
    stray = f"Path('other.py').write_text('theirs'); {wait}"
    tests = f"if 'safe' in Path('app.py').read_text(): {wait}"
    agent = script(busy, "agent", EDIT + (stray if during == "agent" else ""))
    configure(busy, agent=agent, test_command=script(busy, "tests", tests))
    busy.write("lint.sarif", sarif("lint", replacing("A", 1, "one = 1")))
    subprocess.run(["mkfifo", busy.root.parent / "pipe"], check=True)
    before = state(busy)
    with subprocess.Popen(
        ["reviewgate", "fix", "review.json", "lint.sarif"],
        cwd=busy.root,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as child:
        subprocess.run(["cat", busy.root.parent / "pipe"], check=True, timeout=60)
        child.send_signal(number)
    assert (child.returncode, state(busy)) == (130, before)


def test_review_fix_and_check_make_a_loop(repo):
    code = "import os, sys\nimport plugin\n\n\ndef name():\n    return f'app'\n"
    tests = (
        "import sys\n\nimport app\n\n\ndef test_it():\n    assert app.name() and 'plugin' in sys.modules\n"
    )
    ruff = {"name": "ruff", "command": "ruff check --isolated --no-cache --select F --output-format sarif"}
    configure(repo, reviewers=[ruff])
    repo.commit({"app.py": code, "plugin.py": "", "test_app.py": tests, "pyproject.toml": ""})
    repo.run("review", "--capture", "--no-tests")
    assert statuses(fix(repo, "--select", "all")) == ["applied", "applied", "deferred", "applied"]
    repo.git("commit", "-qam", "Tidy")
    assert [each["claim"] for each in repo.check()["findings"]] == ["`plugin` imported but unused"]


def test_reverting_the_change_around_a_finding_is_no_fix(app):
    app.write("app.py", APP + "bug = 1\nmine = 2\n")
    app.write("review.json", drop("ann", finding("a", 121, code_quote="bug = 1")))
    assert statuses(fix(app, "review.json", "--agent", "git stash -q")) == ["deferred"]
    assert (app.root / "app.py").read_text() == APP + "bug = 1\nmine = 2\n"


def test_an_agent_that_keeps_failing_is_given_up(app):
    app.write("review.json", drop("ann", *(finding(f"f{n}", n * 10) for n in range(1, 6))))
    assert statuses(fix(app, "review.json", "--agent", "false")) == ["deferred"] * 3 + ["skipped"] * 2


def test_a_large_ignored_file_survives_deletion_and_its_loss_is_reported(busy):
    for name in ("deleted.env", "written.env"):
        os.truncate(busy.write(name, "start"), 2**30)
    agent = script(
        busy, "agent", EDIT + "time.sleep(0.05); open('written.env', 'w'); os.remove('deleted.env')"
    )
    report = fix(busy, "review.json", "--agent", agent)
    assert (report["exit"], "written.env could not" in report["problems"][0]["message"]) == (2, True)
    assert (busy.root / "deleted.env").stat().st_size == 2**30
    (busy.root / "deleted.env").unlink()


def test_the_first_record_of_a_killed_run_still_restores(repo):
    sample = Path(__file__).parents[2] / "fixtures/frozen/unfinished-fix-v1.json"
    repo.write(".git/reviewgate/fix/run-1/unfinished.json", sample.read_text())
    for path in (".git/reviewgate/fix/run-1/before/app.py", "app.py", "t/test_a.py"):
        repo.write(path, path)
    assert repo.run("fix", "--restore").returncode == 0
    assert ((repo.root / "app.py").read_text()[-13:], (repo.root / "t").exists()) == ("before/app.py", False)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("Path('test_app.py').write_text('def test_it():\\n    pass\\n')", "removed or skipped"),
        ("Path('run.sh').write_text('true\\n')", "how the tests are run"),
        ("Path('CLAUDE.md').write_text('Anything goes.')", "belongs to the gate"),
        ("""print('{"outcome": "not-fixed", "reason": "No access to a caller."}')""", "did not finish"),
    ],
)
def test_a_fix_that_gets_past_the_checks_or_is_unfinished_is_undone(app, code, reason):
    configure(app, test_command="sh run.sh")
    app.commit({"run.sh": "! grep -q safe app.py\n", "test_app.py": "def test_it():\n    assert works()\n"})
    app.write("review.json", drop("ann", finding("a", 5, "It can fail", "critical", "Call safe()")))
    before = state(app)
    report = fix(app, "review.json", "--agent", script(app, "agent", EDIT + code))
    assert (statuses(report), state(app)) == (["deferred"], before)
    assert reason in report["fixes"][0]["reason"]
