"""Reviews in Markdown and prose: layouts, all-clears, cuts, and what is no review."""

import json
import random
from contextlib import suppress

import pytest

from reviewgate.adapters.registry import UnrecognisedError
from reviewgate.model.errors import ReviewgateError
from tests.support.reading import read, troubles
from tests.support.shared import DATA, needs_data

LEAK, NAME = "The cursor leaks when the query raises.", "Rename `n`, since it is a count."
BOTH = [("src/app.py", 4, "high"), ("src/db.py", 9, "low")]
BLOB = "https://example.com/o/r/blob/" + "a" * 40
RULE = "=" * 76
LAYOUTS = {
    "headings with fields": f"""# Review\n\n## Strengths\n\n- `src/ok.py:1` is tidy.\n\n### 1. Leak\n**File:** `src/app.py` (lines 4-6)
**Severity:** Major\n\n{LEAK}\n\n**Fix:** Close it.\n\n### 2. Name\n- **Location**: src/db.py:9\n- **Priority**: P3\n\n{NAME}\n""",
    "severity sections": f"""## Critical\n\nNone.\n\n## 🟠 Important (1)\n\n- `src/app.py:4` — {LEAK}\n
## Nitpicks\n\n- {NAME} (src/db.py:9)\n\n## Things that are correct\n\n- `src/ok.py:3` closes its file.\n""",
    "bold sections": f"""**High priority**\n1. **Leak** (`src/app.py:4`)\n   {LEAK}\n\n**Nice to have**\n2. **Name** in `src/db.py`, line 9. {NAME}\n""",
    "bold titles": f"""## Issues\n\n**1. [HIGH] Leak**\n`src/app.py:4`\n\n{LEAK}\n\n**Fix:** Close it.\n\n**2. [LOW] Name**\n\n{NAME} See src/db.py#L9.\n""",
    "table": f"""| # | Severity | File | Line | Issue | Fix |\n|-|-|-|-|-|-|\n| 1 | High | `src/app.py` | 4–6 | {LEAK} | Close it. |
| 2 | Low | `src/db.py` | 9 | {NAME} | |\n\n| Severity | Count |\n|-|-|\n| High | 1 |\n| Low | 1 |\n""",
    "overview and details": f"""# Audit\n\n| ID | Title | Severity |\n|-|-|-|\n| F-1 | Cursor leak | High |\n| F-2 | Poor name | Low |\n
## Findings\n\n### F-1: Cursor leak\n\n`src/app.py:4`. {LEAK}\n\n### F-2: Poor name\n\n`src/db.py:9`. {NAME}\n""",
    "tables of fields": f"""### Leak\n\n| | |\n|-|-|\n| **Severity** | High |\n| **File** | `src/app.py:4` |\n\n{LEAK}\n
### Name\n\n| Field | Value |\n|-|-|\n| Severity | Low |\n| Location | `src/db.py:9` |\n\n{NAME}\n""",
    "checklist": f"- [ ] **High:** {LEAK} `src/app.py:4`\n- [ ] (nit) `src/db.py:9` {NAME}\n",
    "field lines": f"File: src/app.py\nLine: 4\nSeverity: high\nIssue: {LEAK}\n\nFile: src/db.py\nLine: 9\nSeverity: low\nIssue: {NAME}\n",
    "paragraphs": f"I reviewed the change.\n\nHigh: {LEAK} See src/app.py:4.\n\nLow: {NAME} See src/db.py:9.\n",
    "by file": f"# Review\n\n## `src/app.py`\n\n- Line 4: {LEAK}\n\n## src/db.py\n\n- **L9:** {NAME}\n",
    "claude": f"""### Code review\n\nFound 2 issues:\n\n1. {LEAK} (CLAUDE.md says "close cursors")\n\n{BLOB}/src/app.py#L4-L6\n
2. {NAME}\n\n{BLOB}/src/db.py#L9-L10\n\n🤖 Generated with [Claude Code](https://example.com)\n""",
    "claude's agents": f"""# PR Review Summary\n\n## Critical Issues (0 found)\n\n## Important Issues (1 found)\n- [code-reviewer]: {LEAK} [src/app.py:4]\n
## Suggestions (1 found)\n- [simplifier]: {NAME} [src/db.py:9]\n\n## Recommended Action\n1. Fix critical issues first\n""",
    "codex": f"""**Findings**\n\n- [P1] {LEAK} [app.py](src/app.py:4)\n- [P3] {NAME} [db.py:9](src/db.py#L9)\n\n**Open questions**\n\n- Is it hot?\n""",
    "gemini": f"# Change summary: Adds orders.\n\n## File: src/app.py\n### L4: [HIGH] {LEAK}\n\nClose it.\n\n## File: src/db.py\n### L9: [LOW] {NAME}\n\nIt misleads.\n",
    "copilot": f"""## Pull request overview\n\nAdds orders.\n\nCopilot reviewed 2 out of 2 changed files and generated no comments.\n\n<details>
<summary>Comments suppressed due to low confidence (2)</summary>\n\n**src/app.py:4**\n* {LEAK}\n```\nc = db.cursor()\n```\n**src/db.py:9**\n* [nitpick] {NAME}\n</details>\n""",
    "cursor": "".join(
        f"### {title}\n\n**{word} Severity**\n\n<!-- DESCRIPTION START -->\n{text}\n<!-- DESCRIPTION END -->\n\n"
        f"<!-- LOCATIONS START\n{place}\nLOCATIONS END -->\n\n"
        for title, word, text, place in (("Leak", "High", LEAK, "src/app.py#L4-L6"), ("Name", "Low", NAME, "src/db.py#L9-L9"))
    ),
    "coderabbit": f"""Starting CodeRabbit review in plain text mode...\n\n{RULE}\nFile: src/app.py\nLine: 4 to 6\nType: potential_issue\n
Comment:\n{LEAK}\n\nApply this diff:\n\n-a\n+b\n\n{RULE}\nFile: src/db.py\nLine: 9\nType: nitpick\n
Prompt for AI Agent:\nIn @src/db.py at line 9, {NAME}\n\nReview completed ✔\n""",
    "pr-agent": "## PR Code Suggestions ✨\n\n<table><thead><tr><td><strong>Category</strong></td></tr><tbody>"
    + "".join(
        f"<tr><td rowspan=1>Possible issue</td>\n<td>\n\n<details><summary>Mend the code</summary>\n\n___\n\n**{text}**\n\n"
        f"[{place}](https://example.com/o/r/pull/1/files#diff-ab)\n\n```diff\n-a\n+b\n```\n\n- [ ] **Apply / Chat**\n\n"
        f"<details><summary>Suggestion importance[1-10]: {score}</summary>\n\n__\n\nWhy: It matters.\n\n"
        f"</details></details></td><td align=center>{word}\n\n</td></tr>"
        for text, place, score, word in ((LEAK, "src/app.py [4-6]", 9, "High"), (NAME, "src/db.py [9]", 3, "Low"))
    )
    + "</tbody></table>\n",
}
FOUND = f"# Review\n\n## High\n\n- `src/app.py:4` {LEAK}\n"


