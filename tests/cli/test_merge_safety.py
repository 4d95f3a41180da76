"""Whatever happens to `merge`, no finding is lost."""

import shutil
import subprocess
import sys
from itertools import count

import pytest

import reviewgate
from reviewgate.cli.main import main
from reviewgate.store.files import locked
from tests.support.loop import CRITICAL, DROPS, LEAK, SIDES, merge, plans, put, read, shell
from tests.support.reviews import drop, finding
from tests.support.shared import ROOT

MERGE = [sys.executable, "-m", "reviewgate", "merge"]


def counted(repo):
    report = reviewgate.check(path=repo.root)
    assert report.complete, report.problems
    return sorted(row.entry.id for row in report.ledger)


def at_each_step(repo, how, review=CRITICAL):
    """Start from a plan and a drop each time, and yield after each merge that was interfered with."""
    put(repo, SIDES[0])
    merge(repo)
    put(repo, review)
    folder, start = repo.root / DROPS, repo.root.parent / "start"
    shutil.copytree(folder, start)
    for step in count(1):
        command = [sys.executable, ROOT / "tests/support/interrupted_merge.py", str(step), how]
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
        if done.returncode == 99:
            assert step > 10
            return
        assert "internal error" not in done.stderr
        yield done
        shutil.rmtree(folder)
        shutil.copytree(start, folder)


@pytest.mark.parametrize(
    ("how", "severity", "verdict"), [("kill", "critical", 1), ("full", "critical", 1), ("full", "low", 0)]
)
def test_a_kill_or_a_full_disk_at_each_step(app, how, severity, verdict, monkeypatch):
    monkeypatch.chdir(app.root)
    statuses = set()
    for done in at_each_step(app, how, drop("bot", finding("leak", 50, LEAK, severity))):
        statuses.add(done.returncode)
        if how == "full" and read(plans(app)[-1])["sequence"] == 2:  # The new plan was written in time.
            assert done.returncode == verdict
        elif how == "full":
            assert (done.returncode, done.stdout, "No space left" in done.stderr) == (2, "", True)
        assert counted(app) == ["a", "leak"]
        assert main(["merge"]) == verdict
        assert counted(app) == ["a", "leak"]
        assert sorted((app.root / DROPS / "main").glob("[!.]*")) == sorted(plans(app))
    assert statuses == ({-9} if how == "kill" else {verdict, 2})


def test_a_drop_that_is_written_or_replaced_at_each_step(app):
    app.write("new.yaml", drop("new", finding("new", 90)))
    app.write(
        "more.yaml",
        drop("bot", *CRITICAL["findings"], finding("more", 70), head_sha=app.git("rev-parse", "@")),
    )
    for done in at_each_step(app, f"cp new.yaml {DROPS}/main; cp more.yaml {DROPS}/main/bot.yaml"):
        assert (done.returncode, counted(app)) == (1, ["a", "leak", "more", "new"])


def test_a_write_that_stops_halfway(app, monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # Coverage could not write its file either.
    paths = put(app, CRITICAL)
    # Under the limit, Python would leave cut-off bytecode files, which break every later import.
    done = shell(app, "ulimit -f 1; PYTHONDONTWRITEBYTECODE=1 reviewgate merge")
    assert (done.returncode, "free space" in done.stdout) == (2, True)
    assert list((app.root / DROPS / "main").iterdir()) == paths


def test_merges_take_turns(app):
    put(app, CRITICAL, *SIDES)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with locked(app.root / ".git/reviewgate-merge.lock", print):
        racers = [subprocess.Popen(MERGE, cwd=app.root, **pipes) for _ in range(3)]
        assert all("waiting for another merge" in racer.stderr.readline() for racer in racers)
        assert plans(app) == []
    for racer in racers:
        racer.communicate()
    assert [racer.returncode for racer in racers] == [1, 1, 1]
    assert [(read(path)["sequence"], len(read(path)["sources"])) for path in plans(app)] == [
        (1, 3),
        (2, 3),
        (3, 3),
    ]
    assert counted(app) == ["a", "b", "leak"]
