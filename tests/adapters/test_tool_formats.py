"""Linters' and test runners' formats other than SARIF."""

import subprocess
import sys

import pytest

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Edit
from tests.support.formats import reviews_of, row, sample
from tests.support.reading import troubles


def run(folder, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True).stdout


def test_failures_of_a_real_pytest_run(tmp_path):
    (tmp_path / "test_cart.py").write_text("def test_ok():\n    pass\n\ndef test_sum():\n    assert 1 == 2\n")
    run(tmp_path, "pytest", "--junitxml=out.xml")
    (member,) = reviews_of((tmp_path / "out.xml").read_bytes()).members
    assert (*row(member), member.kind) == ("test_cart.py", 5, 5, "critical", "failing_test")
    assert member.claim == "Test test_cart.test_sum failed: assert 1 == 2"


@pytest.mark.parametrize(
    "output",
    [
        "ok  \texample.com/cart\t0.007s\n",
        "ok  \texample.com/cart\t(cached)\n?   \texample.com/cart/cmd\t[no test files]\n",
        "--- FAIL: TestSum (0.00s)\n    cart_test.go:4: got 3\nFAIL\nFAIL\texample.com/cart\t0.010s\nFAIL\n",
        "./cart.go:4:2: undefined: y\nFAIL\texample.com/cart [build failed]\nFAIL\n",
        '{"Action":"start","Package":"cart"}\n{"Action":"pass","Package":"cart","Elapsed":0.1}\n',
        '{"Action":"start","Package":"cart"}\n{"Action":"fail","Package":"cart","Elapsed":0.1}\n',
    ],
)
def test_go_tests_output_is_refused_with_the_command_that_helps(output):
    try:
        (said,) = troubles(reviews_of(output.encode()))
    except ReviewgateError as error:
        said = error.remedy
    assert "gotestsum --junitfile" in said


@pytest.mark.parametrize(
    ("owner", "trace", "place"),
    [
        (
            "a.b.SumTest",
            "at org.Assert.fail(Assert.java:8)\nat a.b.SumTest.f(SumTest.java:27)",
            "a/b/SumTest.java",
        ),
        ("sum", "at x (/w/node_modules/e.js:1:2)\n at y (C:\\w\\sum.test.js:27:3)", "C:/w/sum.test.js"),
        ("", "thread 'sum' panicked at tests/sum.rs:27:5:", "tests/sum.rs"),
        ("", "cannot reach example.test:27", None),
    ],
)
def test_the_place_of_a_failure_comes_from_its_trace(owner, trace, place):
    xml = f'<testsuite><testcase classname="{owner}" name="f"><error>{trace}</error></testcase></testsuite>'
    (member,) = reviews_of(xml).members
    assert (member.path, member.line_start) == (place, place and 27)


@pytest.mark.parametrize(
    "xml",
    [
        '<testsuite tests="3" errors="1"/>',
        '<checkstyle><file name="A.java"><exception>Cannot parse</exception></file></checkstyle>',
        '<checkstyle><file name="A.java"><error line="3"/></file></checkstyle>',
    ],
)
def test_a_report_of_its_own_failure_is_not_clean(xml):
    assert troubles(reviews_of(xml))


@pytest.mark.parametrize(
    ("command", "rule"),
    [(("ruff", "check", "--output-format=json"), "F401"), (("bandit", "-qf", "json"), "B307")],
)
def test_native_json_of_a_real_run_is_read(tmp_path, command, rule):
    (tmp_path / "a.py").write_text("import os\nassert eval('1')\n")
    reviews = reviews_of(run(tmp_path, *command, "a.py"))
    assert rule in [member.rule_id for member in reviews.members]
    assert [source.slug for source in reviews.sources] == [command[0]]


def test_native_json_that_lists_an_error_is_not_clean():
    data = {"results": [], "errors": [{"message": "Invalid rule"}], "paths": {"scanned": []}}
    assert "Invalid rule" in str(troubles(reviews_of(data)))


def test_a_secret_in_native_json_is_not_kept():
    data = [{"Description": "A key", "File": "a.py", "StartLine": 1, "RuleID": "key", "Secret": "hunter2"}]
    reviews = reviews_of(data)
    assert [(*row(member), member.secret) for member in reviews.members] == [("a.py", 1, 1, "high", True)]
    assert "hunter2" not in str(reviews.sources[0].run)


def test_rdjson_suggestion_without_an_end_inserts():
    (member,) = sample("lint.rdjson").members
    assert member.edits == (
        Edit(path="src/app.py", line_start=4, line_end=4, column_start=1, column_end=1, text="with "),
    )


def test_rdjsonl_has_one_source_for_each_tool():
    lines = [
        f'{{"message":"m","location":{{"path":"a.go"}},"severity":{n},"source":{{"name":"{tool}"}}}}'
        for n, tool in ((1, "vet"), (3, "lint"))
    ]
    members = reviews_of("\n".join(lines)).members
    assert [(member.source.slug, member.severity) for member in members] == [
        ("vet", "high"),
        ("lint", "info"),
    ]
