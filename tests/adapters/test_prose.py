"""Reviews in Markdown and prose: layouts, all-clears, cuts, and what is no review."""

import json
import random
from contextlib import suppress

import pytest

from reviewgate.adapters.registry import UnrecognisedError
from reviewgate.model.errors import ReviewgateError
from tests.support.reading import read, troubles
from tests.support.shared import DATA, ROOT, needs_data

LEAK = "The cursor leaks when the query raises."
BOTH = [("src/app.py", 4, "high"), ("src/db.py", 9, "low")]
LAYOUTS = {path.stem: path.read_text("utf-8") for path in sorted((ROOT / "fixtures/markdown").iterdir())}
FOUND = f"# Review\n\n## High\n\n- `src/app.py:4` {LEAK}\n"


def rows(reviews):
    return [(member.path, member.line_start, member.severity) for member in reviews.members]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_findings(layout):
    for content in (LAYOUTS[layout], LAYOUTS[layout].rstrip().replace("\n", " \r\n").encode("utf-16")):
        reviews = read(content, "stdin")
        assert (rows(reviews), troubles(reviews)) == (BOTH, [])
        assert "leaks" in reviews.members[0].claim
        assert "since it is a count" in reviews.members[1].claim


def test_high_is_the_top_word_of_claude_codes_security_review():
    text = "# Vuln 1: XSS: `web.py:42`\n\n* Severity: High\n* Description: Raw.\n* Fix: Escape it.\n"
    (member,) = read(text, "stdin").members
    assert (member.path, member.line_start, member.severity, member.fix) == (
        "web.py",
        42,
        "critical",
        "Escape it.",
    )


def test_ticked_and_resolved_findings_are_suppressed():
    text = "## Issues\n- [x] High: `a.py:1` leaks.\n- [ ] `a.py:9` hangs.\n\n## Resolved\n- It crashed.\n"
    assert [bool(member.suppressed) for member in read(text, "a.md").members] == [True, False, True]


@pytest.mark.parametrize(
    "title", ["Missing validation", "Summary is stale", "Memory leak risk", "Token is good for ever"]
)
@pytest.mark.parametrize(
    "form", ["## Issues\n\n### 1. {}\n\n{}\n", "### {}\n\nFile: a.py:1\nSeverity: high\n\n{}\n"]
)
def test_a_title_with_the_words_of_a_section_is_still_a_finding(title, form):
    (member,) = read("# Review\n\n" + form.format(title, LEAK), "a.md").members
    assert member.claim == f"{title}\n\n{LEAK}"


def test_complaints_under_a_topic_count_beside_the_findings_and_compliments_do_not():
    topic = "## Design\n\n- **Globals:** They should go.\n- **Size:** It is long.\n- **Tests:** Good work.\n"
    claims = [member.claim for member in read(f"{FOUND}\n{topic}", "a.md").members]
    assert claims[1:] == ["Globals: They should go.", "Size: It is long."]


def test_a_code_block_is_no_quote():
    (member,) = read(f"{FOUND}\n  ```python\n  with db.cursor() as c:\n  ```\n", "a.md").members
    assert member.quote is None


def test_codex_may_answer_its_plugin_in_markdown():
    assert rows(read({"review": "Review", "codex": {"status": 0, "stdout": FOUND}})) == BOTH[:1]


def test_a_review_may_show_data():
    reviews = read(FOUND + '\n```json\n{"port": 80}\n```\n\n```json\n[]\n```\n', "a.md")
    assert (rows(reviews), troubles(reviews)) == (BOTH[:1], [])


@pytest.mark.parametrize(
    "text",
    [
        "No issues found.",
        "LGTM",
        "### Code review\n\nNo issues found. Checked for bugs and CLAUDE.md compliance.\n",
        "# Security review\n\nNo high-confidence security vulnerabilities were identified in this change.\n",
        "I did not find any discrete, actionable bugs in this change.",
        "# Review\n\n## Summary\n\nAdds orders.\n\n## Findings\n\nNone.\n",
        "**Findings**\n\nNo findings.\n\n**Residual risk**\n\nI did not run the tests.\n",
        "✅ Bugbot reviewed your changes and found no bugs!",
        "## Pull request overview\n\nCopilot reviewed 3 out of 3 changed files and generated no comments.\n",
        "## PR Reviewer Guide\n<table>\n<tr><td>🔒 <strong>No security concerns</strong></td></tr>\n"
        "<tr><td>⚡&nbsp;<strong>No major issues detected</strong></td></tr>\n</table>\n",
        "Starting CodeRabbit review in plain text mode...\n\nReviewing\n\nReview completed ✔\n",
    ],
)
def test_an_all_clear_is_clean(text):
    reviews = read(text, "stdin")
    assert (len(reviews.sources), reviews.members, troubles(reviews)) == (1, (), [])


