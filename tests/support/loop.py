"""Reviews and short cuts for the tests of capture, merge and the hook."""

import os
import pty
import re
import shlex
import subprocess
import sys

import yaml

from tests.support.reviews import drop, finding

DROPS = ".claude/review-drops"
LEAK = "The file handle is never closed, so it leaks"
CRITICAL = drop("bot", finding("leak", 50, LEAK, "critical"))
SIDES = (
    drop("x", finding("a", 10, "This is slow", fix="Inline this function")),
    drop("y", finding("b", 10, "Hard to maintain", fix="Extract this into a helper function")),
)


def put(repo, *reviews, branch="main"):
    """Write drops as a reviewer would, stamped with the branch's tip. Returns their paths."""
    stamp = {"head_sha": repo.git("rev-parse", branch)}
    return [repo.write(f"{DROPS}/{branch}/{each['source_slug']}.yaml", stamp | each) for each in reviews]


def plans(repo, branch="main"):
    """The plans' paths, oldest first."""
    return sorted((repo.root / DROPS / branch).glob("_merged-*"), key=lambda path: read(path)["sequence"])


def read(path):
    return yaml.safe_load(path.read_text())


def merge(repo, *args, **options):
    return repo.report("merge", *args, **options)


def shell(repo, line, **options):
    """Run a line as typed. Its stdout holds both streams."""
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(line, shell=True, cwd=repo.root, **options)
    assert "Traceback" not in done.stdout, done.stdout
    return done


def push(repo, *args):
    return shell(repo, shlex.join(["git", "push", "origin", *args]))


def filled_in(command):
    """A suggested command, with its placeholders replaced as a person would."""
    return re.sub(r"--keep[ =].*(?= --reason)", "--keep both", command).replace(" WHY", " Checked")


def follow(repo, output):
    """Run the commands that the output offers, and return how many there were."""
    lines = [line.strip() for line in output.splitlines() if line.strip().startswith(("reviewgate ", "mv "))]
    for line in lines:
        done = shell(repo, filled_in(line))
        assert done.returncode == 0, done.stdout
    return len(lines)


def on_terminal(repo, typed, *args):
    """Run reviewgate with all three streams on a terminal. Returns the exit status and the screen."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-m", "reviewgate", *args], cwd=repo.root, **streams) as child:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:  # Linux reports the end of a terminal's output as an error.
            pass
    os.close(ours)
    return child.returncode, screen.decode()


def with_remote(repo):
    """Give the repository a bare `origin` that has `main`, and check out a new branch `topic`."""
    remote = repo.root.with_name("origin.git")
    repo.git("clone", "-q", "--bare", ".", remote)
    repo.git("remote", "add", "origin", remote)
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"sub/x.txt": "x"})
    return repo


def pushed(repo):
    """The names of the remote's branches and tags."""
    return sorted(line.split("/", 2)[2] for line in repo.git("ls-remote", "--refs", "origin").splitlines())
