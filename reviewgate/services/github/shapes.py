"""The parts of GitHub's answers that we use. Whatever may be absent has a default."""

from typing import Literal

from msgspec import Struct

from reviewgate.model.member import Json


class User(Struct, frozen=True):
    login: str = ""
    type: str | None = None


class Home(Struct, frozen=True):
    """The repository that a branch is in."""

    full_name: str | None = None
    clone_url: str | None = None
    ssh_url: str | None = None


class Side(Struct, frozen=True):
    sha: str
    ref: str = ""
    repo: Home | None = Home()
    """None where the fork was deleted."""


class Pull(Struct, frozen=True, kw_only=True):
    number: int
    base: Side
    head: Side
    title: str | None = None
    body: str | None = None
    html_url: str | None = None
    user: User | None = None
    author_association: str | None = None
    state: str = "open"
    draft: bool | None = None
    merged: bool | None = None
    mergeable: bool | None = None
    """None while GitHub is still working it out."""
    mergeable_state: str | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"

    @property
    def is_open(self) -> bool:
        return self.state.lower() == "open"

    @property
    def conflicting(self) -> bool:
        return self.is_open and (self.mergeable is False or self.mergeable_state == "dirty")


class Threads(Struct, frozen=True):
    nodes: list[Json]
    """As GraphQL gives them, except that `comments` is the whole list."""
    decision: str | None
    """Such as `CHANGES_REQUESTED`."""


class Comment(Struct, frozen=True):
    """A comment in the pull request's conversation."""

    id: int
    body: str | None = None
    user: User | None = None
    html_url: str | None = None


class Check(Struct, frozen=True, kw_only=True):
    """A check run or a commit status."""

    name: str
    state: Literal["passing", "failing", "pending"]
    conclusion: str
    url: str | None = None
    summary: str = ""
    id: int | None = None
    """None for a commit status."""
    job: int | None = None
    """The job of GitHub Actions that may have its log."""
    has_log: bool = False
    """It is known to be such a job, so a log that is missing has expired."""
    run: int | None = None
    """The workflow run that the job belongs to."""


class Annotation(Struct, frozen=True):
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    annotation_level: str | None = None
    title: str | None = None
    message: str | None = None