@pytest.mark.parametrize(
    "text",
    [
        "# Code review\n\nThe change adds orders.\n",
        "# Code review\n\nNo critical issues found.\n",
        "# Code review\n\nNo security concerns identified.\n",
        "# Code review\n\n## Style\n\nNo issues found.\n\n## Logic\n\nThe total is odd.\n",
        "# Code review\n\n## Critical issues\n\nNone.\n",
        "# Code review\n\nNo issues found, except that the total is wrong.\n",
        "# Code review\n\nNo major issues found. Anyone can read another customer's invoices.\n",
        "# Code review\n\nLooks good to me. However, it crashes on an empty list.\n",
        "# Code review\n\nNo issues found.\n\nVerdict: request changes\n",
        "# Code review\n\nI could not access the diff. No issues found.\n",
        "# Code review\n\nNo issues found.\n\nAPI Error: 529 overloaded\n",
        "# Code review\n\nCopilot reviewed 3 files and generated 2 comments.\n",
        "Starting CodeRabbit review in plain text mode...\n\nReviewing\n",
        FOUND.replace("## High", "## High (2 found)"),
        FOUND.replace("# Review", "# Review\n\nFound 3 issues:"),
        FOUND.replace("# Review", "# Review\n\n- Critical: 1\n- High: 1"),
        FOUND + "\n## Medium\n",
        FOUND + "- `src/db.py:9` is wrong because the",
        FOUND + "- `src/db.p",
        FOUND + "\n```python\nwith db",
        LAYOUTS["copilot"].replace("</details>", ""),
    ],
)
def test_doubt_makes_the_review_incomplete(text):
    assert troubles(read(text, "stdin"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "# Code review\n\nReports land here.\n\n## Known issues\n\n- It is slow.\n"),
        (
            "about.md",
            "# Reports\n\nThe nightly review writes its findings here.\n\n## Next steps\n\n- Tidy up.\n",
        ),
        ("run.txt", "12:00:01 starting\n12:00:02 fetched 3 files for review\n12:00:09 done\n"),
    ],
)
def test_a_readme_or_a_log_is_no_review(name, text):
    with pytest.raises(UnrecognisedError):
        read(text, name)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_cut_leaves_a_clean_review(layout):
    text = LAYOUTS[layout]
    # Copilot's overview is a whole clean review until the suppressed comments begin.
    for length in range(text.index("<details>") + 9 if layout == "copilot" else 1, len(text), 23):
        with suppress(ReviewgateError):
            reviews = read(text[:length], "review.md")
            assert reviews.members or troubles(reviews), text[:length]


def test_shuffled_pieces_of_reviews_never_crash():
    chance = random.Random(13)
    lines = [line for text in LAYOUTS.values() for line in text.split("\n")]
    openings = ["", "", "", "", "  ", "> ", "- ", "1. ", "#### ", "<td>", "</details>", "| ", "**"]
    for _ in range(80):
        text = "\n".join(
            chance.choice(openings) + line for line in chance.choices(lines, k=chance.randint(1, 25))
        )
        with suppress(ReviewgateError):
            assert all(member.claim for member in read(text, "review.md").members), text


@needs_data
def test_real_reviews_give_their_labelled_findings():
    folder = DATA / "markdown-reviews"
    for name, truth in json.loads((folder / "truth.json").read_text("utf-8")).items():
        reviews = read((folder / name).read_bytes(), "stdin")
        assert (len(reviews.members), troubles(reviews)) == (len(truth["findings"]), []), name
        for member, wanted in zip(reviews.members, truth["findings"], strict=True):
            assert wanted["title"] in member.claim, name
            assert wanted["severity"] in (None, member.severity), name
            if wanted["file"]:
                assert (member.path.endswith(wanted["file"]), member.line_start) == (True, wanted["line"]), (
                    name
                )


NIT = "# Review\n\n## Nits\n\n- `src/db.py:9` has a typo.\n\n"
REJECTIONS = [
    "**Verdict: Request changes**",
    "CHANGES_REQUESTED",
    "**Do not merge.** See above.",
    "## Verdict\n\nRejected",
    "**Ready to merge?** No",
    "Overall correctness: patch is incorrect",
    "## Decision\n\n- [ ] Approve\n- [x] Request changes",
]


