import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewgate.decoding.yaml import dump_yaml, line_of, parse_yaml
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError


def parse(text, **limits):
    return parse_yaml(text, "a.yaml", Limits(**limits))


@pytest.mark.parametrize(
    "text",
    ["0123456", "0b10101", "1234e56", "no", "on", "1.10", "12:30", "2024-13-45", "1_000", "-0", ".inf"],
)
def test_a_scalar_that_would_change_stays_text(text):
    assert parse(f"a: {text}") == {"a": text}


def test_canonical_scalars_are_typed():
    assert parse("[12, -3, 3.5, true, ~, null, '12', !!str 12]") == [
        12,
        -3,
        3.5,
        True,
        None,
        None,
        "12",
        "12",
    ]


def test_lines_are_known():
    data = parse("a: 1\nb:\n  - c: 2\n    d: 3\n")
    assert (line_of(data, "b"), line_of(data["b"][0]), line_of(data["b"][0], "d")) == (2, 3, 4)
    assert line_of({}) is None


def test_a_mapping_outranks_what_it_merges():
    assert parse("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")["b"] == {"x": 1, "y": 3}


def test_escapes_of_json_writers_are_read():
    assert parse(r'a: "\ud83d\ude00 \ud800"') == {"a": "😀 \ufffd"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a: 1\nb: 2\na: 3\n", "line 3: duplicate key 'a', first on line 1", id="duplicate"),
        pytest.param("a: 1\n---\nb: 2\n", "2 YAML documents", id="documents"),
        pytest.param("a: b: c\n", "line 1, column 5: invalid YAML", id="syntax"),
        pytest.param("a:\n\tb: 1\n", "line 2, column 1: invalid YAML: a tab", id="tab"),
        pytest.param("a: 1\nb: \x1b\n", "line 2: invalid YAML", id="control"),
        pytest.param("a: !!python/name:len x", "not supported", id="tag"),
        pytest.param("a: &a [*a]", "no finished anchor", id="cycle"),
        pytest.param("[a]: 1", "not plain text", id="key"),
        pytest.param("[" * 100_000, r"limits\.depth", id="depth"),
        pytest.param(BOMB, r"limits\.alias_nodes", id="aliases"),
        pytest.param(f"a: &a {'x' * 10**6}\nb: [{'*a,' * 100}]", r"limits\.alias_nodes", id="long alias"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(ReviewgateError, match=message):
        parse(text)


def test_size_is_limited():
    with pytest.raises(ReviewgateError, match=r"limits\.yaml_mib"):
        parse("a: " + "x" * 2000, yaml_mib=0.001)


TEXT = st.text() | st.text(" \t\n\r#:-'\"<|>e0.\x85\u2028\ufeffa")
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=12,
)


@settings(max_examples=200)
@given(st.dictionaries(TEXT, DATA, max_size=3))
@example({"<<": {"a": 1}, "no": "1234e56", "n": [1e16, 1.5e-9, "=", "~", "\tx\n", " x\ny", "a\n\n"]})
def test_dumped_data_reads_back_exactly(data):
    text = dump_yaml(data)
    assert repr(parse(text)) == repr(data)
    assert repr(yaml.safe_load(text)) == repr(data)


def test_dump_is_readable_and_has_no_aliases():
    shared = ["x"]
    assert dump_yaml({"z": "a\nb\n", "a": shared, "b": shared}) == "z: |\n  a\n  b\na:\n- x\nb:\n- x\n"
