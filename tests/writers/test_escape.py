from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reviewgate.writers.common import escape
from reviewgate.writers.common.terminal import columns, wrap

PIECES = [
    *"`*_[]()<>&|~#@!\\:-+=. \n\t\r1a$\x1b\x00\u202e\ud800",
    "::",
    "##[",
    "```",
    "http://",
    "1. ",
    "<b>",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@given(texts)
def test_markdown_is_one_paragraph_of_text(text):
    tokens = PARSER.parse(escape.markdown(text))
    assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "code_inline"}


@given(texts.filter(lambda text: "`" not in text))
def test_markdown_reads_as_the_text_did(text):
    shown = unescape(PARSER.renderInline(escape.markdown(text))).replace("\u200b", "")
    assert shown == " ".join(escape.printable(text).split())


@given(texts)
def test_a_block_cannot_be_closed_from_inside(text):
    assert [token.type for token in PARSER.parse(escape.markdown_block(text))] == ["fence"]


@given(texts)
def test_terminal_text_holds_no_command(text):
    shown = escape.terminal(text)
    assert "##[" not in shown
    assert all(line.replace("\t", "").isprintable() for line in shown.split("\n"))
    assert not any(line.lstrip().startswith("::") for line in shown.split("\n"))


@pytest.mark.parametrize(
    ("escaper", "text", "expected"),
    [
        (escape.terminal, "std::vector \x1b[31mred\x1b[0m", "std::vector red"),
        (escape.terminal, "a\u202eb\x1b]0;x\x07", "a\\u202eb\\x1b]0;x\\x07"),
        (escape.markdown, "ask @octocat about `f(x)` in a_b", "ask @&#8203;octocat about `f(x)` in a_b"),
        (escape.markdown_code, "a|b`c", "<code>a\\|b\\`c</code>"),
        (escape.workflow_message, "100%0A\nx", "100%250A%0Ax"),
        (escape.workflow_property, "a,b::c", "a%2Cb%3A%3Ac"),
    ],
)
def test_examples(escaper, text, expected):
    assert escaper(text) == expected


def test_a_joined_emoji_takes_two_cells():
    assert [columns(text) for text in ("é…", "e\u0301", "👩\u200d💻", "⚠\ufe0f")] == [2, 1, 2, 2]


def test_prose_without_spaces_wraps_by_its_width():
    lines = wrap("时区" * 30, 40)
    assert [columns(line) for line in lines] == [40, 40, 40]


@pytest.mark.parametrize("reference", ["#2", "!2", "group/app!2", "%2", "&2", "$2", "~2", "GH-2"])
def test_no_reference_to_an_issue_or_a_request_is_left(reference):
    shown = unescape(PARSER.renderInline(escape.markdown(f"See {reference}")))
    assert (reference in shown, shown.replace("\u200b", "")) == (False, f"See {reference}")
