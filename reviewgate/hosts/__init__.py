"""The seam to the code hosts. Only the values of `model.host` cross it, and never a host's JSON."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import ChangeRequest, Check, Comment, Diagnostic, Discussion, Remote, Thread


class HostError(ReviewgateError):
    """A request to the host failed for good."""

    def __init__(
        self, cause: str, *, remedy: str | None = None, status: int | None = None, uncertain: bool = False
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        """The HTTP status, or the one that a GraphQL error stands for."""
        self.uncertain = uncertain
        """The request was a write that the host may have carried out all the same."""


@contextmanager
def tolerated(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if the host answers with one of these statuses."""
    try:
        yield
    except HostError as error:
        if error.status not in statuses:
            raise


class Checks(Protocol):
    """The CI results of one repository. Only `pr` needs them."""

    def of_commit(self, commit: str) -> list[Check]: ...

    def diagnostics(self, check: Check) -> list[Diagnostic]:
        """Return what the check attached to the code, errors first."""

    def log(self, check: Check) -> bytes:
        """Return the end of the check's log, which is empty if the host has none."""


class Host(Protocol):
    """One repository on one host. Any method may raise `HostError`. Close it after use."""

    name: str
    max_comment_chars: int
    remote: Remote | None
    """The remote from which its commits can be fetched."""
    checks: Checks

    @property
    def user(self) -> str | None:
        """Return the token's user. The token of a CI job or an app has none."""

    def find(self, branch: str | None, remotes: Sequence[Remote]) -> int:
        """Return the number of the branch's open request, whichever remote it was pushed to."""

    def remote_of(self, path: str, remotes: Sequence[Remote]) -> Remote | None:
        """Return the remote that leads to another repository on this host."""

    def request(self, number: int) -> ChangeRequest: ...

    def settled_request(self, number: int, head: str | None = None) -> ChangeRequest:
        """Wait a while for the host to know whether it can be merged, and to show `head` after a push."""

    def requests_with(self, commit: str) -> list[int]:
        """Return the requests that brought a commit in."""

    def discussion(self, request: ChangeRequest) -> Discussion: ...

    def thread_comments(self, thread: Thread) -> list[Comment]:
        """Read the thread again."""

    def conversation(self, number: int) -> list[Comment]: ...

    def inline_comments(self, number: int | None = None) -> Iterator[Comment]:
        """Yield those of one request, or of all with the newest first. Pages are read as needed."""

    def author_name(self, login: str) -> str:
        """Spell a login as `Comment.author` does."""

    def is_ours(self, comment: Comment) -> bool:
        """Tell whether this token wrote the comment."""

    def can_write(self, author: str) -> bool | None:
        """Tell whether this person may push. Return None if the host will not tell this token."""

    def post(self, number: int, body: str) -> None: ...

    def reply(self, thread: Thread, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        """Write, and after an unclear answer write again only if `arrived` shows that it was lost."""

    def close(self) -> None: ...