@pytest.mark.parametrize("verdict", REJECTIONS)
def test_a_rejection_needs_a_serious_finding_and_changes_no_grade(verdict):
    assert troubles(read(NIT + verdict, "a.md"))
    reviews = read(f"{FOUND}\n{verdict}", "a.md")
    assert (rows(reviews)[0], troubles(reviews)) == (("src/app.py", 4, "high"), [])


@pytest.mark.parametrize(
    "text",
    [
        "Previous verdict: request changes.",
        "## Decision\n\n- [x] Approve\n- [ ] Request changes",
        "## Verdict\n\nNo need to request changes.",
        "## Summary\n\nThe cache is not ready when the tests start.",
    ],
)
def test_the_words_of_a_rejection_are_not_always_one(text):
    reviews = read(f"{FOUND}\n{text}", "a.md")
    assert (rows(reviews), troubles(reviews)) == (BOTH[:1], [])


@pytest.mark.parametrize(
    "text",
    [
        "## Security\n\n- User input is concatenated into the SQL query.",
        "## Summary\n\nThis adds login. However, passwords are stored in plain text.",
        "## Strengths\n\n- Good tests, but the API key is hardcoded.",
        "## Next steps\n\n1. Fix the SQL injection in the search.",
        "## Suggestions\n\n- `a.py:3` The f-string allows SQL injection.",
        "## Checks\n\n| Check | Result | Notes |\n|---|---|---|\n| Security | ❌ | SQL injection in search |",
        "## Kritische Probleme\n\n- `a.py:3`: Eingaben landen ungeprüft in der Abfrage.",
    ],
)
def test_an_exploit_counts_wherever_it_stands(text):
    assert sorted(member.severity for member in read(NIT + text, "a.md").members) == ["critical", "low"]


@pytest.mark.parametrize(
    "text",
    [
        "Looks good to me. One thing: `withdraw` never checks the balance, so an account can go negative.",
        "Security review\n\nNo issues found.\n\n**SQL injection** — No value is bound, and each must be.",
        "Security review\n\nNo issues found.\n\n**Search** — It binds no value, which allows SQL injection.",
        "# Review\n\nThe search allows SQL injection.\n\nCopilot reviewed 1 file and generated no comments.",
        "# Review\n\n- [x] Add the missing context\n- [x] Verify the tests\n- [ ] Post",
        "No issues found.\n\nNotes (no action needed):\n\n- The search allows SQL injection.",
        "# Review\n\n## Issues\n\n- `a.py:3` does not sort. This is fine.",
        "**Security:** No issues found\n**Logic:** `pay` never checks the sum, so it can go below 0.",
        "# Review\n\n## Bugs fixed by this PR\n\n- `a.py:3` hung.\n\n"
        "## Other\n\n`withdraw` never checks the balance, so an account can go negative.",
        "LGTM.\n\nThe migration drops the `users` table before copying its rows.",
        "# Security review\n\nNo issues found.\n\nNothing in the handler prevents SQL injection.",
        "# Review\n\nNo issues found.\n\n## Open questions\n\n- Is the SQL injection in search meant?",
        "# Review\n\n- **問題**: 空の一覧で処理が止まります\n\nI did not find any regression.",
        "# Review\n\nNo issues found.\n\nNothing in the handler checks the token before it deletes.",
        "Approved once the race in the queue is gone. No other issues found.",
        "I only reviewed the first 3 of 12 files.\n\nNo issues found.",
        NIT + "I ran out of context and did not review the remaining files.",
    ],
)
def test_a_qualified_approval_or_half_a_review_is_incomplete(text):
    assert troubles(read(text, "review.md"))


