"""AI reviewers' formats, and the plain list."""

import json

import pytest

from reviewgate.model.errors import ReviewgateError
from tests.support.formats import FORMATS, reviews_of, row, sample
from tests.support.reading import troubles

FINDING = {"file": "a.py", "line": 3, "severity": "high", "message": "It leaks."}
RABBIT = '{"type":"finding","severity":"major","fileName":"a.py","codegenInstructions":"Close it."}\n'


def plugin(stdout, status=0, **more):
    return {"review": "Review", "codex": {"status": status, "stderr": "", "stdout": stdout}, **more}


@pytest.mark.parametrize(
    "content",
    [
        {"error": "No API key"},
        {"error": {"type": "overloaded", "message": "Busy"}, "findings": []},
        {"errors": ["timeout"], "issues": []},
        {"errors": [{"message": "Bad credentials"}], "data": None},
        {"message": "Not Found", "documentation_url": "https://docs.example.test", "status": "404"},
        {"status": "failed", "findings": []},
        {"status": "timeout", "findings": [FINDING]},
        {"success": False, "issues": []},
        {"verdict": "request_changes", "comments": []},
        {"findings": None},
        {"error": "Bad Gateway", "message": "No answer", "path": "/review"},
        {"findings": "see above"},
        {"findings": [{"file": "a.py", "line": 3}]},
        [FINDING, 7],
        [FINDING, {"error": "ran out of tokens"}],
        {"type": "result", "is_error": True, "result": "Credit balance is too low"},
        {"findings": [], "overall_correctness": "", "overall_explanation": "Some text"},
        {"findings": [], "overall_correctness": "patch is incorrect"},
        {"verdict": "needs-attention", "summary": "", "next_steps": [], "findings": []},
        plugin("", result=None, parseError="Unexpected token"),
        plugin("Fine.", status=1),
        plugin(""),
        plugin("Reviewer failed to output a response."),
        plugin("I saw this: [P1] it leaks."),
        "Full review comments:\n",
        "# Codex Review\n\nTarget: main\n\nCodex review failed.\n",
        "# Codex Adversarial Review\n\nTarget: main\nVerdict: needs-attention\n",
        {"findings": [], "analysis_summary": {"review_completed": False}},
        {"status": "degraded", "findings": [], "pre_existing_findings": []},
        RABBIT,
        RABBIT + '{"type":"complete","findings":2}',
        '{"type":"status","phase":"setup"}\n{"type":"error","message":"Rate limit"}',
        '{"type":"error","errorType":"auth","message":"Log in first"}',
        '{"type":"complete","status":"review_skipped","findings":0}',
        "CODE REVIEW — 2 files\n",
        "status: halt: pr-status-unavailable\n\n# Affinage Report — PR #1\n",
    ],
    ids=str,
)
def test_a_failed_reviewer_is_never_clean(content):
    assert troubles(reviews_of(content))


@pytest.mark.parametrize(
    "content",
    [
        [],
        {"findings": [], "error": None, "errors": [], "summary": "Fine."},
        {"issues": [], "strengths": [{"file": "a.py", "description": "Well tested."}]},
        {"file": "a.py", "summary": "Fine.", "comments": []},
        {"findings": [], "changed_files": [{"path": "a.py", "description": "Adds a cache."}]},
        {"critical": [], "high": [], "low": []},
        "Here it is:\n```json\n[]\n```\n",
        plugin("No actionable defects."),
        "# Codex Adversarial Review\n\nTarget: main\nVerdict: approve\n\nNo material findings.\n",
        {"findings": [], "analysis_summary": {"review_completed": True}, "filtering_summary": {}},
        '{"type":"complete","status":"review_completed","findings":0}',
        "review:\n  key_issues_to_review: []\n  security_concerns: |\n    No security concerns found.\n",
        "CODE REVIEW — 2 files\n\nNo issues found.\n",
        "status: ok\nnext: done\n\n# Age Report — orders\n",
    ],
    ids=str,
)
def test_a_clean_review_is_clean(content):
    reviews = reviews_of(content)
    assert (len(reviews.sources), reviews.members, troubles(reviews)) == (1, (), [])


@pytest.mark.parametrize(
    "content",
    [
        {"name": "shop", "version": "1.0", "files": ["a.py"], "dependencies": {}},
        [{"level": "info", "message": "started"}, {"level": "info", "message": "done"}],
        {"summary": "There is a leak in the handler."},
        {"type": "result", "is_error": False, "result": "There is a leak in items[0]."},
        [1, 2],
        {},
    ],
    ids=str,
)
def test_other_data_is_no_review(content):
    with pytest.raises(ReviewgateError):
        reviews_of(content)


