"""Identity: does `--baseline` know old results after the code has moved, and still see a new one?

Each case commits a change to flask, runs ruff and bandit again, and judges their results against the report
from before the change. Run with `python -m benchmarks.quality.identity`.
"""

import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.corpus import check, clone, commit, lint, real_project

ONE_LINE_ASSERT = r"    assert [\w.]+ == [^#]*[^([{#]\n"

Found = tuple[str, int, tuple[str, ...]]
"""A finding's file, line and rule ids."""


def add_three_lines(root: Path) -> list[Found]:
    for path in root.rglob("*.py"):
        path.write_bytes(b"# One.\n# Two.\n# Three.\n" + path.read_bytes())
    return []


def swap_an_assert(root: Path) -> list[Found]:
    """Remove one assert and add another elsewhere in the file, so that every count stays the same."""
    name = "tests/test_basic.py"
    lines = (root / name).read_text(encoding="utf-8").splitlines(keepends=True)
    plain = [bool(re.fullmatch(ONE_LINE_ASSERT, line)) for line in lines]
    seconds = [index for index in range(1, len(lines)) if plain[index] and plain[index - 1]]
    lines.insert(seconds[-1], "    assert app is not None\n")
    del lines[seconds[0]]
    (root / name).write_text("".join(lines), encoding="utf-8")
    return [(name, seconds[-1], ("B101", "S101"))]


def swap_a_neighbour(root: Path) -> list[Found]:
    """The same within a run of asserts, where the new one takes the line of an old one."""
    name = "tests/test_basic.py"
    lines = (root / name).read_text(encoding="utf-8").splitlines(keepends=True)
    plain = [bool(re.fullmatch(ONE_LINE_ASSERT, line)) for line in lines]
    first = next(index for index in range(len(lines) - 1) if plain[index] and plain[index + 1])
    lines[first : first + 2] = [lines[first + 1], "    assert app is not None\n"]
    (root / name).write_text("".join(lines), encoding="utf-8")
    return [(name, first + 2, ("B101", "S101"))]


CASES: dict[str, Callable[[Path], list[Found]]] = {
    "three lines added to the top of every file": add_three_lines,
    "one assert removed, another added far away": swap_an_assert,
    "one assert removed, another added next to it": swap_a_neighbour,
}


def measure(change: Callable[[Path], list[Found]]) -> tuple[list[Found], list[Found]]:
    """The findings that are new after a change, and those that should be."""
    with tempfile.TemporaryDirectory() as folder:
        root = clone(real_project("flask"), Path(folder).resolve() / "flask")
        before = lint(root)
        baseline = root.with_name("baseline.json")
        baseline.write_text(json.dumps(check(root, before.ruff, before.bandit)), encoding="utf-8")
        expected = change(root)
        commit(root, "Change the code")
        after = lint(root)
        findings = check(root, after.ruff, after.bandit, "--baseline", baseline)["findings"]
    return [
        (one["file"], one["line_start"], tuple(sorted(one["related_rule_ids"]))) for one in findings
    ], expected


def main() -> int:
    print("Identity: new findings of ruff and bandit on flask, against a baseline")
    missed = 0
    for title, change in CASES.items():
        found, expected = measure(change)
        right = sum(one in found for one in expected)
        print(f"  {title:<46} {right} of {len(expected)} found, {len(found) - right} wrongly called new")
        for path, line, rules in [one for one in found if one not in expected][:5]:
            print(f"    {path}:{line} {' '.join(rules)}")
        missed += found != expected
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
