import copy
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewgate.decoding.yaml import dump_yaml
from reviewgate.model.errors import ReviewgateError
from tests.support.reading import is_whole, read, said, slots
from tests.support.reviews import bare_result, sarif

RESULTS = [
    bare_result("Café is wrong", ruleId="a/b", level="error", properties={"severity": "HIGH"}),
    bare_result("Also wrong", ruleId="S105", region={"startLine": 5, "snippet": {"text": "k = 'abcd'"}}),
]
FINDING = {"id": "1", "kind": "other", "severity": "high", "claim": "Café", "file": "a.py", "line_start": 2}
SAMPLES = {
    "sarif": sarif("lint", *RESULTS, rules=[{"id": "a/b", "properties": {"tags": ["security"]}}]),
    "screener": RESULTS,
    "moderator": {"summary": {"riskLevel": "HIGH", "totalFindings": 2}, "findings": RESULTS},
    "drop": {"source_slug": "bot", "findings": [FINDING, {**FINDING, "id": "2"}]},
    "perspective": {"perspective": "risk", "dimensions": [{"findings": [{"title": "x"}, {"title": "y"}]}]},
}
SAVED = {
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "fenced": lambda text: f"My review:\n\n```json\n{text}\n```\n\nAsk for more.",
    "log lines": lambda text: f"[INFO] starting\n{text}\nDone in 2 s\n",
    "yaml": lambda text: dump_yaml(json.loads(text)),
    "fenced yaml": lambda text: f"Here it is.\n```yaml\n{dump_yaml(json.loads(text))}```\n",
}
every_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


@every_sample
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_the_way_of_saving_changes_nothing(sample, save):
    reviews = read(save(json.dumps(sample, indent=2, ensure_ascii=False)))
    assert said(reviews) == said(read(sample))
    assert is_whole(reviews)


@every_sample
def test_converted_runs_read_back_the_same(sample):
    first = read(sample, slug="given")
    again = read({"version": "2.1.0", "runs": [source.run for source in first.sources]}, "other.sarif")
    assert said(again) == said(first)
    assert (again.sources[0].slug, again.sources[0].input) == ("given", "review.json")


def passes_for_whole(text):
    try:
        return is_whole(read(text))
    except ReviewgateError:
        return False


@every_sample
@pytest.mark.parametrize("opening", ["", "Review:\n```json\n"])
def test_no_part_of_a_json_file_passes_for_the_whole(sample, opening):
    text = json.dumps(sample, indent=1)
    assert [n for n in range(len(text)) if passes_for_whole(opening + text[:n])] == []
    assert [n for n in range(1, len(text)) if passes_for_whole(opening + text[n:])] == []


def test_json_lines_are_read_but_not_around_a_damaged_one():
    first, second = map(json.dumps, RESULTS)
    assert len(read(f"{first}\n{second}\n").members) == 2
    assert not any(passes_for_whole(f"{first}\n{second[:n]}") for n in range(1, len(second)))
    assert not passes_for_whole(f"{first}\n{second[10:]}")


def test_joined_reviews_are_all_read():
    drop = dump_yaml(SAMPLES["drop"])
    assert len(read(f"{drop}---\n{drop}").members) == 4
    assert len(read(json.dumps(sarif("lint"), indent=1) + json.dumps(SAMPLES["sarif"])).members) == 2
    assert len(read("[]\n" + json.dumps(RESULTS)).members) == 2


@pytest.mark.parametrize(
    "text",
    [
        " \n",
        "{}",
        "null",
        "Segmentation fault",
        '{"version": "2.1.0", "runs": null}',
        '{"version": "1.0.0", "runs": [{"results": []}]}',
        '{"verdict": "FAIL", "perspective_scores": {}, "findings": []}',
        "Error: rate limit reached\n[]",
        "The query in db.py:7 is open to injection.\n```json\n[]\n```",
        "source_slug: a\nfindings:\n  - claim: x: y\nnotes: |\n```json\n[]\n```",
        "source_slug: a\nfindings: [{claim: x}]\nfindings: []",
        "```yaml\nsource_slug: a\nfindings: []\n",
    ],
)
def test_these_are_not_clean(text):
    assert not passes_for_whole(text)


ODD = st.sampled_from([None, True, -1, 10**30, 1.5, "", "x", "\ud800", [], [[]], [None], {}, {"text": 1}])


@every_sample
@settings(max_examples=150)
@given(data=st.data())
def test_a_wrong_value_anywhere_gives_members_or_a_message(sample, data):
    mutant = copy.deepcopy(sample)
    for owner, key in data.draw(st.lists(st.sampled_from(list(slots(mutant))), min_size=1, max_size=3)):
        owner[key] = copy.deepcopy(data.draw(ODD))
    try:
        reviews = read(mutant)
    except ReviewgateError as error:
        assert error.where and error.remedy
        return
    runs = [source.run for source in reviews.sources]
    assert len(reviews.members) == sum(len(r["results"]) for r in runs if isinstance(r.get("results"), list))
    again = read(msgspec.json.encode({"version": "2.1.0", "runs": runs}))
    assert (said(again), is_whole(again)) == (said(reviews), is_whole(reviews))
