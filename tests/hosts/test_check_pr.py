"""`check --pr`: one gate over the threads of either host and the other inputs."""

import re
import shlex

import pytest

from reviewgate.cli import ci
from tests.support.loopback import NUMBER
from tests.support.pulls import CART, SUBTRACTS, Pull

REVIEW = {
    "findings": [
        {
            "severity": "critical",
            "file": "cart.py",
            "line": 4,
            "title": "`total` subtracts each price instead of adding it, so the sum is negative.",
        }
    ]
}


@pytest.fixture(params=["github", "gitlab"])
def pull(request, repo):
    with Pull(repo, gitlab=request.param == "gitlab") as pull:
        repo.git("checkout", "-q", "--detach", "origin/feature")
        repo.write("review.json", REVIEW)
        yield pull


def check(pull, *args):
    return pull.repo.check(*args, "--pr", NUMBER, env=pull.host.env)


def test_duplicates_count_once_and_one_resolved_thread_settles_them_all(pull):
    pull.thread(SUBTRACTS, 4)
    pull.thread("**Critical:** `total` subtracts each price instead of adding it.", 4, "other[bot]")
    pull.thread("Nice, this is much cleaner!", 12)
    report = check(pull, "review.json")
    assert (report["exit"], [len(each["sources"]) for each in report["findings"]]) == (1, [3])
    pull.host.settle(0)
    for flags in ([], ["--decisions-from", "main"]):
        report = check(pull, "review.json", *flags)
        assert (report["exit"], report["findings"], len(report["ledger"])) == (0, [], 4)
        assert sum("same problem is resolved" in (row["reason"] or "") for row in report["ledger"]) == 2
    assert not pull.host.writes


