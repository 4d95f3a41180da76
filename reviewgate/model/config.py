"""The whole of `.reviewgate/config.yaml`."""

from typing import Annotated

from msgspec import Meta

from reviewgate.model.limits import Limits
from reviewgate.model.policy import Policy, Settings


class Reviewer(Settings, frozen=True, kw_only=True):
    """A command that `review` runs, whose standard output is in any readable format."""

    name: str
    command: str


class Config(Policy, frozen=True, kw_only=True):
    """reviewgate's settings. Paths are relative to the repository's root."""

    inputs: Annotated[tuple[str, ...], Meta(description="What to judge when no INPUT is given.")] = ()
    base: Annotated[str | None, Meta(description="Count only findings near changes since this rev.")] = None
    baseline: Annotated[str | None, Meta(description="An earlier report, whose findings are left out.")] = (
        None
    )
    registry: Annotated[str | None, Meta(description="A review-registry.json with limits and weights.")] = (
        None
    )
    require_review: Annotated[bool, Meta(description="The hook blocks a branch with no reviews.")] = False
    limits: Limits = Limits()
    reviewers: tuple[Reviewer, ...] = ()
    reviewer_timeout: Annotated[float, Meta(gt=0, description="Seconds for each of `reviewers`.")] = 600
    agent: Annotated[
        str | None, Meta(description="claude, codex, gemini, llm, ollama, or a command that reads a prompt.")
    ] = None
    agent_timeout: Annotated[float, Meta(gt=0, description="Seconds for one answer of the agent.")] = 600
    test_command: Annotated[str | None, Meta(description="How `review` and `fix` run the tests.")] = None
    test_timeout: Annotated[float, Meta(gt=0, description="Seconds for one run of the tests.")] = 900
    bots: Annotated[tuple[str, ...], Meta(description="Bots whose comments `pr --auto` may act on.")] = ()
