import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality import conflicts
from benchmarks.quality.conflict_pairs import HELD_OUT, TUNING, written
from benchmarks.quality.learn_conflicts import read_features, weigh
from reviewgate.matching.advice import find_clash, parse_advice
from reviewgate.matching.advice.disagreement import possible_conflict
from reviewgate.matching.advice.scorer import MODEL_FILE, score, shipped_model
from reviewgate.matching.advice.tokens import lexicon, read_sections
from tests.support.shared import needs_data


def read(side, code=None):
    """A side is "claim => fix", or a fix alone."""
    claim, _, fix = side.rpartition(" => ")
    return parse_advice(fix, claim, code)


def nature(one, other, code=None, **options):
    a, b = read(one, code), read(other, code)
    clash = find_clash(a, b, **options)
    assert clash == find_clash(b, a, **options)
    return clash and clash.nature


OPPOSITE = [
    ("Inline `total`.", "Extract `total` into a helper.", "inline-vs-extract"),
    ("Inline this function.", "Extract this into a separate function.", "inline-vs-extract"),
    ("Inline the compute helper.", "Extract the compute helper.", "inline-vs-extract"),
    ("Hold `self.lock` longer.", "Release `self.lock` early.", "lock-scope"),
    ("Fold it into its caller.", "Give this its own function.", "inline-vs-extract"),
    ("Hold the lock across the write.", "Release the lock early.", "lock-scope"),
    ("Hold the lock for the whole operation.", "Drop the guard before the await.", "lock-scope"),
    ("Keep the mutex held until the flush.", "Do not hold the mutex during the flush.", "lock-scope"),
    ("Make `parse` fallible.", "Make `parse` infallible.", "fallible-vs-infallible"),
    ("Return a `Result` instead of panicking.", "Keep it infallible.", "fallible-vs-infallible"),
    ("Raise `KeyError` if it is absent.", "Return None when it is absent.", "fallible-vs-infallible"),
    ("Retry up to 3 times with backoff.", "Fail fast and return the error.", "retry-vs-give-up"),
    ("Add a null check.", "Remove the null check.", "add-vs-remove"),
    ("Add a null check for `user`.", "The null check on `user` is unnecessary.", "add-vs-remove"),
    ("Add logging here.", "Remove the logging.", "add-vs-remove"),
    ("Keep the `os` import.", "Remove unused import: `os`", "keep-vs-delete"),
    ("Increase the timeout.", "Reduce the timeout.", "raise-vs-lower"),
    (
        "Pages of 500 are slow. => Use bigger pages.",
        "Pages of 500 overflow. => Cap pages at 300.",
        "raise-vs-lower",
    ),
    ("Never raise the TTL.", "Raise the TTL.", "raise-vs-lower"),
    ("Never raise the TTL above 5 minutes.", "Raise the TTL to 1 hour.", "raise-vs-lower"),
    ("Increase the timeout to 60s.", "Reduce the timeout to 5s.", "raise-vs-lower"),
    (
        "Inline compute() to avoid the call overhead.",
        "Extract this into a separate function so it can be unit tested.",
        "inline-vs-extract",
    ),
    ("Use `Path` rather than `str`.", "Use `str` instead of `Path`.", "use-vs-avoid"),
    ("Call `flush` before `close`.", "Call `flush` after `close`.", "order"),
    ("Don't rename `idx`.", "Rename `idx` to `index`.", "do-vs-do-not"),
]

