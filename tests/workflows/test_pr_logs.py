"""What is read from the logs of failing jobs."""

from types import SimpleNamespace

import pytest

from reviewgate.model.host import Check, Diagnostic
from reviewgate.workflows.pr.checks import Failure, check_results, read_log


def stamped(text):
    return "".join(f"2026-01-02T03:04:05.6789012Z {line}\r\n" for line in text.split("\n")).encode()


@pytest.mark.parametrize(
    ("log", "name"),
    [
        (
            "\x1b[31mFAILED\x1b[0m tests/test_cart.py::test_total - assert -3 == 3",
            "tests/test_cart.py::test_total",
        ),
        ("  ● cart › sums prices", "cart › sums prices"),
        ("--- FAIL: TestTotal (0.00s)", "TestTotal"),
        ("test cart::sums ... FAILED", "cart::sums"),
    ],
)
def test_failed_tests_are_named(log, name):
    assert read_log(stamped(log)).failed_tests == (name,)


@pytest.mark.parametrize(
    ("log", "path"),
    [
        ("src/cart.c:12:5: error: expected ';'", "src/cart.c"),
        ("error[E0425]: cannot find value `x`\n  --> src/cart.rs:12:5", "src/cart.rs"),
        ("##[error]./cart.go:12:5: undefined: x", "./cart.go"),
        ("src/cart.ts(12,5): error TS2304: Cannot find name 'x'.", "src/cart.ts"),
        ("cart.py:12:1: F401 `os` imported but unused", "cart.py"),
        ("src/cart.js\n  12:5  error  'x' is not defined  no-undef", "src/cart.js"),
        ("src/Cart.java:12: error: cannot find symbol", "src/Cart.java"),
        ("[ERROR] /work/Cart.java:[12,5] cannot find symbol", "/work/Cart.java"),
        (
            'E     File "/work/cart.py", line 12\nE       def (\nE           ^\nE   SyntaxError: invalid',
            "/work/cart.py",
        ),
    ],
)
def test_compiler_errors_are_placed(log, path):
    assert [(error.path, error.line) for error in read_log(stamped(log)).errors] == [(path, 12)]


def test_the_tail_ends_where_the_job_failed():
    log = (
        "noise\n" * 500
        + "##[endgroup]\nIt broke\n##[error]Process completed with exit code 1.\n"
        + "clean-up\n" * 40
    )
    assert read_log(stamped(log)).tail.endswith("noise\nIt broke\nProcess completed with exit code 1.")


WARNED = "a.js\n  2:5  warning  Unexpected any  no-explicit-any\n\n✖ 1 problem (0 errors, 1 warning)\n"
EXITED = " ELIFECYCLE  Command failed with exit code 1.\n##[error]Process completed with exit code 1."


@pytest.mark.parametrize(
    ("cause", "said", "is_placed"),
    [
        ("[warn] b.js\n[warn] Code style issues found in the above file.", "not formatted", True),
        ("ESLint found too many warnings (maximum: 0).", "too many warnings", False),
        ("3 unused exports\nUploading artifacts for failed job\nout: 2 files", "3 unused exports", False),
        ("b.ts(12,5): error TS2304: Cannot find name 'x'.", "Cannot find name", True),
    ],
)
def test_a_warning_does_not_stand_in_for_the_failure(cause, said, is_placed):
    annotations = (Diagnostic("a.js", 2, "Unexpected any", is_warning=True),)
    failures = [
        Failure(
            Check(name=name, state="failing"), read_log(stamped(f"{WARNED}{text}\n{EXITED}")), annotations
        )
        for name, text in (("lint", cause), ("size", "The bundle is too large."))
    ]
    (result, failed), _ = check_results(failures, SimpleNamespace(locate=lambda path: path), "0" * 40)
    assert said in result["message"]["text"]
    assert (bool(result.get("locations")), failed.also_in) == (is_placed, [])
    assert "`a.js:2` warning: Unexpected any" in failed.diagnostics
