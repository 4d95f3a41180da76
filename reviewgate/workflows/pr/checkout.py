"""Check a request out, and decide whose config applies to it and whether its code may run."""

import posixpath
import re
import shlex
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from reviewgate.git.repository import Repository
from reviewgate.hosts import Host
from reviewgate.model.config import Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import ChangeRequest
from reviewgate.model.member import Problem, Reviews
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent
from reviewgate.store.decisions import DECISIONS_PATHS
from reviewgate.workflows.agent import agent_command
from reviewgate.workflows.pr.commits import fetch_commits, trial_merge
from reviewgate.workflows.pr.trust import Trust, changed_script, loaded_code, script_of, stated_handle
from reviewgate.workflows.review.scope import Scope, range_scope
from reviewgate.workflows.worktrees import lend_dependencies, remove_abandoned, worktree


def state_file(repo: Repository, number: int, suffix: str) -> Path:
    """What runs on one pull request share is kept in git's folder, where no commit can reach it."""
    return repo.common_dir / "reviewgate" / f"pr-{number}.{suffix}"


class PullCheckout:
    """Someone else's pull request gets its config, rules and prompts from the base. Use it in a `with`."""

    def __init__(self, user: Project, host: Host, pull: ChangeRequest, tests: bool | None = None) -> None:
        self.repo = user.require_repo("a pull request")
        self.host, self.pull, self.head = host, pull, pull.head.commit
        remove_abandoned(self.repo)
        self.base = fetch_commits(self.repo, host, pull)
        if pull.is_open and pull.mergeable is None and trial_merge(self.repo, self.base, self.head):
            self.pull = replace(pull, mergeable=False)  # The host has yet to see it.
        names = {host.user, stated_handle()}
        self.own = pull.author.lower() in {name.lower() for name in names if name}
        self.tests = self.own if tests is None else tests
        self._runs_its_code = self.own or self.tests
        self.changed = self.repo.run_list(
            "diff", "--name-only", "--no-renames", "-z", f"{self.base}...{self.head}", "--"
        )
        self._stack = ExitStack()
        self.project = self._project(user)
        """The user's checkout, set to judge the head."""
        self.trust = Trust(host, self.project.config.bots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def work(self) -> Project:
        """A temporary checkout of the head, for whatever reads or changes files."""
        options = self.project.options
        work = Project(self._folder, replace(options, against=None, base=None, baseline=None, config=None))
        config = self.project.config
        reviewers = tuple(each for each in config.reviewers if each not in self._refused)
        config = replace(config, base=None, baseline=None, reviewers=reviewers)
        return self._stack.enter_context(work).derive(config=config)

    def scope(self) -> Scope:
        scope = range_scope(self.work, self.base, self.head, message=self.pull.message)
        return replace(scope, label=f"pull request {self.pull.number}")

    def agent(self, given: str | None, *, cache: bool = True) -> Agent | None:
        """The agent works in the temporary checkout, but a script that it names is the user's own."""
        if not (command := agent_command(self.project, given)):
            return None
        start = self.project.cwd if given else self.project.root
        if (script := script_of(command)) and (path := start / script).is_file():
            name = self.project.relative(path)
            is_theirs = name in self.changed and path.read_bytes() != self.repo.read(self.base, name)
            if is_theirs and not self._runs_its_code:
                raise ReviewgateError(
                    f"this pull request changes {script}, which is the agent",
                    remedy="Read the change and pass --tests to run its code, or pass --agent none.",
                )
            word = rf"(?<!\S){re.escape(script)}(?!\S)"
            command = re.sub(word, lambda _: shlex.quote(str(path)), command, count=1)
        return Agent(command, self.work.root, self.project.config.agent_timeout, cache=cache, temporary=True)

    def caveats(self) -> Reviews:
        """Return what a review has to say about someone else's pull request."""
        if self.own:
            return Reviews()
        note = (
            "This is someone else's pull request, so its own config and rules do not apply"
            f"{'' if self.tests else ', and its tests run only with --tests'}."
        )
        problems = (
            Problem(each.name, f"Not run, since {why}. --tests runs its code.")
            for each, why in self._refused.items()
        )
        return Reviews(notes=(note,), problems=tuple(problems))

    def _project(self, user: Project) -> Project:
        options = replace(user.options, against=self.head)
        if not self.own:
            options = replace(options, config_from=options.config_from or self.base)
            if not set(DECISIONS_PATHS).isdisjoint(self.changed):
                options = replace(options, decisions_from=options.decisions_from or self.base)
        project = user.derive(options=options)
        config = user.config if user.options.config else project.config
        return project.derive(config=replace(config, base=options.base))  # A pull request has its own base.

    @cached_property
    def _folder(self) -> Path:
        folder = self._stack.enter_context(worktree(self.repo, self.head))
        lend_dependencies(self.repo.root, folder)
        return folder

    @cached_property
    def _refused(self) -> dict[Reviewer, str]:
        """The config's reviewers that would run someone else's code unasked, each with the reason."""
        author, refused = self.pull.author.removesuffix("[bot]"), {}
        for each in () if self._runs_its_code else self.project.config.reviewers:
            changed = [posixpath.relpath(path, each.prefix or ".") for path in self.changed]
            if script := changed_script(each.command, changed):
                refused[each] = f"this pull request changes {script}"
            elif (why := loaded_code(each.command, self._folder / each.prefix, changed)) and not self.trust(
                self.pull
            ):
                refused[each] = f"{why}, and {author} has no write access"
        return refused
