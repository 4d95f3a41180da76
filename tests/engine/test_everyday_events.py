"""Random everyday events in a real repository never clear a critical finding, and never keep a fixed one.

REVIEWGATE_SEQUENCES sets how many sequences run; `make test-long` runs 2,000.
"""

import contextlib
import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reviewgate.cli.main import main
from tests.support.repo import Repo

SEQUENCES = int(os.environ.get("REVIEWGATE_SEQUENCES", "20"))
DROPS = ".claude/review-drops"
CLAIM = "Input from the request reaches an interpreter"

# Each flaw is one statement: as it was reviewed, and with its fix.
FLAWS = {
    "sql": (
        "rows = db.execute('SELECT id FROM users WHERE name = \\'' + name + '\\'', timeout = (0XFF))",
        "rows = db.execute('SELECT id FROM users WHERE name = ?', [name], timeout = (0XFF))",
    ),
    "yaml": (
        "rows = yaml.load(db.read('profiles', name,\n        encoding = u'utf-8', timeout = 1E3))",
        "rows = yaml.safe_load(db.read('profiles', name,\n        encoding = u'utf-8', timeout = 1E3))",
    ),
}
STYLES = {
    "by hand": None,
    "default": (),
    "narrow": ("--line-length=40", "--config=format.quote-style='single'"),
}
PATHS = ("app/users.py", "app/accounts.py", "lib/store/users.py")
# These keep REVISION more than 20 lines from the flaw, so that editing it is never evidence of a fix.
SETTINGS = "".join(f"SETTING_{number} = 'value {number}'\n" for number in range(30))
MODULE = """import yaml
REVISION = 0
{settings}
def find_user(db, name):
    name = name.strip( )
    {statement}
    return list(rows)
def count_users(db):
    return db.count( 'users' )
"""

# What the reviews so far demand of the gate.
REPORTED = "reported"  # The flaw is in the code, and a review called it critical.
EDITED = "edited"  # It was fixed, and no review has seen the fix.
CONFIRMED = "confirmed"  # It was fixed, and a later review was clean.
UNDECIDED = "undecided"  # A confirmed fix was reverted. The finding was rightly superseded, and may stay so.


@functools.cache
def module(flaw, fixed, style):
    """The module as the real formatter leaves it."""
    text = MODULE.format(settings=SETTINGS, statement=FLAWS[flaw][fixed])
    if STYLES[style] is None:
        return text
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", *STYLES[style], "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def reviewgate(root, *args, stdin=""):
    """Run a command in this process. Returns its exit status, stdout and stderr."""
    given, out, err = (io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin.encode(), b"", b""))
    with contextlib.chdir(root), mock.patch.multiple(sys, stdin=given, stdout=out, stderr=err):
        status = main(args)
    out.seek(0)
    err.seek(0)
    return status, out.read(), err.read()


