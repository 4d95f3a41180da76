"""Which claims in prose are one problem."""

import json
import os
import subprocess
import sys
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.quality.claim_pairs import real_pairs, written_pairs
from benchmarks.quality.duplicates import judge, precision_recall
from reviewgate.matching.claims import Evidence, alike_as_wholes, compare_claims, learned_model, parse_claim
from reviewgate.matching.claims.claim import cut_boilerplate
from reviewgate.matching.claims.outline import outline
from reviewgate.matching.claims.tokens import english, tokenize
from tests.support.shared import DATA, needs_data


def compare(a, b, code=None):
    return compare_claims(parse_claim(a), parse_claim(b), code)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("SQL injection in query", "User input is concatenated into the SQL string, allowing injection"),
        ("`req` may be nil here", "Possible null dereference of req"),
        ("The file is never closed", "File handle leak"),
        ("Missing await on saveOrder", "saveOrder() returns a promise that is never awaited"),
        ("password is hardcoded", "Hard-coded credential in source code"),
        ("Missing null check", "Add a null check"),
        ("Typo: 'inalid' should be 'invalid'", "Typo in the test name `test_inalid_data`"),
        ("数据库连接没有关闭，会导致连接泄漏", "连接未释放，存在资源泄露"),
        (
            "用户输入直接拼接到SQL语句中，存在注入风险",
            "SQL injection: user input is concatenated into the query",
        ),
        ("配列が空の場合にゼロ除算が発生します", "要素数が0のときゼロ除算エラーになります"),
        ("비밀번호가 소스 코드에 하드코딩되어 있습니다", "하드코딩된 비밀번호를 환경 변수로 옮기세요"),
        ("Переменная result не используется", "Неиспользуемая переменная result"),
        ("Die Datei wird nie geschlossen", "Ressourcenleck: die Datei wird nicht geschlossen"),
        ("La conexión nunca se cierra", "Fuga de recursos: no se cierra la conexión"),
    ],
)
def test_one_problem_in_other_words(a, b):
    assert compare(a, b).same


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("value_2 is unused", "value_3 is unused"),
        ("value_2 is unused", "Unused variable `value_3`"),
        ("user is unused", "user_id is unused"),
        ("a is unused", "b is unused"),
        ("Unused import os", "Unused import sys"),
        ("timeout is not validated", "retries is not validated"),
        ("timeout is not validated", "Missing validation for retries"),
        ("SQL injection via name", "SQL injection via email"),
        ("`user` may be None in get_profile", "Null dereference of `account` in get_profile()"),
        ("Race on the `counter` increment", "Race condition: `cache` is read without the lock"),
        ("Off-by-one: `start` skips the first element", "Off-by-one: `end` reads past the last element"),
        ("a.py is not imported", "b.py is not imported"),
        ("get_user() leaks the connection", "get_user() has a race condition"),
        ("The lock is acquired", "The lock is not acquired"),
        ("The timeout is too short", "The timeout is too long"),
        ("The guard should be x < 0", "The guard should be x > 0"),
        ("The null check on config is redundant", "The null check on config is missing"),
        ("变量 count 未使用", "变量 total 未使用"),
        ("Переменная result не используется", "Переменная status не используется"),
        ("Apply this diff:\n```\nclose(handle)\n```", "Apply this diff:\n```\ntimeout = 30\n```"),
    ],
)
def test_different_problems_in_like_words(a, b):
    assert not compare(a, b).same


def test_the_code_tells_which_shared_words_are_only_the_place():
    a, b = (
        "The invoice total discount rate lookup rounds down",
        "Guests, staff and resellers skip the invoice total discount rate lookup",
    )
    assert compare(a, b).same
    assert not compare(a, b, "invoice.total = discount.rate.lookup(customer)").same


@pytest.mark.parametrize(
    ("a", "b", "code", "same"),
    [
        (
            "Hardcoded AWS secret",
            "Hard-coded database password",
            'connect(aws_secret="a", db_pwd="b")',
            False,
        ),
        ("Off-by-one in `row`", "Off-by-one error: `col` goes past the end", "grid[row + 1][col + 1]", False),
        ("Hardcoded credentials", "Hard-coded database password", 'DB_PASSWORD = "b"', True),
        ("Race in `add()`", "`self.count` is updated without a lock, a data race", "self.count += n", True),
    ],
)
def test_one_kind_of_fault_in_two_variables_of_the_code_is_two(a, b, code, same):
    assert compare(a, b, code).same == same


