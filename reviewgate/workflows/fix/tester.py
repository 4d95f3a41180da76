"""Find the fixes that do harm: first by parsing the files, then by running the tests."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath

from reviewgate.decoding.text import decode
from reviewgate.model.results import Progress
from reviewgate.project.project import Project
from reviewgate.runners import tests as testrunner
from reviewgate.workflows.fix.workspace import File, Patch, Workspace, join
from reviewgate.workflows.review.regression import TEST_PATH
from reviewgate.writers.common.wording import count, some

_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": ast.parse,
    ".pyi": ast.parse,
    ".json": json.loads,
    ".toml": lambda data: tomllib.loads(data.decode()),
}
_FAILURE_LINE = r"(?m)^\W{0,4}(?i:fail|failed|failure|not ok)\b.*|^.*\bFAIL(?:ED)?\W*$"
_TEST_SETUP = (
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|Makefile"
    r"|Cargo\.toml|(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+)$"
)
_TEST_CASE = r"\b(?:def test|func Test)|#\[test\]|@Test\b|(?<![.\w])(?:it|test)\("
_ASSERTION = r"\b(?:assert(?! +(?:True|1)\s*$)|expect\w*!?\(|raises\(|require\.|t\.(?:Error|Fatal))"
_SKIP = (
    r"\b(?:mark|pytest|unittest|it|test|describe|t)\.(?:[sS]kip\w*|xfail|only|expectedFailure)\b"
    r"|\bx(?:it|describe)\(|\bskipTest\(|#\[ignore|@(?:Disabled|Ignore)\b"
)

Check = Callable[[Sequence[Patch]], str | None]
"""A function that says what is wrong with the code once these patches are made."""


def find_harmful(patches: Sequence[Patch], check: Check) -> dict[int, str]:
    """Return the index of each patch that has to go, and why. The others have passed the check together.

    One check serves any number of harmless patches, and each harmful one is found by halving.
    """
    kept: list[Patch] = []
    found: dict[int, str] = {}

    def search(indices: range, fault: str | None) -> bool:
        """Return whether all of these are kept. `fault` is given if they are already known to fail."""
        fault = fault or check([*kept, *(patches[n] for n in indices)])
        if not fault:
            kept.extend(patches[n] for n in indices)
        elif len(indices) == 1:
            found[indices[0]] = fault
        else:
            half = len(indices) // 2
            harmless = search(indices[:half], None)
            search(indices[half:], fault if harmless else None)
        return not fault

    if patches:
        search(range(len(patches)), None)
    return found


def weakens(path: str, before: str, after: str) -> bool:
    """Tell whether an edit leaves a test file with fewer tests or assertions, or skips more of its tests."""
    if not (before and re.search(TEST_PATH, path)):
        return False
    old, new = (re.sub(r"(?m)^\s*(?:#(?!\[)|//).*", "", text) for text in (before, after))
    cases, assertions, skips = (
        len(re.findall(pattern, new, re.MULTILINE)) - len(re.findall(pattern, old, re.MULTILINE))
        for pattern in (_TEST_CASE, _ASSERTION, _SKIP)
    )
    return cases < 0 or assertions < 0 or skips > cases


class FixTester:
    def __init__(self, project: Project, workspace: Workspace, tests: bool, progress: Progress) -> None:
        self._project, self._workspace, self._progress = project, workspace, progress
        self._suite = find_suite(project)
        self._tests = tests

    def rejects(self, patches: Sequence[Patch]) -> dict[int, str]:
        """Return the patches that have to go, and why. Whatever was tried last stays on disk."""
        found = self._unparsable(patches)
        rest = [n for n in range(len(patches)) if n not in found]
        if rest and self._tests and self._baseline.status in ("passed", "failed"):
            harmful = find_harmful([patches[n] for n in rest], self._test)
            found |= {rest[n]: reason for n, reason in harmful.items()}
        return found

    def fault_in_setup(self, patch: Patch) -> str | None:
        """A fix that changes how the tests are run has to pass them as they were run before."""
        words = self._suite.test.replace("./", "").split() if self._suite else []
        tests = [path for path in patch if re.search(TEST_PATH, path)]
        setup = [p for p in patch if re.search(_TEST_SETUP, p) or (p in words and p not in tests)]
        code = {path: splices for path, splices in patch.items() if path not in (*setup, *tests)}
        if setup and code and self._tests and self._baseline.status in ("passed", "failed"):
            fault = self._test([code])
            return fault and f"it changes how the tests are run, in {some(setup)}, and without that {fault}"
        return None

    def doubt(self) -> str | None:
        """Say why the tests do not vouch for the fixes that were kept."""
        if not self._tests:
            return "The fixes are untested: the tests were turned off."
        before = self._baseline
        if before.status == "passed":
            return f"{before.left_out}." if before.left_out else None
        if before.status != "failed":
            return f"The fixes are untested: {before.note}."
        if failed := _failures(before):
            return f"{count(len(failed), 'test')} failed before any fix: {some(sorted(failed))}."
        return "The fixes are untested: the tests failed before any fix, and their output names none."

    def _unparsable(self, patches: Sequence[Patch]) -> dict[int, str]:
        by_file: dict[str, list[int]] = {}
        for number, patch in enumerate(patches):
            for path in patch:
                by_file.setdefault(path, []).append(number)
        found: dict[int, str] = {}
        for path, numbers in by_file.items():
            file = self._workspace.files[path]
            if not _syntax_error(file, ()):
                broken = find_harmful([patches[n] for n in numbers], partial(_syntax_error, file))
                found |= {numbers[n]: reason for n, reason in broken.items()}
        return found

    @cached_property
    def _baseline(self) -> testrunner.Outcome:
        return self._run("tests before the fixes")

    def _test(self, patches: Sequence[Patch]) -> str | None:
        self._workspace.write(patches)
        return _regression(self._baseline, self._run(f"tests with {count(len(patches), 'edit')}"))

    def _run(self, step: str) -> testrunner.Outcome:
        project = self._project
        if self._suite is None:
            return testrunner.run_tests(project.root, None, 0)
        self._progress(step, None)
        outcome = testrunner.run_tests(project.root, self._suite, project.config.test_timeout)
        self._progress(
            step, f"{len(outcome.failed):,} failed" if outcome.failed else outcome.note or outcome.status
        )
        return outcome


def _regression(before: testrunner.Outcome, after: testrunner.Outcome) -> str | None:
    if after.status == "passed":
        return None
    if after.status != "failed":
        return f"with it the tests give no result: {after.note}"
    known, failed = _failures(before), _failures(after)
    if new := failed - known:
        return f"it breaks {count(len(new), 'test')} that passed before: {some(sorted(new), 3)}"
    if before.status == "passed" or (known and not failed):
        last = after.output.strip().rpartition("\n")[2][:200]
        return f"it breaks the tests: `{after.command}` fails" + (f" with: {last}" if last else "")
    return None


def _failures(outcome: testrunner.Outcome) -> set[str]:
    """Name the failed tests. For an unknown runner, return the lines that announce one, less their timing."""
    if outcome.failed or outcome.status != "failed":
        return set(outcome.failed)
    lines = re.findall(_FAILURE_LINE, outcome.output)
    return {re.sub(r"\(?\b[\d.]+ ?(?:ms|s|secs?|seconds)\b\)?", "", line).strip() for line in lines}


def _syntax_error(file: File, patches: Sequence[Patch]) -> str | None:
    path = file.path
    parse = _PARSERS.get(PurePosixPath(path).suffix)
    try:
        with warnings.catch_warnings(action="ignore"):
            if parse:
                parse(file.with_splices(join(patches).get(path, ())))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"with it {path} no longer parses: {str(error).replace('<unknown>, ', '')}"
    return None


def find_suite(project: Project) -> testrunner.Suite | None:
    """REVIEW.md comes from where the config does, so that someone else's change cannot name its own test."""
    review_md = None
    if rev := project.options.config_from:
        file = project.find_file(["REVIEW.md"], rev, "--config-from")
        review_md = decode(file[0]).text if file else ""
    return testrunner.detect(project.root, project.config.test_command, review_md)