@pytest.mark.parametrize(
    "text",
    [
        "## Pull Request Overview\n\nThis PR fixes a crash.\n\n### Reviewed Changes\n\n"
        "Copilot reviewed 2 out of 2 changed files in this pull request and generated no comments.\n",
        "# Review\n\n### Security\n\n- No SQL injection risk: `a.py:3` binds its values.\n\n"
        "### Speed\n\nNo concerns.\n\n**Verdict:** Approve. No issues found.\n",
        "# Security review\n\nNo vulnerabilities were found.\n\nI examined:\n- Path traversal in uploads\n",
        "# Security review\n\n- Sinks considered: XSS, SQL injection\n\nNo vulnerabilities found.",
        "# Security review\n\nNo issues found.\n\n**Injection** — It runs last, so it can't be a flag.",
        "# Review\n\n- **作成日**: 2026-01-05\n- **担当**: 開発チーム\n\nI did not find any regression.",
        "No issues found. There is no guide, so I checked for bugs only.",
        "No issues found.\n\nNotes (no action needed):\n\n"
        "- `a.py:3` reads the cache safely. Only a reply that is no text at all would raise an error.",
        "# Review\n\nNo issues found. With no sink, the order is a choice rather than a regression.",
        "# Review\n\n## Design\n**Verdict:** Approved\n**Reviewer:** Ada\n",
        "# Review\n\nNo issues found.\n\n- `run` is not defined in the stub. That is not a defect.",
        "# Security review\n\nNo issues found.\n\nThe pattern forbids the dots of a path traversal.",
        "# Review\n\nThe old queue has a race and may crash.\n\n"
        "Copilot reviewed 1 file and generated no comments."
        "\n\n<details>\n<summary>Summary per file</summary>\n\n"
        "| File | Note |\n|-|-|\n| a.py | New |\n</details>",
    ],
)
def test_praise_and_what_was_looked_for_do_not_block(text):
    reviews = read(text, "stdin")
    assert (reviews.members, troubles(reviews)) == ((), [])


def test_a_closing_table_grades_the_numbered_findings():
    text = "# Review\n\n## Issues\n\n### 1. Permission is skipped\n\nIt fails at `a.py:3`.\n\n## Summary\n\n"
    text += "| # | Severity | Issue |\n|---|---|---|\n| 1 | Low | Permission always assumed |\n"
    assert rows(read(text, "a.md")) == [("a.py", 3, "low")]


def test_a_numbered_title_that_ends_like_a_section_keeps_its_parts():
    text = (
        "# Review\n\n### 1. Quoting Issues (HIGH)\n\n**Problem:** No quotes.\n\n**Impact:**\n- It breaks.\n"
    )
    assert [member.severity for member in read(text, "a.md").members] == ["high"]


def test_a_file_with_the_name_of_a_section_keeps_its_finding():
    text = FOUND + "- **`summary.py` (Crash)**:\n  - *Lines:* 18\n  - *Issue:* It raises.\n"
    assert [member.severity for member in read(text, "a.md").members] == ["high", "high"]


RETRY = "# Review\n\n## Low\n\n- **No retry queue**: failed newsletter sends are logged and then forgotten.\n"


def test_an_action_that_restates_a_finding_joins_it_and_keeps_its_severity():
    text = f"{RETRY}\n## Improvements\n\n- Add a retry queue for failed newsletter sends\n"
    (member,) = read(text, "stdin").members
    assert member.severity == "low"
    assert "Add a retry queue" in member.claim


@pytest.mark.parametrize(
    "action",
    [
        "Add a dark theme to the settings page",
        "[High] Add a retry queue for failed newsletter sends",
        "Fix the SQL injection in the retry queue for failed newsletter sends",
        "Add a retry queue for failed newsletter sends in `mail.py:9`",
        "[x] Add a retry queue for failed newsletter sends",
    ],
)
def test_an_action_stays_apart_if_it_is_new_worse_elsewhere_or_settled(action):
    first, _ = read(f"{RETRY}\n## Improvements\n\n- {action}\n", "stdin").members
    assert (first.severity, bool(first.suppressed)) == ("low", False)


def test_an_offer_of_help_is_no_finding_and_hides_none_after_it():
    text = f"{FOUND}\nIf you want, I can:\n\n- Prepare a patch.\n\n### Low\n\n- `src/db.py:9` Rename it.\n"
    assert rows(read(text, "stdin")) == BOTH


def test_a_numbered_finding_with_a_sections_words_keeps_its_sections_severity():
    fields = "- **File**: `a.py:3`\n- **Description**: It has no test.\n- **Fix**: Add one.\n"
    text = f"## Critical Issues\n\n### 1. Major Test Coverage Gaps\n\n{fields}"
    assert rows(read(text, "stdin")) == [("a.py", 3, "critical")]


