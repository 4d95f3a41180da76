"""Completion, by pressing Tab in real shells."""

import os
import pty
import select
import shutil
import subprocess

import pytest

from reviewgate.cli.main import COMMANDS

SETUP = {
    "bash": (["--norc", "-i"], 'eval "$(cat script)"'),
    "zsh": (["-f", "-i"], "cp script _reviewgate; fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
}
TYPED = {
    "chec": "check",
    "check --allow-p": "check --allow-partial",
    "check --format mark": "check --format markdown",
    "check a.json lin": "check a.json lint.sarif",
    "check --baseline lin": "check --baseline lint.sarif",
    "hook unin": "hook uninstall",
    "init --ci gitl": "init --ci gitlab",
}


def type_into(shell, folder, lines):
    """Each line is typed once the one before it has brought a new prompt."""
    ours, theirs = pty.openpty()
    child = subprocess.Popen(
        [shell, *SETUP[shell][0]],
        cwd=folder,
        env={"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    try:
        for line in lines:
            os.write(ours, f"{line}; echo rea''dy\n".encode())
            screen = b""
            while b"ready" not in screen:
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 4096)
    finally:
        child.kill()
        child.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("shell", SETUP)
def test_tab_completes_commands_options_choices_and_files(repo, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    done = repo.run("completion", shell)
    assert all(name in done.stdout for name in COMMANDS), done.stderr
    repo.write("script", done.stdout)
    repo.write("lint.sarif", "")
    repo.write("reviewgate", '#!/bin/sh\necho "$*" >> called\n').chmod(0o755)
    type_into(shell, repo.root, [SETUP[shell][1], *(f"reviewgate {start}\t" for start in TYPED)])
    assert (repo.root / "called").read_text().splitlines() == list(TYPED.values())