RIVALS = [
    ("Strengthen the validation.", "Delete the validation.", "strengthen-vs-delete"),
    ("`check` is weak. => Harden it.", "`check` has no callers. => Delete this code.", "keep-vs-delete"),
    ("Add a bounds check to `lookup`.", "`lookup` is dead. => Remove this function.", "keep-vs-delete"),
    ("Rename `d` to `delay`.", "Rename `d` to `duration`.", "rename"),
    ("Replace `md5` with `sha256`.", "Replace `md5` with `crc32`.", "different-hash"),
    ("Change `<` to `<=`.", "Change `<` to `!=`.", "different-replacement"),
    ("Return 404.", "Respond with 403.", "different-http-status"),
    ("Set `timeout = 5`.", "Set `timeout = 50`.", "different-value"),
    ("Add validation here.", "This block is dead code. => Remove the dead code.", "keep-vs-delete"),
    ("Sanitize the payload first.", "Nothing calls this. => Get rid of it.", "keep-vs-delete"),
    (
        "Call `time.monotonic()` rather than `time.time()`.",
        "Swap time.time() for `datetime.now(UTC)`.",
        "different-replacement",
    ),
]

LOOSE = [
    (
        "Eight threads thrash the disk. => Dial the threads back to a handful, fewer is better.",
        "Eight threads leave cores idle. => The threads should be scaled up.",
        "raise-vs-lower",
    ),
    (
        "`events` is costly to encode. => Publish `events` as Avro.",
        "Support reads `events` by eye. => `events` should stay JSON.",
        "different-data-format",
    ),
    (
        "`d` is a vague name. => How about `deadline`?",
        "`d` is cryptic. => `expiry` would read better.",
        "rename",
    ),
    (
        "The constructor panics. => Make the constructor fallible, returning Result.",
        "Result is never Err. => Make it infallible and return the value directly.",
        "fallible-vs-infallible",
    ),
    (
        "Bounds are unchecked. => Add stricter checks.",
        "Function is unused. => Remove the function.",
        "keep-vs-delete",
    ),
    (
        "The check can be bypassed. => Strengthen the check.",
        "Dead code. => Remove this code.",
        "keep-vs-delete",
    ),
]

COMPATIBLE = [
    (
        "The dictionary is rarely used. => Load it on first use.",
        "The font flashes in late. => Preload it at startup.",
    ),
    (
        "This should be a constant. => Only define the limit once.",
        "The limit should be documented. => We should keep a note here on why it is 100.",
    ),
    ("The scan is quadratic. => Use a set for lookups.", "The scan is hard to read. => Use a comprehension."),
    ("Add the `json` import.", "Remove the `os` import."),
    ("Inline `tmp`.", "Extract the regex into a constant."),
    ("Increase the read timeout.", "Decrease the connect timeout."),
    ("Never raise the limit.", "Lower the limit."),
    ("Raise the timeout to 30s.", "Raise the timeout to a minute."),
    ("Set the timeout to 2000 ms.", "Use a timeout of 2 seconds."),
    ("Don't hold the lock while sending.", "Release the lock first."),
    ("Copy the list under the lock, then unlock.", "Release the lock before notifying."),
    ("Retry on 503.", "Don't retry on 400."),
    ("Wait with backoff before each new attempt.", "`send` should give up at once on a 4xx response."),
    ("Retry the upload.", "Fail fast if the config is missing."),
    (
        "KeyError for an unknown id. => Use `.get()` and return None.",
        "The lookup does not handle a missing user. => Raise a NotFound error for unknown ids.",
    ),
    ("Don't remove the check.", "Keep the check."),
    ("Remove the flag or document it.", "Keep the flag."),
    ("Raise `minIdle` to 5.", "Log the exception and continue."),
    ("The cache is cleared too early. Add a test.", "Do not cache it."),
    ("`LIMIT` is defined twice. => Delete the second definition.", "Increase `LIMIT`."),
    ("Add a docstring to `run`.", "Remove the `verbose` parameter from `run`."),
    ("Dead branch in `parse`. => Remove it.", "Add a docstring to `parse`."),
    ("`parse` has a dead branch. => Remove it.", "Add a docstring to `parse`."),
    ("Take the lock before reading.", "Release the file handle early."),
    ("Unused `x`. => Remove `x`.", "`x` is never used. => Prefix `x` with an underscore."),
    ("", "Remove it."),
    ("Validate the input.", "The variable is a dead store. => Remove the assignment."),
    ("Replace `eval` with `literal_eval`.", "Use `ast.literal_eval(text)` instead of `eval(text)`."),
]


