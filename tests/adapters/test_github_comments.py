"""Saved pull request comments."""

import json

import pytest

from reviewgate.adapters.comments import comment_runs
from reviewgate.hosts.github.parse import read_saved
from reviewgate.model.member import Edit
from tests.support.formats import reviews_of, row, sample
from tests.support.reading import read, troubles

OLD, NEW = "a" * 40, "b" * 40
HUNK = "@@ -1,3 +1,3 @@\n one\n-gone\n+two\n three"
RABBIT_REVIEW = """**Actionable comments posted: 0**

> <details>
> <summary>⚠️ Outside diff range comments (2)</summary><blockquote>
>
> <details>
> <summary>src/a.py (2)</summary><blockquote>
>
> `10-12`: _⚠️ Potential issue_ | _🔴 Critical_
>
> **It leaks.**
>
> <details>
> <summary>Prompt</summary>
>
> ```
> `1-2`: not an item
> ```
>
> </details>
>
> ---
>
> `20`: **It is slow.**
>
> </blockquote></details>
>
> </blockquote></details>

<details>
<summary>🧹 Nitpick comments (1)</summary><blockquote>
<details>
<summary>b.py (1)</summary><blockquote>

`3-3`: **Rename it.**

</blockquote></details>
</blockquote></details>
<details>
<summary>🔇 Additional comments (1)</summary><blockquote>
<details>
<summary>b.py (1)</summary><blockquote>

`5-6`: **LGTM!**

</blockquote></details>
</blockquote></details>
"""
COPILOT_REVIEW = """## Overview

<details>
<summary>Comments suppressed due to low confidence (2)</summary>

**a.py:20**
* `sys` is not used.
```
import sys
```
**b.py:3**
* [nitpick] Rename it.
</details>

Learn more about reviews.
"""


def comment(body="It leaks.", **more):
    base = {"id": 1, "user": {"login": "someone"}, "path": "a.py", "line": 3, "diff_hunk": HUNK}
    return base | {"body": body} | more


def review(body, login="coderabbitai", state="COMMENTED"):
    return {"comments": [], "reviews": [{"id": 9, "author": {"login": login}, "state": state, "body": body}]}


def page(*threads, more=False):
    connection = {"nodes": list(threads), "pageInfo": {"hasNextPage": more}}
    return {"data": {"repository": {"pullRequest": {"reviewThreads": connection}}}}