def test_a_suggestion_with_a_colour_is_a_finding_and_not_the_fix_of_the_last():
    text = (
        f"# Review\n\n🔴 **High** — `src/app.py:4` {LEAK}\n\n🔵 **Suggestion** — `src/db.py:9` Rename it.\n"
    )
    assert rows(read(text, "stdin")) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "## Plan compliance\n\n- The export is added, and defaults to 1 if the count is missing.",
        "## Storage ✅\n\n- No files are left behind\n- Lines 3-9: returns 401 for a missing token",
        "## Design\n\n- **Shape**: ✅ Nothing leaks to the caller\n- No type mismatches detected",
        "## Data issues\n\n- Names are consistent\n- Keys are properly set\n- Dates use ISO",
        "## Testing recommendations\n\n1. **Empty values**: Verify that they can be saved",
        "## Recommendations\n\n### High priority\n\n1. Close the cursor when the query raises",
        "## Critical\n\nNone! The change only adds a page.",
        "## Critical\n\nI did not find any serious problems.",
        "## Critical\n\nThe code is clean and well tested.",
        "## Checks\n\n| Check | Result |\n|---|---|\n| Path traversal | ✅ |",
        "## Concerns\n\n### 1. Spacing\n\n**Status**: ✅ Acceptable",
        "## Concerns\n\n### 1. Order\n\n`a.py:3` does not sort. **This is fine**, since the caller does.",
        "## Bugs\n\n- `a.py:3` crashed on an empty list. This PR fixes it.",
        "## Effort\n\n- Critical issues: 2-3 days\n- High: 4 hours",
    ],
)
def test_checks_that_passed_and_repeats_add_no_finding(text):
    reviews = read(f"{FOUND}\n{text}\n", "a.md")
    assert (rows(reviews), troubles(reviews)) == (BOTH[:1], [])


@pytest.mark.parametrize(
    "text",
    [
        "## Storage ✅\n\n- Files are closed\n- ⚠️ The lock stays after a kill",
        "## ✅ Verified issues\n\n### 1. Sessions last for ever ✅ Confirmed\n\n`a.py:9` sets no expiry.",
        "## Minor issues\n\n### 1. Type safety\n\n- A value is `any`\n- Consider a named type",
        "## Shape\n\n✅ Names match\n⚠️ The date has no zone\n✅ Keys match",
        "## Speed\n\nAll rows are loaded at once. Use an iterator.",
        "## Tooling\n\nThe project should also have the following:\n\n- a linter\n- a formatter",
        "## Fixed since the last review\n\n- Retry limit: not fixed, it still loops",
        "## Issues\n\n- `ui.py:3` The badge is wrong: a failed job shows ✅",
        "## Medium\n\n**a.py:5**\n* The name misleads.",
        "## Issues\n\n- `a.py:3` does not sort. This is fine for short lists.",
        "## Issues\n\n- `a.py:3` does not sort. This is fine — until a second caller comes.",
        "## Issues\n\n- `a.py:3` allows SQL injection. It logs the query. This is intentional.",
        "## Issues\n\n- `a.py:3` returns the wrong offset. It skips blanks. This is correct.",
        "## Issues\n\n- `a.py:3` should sort. It skips blanks. This is correct.",
        "## Issues\n\n- High: `a.py:3` does not sort. This is intentional.",
        "## Logic bug — the total is rounded before it is summed\n\nIt is wrong.\n\nIt should round last.",
    ],
)
def test_a_remark_is_one_open_finding(text):
    assert [bool(member.suppressed) for member in read(f"{FOUND}\n{text}\n", "a.md").members] == [False] * 2


@pytest.mark.parametrize(
    ("heading", "is_settled"),
    [
        ("Previously verified as fixed", True),
        ("Critical issues (fixed)", True),
        ("Investigated and ruled out", True),
        ("Candidates examined and dismissed", True),
        ("Bugs fixed by this PR", True),
        ("What this PR fixes", True),
        ("Findings and dismissed candidates", False),
        ("Bugs not fixed by this PR", False),
        ("Issues not fixed", False),
        ("Issues to be addressed", False),
        ("Fixed (partially)", False),
    ],
)
def test_a_heading_settles_its_findings_only_if_it_says_nothing_else(heading, is_settled):
    (member,) = read(f"# Review\n\n## {heading}\n\n- High: `a.py:1` {LEAK}\n", "a.md").members
    assert bool(member.suppressed) == is_settled


def test_plain_paragraphs_with_no_title_are_a_review():
    text = (
        "I went through the diff, and it reads well.\n\nThe loop in `sync.py` swallows every error.\n\n"
        "Consider a better name for `tmp2`.\n\nThe tests are thorough.\n"
    )
    assert [member.claim[:8] for member in read(text, "stdin").members] == ["The loop", "Consider"]


