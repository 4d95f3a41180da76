"""A pull request made ready to be judged: its commits, whose settings apply, and a checkout of its head."""

import re
import shlex
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from reviewgate.api.project import Project
from reviewgate.model.config import Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem, Reviews
from reviewgate.services.agent import Agent
from reviewgate.services.github import GitHub, Pull
from reviewgate.store.decisions import DECISIONS_PATHS
from reviewgate.workflows.agents import agent_command
from reviewgate.workflows.pr.checkout import fetch_commits, lend_dependencies, remove_abandoned, worktree
from reviewgate.workflows.pr.foreign import changed_script, loaded_code, script_of
from reviewgate.workflows.pr.identity import Trust, Voice, stated_handle
from reviewgate.workflows.pr.merging import trial_merge
from reviewgate.workflows.review import Scope, range_scope


class Stage:
    """Someone else's pull request gets its config, rules and prompts from the base. Use it in a `with`."""

    def __init__(self, user: Project, github: GitHub, pull: Pull, tests: bool | None = None) -> None:
        self.repo = user.require_repo("a pull request")
        self.github, self.pull, self.head = github, pull, pull.head.sha
        remove_abandoned(self.repo)
        self.base = fetch_commits(self.repo, github.target, pull)
        if pull.is_open and pull.mergeable is None and trial_merge(self.repo, self.base, self.head):
            self.pull = replace(pull, mergeable=False)  # GitHub has yet to see it.
        names = {github.user, stated_handle()}
        self.own = bool(pull.user) and pull.author.lower() in {name.lower() for name in names if name}
        self.tests = self.own if tests is None else tests
        self._runs_its_code = self.own or self.tests
        self.changed = self.repo.run_list(
            "diff", "--name-only", "--no-renames", "-z", f"{self.base}...{self.head}", "--"
        )
        self._stack = ExitStack()
        self.project = self._stack.enter_context(self._project(user))
        """The user's checkout, set to judge the head."""
        self.trust = Trust(github, self.project.config.bots)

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
        work.config = replace(config, base=None, baseline=None, reviewers=reviewers)
        return self._stack.enter_context(work)

    def scope(self) -> Scope:
        message = f"{self.pull.title or ''}\n\n{self.pull.body or ''}".strip()
        scope = range_scope(self.work, self.base, self.head, message=message)
        return replace(scope, label=f"pull request {self.pull.number}")

    def agent(self, given: str | None, *, cache: bool = True) -> Agent | None:
        """It works in the temporary checkout, but a script that it names is the user's own."""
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
        return Agent(command, self.work.root, self.project.config.agent_timeout, cache=cache)

    def caveats(self) -> Reviews:
        """What a review has to say about someone else's pull request."""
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
        project = Project(user.cwd, options)
        config = user.config if user.options.config else project.config
        project.config = replace(config, base=options.base)  # A pull request has a base of its own.
        return project

    @cached_property
    def _folder(self) -> Path:
        folder = self._stack.enter_context(worktree(self.repo, self.head))
        lend_dependencies(self.repo.root, folder)
        return folder

    @cached_property
    def _refused(self) -> dict[Reviewer, str]:
        """The config's reviewers that would run someone else's code unasked, each with the reason."""
        author, refused = Voice(self.pull.author.removesuffix("[bot]"), self.pull.author_association), {}
        for each in () if self._runs_its_code else self.project.config.reviewers:
            if script := changed_script(each.command, self.changed):
                refused[each] = f"this pull request changes {script}"
            elif (why := loaded_code(each.command, self._folder, self.changed)) and not self.trust(author):
                refused[each] = f"{why}, and {author.author} has no write access"
        return refused
