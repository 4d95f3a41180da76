"""Every format's sample, as people save it and as accidents change it; and other people's real files."""

import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewgate.adapters.registry import read_input, readers
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from tests.support.formats import FORMATS, reviews_of, row, sample
from tests.support.reading import runs_of, slots, troubles
from tests.support.sarif_schema import schema_errors
from tests.support.shared import DATA, needs_data

APP, CI, SPACED = "src/app.py", "/ci/shop/src/app.py", "src/my file.py"
SAMPLES = {
    "age.md": ("age", [(APP, 4, 6, "high"), (SPACED, 9, 9, "low")]),
    "claude-security.json": ("claude-code-security-review", [(APP, 7, 7, "critical")]),
    "coderabbit.jsonl": ("coderabbit-cli", [(APP, 4, 6, "high"), (SPACED, 9, 9, "low")]),
    "codex-plugin.json": ("codex-plugin", [(APP, 4, 6, "high")]),
    "codex-plugin.md": ("codex-plugin", [(APP, 4, 6, "high")]),
    "codex.json": ("codex", [(CI, 4, 6, "high")]),
    "codex.txt": ("codex-text", [(CI, 4, 6, "high"), (f"/ci/shop/{SPACED}", 9, 9, "low")]),
    "compound.json": ("compound-engineering", [(APP, 4, 4, "high"), (APP, None, None, "low")]),
    "github-comments.json": ("github-comments", [(APP, 4, 5, "high")]),
    "lint.checkstyle.xml": ("checkstyle", [(APP, 4, 4, "high")]),
    "lint.codequality.json": ("gitlab-codequality", [(APP, 4, 6, "high")]),
    "lint.rdjson": ("rdjson", [(APP, 4, 6, "high")]),
    "list.json": ("findings-list", [(APP, 4, 4, "high"), (APP, 9, 9, "low")]),
    "list.yaml": ("findings-list", [(APP, 4, 6, "high")]),
    "pr-agent.yaml": ("pr-agent", [(APP, 4, 6, "high")]),
    "pylint.json": ("pylint", [(APP, 4, 4, "low")]),
    "staged.txt": ("staged-review", [(APP, 4, 6, "high"), ("src/[id]/page.py", 9, 9, "high")]),
    "tests.junit.xml": ("junit", [(APP, 4, 4, "critical")]),
}


def test_every_sample_has_an_expectation():
    assert sorted(path.name for path in FORMATS.iterdir()) == sorted(SAMPLES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SAMPLES)
def test_sample_is_recognised_by_content_however_it_is_saved(name, encoding):
    text = (FORMATS / name).read_text(encoding="utf-8")
    reviews = reviews_of((text if encoding == "utf-8" else text.replace("\n", "\r\n")).encode(encoding))
    assert ([source.format for source in reviews.sources], [row(member) for member in reviews.members]) == (
        [SAMPLES[name][0]],
        SAMPLES[name][1],
    )
    assert [member.claim for member in reviews.members] == [member.claim for member in sample(name).members]
    assert not troubles(reviews)
    assert not reviews.warnings


# Markdown, text and YAML have no end mark, so a cut can leave a shorter review that is valid. Each of these
# samples lists words of each finding.
NO_END_MARK = {
    "age.md": [b"The cursor", b"`n` is"],
    "codex-plugin.md": [b"Close"],
    "codex.txt": [b"Close", b"Rename"],
    "list.yaml": [b"The cursor"],
    "pr-agent.yaml": [b"Possible"],
    "staged.txt": [b"The cursor", b"The total"],
}


def read_as_whole(content):
    """Yield each beginning of `content` that is read with no complaint, and what it is read as."""
    for length in range(0, len(content), 1 if len(content) < 500 else 7):
        with suppress(ReviewgateError):
            if not troubles(reviews := reviews_of(content[:length])):
                yield content[:length], reviews


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_that_is_cut_off_is_never_whole(name):
    """Without an end mark, no finding before the cut is lost, and no cut looks clean."""
    content = (FORMATS / name).read_bytes().rstrip()
    for kept, reviews in read_as_whole(content):
        assert name in NO_END_MARK, kept
        assert len(reviews.members) >= sum(words in kept for words in NO_END_MARK[name]), kept
        assert reviews.members, kept