class EverydayEvents(RuleBasedStateMachine):
    """One line of work, which starts on the branch `feature` with a critical finding."""

    def __init__(self, template, policy):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=template.parent))
        self.repo = Repo(shutil.copytree(template, self.folder / "repo"))
        self.policy, self.state, self.serial = policy, None, 0
        self.branch, self.path, self.fixed, self.revision, self.remarks = "feature", PATHS[0], False, 0, 0
        self.reported_paths, self.ahead = set(), False

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def text(self):
        text = module(self.flaw, self.fixed, self.style).replace(
            "REVISION = 0", f"REVISION = {self.revision}"
        )
        remarks = "".join(f"\n    # Remark {number}.\n" for number in range(self.remarks))
        return text.replace("    rows = ", f"{remarks}    rows = ")

    def save(self, amend=False):
        """Commit the module as it now is. Only a commit that main does not have is amended."""
        self.repo.write(self.path, self.text())
        self.repo.git("add", "-A")
        amending = ["--amend"] if amend and self.ahead else []
        self.repo.git("commit", "-q", "--allow-empty", "-m", self.fresh("Change "), *amending)
        self.ahead = self.branch != "main"

    def commit_on_main(self):
        self.repo.git("switch", "-q", "main")
        self.repo.commit({self.fresh("notes/") + ".txt": "Another person's work.\n"})
        self.repo.git("switch", "-q", self.branch)

    def capture(self, severity):
        """Save a complete review, which reports the flaw at this severity or is silent on it."""
        findings = []
        if severity:
            text = self.text()
            quote = re.search(r"(?s)    rows = .*(?=\n    return list)", text)
            first = text.count("\n", 0, quote.start()) + 1
            place = {"file": self.path, "line_start": first, "line_end": first + quote[0].count("\n")}
            said = {"id": "security-1", "kind": "code_review", "severity": severity, "claim": CLAIM}
            findings.append(said | place | {"code_quote": quote[0]})
            self.reported_paths.add(self.path)
        review = json.dumps({"source_slug": "security", "findings": findings})
        status, _, err = reviewgate(self.repo.root, "capture", "-", "--source", "security", stdin=review)
        assert status == 0, err

    @initialize(flaw=st.sampled_from(list(FLAWS)), style=st.sampled_from(list(STYLES)))
    def write_the_flaw_and_review_it(self, flaw, style):
        self.flaw, self.style = flaw, style
        self.save()
        self.capture("critical")
        self.state = REPORTED

    @rule(style=st.sampled_from(list(STYLES)), amend=st.booleans())
    def format(self, style, amend):
        self.style = style
        self.save(amend)

    @rule(path=st.sampled_from(PATHS), amend=st.booleans())
    def move_the_file(self, path, amend):
        (self.repo.root / self.path).unlink()
        self.path = path
        self.save(amend)

    @rule(where=st.sampled_from(["comments near by", "far away", "another file"]), amend=st.booleans())
    def edit_elsewhere(self, where, amend):
        if where == "comments near by":
            self.remarks += 1
        elif where == "far away":
            self.revision += 1
        else:
            self.repo.write("app/other.py", f"{self.fresh('value_')} = True\n")
        self.save(amend)

    @precondition(lambda self: self.branch != "main")
    @rule(how=st.sampled_from(["rebase", "merge"]))
    def catch_up_with_main(self, how):
        self.commit_on_main()
        self.repo.git(how, "-q", "main", *(["--no-edit"] if how == "merge" else []))

    @precondition(lambda self: self.branch != "main")
    @rule()
    def squash(self):
        self.repo.git("reset", "-q", "--soft", self.repo.git("merge-base", "main", "HEAD"))
        self.save()

    @rule()
    def switch_away_and_back(self):
        self.repo.git("switch", "-q", "-c", self.fresh("unrelated-"), "start")
        self.repo.commit({"unrelated.txt": "Other work.\n"})
        self.repo.git("switch", "-q", self.branch)

    @rule(rename=st.booleans(), stem=st.sampled_from(["topic-", "team/topic-"]))
    def branch_off_or_rename(self, rename, stem):
        command = ("branch", "-m") if rename and self.branch != "main" else ("switch", "-q", "-c")
        self.branch = self.fresh(stem)
        self.repo.git(*command, self.branch)

    @precondition(lambda self: self.branch != "main")
    @rule(how=st.sampled_from(["--ff", "--no-ff"]), delete=st.booleans())
    def merge_into_main(self, how, delete):
        self.repo.git("switch", "-q", "main")
        self.repo.git("merge", "-q", "--no-edit", how, self.branch)
        if delete:
            self.repo.git("branch", "-q", "-d", self.branch)
        self.branch, self.ahead = "main", False

    @rule(severity=st.sampled_from([None, "critical", "medium"]))
    def review_again(self, severity):
        """On fixed code the review is clean. On the flaw it forgets, repeats, or repeats more mildly."""
        self.capture(None if self.fixed else severity)
        if self.fixed:
            self.state = CONFIRMED
        elif severity == "critical":
            self.state = REPORTED

    @rule()
    def reviewgate_merge(self):
        status, _, err = reviewgate(self.repo.root, "merge", "--allow-diverged")
        assert status in (0, 1), err

    @precondition(lambda self: not self.fixed)
    @rule(amend=st.booleans(), review=st.booleans())
    def fix(self, amend, review):
        self.fixed = True
        self.save(amend)
        self.state = EDITED if self.state == REPORTED else UNDECIDED
        if review:
            self.review_again(None)

    @precondition(lambda self: self.fixed)
    @rule(amend=st.booleans())
    def revert_the_fix(self, amend):
        self.fixed = False
        self.save(amend)
        self.state = REPORTED if self.state == EDITED else UNDECIDED

    @precondition(lambda self: self.branch == "feature")
    @rule()
    def judge_a_shallow_clone(self):
        """A clone has no reflog, so only reviews saved under the branch's own name can travel with it."""
        clone = Repo(self.folder / self.fresh("clone-"))
        self.repo.git("clone", "-q", "--template=", "--depth=1", self.repo.root.as_uri(), clone.root)
        shutil.copytree(self.repo.root / DROPS, clone.root / DROPS)
        # Without history, a file that was both moved and fixed is not known for certain, and doubt counts.
        if not self.fixed or self.reported_paths == {self.path}:
            self.judge(clone)

    def judge(self, repo):
        if self.state == UNDECIDED or (self.state == EDITED and self.policy == "standard"):
            return
        blocks = self.state != CONFIRMED
        status, out, err = reviewgate(repo.root, "check", "--format", "json")
        assert out, f"check did not judge a {self.state} finding: {err}"
        report = json.loads(out)
        critical = any(each["severity"] == "critical" for each in report["findings"])
        assert (status, critical) == (blocks, blocks), f"check, {self.state}: {report['ledger']} {err}"
        ref = f"refs/heads/{self.branch}"
        push = f"{ref} {repo.git('rev-parse', 'HEAD')} {ref} {'0' * 40}\n"
        status, out, err = reviewgate(repo.root, "hook", "pre-push", "origin", stdin=push)
        assert (status, CLAIM in out + err) == (blocks, blocks), f"hook, {self.state}: {out} {err}"

    def teardown(self):
        """Judging changes nothing and costs the most, so it waits for the end of the sequence."""
        try:
            if self.state and sys.exception() is None:
                self.judge(self.repo)
        finally:
            shutil.rmtree(self.folder)


