"""Find out how a project runs its tests, and run them."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import decode
from reviewgate.runners import process

_FAILED_NAMES = (
    r"^(?:FAILED|ERROR) ([^\s(][^\n]*?)(?: - [^\n]*)?$",  # pytest
    r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
    r"^ *--- FAIL: (\S+)",  # go
    r"^test (\S[^\n]*) \.\.\. FAILED$",  # cargo
    r"^ *● ([^\n]+ › [^\n]+)$",  # jest
    r"^ ?FAIL +([^\n]+)$",  # jest, vitest
    r"^ *not ok \d+ (?:- )?([^\n#]+)$",  # TAP
    r"^ *✖ ([^\n]+) \([\d.]+ms\)$",  # node --test
    r"^\(fail\) ([^\n]+?)(?: \[[\d.]+m?s\])?$",  # bun
    r"^\d\d:\d\d [-+~\d ]+: ([^\n]+) \[E\]$",  # flutter
)
_NO_TESTS = (
    r"(?im)^[= ]*(no tests ran|no tests? (files )?found|error: no test files found|collected 0 items$"
    r"|\d+ deselected in )"
)
_NO_GO_TESTS = r"(?m)^no packages to test"
_LEFT_OUT = "Not run: `{}`. To run the tests of every language, set `test_command` in the config"
_NONE_COLLECTED = "no tests were collected"
_NO_RUNNER = r"(?m)No module named '?pytest'?$|^error: no such command"
_SETUP_ERROR = (
    r"(?:ModuleNotFoundError|ImportError|LoadError|ConnectionRefusedError|ImproperlyConfigured): .*"
    r"|Cannot find (?:module|package) '[^']*'|cannot load such file -- \S+|Failed to resolve import \S+"
    r"|no required module provides package \S+|missing go\.sum entry .*|no matching package named \S+"
    r"|failed to (?:download|get|load source for) .*|fixture '\w+' not found|unrecognized arguments: .*"
    r"|ECONNREFUSED \S+|\S+: (?:command )?not found|ERROR at setup of .*?(?= _|$)"
    r"|Could not resolve dependencies"
)
_RAISED = r"(?m)^E +([\w.]*(?:Error|Exception)\b.*)"
_REAL_FAILURE = (
    r"(?m)AssertionError|^E +assert |^FAIL: |^ *--- FAIL: |^test .* FAILED$|^ *● .+ › "
    r"|\.go:\d+:\d+: (?!no req|missing)"
    r"|^FAILED (?!\(|.* - (?:ModuleNotF|ImportErr))|^Tests:? .*\b[1-9]\d* failed|^\(fail\) |SyntaxError"
)


class Suite(Struct, frozen=True):
    """The commands of one project."""

    test: str
    lint: str | None = None
    others: tuple[str, ...] = ()
    """The tests of the project's other languages, which are not run."""


class Outcome(Struct, frozen=True, kw_only=True):
    """What a run of the tests showed. `inconclusive` is a timeout, a missing runner, or no tests at all."""

    status: Literal["passed", "failed", "inconclusive", "skipped"]
    command: str | None = None
    failed: tuple[str, ...] = ()
    """The failed tests, where the runner's way of naming them is known."""
    output: str = ""
    """The last lines of the output."""
    note: str | None = None
    """Why it is inconclusive or skipped, or that it passed with no tests."""
    setup_errors: frozenset[str] = frozenset()
    """What kept the tests from starting, such as a missing dependency, if nothing else failed."""
    did_not_start: bool = False
    """The runner is missing, or it found no tests."""
    lint: str | None = None
    """The linter's complaints, or why it did not run."""
    left_out: str | None = None
    """A sentence on the project's other tests."""


def detect(root: Path, configured: str | None = None, review_md: str | None = None) -> Suite | None:
    """Find the suite. `review_md` is the text of REVIEW.md, if that must not come from the working tree."""
    if configured:
        return Suite(configured)
    if found := list(_suites(root)):
        return replace(found[0], others=tuple(each.test for each in found[1:]))
    if review_md is None and (root / "REVIEW.md").is_file():
        review_md = decode((root / "REVIEW.md").read_bytes()).text
    line = re.search(r"(?m)^[ \t>*`-]*test_command[*`]*:\**[ \t]*(\S.*)", review_md or "")
    if not line:
        return None
    command = line[1].strip().strip("`")
    quoted = len(command) > 1 and command[0] in "'\"" and command.find(command[0], 1) == len(command) - 1
    return Suite(command[1:-1] if quoted else command)