@pytest.mark.parametrize(
    "text", ["Please paste the diff that you want checked.", "You should review a branch instead."]
)
def test_one_stray_paragraph_is_no_whole_review(text):
    assert troubles(read(text, "review.md"))


def test_counts_in_front_matter_do_not_make_it_yaml():
    reviews = read(f"---\nfindings:\n  critical: 0\n  total: 1\n---\n\n{FOUND}\n**Date:** today\n", "a.md")
    assert (rows(reviews), troubles(reviews)) == (BOTH[:1], [])


def test_a_bold_line_straight_after_a_bullet_opens_the_next_finding():
    text = f"# Review\n\n**src/app.py:4**\n* {LEAK}\n**src/db.py:9**\n* [nitpick] Rename `n`.\n"
    assert rows(read(text, "a.md")) == BOTH


def test_an_action_never_makes_a_finding_milder():
    text = f"## Issues\n\n- `src/app.py:4` {LEAK}\n\n## Suggestions\n\n- Close the cursor that leaks\n"
    assert rows(read(text, "a.md")) == BOTH[:1]


def test_a_suggestion_beside_an_all_clear_is_a_finding():
    text = "# Review\n\nNo issues found.\n\n## Follow-ups\n\n- Consider a clearer name for the flag.\n"
    reviews = read(text, "a.md")
    assert (rows(reviews), troubles(reviews)) == ([(None, None, "low")], [])


def test_a_severity_may_follow_a_bullets_topic():
    text = "# Review\n\n- **Types:** 🔴 **Critical:** `a.py:3` takes anything.\n"
    assert rows(read(text, "a.md")) == [("a.py", 3, "critical")]


def test_a_part_of_a_finding_may_call_it_critical():
    text = "## Issues\n\n1. **No title**:\n   - ❌ **CRITICAL**: `a.py:3` has none.\n   - Fix: Add one.\n"
    assert rows(read(text, "a.md")) == [("a.py", 3, "critical")]


TWO = f"{FOUND}\n## Low\n\n- `src/db.py:9` Rename `n`.\n\n"


@pytest.mark.parametrize(
    "text",
    [
        "## Process notes\n\n- The workflow would skip a draft, but you asked for this one.",
        "## Rules\n\n1. Do not commit.\n2. Do not change other files.",
        "## Accepted risks\n\n- Low: the page is public.",
        "## Medium\n\n**No issues met the threshold.**\n\n- Dates use ISO.",
        "## Medium\n\n### Style\n\n- Names are consistent\n- Imports are clean",
        "## Medium — all fixed in this session\n\n- `a.py:1` It hangs.",
        "## Medium\n\n### 1. The timer leaks\n\nIt never stops.\n\n**Verdict:** False positive — it does.",
        "## Summary\n\nOne HIGH issue is left: a leak that allows privilege escalation.",
        "## Minor issues\n\n- None significant - the code is tidy",
        "## High\n\n### ~~1. It hangs~~\n\n**Source:** second pass (Critical)\n\nIt has a limit now.",
        "counts: {blocker: 0, major: 1}",
        '- [ ] <!-- {"checkboxId": "1"} --> Create a new PR with the fixes',
        "This ends the\nreview: it took an hour, and gave these\nfindings: `a` and `b`.",
        "## Issues\n\n### F-1 [major] `ui.py:2`\n\nIt names no folder.\n\n## Triage\n\n"
        "| # | Finding | Severity | Action |\n|-|-|-|-|\n| F-1 | Wrong label | major | **applied** |",
    ],
)
def test_beside_graded_findings_nothing_else_is_open(text):
    reviews = read(f"{TWO}{text}\n", "a.md")
    unsettled = [
        row for row, member in zip(rows(reviews), reviews.members, strict=True) if not member.suppressed
    ]
    assert (unsettled, troubles(reviews)) == (BOTH, [])


