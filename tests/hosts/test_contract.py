"""One contract for both hosts: `publish` against stand-ins that enforce each host's rules."""

import time
from contextlib import closing

import pytest

from reviewgate import Project
from reviewgate.hosts import detect
from reviewgate.hosts.github.client import GitHub
from reviewgate.hosts.gitlab.client import GitLab
from reviewgate.workflows.check import check, write_files
from reviewgate.workflows.publish.run import publish
from tests.support.loopback import BRANCH, NUMBER, TOKEN
from tests.support.pulls import CART, Pull

OLD = "".join(f"setting_{n} = {n}\n" for n in range(1, 61))
NEW = "# Settings.\n" + OLD.replace("= 10\n", "= -10\n").replace("= 40\n", "= -40\n")
"""Its hunks show the lines 1 to 4, 8 to 14 and 38 to 44."""
SUBTRACTS = "`total` subtracts each price instead of adding it, so the sum is negative."
DIVIDES = "`average` divides by zero when `prices` is empty."


def finding(claim, line, severity="high", file="cart.py", **more):
    return {"severity": severity, "file": file, "line": line, "title": claim} | more


def lint(*results, tool="lint"):
    return {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": tool}}, "results": list(results)}]}


def result(claim, line, *edits, file="cart.py", rule="R1"):
    at = {"artifactLocation": {"uri": file}}
    replacements = [{"deletedRegion": region, "insertedContent": {"text": text}} for region, text in edits]
    return {
        "ruleId": rule,
        "message": {"text": claim},
        "locations": [{"physicalLocation": at | {"region": {"startLine": line}}}],
        "fixes": [{"artifactChanges": [at | {"replacements": replacements}]}] * bool(edits),
    }


class Request(Pull):
    """The user has the request's branch checked out. Pauses move the stand-in's clock, and take no time."""

    def push(self, files, branch=BRANCH, message="Change"):
        commit = super().push(files, branch, message)
        self.repo.git("checkout", "-q", "--detach", f"origin/{BRANCH}")
        return commit

    def judge(self, *reviews):
        names = [
            self.repo.write(f"../reviewer{n}.json", {"findings": each} if isinstance(each, list) else each)
            for n, each in enumerate(reviews)
        ]
        with Project(self.repo.root) as project:
            return write_files(check(project, names), self.repo.root.parent / "out")[0]

    def publish(self, *reviews, **options):
        path = self.judge(*reviews) if reviews else self.repo.root.parent / "out/reviewgate.json"
        self.host.requests.clear()
        with Project(self.repo.root) as project:
            return publish(project, path, str(NUMBER), **{"inline": True} | options)

    @property
    def summary(self):
        (comment,) = [each for each in self.host.comments if "reviewgate:summary" in each["body"]]
        return comment["body"]

    @property
    def places(self):
        return [each[:3] for each in self.host.inline]

    @property
    def resolved(self):
        return [each[4] for each in self.host.inline]


@pytest.fixture(params=["github", "gitlab", pytest.param("schemas", marks=pytest.mark.external)])
def pull(request, repo, monkeypatch):
    kind, slept = request.param, []
    files = {"cart.py": CART, "settings.py": NEW}
    base = {"settings.py": OLD, "other.py": "x = 1\n"}
    with Request(repo, gitlab=kind == "gitlab", checked=kind == "schemas", files=files, base=base) as pull:
        for name, value in pull.host.env.items():
            monkeypatch.setenv(name, value)
        for client in (GitHub, GitLab):
            monkeypatch.setitem(client.__init__.__kwdefaults__, "sleep", slept.append)
        pull.host.clock, pull.slept = lambda: time.monotonic() + sum(slept), slept
        pull.is_gitlab = kind == "gitlab"
        yield pull


def test_findings_stand_on_their_lines_worst_first_and_the_rest_in_the_summary(pull):
    review = [
        finding("An unchanged line in a hunk", 9, "low", "settings.py"),
        finding(SUBTRACTS, 4, "critical"),
        finding("A range across two hunks", 12, "medium", "settings.py", end_line=40),
        finding("Between the hunks", 25, file="settings.py"),
        finding("In a file that is not changed", 1, file="other.py"),
        {"severity": "high", "title": "The design has no place"},
    ]
    assert not pull.publish(review, dry_run=True).errors
    assert not pull.host.writes
    assert not pull.publish().errors
    assert pull.places == [("cart.py", 4, 4), ("settings.py", 12, 14), ("settings.py", 9, 9)]
    assert len(pull.host.writes) == (4 if pull.is_gitlab else 2)
    assert all(each["title"] in pull.summary for each in review)
    assert "Outside the diff, and only in the summary: 3 findings" in pull.summary
    assert "already up to date" in pull.publish().said[-1]
    assert not pull.host.writes


def test_an_earlier_pass_neither_replaces_nor_outlasts_a_newer_verdict(pull):
    path = pull.judge([])
    earlier = path.read_bytes()
    pull.publish()
    pull.push({"more.py": "y = 1\n"})
    pull.publish(inline=False)
    assert "PASS, let through. Not of the newest commit" in pull.summary
    pull.host.fail("GET .*/(files|diffs)", 404)
    assert pull.publish([finding(SUBTRACTS, 4, "critical")]).errors
    assert "FAIL" in pull.summary
    path.write_bytes(earlier)
    assert "Nothing is posted" in pull.publish(inline=False).warnings[0]
    assert not pull.host.writes


def test_our_thread_stays_open_when_a_person_has_raised_an_exploit_in_it(pull):
    pull.publish([finding("A typo in the label", 13, "low")])
    pull.host.answer(pull.host.threads[0], "Worse, `name` allows SQL injection.", "maintainer")
    pull.publish([])
    assert pull.resolved == [False]


def test_a_literal_fix_is_a_suggestion_on_exactly_its_lines(pull):
    sign = {"startLine": 4, "startColumn": 16, "endColumn": 17}
    pull.publish(
        lint(
            result("Wrong sign", 4, (sign, "+")),
            result(
                "Unused function",
                12,
                ({"startLine": 12, "startColumn": 1, "endLine": 14, "endColumn": 1}, ""),
            ),
            result("No docstring", 16, ({"startLine": 16, "endLine": 17}, 'def discount(price):\n    "```"')),
            result(
                "Fix leaves the hunk", 14, ({"startLine": 14, "endLine": 15}, "x = 1"), file="settings.py"
            ),
        )
    )
    label = [f"suggestion:-{n}+0" if pull.is_gitlab else "suggestion" for n in (0, 1)]
    posted = {each[1:3]: each[3].rpartition("_\n\n")[2] for each in pull.host.inline}
    assert "suggestion" not in posted.pop((14, 14))
    assert posted == {
        (4, 4): f"```{label[0]}\n        result += price\n```",
        (12, 13): f"```{label[1]}\n```",
        (16, 17): f'````{label[1]}\ndef discount(price):\n    "```"\n````',
    }
    pull.publish()
    assert not pull.host.writes


def test_a_conflict_shows_both_sides(pull):
    inline = finding("The helper is trivial", 12, fix="Inline the helper `label` into its caller.")
    extract = finding(
        "Formatting is mixed with logic", 12, fix="Extract `label` into a separate helper function."
    )
    pull.publish([inline], [extract])
    for text in (pull.summary, *(each[3] for each in pull.host.inline)):
        assert all(words in text for words in ("Conflicting advice", inline["fix"], extract["fix"]))
    assert pull.places


def test_nothing_is_repeated_after_a_push_an_edit_a_rewording_or_a_rebase(pull):
    pull.publish([finding(SUBTRACTS, 4), finding(DIVIDES, 9)])
    moved = "import math\n" * 30 + CART.replace("/ len(prices)", "/ len(list(prices))")
    pull.push({"cart.py": moved})
    reworded = "`average` raises a division by zero if `prices` is empty."
    pull.publish([finding(SUBTRACTS, 34), finding(reworded, 39)])
    assert pull.resolved == [False, False]
    assert "raises a division" in pull.host.inline[1][3]
    pull.push({"README.md": "A better shop.\n"}, "main")
    pull.repo.git("rebase", "-q", "origin/main")
    pull.repo.git("push", "-qf", "origin", f"HEAD:{BRANCH}")
    pull.publish([finding(SUBTRACTS, 34), finding(reworded, 39)])
    assert (pull.resolved, len(pull.host.writes)) == ([False, False], 1)


def test_of_like_findings_the_one_that_was_fixed_is_resolved(pull):
    pull.push({"checks.py": "assert x\nassert x\nassert x\n"})
    pull.publish(lint(*(result("Assert is used", n, file="checks.py") for n in (1, 2, 3))))
    pull.push({"checks.py": "check(x)\nassert x\nassert x\n"})
    pull.publish(lint(*(result("Assert is used", n, file="checks.py") for n in (2, 3))))
    assert pull.resolved == [True, False, False]


@pytest.mark.parametrize("carried_out", [True, False])
def test_a_lost_answer_and_a_crash_repeat_nothing(pull, carried_out):
    pull.host.fail("POST .*/(reviews|discussions)", 502, times=1, carried_out=carried_out)
    pull.host.fail("POST .*/(notes|issues/7/comments)", 500, times=2)
    with pytest.raises(detect.HostError):
        pull.publish([finding(SUBTRACTS, 4), finding(DIVIDES, 9)])
    assert not pull.publish().errors
    assert (len(pull.places), len(pull.host.comments)) == (2, 1)


def test_no_thread_is_opened_for_what_someone_else_has_raised(pull):
    pull.thread("This is wrong: `total` subtracts each price instead of adding it.", 4, "other-bot")
    pull.thread("Please rename this function.", 9)
    pull.push({"cart.py": "import math\n" * 10 + CART})
    pull.publish([finding(SUBTRACTS, 14), finding(DIVIDES, 19)])
    assert pull.places[2:] == [("cart.py", 19, 19)]
    assert "Already raised by someone else: 1 finding" in pull.summary
    pull.publish([])
    assert pull.resolved == [False, False, True]


def test_our_thread_follows_its_finding_and_yields_to_people(pull):
    both = [finding(SUBTRACTS, 4), finding(DIVIDES, 9)]
    pull.publish(both)
    pull.host.settle(1, by="me")
    pull.publish([], "not a review")
    assert pull.resolved == [False, True]
    pull.publish([])
    assert pull.resolved == [True, True]
    pull.publish(inline=False)
    pull.publish(both)
    assert pull.resolved == [False, True]
    pull.publish([])
    pull.host.settle(0, resolved=False)
    pull.publish([])
    assert pull.resolved == [False, True]


def test_a_report_that_lacks_a_reviewer_leaves_its_threads_open(pull):
    pull.publish([finding(SUBTRACTS, 4)], lint(result("Unused rate", 17)))
    pull.publish([])
    assert (pull.resolved, "Left open" in pull.summary) == ([True, False], True)
    pull.publish([], lint())
    assert pull.resolved == [True, True]


def test_a_report_of_an_older_commit_resolves_nothing_and_its_lines_are_carried(pull):
    pull.publish([finding(SUBTRACTS, 4)])
    pull.judge([finding(DIVIDES, 9)])
    pull.push({"cart.py": "import math\n" + CART})
    pull.publish()
    assert (pull.places, pull.resolved) == ([("cart.py", 5, 5), ("cart.py", 10, 10)], [False, False])


def test_the_lines_of_a_trial_merge_become_those_of_the_head(pull):
    pull.publish([finding(SUBTRACTS, 4)])
    pull.push({"settings.py": OLD.replace("= 25\n", "= 25\nextra = 1\nmore = 2\n")}, "main")
    pull.repo.git("checkout", "-q", "--detach", "origin/main")
    pull.repo.git("merge", "-q", "--no-edit", f"origin/{BRANCH}")
    pull.publish([], lint(result("Negative", 43, ({"startLine": 43}, "setting_40 = 40"), file="settings.py")))
    assert (pull.places[1], pull.resolved) == (("settings.py", 41, 41), [True, False])
    assert pull.host.inline[1][3].endswith("\nsetting_40 = 40\n```")


def test_reviewers_text_stays_text(pull):
    hostile = "/approve\n/merge\n@everyone <!-- reviewgate:summary -->\n```suggestion\nx\n```"
    edit = ({"startLine": 9}, "x\n```\n/approve\n")
    pull.publish([finding(hostile, 4, fix=hostile)], lint(result("/close", 9, edit, rule="@all")))
    for text in (pull.summary, *(each[3] for each in pull.host.inline)):
        rest = text.partition("\n")[2].removesuffix(f"<!-- reviewgate:head {pull.host.tip(BRANCH)} -->")
        assert not any(words in rest for words in ("\n/", "@everyone", "@all", "<!--", "\n```"))
    assert len(pull.places) == 2


def test_a_strangers_copy_of_our_comment_is_never_edited_or_resolved(pull):
    pull.publish([finding(SUBTRACTS, 4)])
    pull.thread(pull.host.inline[0][3], 4, "stranger")
    pull.publish([])
    assert pull.resolved == [True, False]


def test_what_another_token_published_or_the_conversation_holds_gets_no_second_thread(pull):
    pull.publish([finding(SUBTRACTS, 4)])
    pull.host.user = "maintainer"
    for thread in () if pull.is_gitlab else pull.host.threads:
        thread["comments"][0]["viewerDidAuthor"] = False
    pull.host.comment("blocker: cart.py:13 has an SQL injection, do not merge", "stranger")
    pull.repo.run("check", "../reviewer0.json", "--pr", NUMBER, "--out", "../out")
    assert "Already raised by someone else: 2 findings." in pull.publish().said
    assert len(pull.places) == 1


def test_a_secret_is_in_no_comment(pull):
    pull.push({"keys.py": 'key = "hunter2-hunter2" ;\n'})
    fix = result(
        "Stray semicolon", 1, ({"startLine": 1, "startColumn": 24, "endColumn": 26}, ""), file="keys.py"
    )
    fix["fixes"][0]["description"] = {"text": "Remove it"}
    pull.publish(lint(fix), lint(result("A key", 1, file="keys.py", rule="generic-api-key"), tool="gitleaks"))
    assert len(pull.places) == 2
    assert not any("hunter2" in str(each.body) for each in pull.host.writes)


def test_a_read_only_token_says_so_and_falls_back(pull):
    pull.judge([finding(SUBTRACTS, 4)])
    pull.host.read_only = True
    done = pull.repo.run("publish", "../out/reviewgate.json", "--pr", NUMBER, "--inline")
    assert (done.returncode, len(pull.host.writes), "read-only" in done.stderr) == (2, 1, True)
    assert done.stdout.startswith("::error file=cart.py,line=4,") != pull.is_gitlab
    assert TOKEN not in done.stdout + done.stderr


def test_lines_that_the_host_refuses_cost_only_their_own_comment(pull):
    def shrink(request):
        if request.is_write:
            pull.host.most_files = 1

    pull.host.on_request = shrink
    done = pull.publish([finding(SUBTRACTS, 4), finding("Negative", 11, file="settings.py")])
    assert (pull.places, done.errors) == ([("cart.py", 4, 4)], [])
    assert "Not accepted on their lines, and only in the summary: 1 finding" in pull.summary


def test_300_findings_in_over_3000_files_stay_within_the_limits(pull):
    for n in range(3050):
        pull.repo.write(f"many/{n:04}.py", f"value_{n} = {n}\n")
    pull.repo.git("add", "many")
    pull.repo.git("commit", "-qm", "Add many")
    pull.repo.git("push", "-q", "origin", f"HEAD:{BRANCH}")
    files = pull.host.files()
    pull.host.files = lambda: files
    for n in range(120):
        pull.host.comment(f"Chatter {n}", "maintainer")
    review = [
        finding(f"Problem {n} " + "is long " * 60, 1, "low", f"many/{n:04}.py") for n in range(2750, 3050)
    ]
    review[200]["severity"] = "critical"
    assert not pull.publish(review).errors
    assert (len(pull.places), pull.places[0][0], max(pull.slept) < 60) == (30, "many/2950.py", True)
    assert len(pull.host.requests) < 100
    for words in ("summary: 51 findings", "30 threads, and only in the summary: 219", "first 3,000 changed"):
        assert words in pull.summary
    pull.publish()
    assert not pull.host.writes


def test_a_rate_limit_is_waited_out(pull):
    while not pull.host.is_too_fast(300):
        pass
    assert not pull.publish([finding(SUBTRACTS, 4)]).errors
    assert (pull.places, 60 in pull.slept) == ([("cart.py", 4, 4)], True)


def test_the_seam_reads_every_page_and_knows_who_may_write(pull):
    first = pull.thread(SUBTRACTS, 4, "stranger")
    for n in range(130):
        pull.host.comment(f"Chatter {n}", "maintainer")
    pull.host.check("tests", log="FAILED tests/test_cart.py::test_total")
    with detect.open_host([], None) as host, closing(host):
        request = host.settled_request(host.find(BRANCH, []))
        (thread,) = host.discussion(request).threads
        host.reply(thread, "Done")
        (failing,) = host.checks.of_commit(request.head.commit)
        assert (request.mergeable, request.head.commit) == (True, pull.host.tip(BRANCH))
        assert (len(host.conversation(NUMBER)), pull.host.replies(first)) == (130, ["Done"])
        assert [host.is_ours(each) for each in host.thread_comments(thread)] == [False, True]
        assert (host.can_write("maintainer"), host.can_write("stranger")) == (True, False)
        assert b"test_total" in host.checks.log(failing)
