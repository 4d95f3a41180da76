"""The manual's commands run as typed, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from reviewgate.cli.main import command_parser
from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = '"""Prices."""\n\nimport os\n\n\ndef total(prices):\n    return sum(prices)\n'


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def pages_with(*languages):
    pages = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    """A branch with one commit and a remote, beside the files that the pages take as given."""
    monkeypatch.setenv("HOME", str(tmp_path))
    repo.git("init", "-q", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    repo.git("config", "push.default", "current")
    repo.commit({"README.md": "A shop.\n"})
    repo.git("push", "-q", "-u", "origin", "main")
    repo.git("switch", "-q", "-c", "prices")
    repo.commit({"src/app.py": SOURCE}, "Add up prices")
    ruff = ["ruff", "check", "--exit-zero", "--output-format", "sarif", "--output-file", "ruff.sarif"]
    subprocess.run(ruff, cwd=repo.root, check=True, capture_output=True)
    repo.run("check", "ruff.sarif", "--out", "parts/lint")
    return repo


@pages_with("sh", "python")
def test_the_examples_of_a_page_run_in_order(page, project):
    for language, program in (("sh", ["bash", "-euo", "pipefail", "-c"]), ("python", [sys.executable, "-c"])):
        for block in blocks(page, language):
            done = subprocess.run(
                [*program, block], cwd=project.root, input="", capture_output=True, text=True
            )
            assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"


@pages_with("console")
def test_commands_that_need_more_than_a_repository_parse(page):
    typed = re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")).replace("\\\n", " "))
    assert typed
    for words in (shlex.split(re.split(r" [|>] | && ", line)[0], comments=True) for line in typed):
        if words[0] == "reviewgate":
            command_parser(words[1]).parse_intermixed_args(words[2:])
        elif words[0] == "make":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()


def anchors(page):
    found = tokens(page)
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    listed = set()
    for page in PAGES:
        children = (child for token in tokens(page) for child in token.children or ())
        for link in filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in children)):
            if "://" not in link:
                path, _, anchor = link.partition("#")
                target = (page.parent / path).resolve() if path else page
                assert target.exists(), f"{page.name}: {link}"
                assert not anchor or anchor in anchors(target), f"{page.name}: {link}"
                listed |= {target} if page == PAGES[0] else set()
    assert listed >= set(PAGES[1:])