@pytest.mark.parametrize(
    "text",
    [
        "## Improvements\n\n- Add a formatter, so that the style stays the same.",
        "## Improvements\n\n- [ ] Add tests for the export",
        "## Test gaps\n\n- The export lacks a test",
        "## Suggestions / Questions\n\n- **Default**: Confirm that -1 is meant.",
        "## Residual risk\n\n- The search allows SQL injection.",
        "## Critical\n\n- ✅ `a.py:3` builds its query from the request",
        "## Design\n\n- The page shows ✅ for a job that failed, and should not",
        "## Design\n\n- Input is checked ✅. The call needs a timeout.",
        "## Design\n\n- ✅ Input is checked, but the timeout is missing",
        "## Design\n\n- The call needs a timeout (tests pass ✅)",
        "## Notes\n\n- The worker could crash when the queue is empty.",
        "## Improvements\n\n- Fix the SQL injection in the search.",
        "## Summary\n\n**Critical:**\n\n1. Add a lock to the counter of visits",
        "## Design\n\n- The settings are duplicated, and should be in one module.",
        "## High-priority cleanups\n\n- Two types for one error",
        "## Medium\n\n**M1. Tiers overlap** — `a.py:1`\nNames match twice, so\nL3 can pick more.",
        "## Issues\n\n### 1. Wrong format 🔴 **CRITICAL**\n\n**Issues**:\n- No `data`\n- No `id`",
        "## Issues\n\n### 1. Wrong claim\n\n**Issue**: It says tested:\n- `a.py` is not\n\n"
        "**Real state**:\n- None is\n\n**Severity**: Minor",
        "`3-4`: _⚠️ Potential issue_ | _🟠 Major_\n\n**Reset the form.**\n\nIt keeps old values.",
        "<details><summary>Unify the types</summary>\n\nThey differ.\n\n"
        "### Examples:\n\n#### Before:\n\nTwo.\n\n"
        "<details><summary>Suggestion importance[1-10]: 9</summary>\n\nWhy: They clash.\n\n"
        "</details></details>",
    ],
)
def test_beside_graded_findings_a_fault_is_one_more(text):
    reviews = read(f"{TWO}{text}\n", "a.md")
    assert ([bool(member.suppressed) for member in reviews.members], troubles(reviews)) == ([False] * 3, [])


def test_an_actions_priority_does_not_outweigh_the_grade_on_the_finding_itself():
    plan = "\n## Summary\n\n**Critical:**\n\n1. Close the cursor when the query raises\n"
    assert rows(read(f"# Review\n\n- [High] `src/app.py:4` {LEAK}\n{plan}", "a.md")) == BOTH[:1]
    assert [member.severity for member in read(FOUND + plan, "a.md").members] == ["high", "critical"]


def test_findings_may_be_written_out_under_a_summary():
    text = f"## Summary\n\n### Bug: `src/app.py:4` leaks\n\n{LEAK}\n\n### Nit: a name\n\nRename it.\n"
    assert rows(read(text, "a.md")) == [BOTH[0], (None, None, "low")]


@pytest.mark.parametrize("heading", ["Summary", "Strengths", "Strengths\n\n### Storage", "Low: counting"])
def test_what_the_review_grades_high_counts_wherever_it_stands(heading):
    text = f"{FOUND}\n## {heading}\n\n- High: the counter of visits has no lock\n"
    assert rows(read(text, "a.md")) == [BOTH[0], (None, None, "high")]


def test_a_graded_finding_is_no_repeat_of_an_ungraded_remark():
    text = "# Review\n\n## Must fix\n\n- Handle empty carts in checkout\n\n"
    text += "## Risks\n\n- Empty carts in checkout may confuse\n"
    assert read(text, "a.md").members[0].claim.startswith("Handle")


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("## Warnings (should fix)\n\n- `a.py:1` It hangs.", "medium"),
        (
            "## Recommendations\n\n- Consider a bridge, which would help when other teams use it.",
            "medium",
        ),
        (
            "## Notes (non-blocking)\n\n- `a.py:1` The footer still shows last year when the page loads.",
            "low",
        ),
        (
            "## Issues\n\n### 1. Names\n\n`a.py:1` correctly shows the title when the page loads.\n\n"
            "## Verdict\n\nLGTM",
            "low",
        ),
        ("## Recommendations\n\n- Add a guard, since it crashes on an empty list.", "high"),
        ("No issues found.\n\n## Recommendations\n\n- Add a policy to further mitigate XSS.", "low"),
    ],
)
def test_advice_is_serious_only_if_it_names_a_harm(text, severity):
    reviews = read(f"# Review\n\n{text}\n", "a.md")
    assert ([member.severity for member in reviews.members], troubles(reviews)) == ([severity], [])