@pytest.mark.parametrize("name", ["list.yaml", "pr-agent.yaml"])
def test_a_fence_is_an_end_mark_for_yaml(name):
    content = b"My review:\n```yaml\n" + (FORMATS / name).read_bytes() + b"```"
    assert [row(member) for member in reviews_of(content).members] == SAMPLES[name][1]
    assert not list(read_as_whole(content))


@pytest.mark.parametrize("wrapper", ["{}", "````markdown\n{}````\n", "Done.\n<details>\n{}</details>\n"])
def test_a_fence_inside_a_yaml_string_does_not_end_the_review(wrapper):
    review = "```yaml\nsummary: |\n  ```\n  code\n  ```\nfindings:\n- file: a.py\n  claim: Wrong\n```\n"
    assert [member.claim for member in reviews_of(wrapper.format(review)).members] == ["Wrong"]


def test_two_formats_of_one_tier_are_an_error_unless_one_is_named():
    both = (FORMATS / "staged.txt").read_bytes() + (FORMATS / "codex-plugin.md").read_bytes()
    with pytest.raises(ReviewgateError, match="more than one format: staged and codex-report"):
        read_input(both, "both", Limits())
    (run,) = read_input(both, "both", Limits(), format="codex-report").runs
    assert run["tool"]["driver"]["name"] == "Codex"
    with pytest.raises(ReviewgateError, match="not in the format junit"):
        read_input(both, "both", Limits(), format="junit")
    with pytest.raises(ReviewgateError, match="Choose from sarif"):
        read_input(both, "both", Limits(), format="nonesuch")


def test_a_reader_outranks_only_later_rows_of_its_own_kind():
    table = list(readers())
    assert len({reader.name for reader in table}) == len(table)
    for n, reader in enumerate(table):
        later = {row.name for row in table[n + 1 :] if (row.tier, row.syntax) == (reader.tier, reader.syntax)}
        assert later >= set(reader.outranks)


ODD = [None, True, -1, 1e300, "", "x", "²", [], [None], [[1]], {}, {"a": {}}, [{}]]


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith(("json", "jsonl"))])
def test_any_value_in_any_field_is_read_or_refused_by_name(name):
    text = (FORMATS / name).read_text(encoding="utf-8")
    data = [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)
    for holder, key in slots(data):
        original = holder[key]
        for holder[key] in ODD:
            try:
                reviews = reviews_of(data, name)
            except ReviewgateError as error:
                assert name in str(error)
            else:
                assert all(member.claim for member in reviews.members)
        holder[key] = original


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 900), st.integers(0, 40), st.text(max_size=8))
def test_an_edited_sample_is_read_or_refused_by_name(name, start, length, inserted):
    text = (FORMATS / name).read_text(encoding="utf-8")
    start %= len(text)
    try:
        reviews = reviews_of(text[:start] + inserted + text[start + length :], name)
    except ReviewgateError as error:
        assert name in str(error)
    else:
        assert reviews.sources


def manifests():
    for folder in ("tool-reports", "reviewer-reports") if DATA.is_dir() else ():
        with (DATA / folder / "MANIFEST.tsv").open(encoding="utf-8") as file:
            for entry in csv.DictReader(file, delimiter="\t"):
                if entry["file"] != "review-registry.json":
                    yield pytest.param(DATA / folder / entry["file"], entry, id=entry["file"])


@needs_data
@pytest.mark.parametrize(("path", "entry"), list(manifests()))
def test_real_file_is_read_with_the_count_of_its_manifest(path, entry):
    reviews = reviews_of(path.read_bytes(), path.name)
    assert len(reviews.members) == int(entry.get("results") or entry["findings"])
    assert not [member.malformed for member in reviews.members if member.malformed]
    if path.suffix != ".sarif":
        assert not troubles(reviews)
        assert schema_errors({"version": "2.1.0", "runs": runs_of(path.read_bytes(), "input")}) == []
        if entry.get("first_path"):
            first = reviews.members[0]
            assert first.path == entry["first_path"].replace("\\", "/")
            assert (first.line_start or 0) == int(entry["first_line"])