def thread(number, resolved=False):
    first = {"databaseId": number, "author": {"login": "cursor"}, "body": "It leaks."}
    replies = {"nodes": [first, first | {"databaseId": number + 100, "body": "Agreed."}]}
    return {"id": f"T{number}", "isResolved": resolved, "path": "a.py", "line": 3, "comments": replies}


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("_⚠️ Potential issue_ | _🔴 Critical_ | _⚡ Quick win_\n\n**It leaks.**", "critical"),
        ("_âš ï¸ Potential issue_ | _ðŸŸ  Major_\r\n\r\nIt leaks.", "high"),
        ("_🧹 Nitpick_ | _🔵 Trivial_\n\n<details><details>a</details>b</details>It leaks.<!-- x -->", "low"),
        ("_🛠️ Refactor suggestion_\n\nIt leaks.", "low"),
        ("![security-high](https://x.test/s.svg) ![critical](https://x.test/c.svg)\n\nIt leaks.", "critical"),
        (
            "### It leaks.\n\n**High Severity**\n\n<!-- DESCRIPTION START -->\n<!-- DESCRIPTION END -->\nFix",
            "high",
        ),
        (
            "**<sub><sub>![P0 Badge](https://x.test/P0)</sub></sub>  It leaks.**\n\nUseful? React with 👍",
            "critical",
        ),
        ('<a href="#"><img alt="P1" src="https://x.test/badges/p1.svg?v=9"></a> It leaks.', "high"),
        (
            '<img src="https://x.test/badge/High-634FD1" alt="Action required">\n\n'
            "1\\. It leaks. <code>🐞 Bug</code>",
            "high",
        ),
        ("**issue (bug_risk):** It leaks.", "high"),
        ("**nitpick (typo):** It leaks.", "low"),
        ("suggestion (non-blocking): It leaks.", "low"),
        ("**question** (blocking): It leaks.", "high"),
        ("**Suggestion:** It leaks. [possible issue, importance: 9]", "high"),
        ("🔴 **Important** It leaks.", "high"),
        ("🟡 It leaks.", "low"),
        ("<!-- bot -->\n\n:yellow_circle: **It leaks.**", "low"),
        (":warning: **Critical**: It leaks.", "critical"),
        ("<sub>:yellow_circle: LOW RISK</sub>\n\nIt leaks.\n\n[See Issue in Codacy](https://x.test)", "low"),
        ("**Architect Review — CRITICAL**\n\nIt leaks.\n\n*(Use Cmd/Ctrl + Click to open)*", "critical"),
        ("**issue (bug_risk):** It leaks.\n\n✅ Addressed in 0a1b2c3: Done.", "high"),
        ("It leaks.\n\n✅ Addressed in [`0a1b2c3`](https://x.test)", "high"),
        ("It leaks.\n\n[Dismiss ↗](https://x.test/1) | [View ↗](https://x.test/2)", "high"),
        ("**[P1] It leaks.**", "high"),
        ("[nitpick] It leaks.", "low"),
        ("**Critical:** It leaks.", "critical"),
        ("It leaks.", "high"),
    ],
)
def test_each_marker_is_read_and_cut(body, severity):
    reviews = reviews_of([comment(body)])
    assert [(member.severity, member.claim) for member in reviews.members] == [(severity, "It leaks.")]
    assert not reviews.warnings


@pytest.mark.parametrize("body", ["Use `<details>` for `**kwargs`.", "Use List<int>, not <!-- or 2 ** n."])
def test_markup_that_a_comment_talks_about_stays(body):
    assert reviews_of([comment(body)]).members[0].claim == body


def test_suggestion_is_an_edit_and_the_hunk_gives_the_quote():
    (member,) = sample("github-comments.json").members
    text = "with cursor:\n    value_4 = compute(4)"
    assert member.edits == (Edit(path="src/app.py", line_start=4, line_end=5, text=text),)
    assert member.quote == "value_4 = compute(4)\nvalue_5 = compute(5)"
    assert (member.own_id, member.source.slug) == ("101", "coderabbitai")


def test_an_empty_suggestion_deletes_the_lines():
    (member,) = reviews_of([comment("```suggestion\n```")]).members
    assert member.edits == (Edit(path="a.py", line_start=3, line_end=4, column_start=1, column_end=1),)


@pytest.mark.parametrize(("line", "expected"), [(8, (8, NEW)), (None, (3, OLD))])
def test_line_and_commit_belong_together(line, expected):
    (member,) = reviews_of(
        [comment(line=line, original_line=3, commit_id=NEW, original_commit_id=OLD)]
    ).members
    assert (member.line_start, member.commit, member.quote, member.suppressed) == (*expected, "three", None)


def test_a_comment_on_deleted_code_quotes_and_edits_nothing():
    (member,) = reviews_of([comment("Keep it.\n```suggestion\ngone\n```", side="LEFT", line=2)]).members
    assert (member.quote, member.edits, member.fix) == (None, (), "Replace with: gone")


def test_addressed_and_resolved_comments_are_suppressed():
    assert reviews_of([comment("It leaks.\n\n✅ Addressed in commit 1a2b3c4")]).members[0].suppressed
    assert not reviews_of([comment("Not addressed in commit 1a2b3c4.")]).members[0].suppressed
    members = reviews_of(page(thread(1), thread(2, resolved=True))).members
    assert [(member.own_id, bool(member.suppressed)) for member in members] == [("1", False), ("2", True)]