@pytest.mark.parametrize(("one", "other", "expected"), OPPOSITE)
@pytest.mark.parametrize("same_problem", [False, True])
def test_opposite_advice_clashes_even_about_one_problem(one, other, expected, same_problem):
    assert nature(one, other, same_problem=same_problem) == expected


@pytest.mark.parametrize(("one", "other", "expected"), RIVALS)
def test_rival_remedies_clash_only_for_different_problems(one, other, expected):
    assert nature(one, other) == expected
    assert nature(one, other, same_problem=True) is None


@pytest.mark.parametrize(("one", "other", "expected"), LOOSE)
def test_advice_in_free_wording_clashes(one, other, expected):
    assert nature(one, other) == expected


def test_a_clash_without_a_rule_quotes_the_start_of_each_fix():
    clash = find_clash(*map(read, LOOSE[1][:2]))
    assert clash.summary == 'One fix says "Publish `events` as Avro", the other "`events` should stay JSON".'


@pytest.mark.parametrize(("one", "other"), COMPATIBLE)
def test_compatible_advice_is_quiet(one, other):
    assert nature(one, other) is None


def test_the_summary_quotes_both_sides():
    clash = find_clash(read("It is short; inline `f`."), read("Extract `f` into a helper, please."))
    assert "inline `f`" in clash.summary
    assert "Extract `f` into a helper" in clash.summary


def test_the_summary_picks_the_clause_from_a_long_fix():
    long = "The callers all pass a value, as far as I can see from all of the tests. Remove the null check."
    clash = find_clash(read(long), read("Add a null check as well."))
    assert clash.summary == 'One fix says "Add a null check as well", the other "Remove the null check".'


def test_only_what_a_literal_fix_changes_is_advice():
    code, veto = "await save(usr, force)", "Don't use `force`."
    assert nature("Replace with: await save(user, force)", veto, code) is None
    assert nature("Replace with: await save(usr, force)", veto, "await save(usr)")
    assert nature("```suggestion\nawait save(usr)\n```", "Keep the `force` argument.", code)


def test_the_names_in_a_bare_line_of_code_are_not_advice():
    line = "return hosts.some((NAME) => host === NAME || host.endsWith(`.${NAME}`));"
    fixes = line.replace("NAME", "allowed"), "Replace with: " + line.replace("NAME", "a")
    old = "return hosts.some((allowed) => host.endsWith(allowed));"
    assert not find_clash(
        *(parse_advice(fix, "Suffix match on host", old) for fix in fixes), same_problem=True
    )


def test_a_negated_fix_clashes_only_with_code_that_brings_in_what_it_forbids():
    code, veto = "await save(usr, force)", "Don't await `save`."
    assert nature("Replace with: await save(user, force)", veto, code) is None
    assert nature("Replace with: await save(usr, force)", veto, "save(usr, force)")
    assert nature("Replace with: await load(usr, force)", veto, "load(usr, force)") is None


def test_deleting_the_quote_clashes_with_work_on_it():
    code, work = "total = price * count", "Validate `count` first."
    assert nature("Unreachable code. => Delete this code.", work, code) == "keep-vs-delete"
    assert nature("Trailing whitespace. => Delete this code.", work, code) is None


def test_only_the_start_of_a_huge_text_is_read():
    advice = parse_advice("Inline `f`. " + "`(a, " * 500_000, "x" * 1_000_000, "y " * 1_000_000)
    assert sum(map(len, advice.key)) < 2000
    assert find_clash(advice, read("Extract `f`.")).nature == "inline-vs-extract"


