import json

import pytest

from reviewgate import Project
from reviewgate.workflows.check import check, write
from reviewgate.writers import WITHOUT_LINKS
from tests.support.reviews import dispositions, drop, finding, groups, judge, result, sarif, save

LEAK = "The file handle is never closed, so it leaks"


@pytest.mark.parametrize(("line", "count"), [(10, 1), (15, 1), (16, 2)])
def test_reach_is_five_lines(app, line, count):
    assert (
        len(judge(app, drop("x", finding("a", 10, LEAK)), drop("y", finding("b", line, LEAK)))["findings"])
        == count
    )


def test_nearness_alone_never_merges(app):
    other = finding("b", 10, "Division by zero when the list is empty")
    assert groups(judge(app, drop("x", finding("a", 10, LEAK)), drop("y", other))) == [["a"], ["b"]]


def test_the_most_severe_survives_and_nothing_is_lost(app):
    ours = finding("a", 10, LEAK, "low", fix="Close it in a finally block", rule_id="leak")
    theirs = finding("b", 10, LEAK, "high", fix="Use a with statement", rule_id="resource-leak")
    report = judge(app, drop("x", ours), drop("y", theirs))
    (merged,) = report["findings"]
    assert (merged["id"], merged["severity"], merged["priority"]) == ("b", "high", "P1")
    assert sorted(merged["related_rule_ids"]) == ["leak", "resource-leak"]
    assert len(merged["suggested_fix"]) == 2
    assert next(row for row in report["ledger"] if row["id"] == "a")["into"] == "b"
    assert (len(report["conflicts"]), len(report["overlaps"])) == (0, 1)


@pytest.mark.parametrize("same_line", [False, True])
def test_adjacent_results_pair_one_to_one(app, same_line):
    def results(rule):
        return [result(rule, 10 if same_line else 10 + n, region={"startColumn": n + 1}) for n in range(30)]

    report = judge(app, sarif("ruff", *results("S101")), sarif("Bandit", *results("B101")))
    assert [sorted(each["sources"]) for each in report["findings"]] == [["bandit", "ruff"]] * 30


def test_one_source_merges_only_what_is_identical(app):
    twice = result("F821", 10, region={"startColumn": 1})
    report = judge(app, sarif("ruff", twice, twice, result("F821", 10, region={"startColumn": 9})))
    assert (len(report["ledger"]), len(report["findings"])) == (3, 2)
    assert len(dispositions(report)) == 3


def test_similarity_does_not_chain(app):
    report = judge(
        app, *(drop(name, finding(name, line, LEAK)) for name, line in (("a", 10), ("b", 14), ("c", 19)))
    )
    assert groups(report) == [["a", "b"], ["c"]]


def test_members_without_lines_need_the_same_section(app):
    def at(name, section):
        return drop(name, finding(name, claim=LEAK, file="app.py", section=section))

    assert groups(judge(app, at("a", "Retries"), at("b", "Retries"), at("c", "Limits"))) == [
        ["a", "b"],
        ["c"],
    ]


@pytest.mark.parametrize(("label", "count"), [("correctness/logic-error", 2), ("security/open-redirect", 1)])
def test_a_screeners_label_counts_only_if_it_names_a_problem(app, label, count):
    facts = {"properties": {"severity": "HIGH"}}
    ours, theirs = (
        result(label, 10, "Nothing checks where next points", **facts),
        result(label, 10, "Users can be sent anywhere", **facts),
    )
    assert len(judge(app, [ours], [theirs])["findings"]) == count


def test_the_config_extends_rule_equivalences(app):
    reviews = (
        sarif("ruff", result("S101", 10, "Use of assert")),
        sarif("house", result("H7", 10, "Rule seven")),
    )
    assert len(judge(app, *reviews)["findings"]) == 2
    app.write(".reviewgate/config.yaml", {"equivalent_rules": [["ruff:S101", "house:H7"]]})
    assert len(judge(app, *reviews)["findings"]) == 1


def test_the_same_cause_elsewhere_is_linked_not_merged(app):
    report = judge(
        app, drop("x", *(finding(f"f{n}", 1 + 8 * n, LEAK) for n in range(14)), finding("other", 118))
    )
    links = {each["id"]: each["related_to"] for each in report["findings"]}
    assert (len(links), len(links["f0"]), links["other"]) == (15, 10, [])


def test_one_claim_with_two_fixes_in_one_review_is_two_findings(app):
    fixes = ("Remove verify=False.", "Allowlist the host.", "Allowlist the host.")
    review = drop("x", *(finding(f"f{n}", 10, "Insecure request", fix=fix) for n, fix in enumerate(fixes)))
    assert sorted(len(each["merged_from"]) for each in judge(app, review)["findings"]) == [1, 2]