def test_a_resolved_thread_does_not_settle_a_persons_later_thread(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    pull.host.settle(0)
    pull.thread(f"**Critical:** Not fixed. {SUBTRACTS}", 4)
    assert check(pull)["exit"] == 1
    pull.host.settle(1)
    assert check(pull, "review.json")["exit"] == 0


def test_a_thread_that_was_resolved_as_fixed_does_not_settle_a_finding_in_the_new_code(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    old = {"findings": REVIEW["findings"], "head_sha": pull.host.tip("feature")}
    pull.repo.git("clean", "-qf")
    head = pull.push({"cart.py": CART.replace("-= price", "-= abs(price)")})
    pull.host.settle(0)
    for review, status in ((old | {"head_sha": head}, 1), (old, 0)):
        pull.repo.write("review.json", review)
        assert check(pull, "review.json", "--policy", "strict", "--against", head)["exit"] == status


def test_a_resolved_thread_does_not_settle_a_repeat_on_later_code(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4, "coderabbitai[bot]")
    pull.host.settle(0)
    pull.repo.git("clean", "-qf")
    head = pull.push({"caller.py": "prices = []\n"})
    pull.repo.write("review.json", REVIEW | {"head_sha": head})
    assert check(pull, "review.json", "--against", head)["exit"] == 1
    pull.thread(f"**Critical:** {SUBTRACTS}", 4, "coderabbitai[bot]")
    assert check(pull, "--against", head)["exit"] == 1
    pull.host.settle(1)
    assert check(pull, "review.json", "--against", head)["exit"] == 0


@pytest.mark.parametrize("pull", ["gitlab"], indirect=True)
def test_a_resolved_thread_on_code_that_a_forced_push_hid_settles_nothing(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4, head_sha="1" * 40)
    pull.host.follow = lambda *_: None
    pull.host.settle(0)
    assert check(pull, "review.json")["exit"] == 1


def test_a_thread_follows_its_file_through_a_rename_that_git_does_not_see(pull):
    def publish():
        pull.repo.run("check", "review.json", "--against", "origin/feature", "--out", "out")
        pull.repo.run("publish", "out/reviewgate.json", "--pr", NUMBER, "--inline", env=pull.host.env)
        pull.repo.git("clean", "-qfd")
        return [each[4] for each in pull.host.inline]

    assert publish() == [False]
    pull.push({"cart.py": None, "basket.py": CART.replace("    ", "\t")})
    pull.repo.write("review.json", {"findings": [REVIEW["findings"][0] | {"file": "basket.py"}]})
    assert publish() == [False]


@pytest.mark.parametrize(("between", "status"), [("+= price", 1), ("-= (price)", 0)])
def test_a_resolved_thread_does_not_settle_code_that_was_fixed_and_came_back(pull, between, status):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4).update(followed=True, originalStartLine=None)
    pull.repo.git("clean", "-qf")
    pull.push({"cart.py": CART.replace("-= price", between)})
    pull.host.settle(0)
    head = pull.push({"cart.py": CART})
    pull.repo.write("review.json", REVIEW)
    assert check(pull, "review.json", "--against", head)["exit"] == status
    pull.thread(f"**Critical:** {SUBTRACTS}", 4, "other[bot]")
    pull.host.settle(1)
    assert check(pull, "review.json", "--against", head)["exit"] == 0


def test_a_comment_stays_fixed_through_pushes_and_other_comments_until_one_repeats_it(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    name = check(pull)["findings"][0]["id"]
    pull.repo.run("fixed", name, "--pr", NUMBER, "--reason", "Prices are negative now", env=pull.host.env)
    pull.repo.commit({"cart.py": f"import math\n{CART}"})
    pull.repo.git("push", "-q", "origin", "HEAD:feature")
    pull.thread("nit: `label` has a typo.", 14)
    assert check(pull)["exit"] == 0
    pull.thread(f"**Critical:** {SUBTRACTS}", 5)
    assert check(pull)["exit"] == 1


def test_the_author_of_a_fork_cannot_waive_a_finding_by_resolving_a_thread(pull):
    fork = {"sha": pull.host.tip("feature"), "ref": "feature", "repo": {"full_name": "stranger/app"}}
    pull.host.author, pull.host.pull = "stranger", {"source_project_id": 43, "head": fork}
    pull.thread(SUBTRACTS, 4, "stranger")
    pull.host.settle(0, by="stranger")
    assert check(pull, "review.json")["exit"] == 1
    pull.host.settle(0, by="maintainer")
    assert check(pull, "review.json")["exit"] == 0


def test_the_author_of_a_fork_cannot_resolve_away_what_others_raised(pull):
    fork = {"sha": pull.host.tip("feature"), "ref": "feature", "repo": {"full_name": "stranger/app"}}
    pull.host.author, pull.host.pull = "stranger", {"source_project_id": 43, "head": fork}
    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    pull.thread(SUBTRACTS, 4, "stranger")
    for thread, by, status in ((1, "stranger", 1), (0, "stranger", 1), (0, "maintainer", 0)):
        pull.host.settle(thread, by)
        assert check(pull)["exit"] == status


def test_neither_a_nit_nor_a_strangers_own_thread_waives_a_serious_finding(pull):
    pull.thread(SUBTRACTS, 4, "passer-by")
    pull.host.settle(0, by="passer-by")
    pull.thread(f"nit: {SUBTRACTS}", 4)
    pull.host.settle(1)
    assert check(pull, "review.json")["exit"] == 1
    pull.host.settle(0)
    assert check(pull, "review.json")["exit"] == 0


@pytest.mark.parametrize("pull", ["gitlab"], indirect=True)
def test_the_suggested_command_clears_the_finding_of_a_thread(pull):
    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    text = pull.repo.run("check", "--pr", NUMBER, env=pull.host.env).stdout
    assert "then resolve its thread" in text
    words = shlex.split(re.search(r"reviewgate (?:dismiss|mitigate) (.*) WHY", text)[1])
    assert pull.repo.run("dismiss", *words, "It is a refund", env=pull.host.env).returncode == 0
    assert check(pull)["exit"] == 0


@pytest.mark.parametrize("pull", ["gitlab"], indirect=True)
def test_a_mark_in_quoted_code_hides_no_comment(pull):
    pull.host.comment("blocker: cart.py:13 has an SQL injection\n```\n<!-- reviewgate -->\n```", "maintainer")
    assert check(pull)["exit"] == 1


def test_the_status_report_of_a_service_with_an_ordinary_account_is_no_claim(pull):
    pull.host.comment("## Report\nAll modified lines are covered.\n\n| cart.py | 100% |", "codecov-commenter")
    pull.host.comment("## Quality Gate passed\n0 New issues\n0 Security Hotspots", "sonarqube")
    assert check(pull)["findings"] == []


def test_a_reply_that_raises_an_exploit_counts(pull):
    thread, harm = pull.thread("Nice!", 13), "This is an SQL injection through `name`."
    pull.host.answer(thread, harm, pull.host.author)
    pull.host.answer(thread, f"{harm}\n\n<!-- reviewgate:fixed 1 -->\n\n---\nagent on behalf of ann", "ann")
    assert check(pull)["exit"] == 0
    pull.host.answer(thread, harm, "maintainer")
    assert [(each["severity"], each["line_start"]) for each in check(pull)["findings"]] == [("critical", 13)]


@pytest.mark.parametrize("pull", ["github"], indirect=True)
def test_a_person_withdraws_a_review_by_approving(pull):
    pull.host.review(f"**Critical:** {SUBTRACTS}", state="CHANGES_REQUESTED")
    pull.host.review("", "me", "APPROVED")
    assert check(pull)["exit"] == 1
    pull.host.review("", state="APPROVED")
    assert check(pull)["exit"] == 0


@pytest.mark.parametrize("pull", ["gitlab"], indirect=True)
def test_an_earlier_commit_or_another_branch_does_not_pass_for_the_request(pull):
    pull.push({"later.py": "x = 1\n"})
    pull.repo.git("checkout", "-q", "-b", "other", "origin/feature~")
    assert check(pull)["exit"] == 2
    pull.repo.commit({"other.py": "y = 1\n"})
    assert check(pull)["exit"] == 2
    pull.repo.git("checkout", "-q", "-B", "feature")
    assert check(pull)["exit"] == 0


def test_what_we_published_is_never_read_back_under_any_token(pull):
    pull.repo.run("check", "review.json", "--out", "out")
    assert not pull.host.requests
    done = pull.repo.run("publish", "out/reviewgate.json", "--pr", NUMBER, "--inline", env=pull.host.env)
    assert (done.returncode, len(pull.host.inline)) == (0, 1)
    pull.host.user = "maintainer"
    assert (check(pull)["exit"], check(pull)["ledger"]) == (0, [])
    pull.host.settle(0)
    assert check(pull, "review.json")["exit"] == 1
    mark = pull.host.inline[0][3].partition("\n")[0]
    pull.thread(f"{mark}\n**Critical:** `average` divides by zero.", 9, "stranger")
    pull.host.comment("blocker: cart.py:13 has an SQL injection, do not merge", "maintainer")
    assert sorted(each["line_start"] for each in check(pull)["findings"]) == [9, 13]


def test_a_request_that_cannot_be_read_or_is_not_checked_out_never_passes(pull):
    assert "does not hold its change" in check(pull, "--against", "main")["problems"][0]["message"]
    pull.host.fail("graphql|discussions", 401)
    assert (check(pull)["exit"], check(pull)["complete"]) == (2, False)
    assert pull.repo.run("check", "review.json", "--pr", "").returncode == 2


def test_a_comment_counts_again_when_the_line_that_was_fixed_is_back(pull):
    def push(code):
        pull.repo.commit({"cart.py": code})
        pull.repo.git("push", "-q", "origin", "HEAD:feature")

    pull.thread(f"**Critical:** {SUBTRACTS}", 4)
    name = check(pull)["findings"][0]["id"]
    push(CART.replace("-=", "+="))
    pull.repo.run("fixed", name, "--pr", NUMBER, "--reason", "It adds now", env=pull.host.env)
    assert check(pull, "--policy", "strict")["exit"] == 0
    push(CART)
    assert check(pull)["exit"] == 1


GUARDED = CART.replace("    return total(", "    if not prices:\n        return 0\n    return total(")
ASSERTED = CART.replace("    return total(", "    assert prices\n    return total(")
PRINTED = CART.replace("    return total(", "    print(prices)\n    return total(")


def raise_division(pull):
    thread = pull.thread("**Critical:** `average` crashes, since it divides by zero for no prices.", 9)
    thread.update(followed=True, originalStartLine=None)


def push_each(pull, *versions):
    for code in versions:
        pull.repo.commit({"cart.py": code})
    pull.repo.git("push", "-qf", "origin", "HEAD:feature")


@pytest.mark.parametrize(
    ("versions", "status"),
    [
        ((GUARDED, "import math\n" + CART.replace("-=", "+=")), 1),
        ((CART.replace("len(prices)", "(len(prices) or 1)"), CART), 1),
        ((GUARDED, CART, ASSERTED), 0),
        ((PRINTED, CART.replace("-=", "+="), CART), 0),
    ],
)
def test_a_resolved_thread_counts_again_only_when_its_code_changed_and_is_back(pull, versions, status):
    raise_division(pull)
    pull.host.settle(0)
    push_each(pull, *versions)
    report = check(pull)
    assert (report["exit"], "is back as the comment saw it" in str(report)) == (status, bool(status))


def test_after_a_rebase_only_the_commits_since_the_comment_reopen_its_thread(pull):
    push_each(pull, GUARDED, CART)
    raise_division(pull)
    pull.host.settle(0)
    pull.repo.git("rebase", "-q", "--force-rebase", "--signoff", "main")
    push_each(pull)
    assert check(pull)["exit"] == 0
    pull.repo.commit({"cart.py": GUARDED}, "Guard")
    push_each(pull, CART)
    assert check(pull)["exit"] == pull.run("--policy", "strict").returncode == 1


def test_a_comment_counts_again_when_the_guard_that_fixed_it_is_removed(pull):
    raise_division(pull)
    name = check(pull)["findings"][0]["id"]
    push_each(pull, GUARDED)
    pull.repo.run("fixed", name, "--pr", NUMBER, "--reason", "It is guarded", env=pull.host.env)
    push_each(pull, f"import math\n{GUARDED}")
    assert check(pull)["exit"] == 0
    push_each(pull, f"import math\n{CART}")
    assert check(pull)["exit"] == 1


def test_a_removed_guard_is_noticed_after_a_rebase_that_shifts_its_lines(pull):
    raise_division(pull)
    name = check(pull)["findings"][0]["id"]
    pull.repo.git("branch", "commented")
    push_each(pull, GUARDED)
    pull.repo.run("fixed", name, "--pr", NUMBER, "--reason", "It is guarded", env=pull.host.env)
    pull.repo.git("reset", "-q", "--soft", "commented")
    pull.repo.git("add", ".reviewgate")
    push_each(pull, f"import math\n{GUARDED}")
    forget(pull)
    assert check(pull)["exit"] == 0
    push_each(pull, f"import math\n{CART}")
    assert check(pull)["exit"] == 1


def forget(pull):
    pull.repo.git("reflog", "expire", "--expire=now", "--all")
    pull.repo.git("gc", "-q", "--prune=now")


def test_a_job_and_pr_fetch_the_commit_that_a_forced_push_took_from_a_thread(pull, monkeypatch):
    raise_division(pull)
    pull.host.settle(0)
    pull.repo.git("commit", "-q", "--amend", "-m", "Add the cart")
    push_each(pull, GUARDED, CART)
    forget(pull)
    assert check(pull)["exit"] == 0
    assert pull.run("--policy", "strict").returncode == 1
    forget(pull)
    monkeypatch.chdir(pull.repo.root)
    for name, value in (pull.host.env | {"INPUT_PR_COMMENTS": "true"}).items():
        monkeypatch.setenv(name, value)
    assert ci.run_check(ci.check_arguments("json"), None, NUMBER).blocked
