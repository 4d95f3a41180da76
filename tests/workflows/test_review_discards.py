"""What may discard a verified finding, and the spellings in which a model may answer."""

import json

import pytest

from reviewgate.runners.agent import parse_answer
from reviewgate.workflows.review.answers import Intent, StateBugs, Verification
from reviewgate.workflows.review.discards import discard
from tests.support.reviewing import configure, note, review

HOLE, STALE = "SQL injection through name.", "The total is stale after a removal."


@pytest.mark.parametrize(
    ("claim", "comment", "word", "evidence"),
    [
        (HOLE, "# noqa: E501", "silenced", None),
        (HOLE, "# noqa", "silenced", None),
        (HOLE, "# type: ignore", "silenced", None),
        (HOLE, "# nosec B101", "silenced", None),
        (HOLE, "# pylint: disable=line-too-long", None, None),
        (HOLE, "// eslint-disable-line max-len", "silenced", None),
        (HOLE, '+ "# nosec"', None, None),
        (HOLE, "", "silenced", None),
        (STALE, "# nosec", None, None),
        (HOLE, "# noqa: E501, S608", None, "ignore_comment"),
        (HOLE, "# noqa: E501  # nosec B608", None, "ignore_comment"),
        (HOLE, "# nosec", None, "ignore_comment"),
        (
            "The await in this loop is slow.",
            "// eslint-disable-line no-await-in-loop",
            "silenced",
            "ignore_comment",
        ),
        (HOLE, "", "linter", None),
        (STALE, "", "linter", None),
        ("The import of `os` is unused.", "", "linter", "left_to_linter"),
        (HOLE, "", "nit", None),
        ("It crashes on every call.", "", "nit", None),
        ("The name is unclear.", "", "nit", "no_defect"),
    ],
)
def test_a_discard_needs_proof(claim, comment, word, evidence):
    found = discard(claim, word, line=f"run(name)  {comment}", line_above="", linted=[], breaks_rule=False)
    assert (found and found.name) == evidence


@pytest.mark.parametrize("sure", [95, 0.95, "0.95", "95%", "95/100", "9.5 out of 10", "certain"])
@pytest.mark.parametrize("nothing", [None, "none", "None", "null", False, []])
def test_a_verification_is_read_as_models_write_it(sure, nothing):
    text = json.dumps({"Reasoning": "So.", "Confidence": sure, "doubts": nothing, "discard": nothing})
    assert parse_answer(text, Verification) == Verification(reason="So.", confidence=95)


@pytest.mark.parametrize(
    "answer",
    [
        {"findings": [{"file": "a.py", "line": "3-4", "claim": "Bad", "fix": None}]},
        {"issues": [{"filePath": "a.py", "startLine": 3, "description": "Bad", "quote": "none"}]},
        {"Findings": [{"location": "a.py:3", "message": "Bad"}]},
        {"path": "a.py", "lines": [3, 4], "title": "Bad"},
        [{"file": "a.py", "line": "L3", "problem": "Bad"}],
    ],
)
def test_findings_are_read_as_plain_lists_are(answer):
    (found,) = parse_answer(json.dumps(answer), StateBugs).findings
    assert (found.file, found.line, found.claim, found.quote) == ("a.py", 3, "Bad", "")


def test_nothing_may_be_written_in_words_but_an_error_is_not_nothing():
    assert not any(parse_answer(f'{{"findings": {word}}}', StateBugs).findings for word in ("null", '"none"'))
    assert parse_answer('{"goal": "Go", "clarity": "Clear", "files": null}', Intent).clarity == "clear"
    for text in ('{"findings": null, "error": "quota"}', '{"findings": "I could not read the diff"}'):
        with pytest.raises(ValueError, match=r"no review|schema"):
            parse_answer(text, StateBugs)


@pytest.mark.parametrize(
    ("change", "verdict"), [({"app.py": "x = 2\n"}, "PASS"), ({"test_app.py": "import apq\n"}, "FAIL")]
)
def test_a_failure_to_set_the_tests_up_is_a_note_only_if_the_base_has_it_too(repo, change, verdict):
    tests = {"test_app.py": "import app\n", "test_other.py": "import not_installed_here\n"}
    repo.commit({"pyproject.toml": "", "app.py": "x = 1\n", **tests})
    repo.commit(change)
    report = review(repo)
    assert (report["verdict"], "nor on the base" in note(report, "Tests")) == (verdict, verdict == "PASS")
    assert len(repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ('{"checked": {"findings": []}, "findings": [{"file": "a', StateBugs),
        ("{\"findings\": []} Or rather: {'findings': [{'file': 'a.py', 'claim': 'Bad'}]}", StateBugs),
        ('Such as {"reason": "It is not so.", "confidence": 0}. Mine: {"confidence": 95', Verification),
        ('{"reason": "So.", "confidence": 9}', Verification),
    ],
)
def test_an_answer_that_may_mean_a_finding_is_not_read_as_none(text, schema):
    with pytest.raises(ValueError, match=r"broken|out of 10"):
        parse_answer(text, schema)


def test_every_object_of_an_answer_counts():
    text = '{"file": "a.py", "claim": "Bad"}\n{"file": "b.py", "claim": "Worse"}'
    assert {each.file for each in parse_answer(text, StateBugs).findings} == {"a.py", "b.py"}
    text = '{"reason": "At first it looked guarded.", "confidence": 0} {"reason": "No.", "confidence": 95}'
    assert parse_answer(text, Verification).confidence == 95


@pytest.mark.parametrize(("before", "verdict"), [("true", "FAIL"), ("./missing", "PASS")])
def test_a_change_that_keeps_the_tests_from_starting_fails(repo, before, verdict):
    configure(repo, test_command="sh run.sh")
    repo.commit({"run.sh": f"{before}\n"})
    repo.commit({"run.sh": "./misspelt\n"})
    assert review(repo)["verdict"] == verdict


@pytest.mark.parametrize(
    "words",
    [
        "I could not read the diff.",
        "Sorry, I'm unable to access the repository from here.",
        "I don't have access to the files.",
        "No diff was provided.",
        "The diff appears to be truncated.",
        "I can't help with that request.",
        "Unable to review: the context is too long.",
        "I only reviewed the first half.",
        "Error: rate limit reached",
    ],
)
def test_an_answer_beside_a_refusal_is_not_clean(words):
    for text in (f'{words}\n{{"findings": []}}', json.dumps({"findings": [], "summary": words})):
        with pytest.raises(ValueError, match=words[-12:].rstrip(".")):
            parse_answer(text, StateBugs)
    with pytest.raises(ValueError, match="not done"):
        parse_answer(f'{{"reason": "So.", "confidence": 0}} {words}', Verification)
    found = parse_answer(f'{words}\n{{"findings": [{{"file": "a.py", "claim": "Bad"}}]}}', StateBugs)
    assert (len(found.findings), found.is_whole) == (1, False)


@pytest.mark.parametrize(
    "words",
    [
        "I could not find any bugs in the diff.",
        "I can't see any problem with the change. I did not run the tests.",
        "I don't see the code doing anything wrong.",
        "If the worker cannot read the file, it retries. The input is truncated to 80 characters.",
        "The change handles the rate limit, and prints `I could not read the diff`.",
    ],
)
def test_reasoning_beside_an_empty_answer_is_no_refusal(words):
    assert parse_answer(f'{words}\n{{"findings": []}}', StateBugs).is_whole