@pytest.mark.parametrize(
    ("text", "is_clean"),
    [
        ("The shell injection has been resolved by passing a list.", True),
        ("The crash on empty input has been resolved with a length check.", True),
        ("The race and the SQL injection are both resolved.", True),
        ("The data loss on retry no longer occurs.", True),
        ("The leak is fixed, and the tests still pass.", True),
        ("None of the earlier findings remain.", True),
        ("The XSS guard is still there.", True),
        ("- **[High] Panic on empty input** (`a.py:8`): Fixed. The length is checked.", True),
        ("- **[High] Panic on empty input** (`a.py:8`): Fixed. Blank input still panics.", False),
        ("The leak is fixed, and the panic on empty input remains.", False),
        ("The file is now closed, and `run` still panics on empty input.", False),
        ("One of the two earlier findings is fixed. The other one is still open.", False),
        ("My earlier finding about the bounds check still applies.", False),
        ("The previous findings have not been addressed.", False),
        ("The leak has been fixed, and the new code introduces a SQL injection.", False),
        ("The SQL injection is fixed by stripping quotes, which an attacker can bypass.", False),
        ("The endpoint now allows SQL injection.", False),
    ],
)
def test_a_second_review_is_clean_only_if_nothing_is_left_open(text, is_clean):
    reviews = read(f"# Review\n\n{text}\n\nNo new issues found.\n", "stdin")
    assert (not troubles(reviews) and all(each.suppressed for each in reviews.members)) == is_clean


STATUSES = "| Finding | {} |\n|---|---|\n| Name check | {} |"


@pytest.mark.parametrize(
    ("text", "is_complete"),
    [
        ("The author says it has been fixed. It has not.", False),
        ("The author claims this is fixed, but it isn't.", False),
        ("My earlier P0 on the file name stands.", False),
        ("1/2 previous findings addressed.", False),
        ("Most of my previous comments have been addressed.", False),
        ("All previous findings have been addressed except the first.", False),
        ("The two earlier findings have yet to be addressed.", False),
        ("The earlier finding is still open, with no change in this commit.", False),
        ("The fix for finding 1 was reverted.", False),
        ("Previous findings: 1 resolved, 1 unresolved, 0 new.", False),
        ("Resolved: 1\nRemaining: 1\nNew: 0", False),
        ("Two of the three findings are now resolved.", False),
        ("The earlier comment has only been addressed in part.", False),
        ("The previously reported P0 is still reachable.", False),
        ("Finding 1 needs another pass.", False),
        ("- Finding 1: Won't fix", False),
        ("### Still open\n- The name check in `a.py:6`.", False),
        ("### Carried over\n- The name check in `a.py:6`.", False),
        ("### Fixed\n- **Path traversal** — mostly. Nested names get through.", False),
        ("- **[Critical] Name check** (`a.py:6`) — ✅ Fixed (partially)", False),
        ("The critical finding is still open.\n\n- **High:** `a.py:3` leaks a handle.", False),
        (STATUSES.format("Status", "In progress"), False),
        (STATUSES.format("Fixed?", "No"), False),
        (STATUSES.format("Status", "Fixed"), True),
        ("3 of 3 findings fixed, 0 partially addressed, 0 still open.", True),
        ("The leak that was only partially addressed is now fully fixed.", True),
        ("There are no unresolved comments. My approval stands.", True),
        ("### Unresolved\n_None_", True),
        ("One earlier finding remains.\n\n### Still open\n- **Low:** `a.py:3` has a typo.", True),
    ],
)
def test_a_nit_does_not_hide_what_a_second_review_leaves_open(text, is_complete):
    reviews = read(f"## Re-review\n\n{text}\n\n### Nits\n- `b.py:1` lacks a comment.\n", "stdin")
    assert (not troubles(reviews)) == is_complete


@pytest.mark.parametrize(
    "text",
    [
        "No actionable comments were generated in the recent review. 🎉",
        "Codex Review: Didn't find any major issues. Nice work!",
        "Codex Review: Didn't find any major issues. :+1:",
        "## Code Review\n\nI have no further feedback.",
        "## Review\n\nBoth findings are fixed. No blockers from me.",
        "## Review\n\nBoth issues are fixed. Good to merge.",
        "## Review\n\nThe changes address the SQL injection raised earlier. I have no further comments.",
        f"## Previous findings\n\n{STATUSES.format('Fixed?', 'Yes')}\n\n## New findings\n\nNo issues found.",
        f"## Round 3\n\n{STATUSES.format('Now', '✅ Fixed')}\n| XSS | Fixed |\n\nNo new issues found.",
    ],
)
def test_the_all_clear_of_a_second_review_is_clean(text):
    reviews = read(text, "stdin")
    assert (troubles(reviews), [each for each in reviews.members if not each.suppressed]) == ([], [])