@pytest.mark.parametrize(
    "pages", [[[comment()], [comment(id=2)]], [page(thread(1), more=True), page(thread(2))]]
)
def test_pages_are_joined_whether_slurped_or_not(pages):
    for content in (pages, "".join(map(json.dumps, pages))):
        reviews = reviews_of(content)
        assert ([member.own_id for member in reviews.members], troubles(reviews)) == (["1", "2"], [])


@pytest.mark.parametrize(
    "content",
    [
        page(thread(1), more=True),
        page() | {"errors": [{"message": "Timed out"}]},
        [comment(), {"message": "API rate limit exceeded"}],
        [comment(body=None)],
        review("<details>\n<summary>Outside diff range comments (2)</summary>\n</details>"),
        review("Copilot encountered an error and was unable to review this pull request.", "Copilot"),
    ],
)
def test_a_dump_with_a_gap_is_incomplete(content):
    assert troubles(reviews_of(content))


def test_findings_in_coderabbits_review_body():
    reviews = reviews_of(review(RABBIT_REVIEW))
    assert [(member.own_id, *row(member), member.claim) for member in reviews.members] == [
        ("9-1", "src/a.py", 10, 12, "critical", "It leaks."),
        ("9-2", "src/a.py", 20, 20, "medium", "It is slow."),
        ("9-3", "b.py", 3, 3, "low", "Rename it."),
    ]
    assert not troubles(reviews)


def test_findings_in_copilots_review_body():
    members = reviews_of(review(COPILOT_REVIEW, "copilot-pull-request-reviewer")).members
    assert [(member.source.slug, *row(member), member.claim, member.quote) for member in members] == [
        ("Copilot", "a.py", 20, 20, "low", "`sys` is not used.", "import sys"),
        ("Copilot", "b.py", 3, 3, "low", "Rename it.", None),
    ]


def test_findings_in_codexs_review_body():
    link = f"https://github.com/o/r/blob/{OLD}/my%20file.py#L4-L6"
    body = f"### Codex Review\n\n{link}\n**<sub><sub>![P1 Badge](https://x.test)</sub></sub>  It leaks.**"
    (member,) = reviews_of(review(body, "chatgpt-codex-connector")).members
    assert (*row(member), member.commit) == ("my file.py", 4, 6, "high", OLD)


def test_a_persons_review_body_counts_where_it_requests_changes():
    assert len(reviews_of(review("Add a test.", "someone", "CHANGES_REQUESTED")).members) == 1
    for summary in (review("Add a test.", "someone"), review("## Walkthrough\nAdds a cache.")):
        reviews = reviews_of(summary)
        assert (reviews.members, troubles(reviews)) == ((), [])
    saved = read_saved(review("Add a test.", "someone")).discussion
    (run,) = comment_runs("GitHub", (), saved.reviews, every_body=True)
    assert run["results"][0]["properties"]["reviewgate"]["extra"]["review_id"] == "9"


def test_comments_that_jq_has_trimmed_are_still_findings():
    trimmed = [
        {"user": "Copilot", "file": "a.py", "body": "It leaks."},
        {"user": "x[bot]", "body": "[P1] Slow."},
    ]
    assert [row(member) for member in reviews_of(trimmed).members] == [
        ("a.py", None, None, "high"),
        (None, None, None, "high"),
    ]


def test_reviews_without_their_inline_comments_are_warned_of():
    review = {"id": "PRR_1", "author": {"login": "bot"}, "authorAssociation": "NONE", "body": ""}
    assert "without their inline" in read({"reviews": [review | {"state": "COMMENTED"}]}).warnings[0]
    assert not read({"reviews": [review | {"state": "APPROVED"}]}).warnings


def test_a_bot_that_gives_up_in_a_reply_has_not_reviewed():
    reply = {"id": 2, "user": {"login": "x[bot]"}, "body": "I was unable to review.", "in_reply_to_id": 1}
    assert "unable to review" in reviews_of([reply]).sources[0].failures[0]
