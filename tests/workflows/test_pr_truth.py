"""`pr` counts what is claimed, and says only what is true."""

import json

import pytest
from msgspec.structs import replace

from reviewgate.hosts.github.parse import comment_from
from reviewgate.model.results import ReplyTarget
from reviewgate.workflows.pr.remarks import read_remark
from tests.support.fixing import script
from tests.support.pulls import CART, SUBTRACTS, tag

AUTO = ("--auto", "--stake", "medium+")
HOLE = "This is an SQL injection: anyone can read all users."
READINGS = {
    "remark": [
        "Nice, this is much cleaner than what I had in mind",
        "LGTM :+1:",
        "👍",
        "Great work on this, thanks @ana!",
        "Looks good overall, just a few small comments inline.",
        "Thanks for the PR! I left some notes below.",
        "I love this helper.",
        "Good catch",
        "Nice, this fixes the leak!",
        "Thanks, this fixes the crash I was seeing!",
        "This solves the memory leak we reported.",
        "Thanks for fixing the SQL injection!",
    ],
    "unsure": ["Why did you choose a list here?", "Nice! Out of curiosity, where is this called from?"],
    "claim": [
        "Nice, but this returns None for an empty list.",
        "Looks good. The total is off by one.",
        "Thanks, this drops the last row",
        "It would be cleaner to use a dict.",
        "Better to use a dict",
        "Clean up the imports",
        "This is not good",
        "Could you add a test?",
        "Isn't this an SQL injection?",
        "Doesn't this skip the first item?",
        "LGTM once the migration is added",
        "Das ist falsch.",
        "Schön, aber wird die Datei geschlossen?",
        "Cool. Are we sure this is thread safe?",
        "Thanks for fixing that by dropping rows",
    ],
}


@pytest.mark.parametrize(("text", "kind"), [(t, kind) for kind, texts in READINGS.items() for t in texts])
def test_remarks_are_told_from_claims(text, kind):
    origin = ReplyTarget(id="1", tag="1", comment=comment_from({"body": text, "user": {"login": "ana"}}))
    assert read_remark(origin, ["cart.py"], "me") == kind
    if kind == "remark":
        assert read_remark(replace(origin, in_conversation=True), ["cart.py"], "me") == kind


def evidence(done):
    return sorted(row.get("evidence") or "" for row in json.loads(done.stdout)["ledger"])


def test_remarks_get_a_ledger_row_and_no_reply_unless_the_agent_finds_a_fault_behind_a_question(pull):
    pull.thread("Nice, much cleaner!", 1)
    pull.thread("Why this rate?", 17)
    pull.thread("We talked about that on Monday.", 13)
    pull.github.review("Thanks! A few comments inline.")
    pointed = pull.thread("What happens with no prices?", 9)
    grades = {"rate": {"verdict": "needs-investigation"}, "Monday": {"verdict": "no-claim"}}
    done = pull.run("--post", "--format", "json", *pull.agent(grades))
    assert (evidence(done), pull.github.writes) == (["", *["no_claim"] * 4], [])
    assert tag(pointed) in pull.sections["High"]


def test_a_claim_in_the_conversation_counts_and_is_answered_there_once(pull):
    pull.github.comment("Blocking: cart.py:4 allows SQL injection, do not merge.", "maintainer")
    pull.github.comment("/retest", "maintainer")
    pull.github.comment("This change fixes an SQL injection in the cart.", "summary[bot]")
    done = pull.run("--format", "json", "--comment")
    assert (done.returncode, evidence(done)) == (1, ["", "no_claim", "no_claim"])
    assert "`cart.py:4`" in pull.sections["Blocker"]
    grades = {words: {"verdict": "no-claim"} for words in ("retest", "change fixes")}
    flags = pull.agent(grades, {"do not merge": ["cart.py", "-=", "+="]})
    assert [pull.run(*AUTO, *flags).returncode for _ in range(2)] == [0, 0]
    (reply,) = (each["body"] for each in pull.github.comments[4:])
    assert reply.startswith("On the comment by maintainer")
    assert "Fixed in" in reply


def test_will_fix_spares_a_blocker_a_second_reply_and_clears_it_only_with_its_code(pull):
    hole, lesser = pull.thread(HOLE, 13), pull.thread(SUBTRACTS, 4)
    for thread in (hole, lesser):
        pull.github.answer(thread, "Good catch, will fix tomorrow.", "me")
    flags = pull.agent({"injection": {"base": "blocker", "verdict": "needs-investigation"}})
    for more in ((), flags):
        done = pull.run("--post", "--format", "json", *more)
        assert (done.returncode, evidence(done), pull.github.writes) == (1, ["", "answered"], [])
    pull.push({"cart.py": CART.replace('"Itme: " + name', "escape(name)")})
    hole["isOutdated"] = True
    assert pull.run().returncode == 0


def test_a_request_of_moderate_cost_is_deferred_with_a_reply(pull):
    thread = pull.thread("Extract a pricing layer.", 17)
    grade = {"base": "medium", "fix_cost_now": "moderate", "reply": "It needs a change of its own."}
    pull.run(*AUTO, *pull.agent({"layer": grade}, {"layer": ["cart.py", "0.9", "RATE"]}))
    assert tag(thread) in pull.sections["Reviewer-rejected"]
    assert pull.github.replies(thread)[0].startswith("It needs a change of its own.")
    assert pull.on_remote("cart.py") == CART


