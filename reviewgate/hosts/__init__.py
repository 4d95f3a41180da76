"""The seam to the code hosts. Only the values of `model.host` cross it, and never a host's JSON."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import msgspec

from reviewgate.decoding.diff import FileDiff
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import (
    ChangeRequest,
    Check,
    Comment,
    Diagnostic,
    Discussion,
    InlineDraft,
    Remote,
    Thread,
)

T = TypeVar("T")

OTHER_FORGES = r"bitbucket|codeberg|gitea|forgejo|gitee|sr\.ht|azure\.com|visualstudio|googlesource"
"""A server with such a name is neither GitHub nor GitLab, and gets no token."""
SETTLING = (0.5, 1.0, 2.0, 4.0)
"""The pauses while a host works out whether a request can be merged."""


class HostError(ReviewgateError):
    """A request to the host failed for good."""

    def __init__(
        self,
        cause: str,
        *,
        remedy: str | None = None,
        status: int | None = None,
        uncertain: bool = False,
        read_only: bool = False,
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        """The HTTP status, or the one that a GraphQL error stands for."""
        self.uncertain = uncertain
        """The request was a write that the host may have carried out all the same."""
        self.read_only = read_only
        """The request was a write that this token may not make."""


@contextmanager
def tolerated(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if the host answers with one of these statuses."""
    try:
        yield
    except HostError as error:
        if error.status not in statuses:
            raise


def settled(
    read: Callable[[], ChangeRequest], head: str | None, sleep: Callable[[float], None]
) -> ChangeRequest:
    """Do for any host what `Host.settled_request` describes."""
    request = read()
    for pause in SETTLING:
        if not request.is_open or (request.mergeable is not None and head in (None, request.head.commit)):
            break
        sleep(pause)
        request = read()
    return request


def shaped(data: Any, shape: type[T], host: str, variable: str) -> T:
    """Convert a host's answer. `variable` is the one with which a user sets its address."""
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        raise HostError(
            f"{host}'s answer has an unknown shape: {error}", remedy=f"Check {variable}."
        ) from None


def checked_token(token: str, host: str, remedy: str) -> str:
    if not token:
        raise HostError(f"there is no {host} token", remedy=remedy)
    if not re.fullmatch(r"[!-~]+", token):  # The HTTP library would quote it in its error.
        raise HostError(f"the {host} token holds a space or a stray character", remedy="Set it again.")
    return token


class Checks(Protocol):
    """The CI results of one repository. Only `pr` needs them."""

    unread: str | None
    """The checks that `of_commit` had no permission to read, in words."""

    def of_commit(self, commit: str) -> list[Check]: ...

    def diagnostics(self, check: Check) -> list[Diagnostic]:
        """Return what the check attached to the code, errors first."""

    def log(self, check: Check) -> bytes | None:
        """Return the end of the check's log. It is empty if there never was one, and None if it expired."""


class Host(Protocol):
    """One repository on one host. Any method may raise `HostError`. Close it after use."""

    name: str
    sigil: str
    """What stands before the number of a request: `#` or `!`."""
    has_annotations: bool
    """Its CI shows the workflow commands that a job prints on their lines."""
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

    def changed_files(self, request: ChangeRequest) -> list[FileDiff]:
        """Return the diff as far as the host shows it. A file that is too large has no hunks."""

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

    def post_inline(self, request: ChangeRequest, drafts: Sequence[InlineDraft], note: str) -> None:
        """Open a thread for each draft, and leave out those whose lines the host refuses.

        `note` heads them where the host groups them in a review.
        """

    def edit_inline(self, thread: Thread, draft: InlineDraft) -> None:
        """Give the thread's first comment the draft's text."""

    def resolve(self, thread: Thread, resolved: bool = True) -> None: ...

    def reply(self, thread: Thread, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        """Write, and after an unclear answer write again only if `arrived` shows that it was lost."""

    def close(self) -> None: ...
