import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.conflict_pairs import TAGGED
from benchmarks.quality.textbook import read_rows
from reviewgate.matching.advice import parse_advice, softmax, split_advice, stances, textbook


@pytest.mark.parametrize(
    ("fix", "expected"),
    [
        ("Paste the body of `area` into its only caller.", "inline"),
        ("Please don't inline `area`.", "extract"),
        ("Have `load` report the failure to its caller.", "fallible"),
        ("`load` should never throw; fall back to the defaults.", "infallible"),
        ("Keep `self._mutex` held until the rows are written.", "hold"),
        ("Write the rows after releasing `self._mutex`.", "release"),
        ("Reject a `depth` that is negative.", "check"),
        ("Drop the `depth` parameter.", "delete"),
        ("Use `Path` instead of `str`.", "replace"),
        ("Add a test for the empty file.", "none"),
    ],
)
def test_a_stance_is_read_from_free_wording(fix, expected):
    stance = parse_advice(fix, "").stance
    assert max(stance, key=stance.get) == expected


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("Jobs overlap, so hold the lock until `run` returns.", "hold the lock until `run` returns."),
        ("Totals are off by a cent. Switch to Decimal.", "Switch to Decimal."),
        ("The name may be missing. Fall back to the login.", "Fall back to the login."),
        ("`depth` needs a range check.", "`depth` needs a range check."),
        ("It can deadlock.\n\nRecommendation: Release `mu` first.", "Release `mu` first."),
        ("It can deadlock.\n\nHow to fix\nRelease `mu` first.", "Release `mu` first."),
        ("Log output is lost on exit.", ""),
        ("`close` hides a write to the index.", ""),
        ("In the worst case it scans every row, so the request times out.", ""),
        ("We can't tell which tenant failed.", ""),
    ],
)
def test_orders_are_told_from_descriptions(comment, advice):
    assert split_advice(comment)[0] == advice


CUES = sorted(softmax.shipped_weights(stances.WEIGHTS_FILE).keys() - {softmax.BIAS})


@given(st.sets(st.sampled_from([*CUES[::50], "no such cue"]), max_size=30), st.floats(0, 1))
def test_the_short_cut_for_sets_gives_the_same_chances(cues, value):
    weights = softmax.shipped_weights(stances.WEIGHTS_FILE)
    expected = softmax.chances(dict.fromkeys(cues, value), weights)
    assert softmax.chances_of_set(cues, value, weights) == pytest.approx(expected)


def test_the_weights_and_the_tags_fit_their_classes():
    for file, classes in (
        (stances.WEIGHTS_FILE, stances.STANCES),
        (textbook.WEIGHTS_FILE, textbook.OUTCOMES),
    ):
        assert set(map(len, softmax.shipped_weights(file).values())) == {len(classes)}
    tags = {tag for path in TAGGED.values() for row in read_rows(path) for tag in row[5].split()}
    assert tags == set(stances.STANCES)