def test_the_reason_names_the_failure_and_the_thing():
    reason = compare("`req` may be nil here", "Possible null dereference of req").reason
    assert reason == "both claims speak of null dereference, req"


def test_a_near_miss_is_marked_and_an_unrelated_claim_is_not():
    close = compare("The retry has no backoff", "Retry attempts hammer the server")
    assert (close.same, close.near) == (False, True)
    assert not compare("The retry has no backoff", "Typo in the docstring").near


def test_keys_start_with_the_names_and_are_few():
    assert parse_claim("The handler never closes dbCursor").keys[:2] == ("dbcursor", "leak")
    assert len(parse_claim(" ".join(f"word_{n}" for n in range(100))).keys) == 12


@pytest.mark.parametrize(
    "body",
    [
        "_⚠️ Potential issue_ | _🟠 Major_\n\n<details><details>x</details>y</details>\n\nThe cursor leaks",
        "![high](https://example.com/high.svg)\n\nThe cursor leaks\n```suggestion\nclose()\n```",
        "**issue (bug_risk):** The cursor leaks<!-- id: 1 -->",
        "[P1] The cursor leaks\n\nUseful? React with 👍 / 👎.",
    ],
)
def test_boilerplate_is_cut(body):
    assert cut_boilerplate(body) == "The cursor leaks"


@pytest.mark.parametrize("unit", ["a", "a ", "<details>", "`", "<a ", "![", "中", "a/", "_a_ | ", "\n-"])
def test_only_the_start_of_a_huge_claim_is_read(unit):
    claim = parse_claim(unit * 1_000_000)
    assert len(claim.text) <= 1_500
    assert compare_claims(claim, claim).same


WORDS = st.sampled_from(
    [
        "not",
        "null",
        "`x`",
        "leak",
        "too",
        "long",
        "未",
        "使用",
        "не",
        "die",
        "a.py",
        "get_id(",
        "<",
        ",",
        "```",
        "<!--",
        "_",
        "İ",
        "ß",
        "0",
        "'k'",
    ]
)
TEXTS = st.text(max_size=40) | st.lists(WORDS, max_size=8).map(" ".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, st.none() | TEXTS)
def test_any_text_matches_itself_and_order_does_not_matter(a, b, code):
    assert compare(a, a, code).same
    assert outline(a), "an overlap divides by its size"
    similarity = compare(a, b, code)
    assert similarity == compare(b, a, code)
    assert 0 <= similarity.score <= 1
    assert not (similarity.same and similarity.near)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The handle is never closed", "A descriptor leaks on each request"),
        ("Two workers can write this concurrently", "There is a race on the counter"),
        ("Die Verbindung wird nie geschlossen", "The connection is never closed"),
        ("Apply this change:\n```diff\n+cursor.close()\n```", "The cursor stays open after the export"),
    ],
)
def test_outlines_meet_although_the_claims_have_no_word_in_common(a, b):
    assert outline(a) & outline(b)
    assert not outline(a) & outline("The tooltip has the wrong colour")


@pytest.mark.parametrize("text", ["The content is cut off", "The cost is rounded", "Scan backward from here"])
def test_a_word_with_the_stem_of_a_fault_does_not_state_it(text):
    assert parse_claim(text).kinds.isdisjoint({"slowness", "inverted logic"})


def test_the_hash_seed_changes_nothing():
    script = (
        "from reviewgate.matching.claims import *\n"
        "a = parse_claim('Race on `cache`: nil map leaks, slow and unused lock in getUser')\n"
        "print(a.keys, compare_claims(a, parse_claim('getUser leaks a nil cache map in a slow race')))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("the lines 3-4, deadline 12.", ["the", "", "deadline", "12", ""]),
        ("size >= limit <", ["size", ">=", "limit"]),
        ("`self.Pool is` Open `here", ["self", "Pool", "is", "open", "here"]),
    ],
)
def test_words_are_read_with_their_neighbours(text, shown):
    assert [token.shown for token in tokenize(text)] == shown


