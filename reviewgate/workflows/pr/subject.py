"""A pull request as the subject of a review."""

from reviewgate.runners.agent import Agent
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.earlier import earlier_comments
from reviewgate.workflows.review import Subject


def pull_subject(stage: PullCheckout, agent: Agent | None) -> Subject:
    return Subject(
        project=stage.project,
        work=stage.work,
        scope=stage.scope(),
        agent=agent,
        tests=stage.tests,
        earlier=earlier_comments(stage.github, stage.repo, stage.base, stage.pull.number),
        caveats=stage.caveats(),
    )