def test_a_large_review_is_still_linked(app):
    others = (finding(f"o{n}", 1 + n % 100, f"Rename `item{n}` in step{n}x") for n in range(1000))
    pair = finding("a", 105, LEAK), finding("b", 118, "This file handle leaks, because it is never closed")
    links = {each["id"]: each["related_to"] for each in judge(app, drop("x", *others, *pair))["findings"]}
    assert (links["a"], links["b"]) == (["b"], ["a"])


@pytest.mark.parametrize("format", WITHOUT_LINKS)
def test_links_are_left_out_only_for_formats_that_do_not_show_them(app, format):
    files = save(app, drop("x", finding("a", 10, LEAK, "high"), finding("b", 50, LEAK, "high")))
    with Project(app.root) as project:
        reports = [check(project, files, related=related) for related in (True, False)]
        assert write(reports[0], format) == write(reports[1], format)


def test_clashing_ids_are_made_unique(app):
    report = judge(app, drop("x", finding("1", 10), finding("2", 30)), drop("y", finding("1", 50, "Another")))
    assert sorted(dispositions(report)) == ["2", "x:1", "y:1"]


def test_duplicates_are_found_in_a_crowd(app):
    def crowd(slug, wording):
        return drop(slug, *(finding(f"{slug}{n}", 10, wording.format(f"`handle_{n}`")) for n in range(300)))

    report = judge(
        app, crowd("x", "{} is never closed, so it leaks"), crowd("y", "Resource leak: {} is not closed")
    )
    assert groups(report) == sorted([f"x{n}", f"y{n}"] for n in range(300))


RACE = (
    "There is a race between `count_devices` and the insert: two concurrent requests both pass the count "
    "check, so the device limit is exceeded.",
    "Race condition in the device limit. Concurrent requests can all pass the `count_devices` check before "
    "any of them inserts, and exceed the limit.",
    "The device limit can be exceeded, because concurrent requests race between the `count_devices` check "
    "and the insert that follows it.",
)


def comment(number, line, body, **more):
    bot = {"login": f"bot{number}[bot]", "type": "Bot"}
    place = {"path": "app.py", "line": line, "pull_request_review_id": number}
    return {"id": number, "user": bot, "body": body} | place | more


@pytest.mark.parametrize(("line", "count"), [(22, 1), (40, 1), (115, 2)])
def test_paragraphs_that_are_much_alike_reach_further(app, line, count):
    report = judge(app, drop("x", finding("a", 10, RACE[0])), drop("y", finding("b", line, RACE[1])))
    assert len(report["findings"]) == count
    assert all(len(each["related_to"]) == count - 1 for each in report["findings"])


@pytest.mark.parametrize(("line", "count"), [(10, 1), (90, 2)])
def test_comments_of_several_sentences_need_less_in_common_the_nearer_they_are(app, line, count):
    ours = (
        "Take the developer's home folder out of the unit file. The service starts a script under "
        "/home/kim/src, so it cannot start on another machine. Derive the location at install time."
    )
    theirs = (
        "An absolute location with a personal username is embedded in the service. Colleagues whose checkout "
        "lies elsewhere than /home/kim get a dead daemon. Ship a template, filled in on install."
    )
    report = judge(app, drop("x", finding("a", 10, ours)), drop("y", finding("b", line, theirs)))
    assert len(report["findings"]) == count
    assert not _baseline_covers(app, ours, theirs)


@pytest.mark.parametrize(
    ("patch", "count"), [("rows = fetch(url, timeout=deadline)", 1), ("rows = cached(url, ttl=hour)", 2)]
)
def test_a_suggestion_that_does_what_the_other_comment_asks_is_evidence(app, patch, count):
    ours = (
        "A stalled supplier keeps this worker waiting on the price feed, and the nightly import never ends. "
        f"Operators then restart it by hand.\n\n```suggestion\n{patch}\n```"
    )
    theirs = (
        "The worker can hang on the feed for ever. Pass the job's deadline to fetch as "
        "its timeout, so that the import can go on."
    )
    assert len(judge(app, [comment(1, 10, ours), comment(2, 10, theirs)])["findings"]) == count


