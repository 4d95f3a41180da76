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