def test_nothing_is_called_reverted_where_the_agent_changed_nothing(pull):
    thread = pull.thread(SUBTRACTS, 4)
    pull.run(*AUTO, *pull.agent())
    assert pull.github.replies(thread) == []
    assert "Not fixed: the agent changed no file" in pull.page


@pytest.mark.parametrize(
    ("words", "replies"),
    [
        ('{"outcome": "already-fixed", "reason": "But for a typo."}', 1),
        ("Already fixed.", 1),
        ("It already needs more.", 0),
    ],
)
def test_a_comment_that_the_fix_of_a_check_settles_is_told_what_changed(pull, words, replies):
    pull.github.check("test", log="FAILED test_cart.py::test_total - assert -3 == 3")
    thread = pull.thread(SUBTRACTS, 4)
    code = f"""
if os.environ["REVIEWGATE_AGENT_MODE"] == "read":
    os.execv("/bin/sh", ["sh", "-c", {pull.agent({"subtracts": {"base": "medium"}})[1]!r}])
text = Path("cart.py").read_text()
Path("cart.py").write_text(text.replace("-=", "+="))
print("The prices are now added." if "-=" in text else {words!r})
"""
    pull.run(*AUTO, "--agent", script(pull.repo, "fixer", code))
    told = [reply.partition("\n")[0].partition(". ")[2] for reply in pull.github.replies(thread)]
    assert told == ["The prices are now added (in cart.py)."] * replies


def test_a_comment_under_the_stake_is_answered_if_new_code_refutes_it(pull):
    pull.thread(HOLE, 13)
    settled, other = pull.thread(SUBTRACTS, 4), pull.thread("The rate is wrong for members.", 17)
    grades = {
        "injection": {"base": "blocker"},
        "subtracts": {"verdict": "wrong", "evidence": "result += price"},
    }
    pull.run("--auto", "--stake", "blocker", *pull.agent(grades, {"injection": ["cart.py", "-=", "+="]}))
    assert pull.github.replies(settled)[-1].startswith("Fixed in")
    assert pull.github.replies(other) == []


def test_a_test_that_fails_in_several_jobs_is_one_finding(pull):
    pull.push({"test_cart.py": "def test_label():\n    assert 0\ndef test_total():\n    assert 0\n"})
    total, label = (f"FAILED test_cart.py::test_{name} - assert 0\n" for name in ("total", "label"))
    for job, log in {
        "3.11": total,
        "3.12": f"test_cart.py:2: AssertionError\n{total}{label}",
        "3.13": total,
    }.items():
        pull.github.check(f"test ({job})", log=log)
    findings = json.loads(pull.run("--format", "json").stdout)["findings"]
    assert [sum(name in each["claim"] for each in findings) for name in ("test_total", "test_label")] == [
        1,
        1,
    ]
    assert sorted((each["file"], each["line_start"]) for each in findings) == [
        ("test_cart.py", n) for n in (2, 3)
    ]
    assert pull.sections["Blocker"].count("[from-check:") == 4


def test_praise_hides_no_claim_beside_it_or_in_a_reply(pull):
    pull.github.answer(pull.thread("Nice!", 13), HOLE, "maintainer")
    pull.github.comment("Nice, but won't this leak the handle?", "maintainer")
    done = pull.run("--format", "json")
    assert (done.returncode, evidence(done)) == (1, ["", ""])


def test_an_edit_beside_the_cited_lines_is_not_called_a_fix_and_clears_nothing_later(pull):
    pull.github.comment("Blocking: cart.py:4 allows SQL injection, do not merge.", "maintainer")
    flags = pull.agent({"injection": {"base": "blocker"}}, {"do not merge": ["cart.py", "0.9", "0.8"]})
    assert [pull.run(*AUTO, *flags).returncode for _ in range(2)] == [1, 1]
    (reply,) = (each["body"] for each in pull.github.comments[1:])
    assert "A change for this is in" in reply


def test_an_edit_of_an_agent_that_gives_up_in_words_is_not_called_a_fix(pull):
    thread = pull.thread(SUBTRACTS, 4)
    code = f"""
if os.environ["REVIEWGATE_AGENT_MODE"] == "read":
    os.execv("/bin/sh", ["sh", "-c", {pull.agent({"subtracts": {"base": "blocker"}})[1]!r}])
Path("cart.py").write_text(Path("cart.py").read_text().replace("-= price", "-= +price"))
print("I was unable to work out the right sum.\\nLet me know what you would like.")
"""
    assert pull.run(*AUTO, "--agent", script(pull.repo, "fixer", code)).returncode == 1
    (reply,) = pull.github.replies(thread)
    assert (reply.startswith("A change for this is in"), "did not confirm" in reply) == (True, True)


def test_an_outdated_thread_counts_until_its_code_is_gone_and_is_then_left_unanswered(pull):
    hole = pull.thread(HOLE, 13)
    hole.update(followed=True, originalStartLine=None)
    pull.push({"cart.py": CART.replace('"Itme: " + name', "(\n        'Itme: '\n        + name\n    )")})
    assert (pull.run().returncode, hole["isOutdated"]) == (1, True)
    pull.push({"cart.py": CART.replace('"Itme: " + name', "escape(name)")})
    refuting = pull.agent({"injection": {"verdict": "wrong", "evidence": "escape(name)"}})
    assert [pull.run("--post", *flags).returncode for flags in ((), refuting)] == [0, 0]
    assert pull.github.writes == []
    pull.github.answer(hole, "Done.", "me")
    assert pull.run("--policy", "strict").returncode == 1
