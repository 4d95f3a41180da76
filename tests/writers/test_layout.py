"""Text and Markdown lead with the problem."""

import re

import pytest
from markdown_it import MarkdownIt

import reviewgate
from reviewgate.model.results import BranchResult
from reviewgate.writers import RenderOptions
from reviewgate.writers.common.wording import title_and_description
from reviewgate.writers.views.summaries import render_branch
from tests.support.rendering import judged, rendered
from tests.support.reviews import drop, finding, result, sarif, save

MINOR = [finding(f"m{n}", n + 10, f"Remark number {n}", "low", f"Rename value {n}") for n in range(19)]
LEAK = finding("leak", 3, "The handle leaks", "critical", "Close it")


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_the_problem_comes_before_the_way_to_silence_it(root, name):
    text = rendered(judged(root, drop("bot", LEAK, *MINOR)), name)
    parts = ("FAIL", "The handle leaks", "app.py:3", "compute(3)", "Close it", "(bot)", "review again")
    assert in_order(text, *parts, "reviewgate mitigate", "19 more findings (19 low)")
    assert (text.count("The handle leaks"), len(text.splitlines()) < 90) == (1, True)


@pytest.mark.parametrize("width", [80, 100])
@pytest.mark.parametrize("words", [3, 300])
def test_a_blocked_push_with_one_blocker_among_twenty_fits_in_30_lines(root, width, words):
    long = "and so on " * words
    quote = "\n".join(f"value_{n} = compute({n})" for n in range(1, 9))
    leak = finding("leak", 1, f"The handle leaks\n\n{long}", "critical", f"Close it {long}", code_quote=quote)
    gone = [finding(f"g{n}", 5, f"Gone {n}", code_quote=f"absent{n}()") for n in range(4)]
    report = judged(root, drop("bot", leak, *MINOR[4:], *gone))
    pushed = BranchResult(branch="topic", report=report, age="The review is 1 commit old.")
    text = b"".join(render_branch(pushed, RenderOptions(width=width), under_pre_commit=False)).decode()
    assert len(text.splitlines()) <= 30
    assert in_order(text, "FAIL", "The handle leaks", "compute(1)", "Close it", "Next", "4 stale. See")


def test_only_verbose_text_has_the_rest_the_gate_and_the_scorecard(root):
    report = judged(root, drop("bot", LEAK, *MINOR))
    parts = ("Remark number 18", "Rename value 18", "at most 0", "never there")
    assert not any(part in rendered(report, "text") for part in parts)
    assert in_order(rendered(report, "text", verbose=True), "The handle leaks", *parts)


def test_a_pass_names_and_shows_its_high_findings(root):
    text = rendered(judged(root, drop("bot", LEAK | {"severity": "high"}, *MINOR)), "text")
    assert "It holds 1 high finding" in text.splitlines()[0]
    assert in_order(text, "The handle leaks", "17 more findings")


def test_findings_from_stdin_are_all_shown_as_no_command_could_list_them(app):
    done = app.run(
        "check",
        "-",
        stdin=reviewgate.write(reviewgate.check(save(app, drop("bot", LEAK, *MINOR)), path=app.root), "json"),
    )
    assert ("Remark number 18" in done.stdout, "reviewgate list" in done.stdout) == (True, False)


@pytest.mark.parametrize(
    ("claim", "parts"),
    [
        ("Leak\n\nThe handle stays open.", ("Leak", "The handle stays open.")),
        ("The handle leaks.\n\nthe `handle` leaks, always", ("the `handle` leaks, always", "")),
        ("The handle leaks on errors\n\nThe handle leaks.", ("The handle leaks on errors", "")),
        ("Use a < b\n\nUse a > b nowhere", ("Use a < b", "Use a > b nowhere")),
        ("Leak\n\nLeaky abstraction", ("Leak", "Leaky abstraction")),
    ],
)
def test_a_title_and_its_description_are_each_said_once(claim, parts):
    assert title_and_description(claim) == parts


@pytest.mark.parametrize(
    ("remote", "against", "start"),
    [
        ("git@github.com:acme/shop.git", None, "https://github.com/acme/shop/blob"),
        ("https://me:secret@gitlab.example.org/a/b/shop", None, "https://gitlab.example.org/a/b/shop/-/blob"),
        ("git@github.com:acme/shop.git", "worktree", None),
        ("../remote.git", None, None),
    ],
)
def test_markdown_links_to_the_judged_lines_and_to_the_rule(repo, monkeypatch, remote, against, start):
    for name in ("CI_PROJECT_URL", "GITHUB_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)
    head = repo.commit({"my (app).py": "a = 1\nb = 2\n"})
    repo.git("remote", "add", "origin", remote)
    rules = [{"id": "A", "helpUri": "https://docs.example.org/a_(b)"}, {"id": "B", "helpUri": "javascript:x"}]
    review = sarif("lint", result("A", 2, path="my (app).py"), result("B", 1, path="gone.py"), rules=rules)
    report = reviewgate.check(save(repo, review), path=repo.root, options=reviewgate.Options(against=against))
    links = re.findall('href="(.*?)"', MarkdownIt().render(reviewgate.write(report, "markdown")))
    lines = [f"{start}/{head}/my%20%28app%29.py#L2"] if start else []
    assert links == [*lines, "https://docs.example.org/a_%28b%29"]
