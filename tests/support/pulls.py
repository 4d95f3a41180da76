"""A clone, its bare remote, and a pull request between two of its branches."""

import json
import re
import sys
from collections import defaultdict

import pytest

from tests.support.github import BRANCH, NUMBER, FakeGitHub
from tests.support.gitlab import FakeGitLab

CART = """\
def total(prices):
    result = 0
    for price in prices:
        result -= price
    return result


def average(prices):
    return total(prices) / len(prices)


def label(name):
    return "Itme: " + name


def discount(price):
    return price * 0.9
"""
SUBTRACTS = "This is wrong: `total` subtracts each price instead of adding it."
ADD = "\n\n```suggestion\n        result += price\n```"

_AGENT = """\
import json, os, re, sys
prompt = sys.stdin.read()
plan = json.load(open(sys.argv[1]))
editing = os.environ["REVIEWGATE_AGENT_MODE"] == "edit"
assert (os.environ["REVIEWGATE_AGENT_STEP"] == "fix") == editing
with open(sys.argv[1] + ".log", "a") as log:
    log.write(json.dumps({"editing": editing, "prompt": prompt, "env": dict(os.environ)}) + "\\n")
if editing:
    for words, (path, old, new) in plan["edits"].items():
        if words in prompt:
            text = open(path).read()
            open(path, "w").write(text.replace(old, new))
elif os.environ["REVIEWGATE_AGENT_STEP"] == "grade":
    claim = re.search(r"(?s)<<<BEGIN claim.*?<<<END", prompt)[0]
    own = next((answer for words, answer in plan["grades"].items() if words in claim), {})
    print(json.dumps({
        "reason": "It is so.", "verdict": "grounded", "dimension": "correctness", "base": "high",
        "location": "class", "fix_cost_now": "contained", "fix_cost_later": "contained",
        "confidence": "certain", **own,
    }))
else:
    fits = (answer for words, answer in plan["answers"] if all(word in prompt for word in words))
    print(json.dumps(next(fits, {"findings": [], "goal": "Sum prices", "clarity": "clear"})))
"""

both_servers = pytest.fixture(params=["plain", pytest.param("schema", marks=pytest.mark.external)])
"""For a fixture that makes a server: under `external`, each test runs again on GitHub's published schema."""


class Pull:
    """The user has `main` checked out. The pull request adds `files`."""

    def __init__(self, repo, *, checked=False, files=None, gitlab=False, base=None):
        self.repo = repo
        self.remote = repo.root.parent / "remote.git"
        repo.git("init", "-q", "--bare", "-b", "main", self.remote)
        repo.git("remote", "add", "origin", self.remote)
        repo.commit({"README.md": "A shop.\n"} | (base or {}))
        repo.git("push", "-q", "origin", "main", f"main:{BRANCH}")
        self.host = self.github = (
            FakeGitLab(self.remote) if gitlab else FakeGitHub(self.remote, checked=checked)
        )
        self.push(files or {"cart.py": CART})

    def __enter__(self):
        self.github.__enter__()
        return self

    def __exit__(self, *_):
        self.github.__exit__()

    def push(self, files, branch=BRANCH, message="Change"):
        """Commit on a branch of the remote. The user ends up on the remote's `main`."""
        repo = self.repo
        repo.git("fetch", "-q", "origin")
        repo.git("checkout", "-q", "--detach", f"origin/{branch}")
        commit = repo.commit(files, message)
        repo.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        repo.git("checkout", "-q", "-B", "main", "origin/main")
        return commit

    def thread(self, body, line, author="maintainer", path="cart.py", **fields):
        return self.github.thread(body, path, line, author, **fields)

    def agent(self, grades=None, edits=None, answers=()):
        """The flags for a scripted agent. Each table is keyed by words of the prompt."""
        folder = self.repo.root.parent
        (folder / "agent.py").write_text(_AGENT)
        plan = {"grades": grades or {}, "edits": edits or {}, "answers": answers}
        (folder / "plan.json").write_text(json.dumps(plan))
        return "--agent", f"{sys.executable} -S {folder / 'agent.py'} {folder / 'plan.json'}"

    @property
    def asked(self):
        """Every call of that agent."""
        return [*map(json.loads, (self.repo.root.parent / "plan.json.log").read_text().splitlines())]

    def run(self, *args, review=False, env=None, **options):
        flags = [] if review else ["--no-review"]
        return self.repo.run("pr", NUMBER, *flags, *args, env=self.github.env | (env or {}), **options)

    @property
    def page(self):
        return (self.repo.root / f".reviewgate/pr-{NUMBER}.md").read_text()

    @property
    def sections(self):
        parts = re.split(r"(?m)^## (.+)\n", self.page)
        return dict(zip(parts[1::2], parts[2::2], strict=True))

    def on_remote(self, path):
        return self.github.git("show", f"{BRANCH}:{path}").stdout


def tag(thread):
    return f"[from-comment:{thread['comments'][0]['fullDatabaseId']}]"


def files_behind(comments):
    """The code that saved REST comments were written about, as far as their hunks show it."""
    files = defaultdict(dict)
    for comment in comments:
        number = shift = 0
        for line in comment["diff_hunk"].split("\n"):
            if header := re.match(r"@@ -[\d,]+ \+(\d+)", line):
                number = int(header[1])
                shift = (comment["line"] or comment["original_line"]) - comment["original_line"]
            elif comment["line"] and not line.startswith(("-", "\\")):
                files[comment["path"]][number + shift] = line[1:]
                number += 1
    return {
        path: "".join(f"{lines.get(n, '')}\n" for n in range(1, max(lines) + 1))
        for path, lines in files.items()
    }


def serve_saved(github, comments):
    for comment in comments:
        github.thread(
            comment["body"],
            comment["path"],
            comment["line"],
            comment["user"]["login"],
            fullDatabaseId=str(comment["id"]),
            diffHunk=comment["diff_hunk"],
            isOutdated=comment["line"] is None,
            startLine=comment["start_line"],
            originalLine=comment["original_line"],
            originalStartLine=comment["original_start_line"],
            commit=None if comment["line"] else comment["original_commit_id"],
        )