def template_for(policy, tmp_path):
    template = Repo.create(tmp_path / "template")
    shutil.rmtree(template.root / ".git" / "hooks", ignore_errors=True)  # Its samples are slow to copy.
    template.git("config", "maintenance.auto", "false")
    config = {"policy": policy, "require_review": False}
    template.commit({".gitignore": "/.claude/\n", ".reviewgate/config.yaml": config})
    template.git("tag", "start")
    template.git("switch", "-q", "-c", "feature")
    return template.root


@pytest.mark.parametrize("policy", ["standard", "strict"])
def test_a_critical_finding_blocks_until_it_is_fixed(policy, tmp_path):
    template = template_for(policy, tmp_path)
    # Shrinking takes minutes with real repositories, and a sequence this short can be read as it is.
    limits = settings(
        max_examples=SEQUENCES // 2,
        stateful_step_count=8,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(lambda: EverydayEvents(template, policy), settings=limits)


def test_a_branch_that_amends_reviewed_work_carries_the_review_into_main(tmp_path):
    events = EverydayEvents(template_for("standard", tmp_path), "standard")
    events.write_the_flaw_and_review_it("yaml", "by hand")
    events.branch_off_or_rename(rename=False, stem="topic-")
    events.move_the_file(PATHS[1], amend=True)
    events.merge_into_main("--no-ff", delete=True)
    events.branch_off_or_rename(rename=False, stem="topic-")
    events.teardown()