@pytest.mark.parametrize(
    ("remedy", "count"), [("Verify the archive's checksum first.", 1), ("Retry with a growing delay.", 2)]
)
@pytest.mark.parametrize("as_fix", [False, True])
def test_paragraphs_on_one_subject_are_told_apart_by_their_remedies(app, remedy, count, as_fix):
    def review(name, claim, advice):
        said = {"claim": claim, "fix": advice} if as_fix else {"claim": f"{claim} {advice}"}
        return drop(name, finding(name, 10, **said))

    ours = "The installer unpacks whatever the mirror sends. A damaged download replaces the toolchain."
    theirs = (
        "The installer trusts the mirror too much. One bad download leaves a developer without any compiler."
    )
    reviews = review("a", ours, "Verify the checksum of the archive."), review("b", theirs, remedy)
    assert len(judge(app, *reviews)["findings"]) == count


def test_paragraphs_on_two_copies_of_some_code_stay_two(app):
    lines = [f"step_{n}()" for n in range(40)]
    lines[9], lines[29] = (
        f"if count_devices(db, {who}) < limit: insert(db, device)" for who in ("org", "user")
    )
    app.commit({"app.py": "\n".join(lines)})
    ours, theirs = (
        finding(name, claim=claim, file="app.py", line_start=line, code_quote=lines[line - 1])
        for name, claim, line in (("a", RACE[0], 10), ("b", RACE[1], 30))
    )
    assert groups(judge(app, drop("x", ours), drop("y", theirs))) == [["a"], ["b"]]


def test_distant_paragraphs_that_open_with_other_names_stay_two(app):
    ours, theirs = finding("a", 10, f"In `add_phone`: {RACE[0]}"), finding("b", 50, f"`link_tv`: {RACE[1]}")
    assert groups(judge(app, drop("x", ours), drop("y", theirs))) == [["a"], ["b"]]


def test_a_common_fault_far_apart_with_no_name_in_common_stays_two(app):
    said = "This endpoint has no authorization check, so any logged-in user can {}. Verify ownership first."
    ours, theirs = (said.format(harm) for harm in ("delete another user's invoice", "read others' cards"))
    report = judge(app, drop("x", finding("a", 10, ours)), drop("y", finding("b", 50, theirs)))
    assert groups(report) == [["a"], ["b"]]


def test_the_same_paragraph_elsewhere_is_another_copy_of_the_mistake(app):
    report = judge(app, drop("x", finding("a", 10, RACE[0])), drop("y", finding("b", 18, RACE[0])))
    assert groups(report) == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("stated", "count"),
    [
        (" The insert is on lines 113-117.", 1),
        ("\n\nAlso applies to: 40-41, 113-117", 1),
        ("\n<!-- LOCATIONS START\napp.py#L113-L117\nLOCATIONS END -->", 1),
        ("\n<!-- LOCATIONS START\nother.py#L113-L117\nLOCATIONS END -->", 2),
    ],
)
def test_a_comment_reaches_the_places_that_it_states(app, stated, count):
    report = judge(app, [comment(1, 10, RACE[0] + stated), comment(2, 115, RACE[1])])
    assert len(report["findings"]) == count


def test_a_bots_buttons_and_footer_are_not_part_of_its_claim(app):
    button = (
        '[![Fix this](https://bot.invalid/fix.svg "Fix")](https://bot.invalid/?prompt=' + "%20a" * 900 + ")"
    )
    body = (
        f"{LEAK}\n\n{button}\n\n<sub>🤖 Was this useful? React with 👍</sub>\n\n---\n_Finding type:_ `Bugs`"
    )
    assert judge(app, [comment(1, 10, body)])["findings"][0]["claim"] == LEAK


@pytest.mark.parametrize(
    ("fix", "count"), [("Wrap the loop in `with conn:`", 1), ("Log the failing item", 2)]
)
def test_one_fix_settles_a_doubt_about_two_claims(app, fix, count):
    ours = "Each debit is committed inside the loop, so a later failure leaves the balance debited."
    theirs = "The debit is committed at once and is not rolled back if the coupon is refused."
    reviews = (
        drop("x", finding("a", 10, ours, fix="Put `with conn:` around the loop")),
        drop("y", finding("b", 10, theirs, fix=fix)),
    )
    assert len(judge(app, *reviews)["findings"]) == count


def test_two_bugs_that_both_quote_their_line_stay_two(app):
    code = "user = db.select(users, email)[0]"
    app.commit({"login.py": code + "\n"})
    claims = (
        "The users select returns nothing for an unknown email, so indexing raises IndexError.",
        "The users select ignores the deleted flag, so any email returns users whose accounts were closed.",
    )
    place = {"file": "login.py", "line_start": 1, "code_quote": code}
    report = judge(app, *(drop(f"r{n}", finding(f"f{n}", claim=c, **place)) for n, c in enumerate(claims)))
    assert len(report["findings"]) == 2