@pytest.mark.parametrize(
    "content",
    [
        FINDING,
        [FINDING],
        {"findings": [FINDING]},
        {"review": {"summary": "One leak.", "comments": [FINDING]}},
        {"issues": [], "security_findings": [FINDING]},
        {"issues": [], "unexpected": [FINDING]},
        {"findings": {"F1": FINDING}},
        {"issues": [], "worst": FINDING},
        {"key_issues": [FINDING], "findings": []},
        {"findings": [FINDING], "top_findings": [FINDING]},
        {"summary": {"findings": 1, "high": 1}, "findings": [FINDING]},
        {"high": [{"file": "a.py", "line": 3, "issue": "It leaks."}], "low": []},
        {"errors": [{"file": "a.py", "line": 3, "message": "It leaks."}], "warnings": []},
        {"a.py": [{"line": 3, "severity": "high", "comment": "It leaks."}]},
        {"files": [{"path": "a.py", "issues": [{"line": 3, "level": "error", "text": "It leaks."}]}]},
        [
            {
                "file": "a.py",
                "summary": "Bad.",
                "findings": [{"line": 3, "severity": "high", "msg": "It leaks."}],
            }
        ],
        [{"FilePath": "a.py", "LineNumber": "3", "Severity": "🟠 HIGH", "Description": "It leaks."}],
        [{"location": "a.py:3", "priority": "P1", "title": "It leaks."}],
        [{"file": "a.py", "location": "line 3", "priority": 1, "problem": "It leaks."}],
        [{"location": {"path": "a.py", "line": 3}, "severity": "High (data loss)", "message": "It leaks."}],
        [{"path": "a.py", "range": {"start": {"line": 3}}, "type": "error", "body": "It leaks."}],
        {"type": "result", "is_error": False, "result": json.dumps([FINDING])},
        {"result": json.dumps({"findings": [FINDING]}), "structured_output": {"findings": [FINDING]}},
        f"My review:\n\n```json\n{json.dumps([FINDING])}\n```\nThat is all.",
        "```yaml\nissues:\n  - {file: a.py, line: 3, severity: high, message: It leaks.}\n```",
    ],
    ids=str,
)
def test_the_usual_spellings_of_a_list_mean_the_same(content):
    reviews = reviews_of(content)
    assert [(*row(member), member.claim) for member in reviews.members] == [
        ("a.py", 3, 3, "high", "It leaks.")
    ]
    assert not troubles(reviews)


def test_a_list_cannot_talk_its_findings_out_of_the_count():
    entry = FINDING | {"mitigation": "Close it.", "type": "regression", "confidence": 8, "snippet": "f = x"}
    (member,) = reviews_of([entry]).members
    assert (member.mitigation, member.type, member.quote_is_own) == (None, None, False)
    assert (member.fix, member.quote) == ("Close it.", "f = x")


def test_findings_that_a_list_calls_settled_keep_their_row():
    members = reviews_of({"issues": [FINDING], "resolved_issues": [FINDING]}).members
    assert [bool(member.suppressed) for member in members] == [False, True]


def test_codex_plugin_reads_the_text_of_a_plain_review():
    (member,) = reviews_of(plugin("Review comment:\n\n- [P0] It leaks — /x/a.py:3-4\n  Close it.")).members
    assert (*row(member), member.claim) == ("/x/a.py", 3, 4, "critical", "It leaks\n\nClose it.")


def test_coderabbit_boilerplate_is_cut():
    old, new = sample("coderabbit.jsonl").members
    assert (old.claim, new.claim) == ("close the cursor.", "Rename n\n\nIt is a count.")
    assert new.fix == "call it count.\n\nReplace with: count = 0"


def test_compound_evidence_confidence_and_pre_existing():
    new, old = sample("compound.json").members
    assert (new.quote, new.quote_is_own, new.confidence) == ("value_4 = compute(4)", False, 75)
    assert (new.suppressed, bool(old.suppressed), old.confidence) == (None, True, 100)


def test_pr_agent_concern_that_begins_with_no_is_a_finding():
    (member,) = reviews_of(
        {"key_issues_to_review": [], "security_concerns": "No check of the token."}
    ).members
    assert (member.claim, member.stated_category) == ("No check of the token.", "security")


def test_pr_agent_suggestion():
    entry = {"relevant_file": "a.py\n", "existing_code": "f(x)\n", "improved_code": "g(x)\n"}
    (member,) = reviews_of({"code_suggestions": [entry | {"suggestion_content": "Use g."}]}).members
    assert (member.path, member.quote.strip(), member.fix) == ("a.py", "f(x)", "Replace with: g(x)")


def test_a_confidence_band_filters_nothing():
    first, _ = sample("staged.txt").members
    assert (first.type, first.confidence, first.fix) == ("compliance", None, "Use a with block")


def test_age_ids_are_positions():
    first, second = sample("age.md").members
    assert (first.own_id, first.stated_category, first.fix) == ("1", "correctness", "Use a with block.")
    assert (second.own_id, second.stated_category, second.claim) == ("2", None, "`n` is a count.")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("claude-security.json", "HIGH", "High."),
        ("codex.json", "[P1] Close the cursor", "**[P1] Close the cursor**"),
        ("staged.txt", "* [src/app.py:4-6] ", "*\xa0[src/app.py:4-6]\xa0"),
        ("staged.txt", "* [", "["),
        ("age.md", "- **", "-\xa0**"),
        ("codex.txt", "- [P3] ", "-\xa0[P3]\xa0"),
        ("coderabbit.jsonl", '"finding"', '"Finding"'),
        ("codex-plugin.md", "\n", "  \n"),
    ],
)
def test_decoration_changes_no_severity(name, old, new):
    changed = reviews_of((FORMATS / name).read_text(encoding="utf-8").replace(old, new))
    assert list(map(row, changed.members)) == list(map(row, sample(name).members))