def test_the_data_files_agree_with_the_code():
    model, table = learned_model(), english()
    assert tuple(model.terse) == tuple(model.full) == Evidence._fields
    listed = [phrases for by_second in table.phrases.values() for phrases in by_second.values()]
    kinds = {kind for phrases in listed for _, kind in phrases} | set(table.denied.values())
    assert table.repeatable | table.related.keys() <= kinds


def test_words_that_only_one_claim_repeats_count_against_a_match():
    ours = "Zoom is kept when the gallery viewer closes, so the next photo opens at the old zoom. Reset zoom."
    theirs = (
        "A timer outlives the closed gallery viewer, and that timer preloads the next photo. Stop the timer."
    )
    once = ours.replace("old zoom", "old size").replace("Reset zoom", "Reset it")
    assert compare(ours, theirs).score < compare(once, theirs).score - 0.1
    assert not compare(ours, theirs).same


def test_a_reviewers_evidence_is_not_part_of_its_claim():
    proof = "Evidence: variable row; path: an unknown id reaches the invoices query; invariant: it has a row."
    assert not compare(f"Indexing raises IndexError. {proof}", f"The tenant is ignored. {proof}").same


def measured(pairs):
    return precision_recall(
        (pair.same, similarity.same) for pair, similarity in judge(learned_model(), pairs)
    )


def test_quality_on_claims_that_were_not_tuned_on():
    precision, recall = measured(written_pairs("held-out"))
    assert precision >= 0.95
    assert recall >= 0.56


def test_two_bugs_with_one_subject_are_seldom_a_full_match():
    judged = judge(learned_model(), written_pairs("held-out, longer"))
    assert sum(similarity.same and not pair.same for pair, similarity in judged) <= 3


def test_alarm_if_the_scores_on_the_written_tuning_claims_fall():
    """The weights were learned from these pairs, so the scores show a breakage and say nothing of quality."""
    precision, recall = measured(written_pairs("tune"))
    assert precision >= 0.97
    assert recall >= 0.75


@needs_data
def test_alarm_if_the_scores_on_the_real_tuning_claims_fall():
    precision, recall = measured(real_pairs())
    assert precision >= 0.96
    assert recall >= 0.85


@needs_data
def test_real_comments_on_one_line_stay_apart_despite_their_boilerplate():
    comments = json.loads((DATA / "reviewer-reports" / "gh-coderabbit-copilot.json").read_text("utf-8"))
    bodies = [comment["body"] for comment in comments if comment["path"].endswith("Dockerfile")]
    assert len(bodies) == 3
    assert not any(compare(a, b).same for a, b in combinations(bodies, 2))


@needs_data
def test_real_chinese_findings_stay_apart():
    files = sorted((DATA / "reviewer-reports").glob("screener-*.json"))
    texts = [result["message"]["text"] for file in files for result in json.loads(file.read_text("utf-8"))]
    assert len(texts) == 19
    assert [(a, b) for a, b in combinations(texts, 2) if compare(a, b).same] == []


def test_long_comments_on_one_routine_need_more_than_its_words():
    hang = (
        "The queue worker deadlocks. Each worker builds `lease_id` from the clock, so every worker waits on "
        "a different key. With several replicas the lease counter never reaches its quota, threads spin in "
        "`wait`, and the program hangs. Derive the identifier from the generation number, "
        "which the coordinator publishes monotonically, and cover split quorums with a regression scenario."
    )
    leak = (
        "The queue worker cleans up its lease only on the leader. If the leader never reaches the lease or "
        "fails, the lease counter stays in the shared dictionary, which grows with each restart. Consider "
        "expiring old entries in a background sweep after all replicas have exited, and export a gauge "
        "so that operators see stale rows, disk pressure and eviction latency on their dashboards."
    )
    assert alike_as_wholes(parse_claim(hang), parse_claim(leak)) is False
    assert not compare(hang, leak).same
    assert compare(hang, hang.replace("deadlocks", "never wakes up")).same