@pytest.mark.parametrize("way", ["dismiss", "baseline"])
def test_the_longer_reach_extends_no_decision_and_no_baseline(app, way):
    pair = drop("x", finding("a", 10, RACE[0])), drop("y", finding("b", 22, RACE[1]))
    later = drop("z", finding("c", 30, RACE[2]))
    assert groups(judge(app, *pair, later)) == [["a", "b", "c"]]
    if way == "dismiss":
        assert app.run("dismiss", "a", *save(app, *pair), "--reason", "Accepted").returncode == 0
    else:
        app.write("before.json", judge(app, *pair))
        app.write(".reviewgate/config.yaml", {"baseline": "before.json"})
    assert judge(app, *pair)["findings"] == []
    assert groups(judge(app, *pair, later)) == [["c"]]


def _baseline_covers(app, known, new):
    (app.root / "old.json").write_text(json.dumps(judge(app, drop("x", finding("a", 10, known)))))
    return not judge(app, drop("y", finding("b", 10, new)), baseline=str(app.root / "old.json"))["findings"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("The password is logged in plain text", "The API token is logged in plain text"),
        ("XSS: the title is rendered without escaping", "XSS: the comment body is rendered without escaping"),
        (
            "`pickle.loads` on untrusted data allows code execution",
            "`eval` on untrusted data allows code execution",
        ),
        ("The retry loop charges the card twice", "The retry loop never terminates"),
        ("The temp file is never deleted", "The temp file is created insecurely with mktemp"),
        ("Use after free of `buf` on the error path", "Double free of `buf` on the error path"),
        (
            "The cache key omits the tenant, so users see stale pages of others",
            "The cache key omits the currency, so users see stale prices",
        ),
        (
            "SSRF: `url` from the request is fetched without validation",
            "Open redirect: `url` from the request is redirected to without validation",
        ),
        (
            "lodash 4.17.4 is vulnerable to prototype pollution (GHSA-jf85-cpcp-j695)",
            "lodash 4.17.4 is vulnerable to prototype pollution (GHSA-p6mc-m468-83gw)",
        ),
    ],
)
def test_two_bugs_in_parallel_words_stay_two(app, ours, theirs):
    report = judge(app, drop("x", finding("a", 10, ours)), drop("y", finding("b", 10, theirs)))
    assert groups(report) == [["a"], ["b"]]
    assert not _baseline_covers(app, ours, theirs)


@pytest.mark.parametrize(("other", "count"), [("CVE-2020-8203", 2), ("CVE-2019-10744", 1)])
def test_advisories_with_one_message_merge_only_under_one_id(app, other, count):
    said = "Prototype pollution in lodash"
    ours, theirs = result("CVE-2019-10744", 10, said), result(other, 10, said)
    assert len(judge(app, sarif("one", ours), sarif("two", theirs))["findings"]) == count


def test_a_baseline_does_not_cover_a_second_problem_in_the_same_comment(app):
    known = "SQL injection in the query built from `name`"
    both = f"{known}. Also, the endpoint has no authorization check."
    assert groups(judge(app, drop("x", finding("a", 10, known)), drop("y", finding("b", 10, both)))) == [
        ["a", "b"]
    ]
    assert not _baseline_covers(app, known, both)
    assert _baseline_covers(app, known, f"{known}. Also, it is easy to fix.")
    for more in (
        ". More importantly, there is no authorization check.",
        ". Also, there is no tenant filter, so it returns other customers' private documents.",
        ", and there is no authorization check.",
    ):
        assert not _baseline_covers(app, known, known + more), more


@pytest.mark.parametrize(
    ("rule", "message", "claim"),
    [
        ("E501", "Line too long (120 > 88)", "If the input line is too long it overflows the buffer"),
        (
            "S602",
            "`subprocess` call with `shell=True` identified, security issue",
            "The exit status of the `subprocess` call with `shell=True` is ignored, so backups fail unseen",
        ),
    ],
)
def test_a_linter_does_not_absorb_another_bug_that_uses_its_words(app, rule, message, claim):
    report = judge(app, sarif("ruff", result(rule, 10, message)), drop("y", finding("b", 10, claim)))
    assert len(report["findings"]) == 2