MARKS = ["`x`", "`a = 1`", "```", "5", "3s", "1e9", ",", ".", ":", "(", "`", "12px", "it's", "锁"]
WORDS = [*sorted({*lexicon().verbs, *lexicon().blank}), *MARKS * 10]
TEXTS = st.one_of(st.text(max_size=60), st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join))


@given(TEXTS, TEXTS, TEXTS)
def test_any_text_is_read_and_compared_symmetrically(one, other, claim):
    a, b = parse_advice(one, claim, other), parse_advice(other, claim)
    assert find_clash(a, b) == find_clash(b, a)
    assert find_clash(a, a) is None


def test_every_dimension_has_two_poles():
    for dimension, entries in read_sections("directions.txt").items():
        assert len({key.rpartition(" ")[2] for key in entries}) == 2, dimension


def test_every_weight_belongs_to_a_signal():
    features, model = read_features(read("Inline `f`."), read("Extract `f`.")), shipped_model()
    assert model.one_thing.keys() <= features.one_thing.keys()
    assert model.opposition.keys() <= features.opposition.keys()
    assert model.wording.keys() == features.wording.keys()


@pytest.mark.parametrize("name", [pytest.param("dev", marks=needs_data), "d", "h"])
def test_alarm_if_the_scores_on_the_tuning_sets_fall(name):
    """The weights were learned from these pairs, so the scores show a breakage and say nothing of quality."""
    precision, recall = conflicts.score(conflicts.answer(written(TUNING[name])))
    assert precision >= 0.92
    assert recall >= 0.6


@pytest.mark.parametrize(("names", "least_precision", "least_recall"), [("yz", 0.9, 0.64), ("x", 0.95, 0.5)])
def test_quality_on_conflicts_that_were_not_tuned_on(names, least_precision, least_recall):
    pairs = [pair for name in names for pair in written(HELD_OUT[name])]
    precision, recall = conflicts.score(conflicts.answer(pairs))
    assert precision >= least_precision
    assert recall >= least_recall


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Keep the timeout under 60s.", "Set the timeout to 5s."),
        ("Keep the cost at 13 or below.", "Use a cost of at least 11."),
        ("Never raise the TTL above 5 minutes.", "Lower the TTL to 1 minute."),
        ("Add the index to `orders`.", "Remove the index from `users`."),
        ("Extract the constant 42.", "Inline the wrapper function."),
    ],
)
def test_a_value_within_a_limit_or_another_sort_of_thing_is_no_conflict(one, other):
    assert nature(one, other) is None


def chance_by_hand(a, b, weights):
    """Compute the score from the file of weights, with none of the scorer's arithmetic."""
    features = read_features(a, b)
    wording = sum(
        weights["wording"][family].get(pattern, 0) * math.sqrt(6 / (len(patterns) + 5))
        for family, patterns in features.wording.items()
        for pattern in patterns
    )
    chance = 1
    for factor in ("one_thing", "opposition"):
        signals = getattr(features, factor)
        odds = math.exp(min(wording, 2) + sum(w * signals[name] for name, w in weights[factor].items()))
        chance *= odds / (1 + odds)
    return chance


def test_the_short_cut_answers_as_the_whole_score_does():
    model = shipped_model()
    sides = [(pair.a, pair.b) for pair in written(TUNING["e"])]
    answers = [score(a, b, model, model.threshold) > 0 for a, b in sides]
    weights = json.loads(MODEL_FILE.read_bytes())
    chances = [chance_by_hand(a, b, weights) for a, b in sides]
    assert answers == [chance >= weights["threshold"] for chance in chances]
    assert [weigh(read_features(a, b), model) for a, b in sides] == pytest.approx(chances)
    assert set(answers) == {True, False}


def test_advice_in_another_script_is_never_guessed_at():
    one, other = "load_rows.py 函数太长。 => 按步骤拆成两段。", "load_rows.py 变量未使用。 => 删掉这个变量。"
    assert possible_conflict(read(one), read(other), False) is None