def _suites(root: Path) -> Iterator[Suite]:
    if (root / "pubspec.yaml").is_file():
        yield Suite("flutter test", "flutter analyze")
    if _has_test_script(root / "package.json"):
        locks = {"yarn.lock": "yarn", "bun.lockb": "bun run", "bun.lock": "bun run", "pnpm-lock.yaml": "pnpm"}
        yield Suite(next((tool for lock, tool in locks.items() if (root / lock).exists()), "npm") + " test")
    if (root / "Cargo.toml").is_file():
        yield Suite("cargo test", "cargo clippy")
    if (root / "go.mod").is_file():
        yield Suite("go test ./...", "go vet ./...")
    if (root / "pyproject.toml").is_file() or (root / "setup.py").is_file():
        own = (path for path in (".venv/bin/pytest", "venv/bin/pytest") if (root / path).is_file())
        python = "python3" if shutil.which("python3") else "python"
        yield Suite(next(own, "pytest" if shutil.which("pytest") else f"{python} -m pytest"))


def run_tests(root: Path, suite: Suite | None, timeout: float, *, lint: bool = False) -> Outcome:
    """Run the suite in the working tree, and with `lint` its linter first."""
    if suite is None:
        return Outcome(status="skipped", note="no test command was found; set `test_command` in the config")
    complaints = None
    if lint and suite.lint:
        done = _run(suite.lint, root, timeout)
        if done.status or done.stopped:
            complaints = f"`{suite.lint}` {done.stopped or 'failed'}:\n{process.tail(done.stdout, 40, 4000)}"
    done = _run(suite.test, root, timeout)
    text = process.tail(done.stdout, 100_000, 4_000_000)
    failed = failed_tests(text) if done.status else ()
    note = _doubt(done, text, bool(failed))
    return Outcome(
        status="inconclusive" if note else "failed" if done.status else "passed",
        command=suite.test,
        failed=failed,
        output=process.tail(done.stdout, 60, 6000),
        note=note or (_NONE_COLLECTED if not done.status and _ran_nothing(text) else None),
        setup_errors=_setup_errors(text, root) if done.status and not note else frozenset(),
        did_not_start=bool(note) and not done.stopped,
        lint=complaints,
        left_out=_LEFT_OUT.format("`, `".join(suite.others)) if suite.others else None,
    )


def failed_tests(output: str) -> tuple[str, ...]:
    """Find the names of the failed tests in the output of a well-known runner."""
    text = "\n".join(line[:500] for line in output.splitlines())
    names = (name.strip() for pattern in _FAILED_NAMES for name in re.findall(pattern, text, re.MULTILINE))
    return tuple(sorted({re.sub(r" \([\d.]+ ?m?s\)$", "", name) for name in names}))


def _setup_errors(output: str, root: Path) -> frozenset[str]:
    text = "\n".join(line[:500] for line in output.replace(f"{root}{os.sep}", "").splitlines())
    # The summary repeats each error, cut to the width of the terminal.
    errors = re.findall(f"(?m){_SETUP_ERROR}", re.sub(r"(?m)^(?:ERROR|FAILED) \S+ - .*", "", text))
    if not errors or re.search(_REAL_FAILURE, text):
        return frozenset()
    return frozenset(error.strip() for error in (*errors, *re.findall(_RAISED, text)))


def _run(command: str, root: Path, timeout: float) -> process.Finished:
    # CI keeps runners out of watch mode. Bytecode would outlive an edit of the same size in the same second.
    env = {"CI": os.environ.get("CI") or "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    if command.rpartition("/")[2] == "pytest":  # As `python -m pytest` does, for projects not installed.
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    return process.run(command, cwd=root, timeout=timeout, env=env, merge_output=True)


def _doubt(done: process.Finished, text: str, any_failed: bool) -> str | None:
    if done.stopped:
        return f"it {done.stopped}"
    if any_failed:
        return None
    if done.status == process.NOT_FOUND or (done.status and re.search(_NO_RUNNER, text)):
        return f"the runner is missing ({' '.join(process.tail(done.stdout, 2, 200).split())})"
    if done.status and (re.search(_NO_TESTS, text) or re.search(_NO_GO_TESTS, text)):
        broken = re.search(r"(?m)^ERROR: (file or directory )?not found", text)
        return None if broken else _NONE_COLLECTED
    return None


def _ran_nothing(text: str) -> bool:
    """Go, cargo and node succeed when there is no test."""
    none = re.search(r"(?m)\[no test files\]$|^running 0 tests$|^[#ℹ] tests 0$", text)
    return bool(none) and not re.search(r"(?m)^ok\s|^running [1-9]|^[#ℹ] tests [1-9]", text)


def _has_test_script(path: Path) -> bool:
    try:
        script = json.loads(path.read_bytes())["scripts"]["test"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script
