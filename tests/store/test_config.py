import pytest

from reviewgate.model.errors import ReviewgateError
from reviewgate.store.config import make_config, parse_config

CLEAN = """\
fail_on: [fail, overlaps]
base: '0123456'
recheck: high
require_review: true
gate:
  pass: {max_high: 1}
"""


def read(data):
    return make_config(parse_config(data if isinstance(data, bytes) else data.encode(), "config.yaml"))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        "fail_on: fail, overlaps\nbase: 0123456\nrecheck: Major\n"
        "require_review: yes\ninputs:\ngate: {pass: {max_high: '1'}}",
    ],
)
def test_as_people_save_it(data):
    config = read(data)
    assert config == read(CLEAN)
    assert (config.base, config.gate.passing.max_high, config.gate.passing.max_critical) == ("0123456", 1, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "base: main\nfail_one: fail",
            "config.yaml, line 2: unknown key `fail_one`. Did you mean `fail_on`?",
        ),
        (
            "gate:\n  pass:\n    max_hihg: 1",
            "line 3: unknown key `gate.pass.max_hihg`. Did you mean `max_high`?",
        ),
        ("failon: never", "Did you mean `fail_on`?"),
        ("max_high: 1", "Did you mean `gate.pass.max_high`?"),
        ("fail_on: [conflict]", "Did you mean `conflicts`?"),
        ("gate: {pass: {max_high: many}}", "is `many`. Give a whole number."),
        ("gate: {pass: {max_high: -1}}", "at least 0"),
        ("reviewers: [{name: ruff}]", "has no `command`"),
        ("overrides: [{rule: S101}]", "needs a severity or a category"),
        ("base: a\nbase: b", "line 2"),
        ("- a", "the file is a list"),
    ],
)
def test_mistakes_name_place_and_remedy(text, message):
    with pytest.raises(ReviewgateError) as raised:
        read(text)
    assert message in str(raised.value)


def test_null_lifts_a_limit_and_an_empty_file_means_defaults():
    assert read("gate: {pass: {max_high: null}}").gate.conditional.max_high is None
    assert read("# nothing\n") == make_config()


@pytest.mark.parametrize(("form", "tool"), [("'@'", ""), ("['@']", ""), ("{own: '@'}", "own")])
def test_patterns_are_one_or_a_list_or_a_mapping(form, tool):
    pattern = "(?P<message>.+)"
    assert read(f"patterns: {form.replace('@', pattern)}").named_patterns == ((tool, pattern),)
