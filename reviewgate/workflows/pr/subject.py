"""What `review` works on: a change in the user's checkout, or a pull request in a temporary one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from reviewgate.api.project import Project
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Reviews
from reviewgate.services.agent import Agent
from reviewgate.workflows.pr.access import connect, parse_reference, target_of
from reviewgate.workflows.pr.earlier import earlier_comments, local_provider
from reviewgate.workflows.pr.stage import Stage
from reviewgate.workflows.progress import Progress
from reviewgate.workflows.review import CommentProvider, Scope, find_scope, review
from reviewgate.workflows.seam import open_agent


class Subject(Struct, frozen=True, kw_only=True):
    project: Project
    """The user's checkout, with the config that applies."""
    work: Project
    """The checkout that holds the code."""
    scope: Scope
    agent: Agent | None
    tests: bool
    earlier: CommentProvider | None
    caveats: Reviews = Reviews()

    def review(self, progress: Progress, intent: str | None = None) -> Reviews:
        return self.caveats + review(
            self.work,
            self.scope,
            agent=self.agent,
            tests=self.tests,
            intent=intent,
            earlier_comments=self.earlier,
            progress=progress,
        )

    def require_checked_out(self, flag: str) -> None:
        """For what writes to the user's branch or files."""
        if (
            self.work is not self.project
            and self.project.require_repo(flag).resolve("HEAD") != self.scope.against
        ):
            raise ReviewgateError(
                f"{flag} needs the head of {self.scope.label} checked out",
                remedy="Check it out, or use `reviewgate pr`, which leaves your files alone.",
            )


def pull_subject(stage: Stage, agent: Agent | None) -> Subject:
    return Subject(
        project=stage.project,
        work=stage.work,
        scope=stage.scope(),
        agent=agent,
        tests=stage.tests,
        earlier=earlier_comments(stage.github, stage.repo, stage.base, stage.pull.number),
        caveats=stage.caveats(),
    )


@contextmanager
def open_subject(
    project: Project, words: Sequence[str], *, agent: str | None, cache: bool, tests: bool | None
) -> Iterator[Subject]:
    """A number means a pull request, unless a file has that name."""
    is_path = len(words) != 1 or os.path.lexists(project.cwd / words[0])
    if is_path or not (reference := parse_reference(words[0])):
        opened = open_agent(project, agent, cache=cache)
        scope = find_scope(project, words, project.options.base)
        earlier = local_provider(project, scope.base)
        yield Subject(
            project=project,
            work=project,
            scope=scope,
            agent=opened,
            tests=tests is not False,
            earlier=earlier,
        )
        return
    if project.options.base:
        raise ReviewgateError("a pull request has a base of its own", remedy="Leave out --base.")
    number, url = reference
    with (
        connect(target_of(project, url)) as github,
        Stage(project, github, github.pull(number), tests) as stage,
    ):
        yield pull_subject(stage, stage.agent(agent, cache=cache))