RESTORE = [
    "if (weight === NaN) return;",
    "if (state.locked = true) sem.setValue(0);",
    "const limit = state.config.limit;",
    "const owner = state.user.name;",
    "const res = await fetch(url);",
    "const body = JSON.parse(await res.text());",
    "const marker = open(join(root, file));",
]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            (1, "`weight === NaN` is always false. Use `Number.isNaN(weight)` instead."),
            (
                2,
                "This condition assigns instead of comparing, so it is always true. Use "
                "`state.locked === true`.",
            ),
        ),
        (
            (
                3,
                "`state.config` may be undefined. Older snapshots have no `config`, so reading "
                "`state.config.limit` "
                "throws a `TypeError`. Use optional chaining with a default.",
            ),
            (
                4,
                "Accessing `state.user.name` will throw a TypeError if `state.user` is null. "
                "Add a null check or use "
                "optional chaining.",
            ),
        ),
        (
            (
                5,
                "The response status is not checked before parsing the body, so a 500 is "
                "handled as a success. "
                "Check `res.ok`.",
            ),
            (
                6,
                "The response body is not validated before parsing, so invalid JSON throws a SyntaxError. "
                "Wrap `JSON.parse` in try/catch.",
            ),
        ),
        (
            (
                7,
                "Close the marker file after reading. `sweep` opens the marker and never "
                "closes it, so a long-running "
                "sweeper will exhaust file descriptors. Open it in a `with` statement.",
            ),
            (
                7,
                "`open` will raise `FileNotFoundError` if the marker file was already removed "
                "by its holder. Handle the "
                "missing file so that the sweep does not crash.",
            ),
        ),
    ],
)
def test_neighbouring_bugs_in_one_routine_do_not_answer_for_each_other(repo, ours, theirs):
    repo.commit({"app.js": "\n".join(RESTORE) + "\n"})
    one, other = (
        drop(name, finding(name, line, claim, file="app.js", code_quote=RESTORE[line - 1]))
        for name, (line, claim) in zip("ab", (ours, theirs), strict=True)
    )
    assert groups(judge(repo, one, other)) == [["a"], ["b"]]
    (repo.root / "old.json").write_text(json.dumps(judge(repo, one)))
    assert judge(repo, other, baseline=str(repo.root / "old.json"))["findings"]


STACK_TRACE = (
    "Every failure sends `err.stack` to the client, which exposes paths on the server. "
    "Remove the stack from the response, and write it to the log."
)


@pytest.mark.parametrize(
    ("other", "count"),
    [
        (
            "レスポンスに `err.stack` を含めないでください。サーバーのパスがクライアントに露出します。"
            "スタックは削除し、ログへ書き込んでください。",
            1,
        ),
        ("响应里带着 `err.stack`，会把服务器的路径暴露给客户端。请从响应中删除堆栈，只写入日志。", 1),
        (
            "응답에 `err.stack`이 들어가 서버 경로가 클라이언트에 노출됩니다. "
            "응답에서 스택을 제거하고 로그에만 남기세요.",
            1,
        ),
        (
            "文字列が投げられると `err.stack` は未定義になり、"
            "`split` の呼び出しでクラッシュします。先に型を確認してください。",
            2,
        ),
        ("抛出字符串时 `err.stack` 没有定义，随后调用 `split` 就会崩溃。请先检查它的类型，再取第一行。", 2),
    ],
)
def test_a_comment_in_another_script_is_compared_by_its_known_words(app, other, count):
    assert len(judge(app, [comment(1, 10, STACK_TRACE), comment(2, 10, other)])["findings"]) == count


@pytest.mark.parametrize(
    "other",
    [
        "Two threads in `store_item` can both pass `self.used_bytes + size > max_bytes` and call "
        "`self.drop_oldest()`. The counter is corrupted. Guard it with a lock.",
        "`store_item` は `self.used_bytes + size > max_bytes` の判定と `self.drop_oldest()` で競合します。"
        "二つのスレッドがカウンタを壊します。排他制御が必要です。",
    ],
)
def test_paragraphs_that_share_only_their_quoted_code_stay_two(app, other):
    ours = (
        "`store_item` tests `self.used_bytes + size > max_bytes` without subtracting the previous size. "
        "It calls `self.drop_oldest()` for entries that would have fitted. Take the difference."
    )
    assert len(judge(app, [comment(1, 10, ours), comment(2, 10, other)])["findings"]) == 2
    assert not _baseline_covers(app, ours, other)


@pytest.mark.parametrize("command", ["dismiss", "fixed", "mitigate"])
def test_a_decision_on_merged_prose_shows_every_claim_that_it_covers(app, command):
    files = save(app, drop("x", finding("a", 10, RACE[0])), drop("y", finding("b", 10, RACE[1])))
    said = app.run(command, "a", *files, "--reason", "The limit is soft").stderr
    assert f"covers: b: {RACE[1]}" in said
    assert "reviewgate undo D-" in said
