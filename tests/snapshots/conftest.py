"""Whole outputs, reached only through the command line. `pytest --snapshot-update` accepts a change."""

import re
import sys

import pytest

import reviewgate
from reviewgate.cli.main import main

VARYING = [
    (r"\bD-[0-9a-f]{8}\b", "D-<hash with the time>"),
    (r"(?!2020)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:00)?)?", "<time>"),
    (r"\d{8}T\d{6,}Z", "<stamp>"),
    (r'((?:captured_at|merged_at)\\?":)\d+', r"\1<seal of the time>"),
    (r"127\.0\.0\.1:\d+", "<server>"),
    (rf"(?<![\d.]){re.escape(reviewgate.__version__)}(?![\d.])", "<version>"),
]
"""The tests date their own commits and reviews in 2020, so those dates stay."""


@pytest.fixture(autouse=True)
def fixed_environment(isolated_environment, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2020-01-01T12:00:00Z")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture
def scrub(tmp_path):
    def scrub(text):
        text = text.replace(str(tmp_path.resolve()), "<tmp>").replace(sys.executable, "<python>")
        text = text.replace("a model's (`python`)", "a model's (`python3`)")  # The name varies with the venv.
        for pattern, mark in VARYING:
            text = re.sub(pattern, mark, text)
        return text.replace("\x1b", "<esc>")

    return scrub


@pytest.fixture
def cli(repo, monkeypatch, capfd, scrub):
    """Run a command in process, and return its exit status and all that it printed."""
    monkeypatch.chdir(repo.root)

    def cli(*args):
        try:
            status = main([*map(str, args)])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        assert "Traceback" not in err, err
        # Reviewers run side by side, so they finish in any order.
        err = re.sub(r"(?m)(^.*: done\n)+", lambda run: "".join(sorted(run[0].splitlines(True))), err)
        return scrub(f"exit {status}\n--- stdout\n{out}--- stderr\n{err}")

    return cli
