"""What GCC, Hadolint and RuboCop print when they cannot do all of their work."""

import pytest

from reviewgate.model.errors import ReviewgateError
from tests.adapters.test_go_and_rust import grades
from tests.adapters.test_linters import read, troubles


@pytest.mark.parametrize(
    "text",
    ["a b.Dockerfile:2:4 missing whitespace \n", "hadolint:x/Containerfile:2:4: missing whitespace \n"],
)
def test_a_dockerfile_that_does_not_parse_is_high_in_text_too(tmp_path, text):
    assert grades(text, tmp_path) == [(2, "high")]


@pytest.mark.parametrize(
    "text",
    [
        "m.c:1:10: fatal error: gone.h: No such file or directory\ncompilation terminated.\n",
        "m.c:(.text+0x5): undefined reference to `gone'\ncollect2: error: ld returned 1 exit status\n",
    ],
)
def test_a_failed_build_names_what_is_missing(text):
    assert "gone" in str(troubles(read(text)))


def test_a_notice_before_xml_is_named():
    with pytest.raises(ReviewgateError, match="before its XML"):
        read("New cops were added.\n<?xml version='1.0'?>\n<testsuites>\n</testsuites>\n")


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("m.c:2:7: error: unused variable 'x' [-Werror=unused-variable]\n", "high"),
        ("m.c:2:7: error: unused variable 'x' [-Werror,-Wunused-variable]\n", "high"),
        ("m.c:2:7: warning: unused variable 'x' [-Wunused-variable]\n", "medium"),
        ("a.rs:2:7: error[unused_imports]: unused import: `std::fs`\n", "high"),
    ],
)
def test_hygiene_that_fails_the_build_is_high(tmp_path, text, severity):
    assert grades(text, tmp_path) == [(2, severity)]


ISSUE = '{"check_name":"DL3021","description":"Bad","severity":"blocker","location":{"path":"a","lines":2}}'


@pytest.mark.parametrize(
    "entry",
    [
        ISSUE + "\0",
        '{"filename":"Dockerfile","line":2,"message":"It takes a folder","patternId":"DL3021"}',
        '{"file":"a.py","line":2,"message":"It takes a folder","criticality":"HIGH"}\n',
        '{"file":"a.py","line":2,"message":"It takes a folder","rule":{"level":"error"}}\n',
    ],
)
def test_json_of_an_unusual_shape_is_read_whole_and_not_as_mild(entry):
    reviews = read(entry * 2)
    assert ([each.severity for each in reviews.members], bool(troubles(reviews))) == (["high"] * 2, False)


def test_data_after_an_unknown_separator_is_not_dropped_in_silence():
    assert troubles(read(f"{ISSUE};{ISSUE};"))