def rows(reviews):
    return [(member.path, member.line_start, member.severity) for member in reviews.members]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_findings(layout):
    for content in (LAYOUTS[layout], LAYOUTS[layout].rstrip().replace("\n", "\r\n").encode("utf-16")):
        reviews = read(content, "stdin")
        assert (rows(reviews), troubles(reviews)) == (BOTH, [])
        assert "leaks" in reviews.members[0].claim
        assert "since it is a count" in reviews.members[1].claim


def test_high_is_the_top_word_of_claude_codes_security_review():
    text = "# Vuln 1: XSS: `web.py:42`\n\n* Severity: High\n* Description: A name is not escaped.\n* Recommendation: Escape it.\n"
    (member,) = read(text, "stdin").members
    assert (member.path, member.line_start, member.severity, member.fix) == ("web.py", 42, "critical", "Escape it.")


def test_ticked_and_resolved_findings_are_suppressed():
    text = "## Issues\n- [x] High: `a.py:1` leaks.\n- [ ] High: `a.py:9` is not fixed.\n\n## Resolved\n- `a.py:20` crashed.\n"
    assert [bool(member.suppressed) for member in read(text, "a.md").members] == [True, False, True]


@pytest.mark.parametrize("title", ["Missing validation", "Summary is stale", "Memory leak risk", "Token is good for ever"])
@pytest.mark.parametrize("form", ["## Issues\n\n### 1. {}\n\n{}\n", "### {}\n\nFile: a.py:1\nSeverity: high\n\n{}\n"])
def test_a_title_with_the_words_of_a_section_is_still_a_finding(title, form):
    (member,) = read("# Review\n\n" + form.format(title, LEAK), "a.md").members
    assert member.claim == f"{title}\n\n{LEAK}"


def test_a_code_block_is_no_quote():
    (member,) = read(f"{FOUND}\n  ```python\n  with db.cursor() as c:\n  ```\n", "a.md").members
    assert member.quote is None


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
        "## PR Reviewer Guide\n<table>\n<tr><td>🔒&nbsp;<strong>No security concerns identified</strong></td></tr>\n"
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
        ("about.md", "# Reports\n\nThe nightly review writes its findings here.\n\n## Next steps\n\n- Tidy up.\n"),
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
    for length in range(text.index("<details>") + 9 if layout == "copilot" else 1, len(text), 13):
        with suppress(ReviewgateError):
            reviews = read(text[:length], "review.md")
            assert reviews.members or troubles(reviews), text[:length]


def test_shuffled_pieces_of_reviews_never_crash():
    chance = random.Random(13)
    lines = [line for text in LAYOUTS.values() for line in text.split("\n")]
    openings = ["", "", "", "", "  ", "> ", "- ", "1. ", "#### ", "<td>", "</details>", "| ", "**"]
    for _ in range(150):
        text = "\n".join(chance.choice(openings) + line for line in chance.choices(lines, k=chance.randint(1, 25)))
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
                assert (member.path.endswith(wanted["file"]), member.line_start) == (True, wanted["line"]), name
