"""Reviews in Markdown in the drop folder, and one grade for prose in `check` and `pr`."""

import json

from tests.support.loop import DROPS, merge, push, with_remote

BLOCKER = "# Review\n\n## Critical\n\n### Leak\n\n`app.py:50`\n\n```python\nwith open(x):\n```\n"
COMMENTS = {
    "This is an SQL injection: anyone can read all users.": "critical",
    "This raises `ZeroDivisionError` for an empty list.": "high",
    "**issue:** The loop is quadratic.": "medium",
    "**suggestion:** The password is stored in plain text.": "critical",
    "Please fix the typo in this label.": "low",
}


def test_a_markdown_review_blocks_the_push_before_and_after_merge(app):
    with_remote(app).run("hook", "install")
    folder = app.root / DROPS / "topic"
    app.write(f"{DROPS}/topic/claude.md", BLOCKER)
    done = push(app, "topic")
    assert (done.returncode, "the review in claude.md" in done.stdout) == (1, True)
    app.write(f"{DROPS}/topic/README.md", "Reviews land here.\n")
    app.write(f"{DROPS}/topic/cut.md", "# Review\n\nFound 2 issues:\n\n1. `app.py:9` is slow.\n")
    app.write(f"{DROPS}/topic/failed.md", "API Error: 529\n")
    report = merge(app)
    assert (report["complete"], report["findings"][0]["severity"]) == (False, "critical")
    assert sorted(path.name for path in folder.glob("*.md")) == ["README.md", "cut.md", "failed.md"]
    (folder / "cut.md").unlink()
    (folder / "failed.md").unlink()
    report = app.report("check")
    assert (report["complete"], report["verdict"], report["summary"]["stale"]) == (True, "FAIL", 0)


def test_check_and_pr_give_unmarked_comments_the_same_severity(pull):
    lines = dict(zip((1, 5, 9, 13, 17), COMMENTS, strict=True))
    for line, body in lines.items():
        pull.thread(body, line)
    saved = [
        {"id": line, "user": {"login": "ana"}, "path": "cart.py", "line": line, "body": body}
        for line, body in lines.items()
    ]
    pull.repo.write("comments.json", json.dumps(saved))
    reports = (pull.repo.report("check", "comments.json"), json.loads(pull.run("--format", "json").stdout))
    for report in reports:
        assert {lines[each["line_start"]]: each["severity"] for each in report["findings"]} == COMMENTS


def test_a_saved_review_counts_though_it_cites_lines_away_from_the_change(app):
    app.commit({"new.py": "x = 1\n"})
    app.write("review.md", BLOCKER)
    assert app.check("review.md", "--base", "HEAD~")["verdict"] == "PASS"
    saved = app.run("capture", "review.md", "--source", "bot").stdout.strip()
    assert app.check("--base", "HEAD~")["verdict"] == "FAIL"
    (app.root / saved).write_text(BLOCKER)
    (app.root / saved).rename((app.root / saved).with_suffix(".md"))
    assert app.check("--base", "HEAD~")["verdict"] == "FAIL"
