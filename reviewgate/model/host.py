"""What a code host says about a change, in terms that hold for every host."""

import re
from typing import Literal

from msgspec import Struct

from reviewgate.model.member import Json


class Remote(Struct, frozen=True):
    """A git remote."""

    name: str
    url: str
    chosen: bool = False
    """The user has told the host's own command-line tool that requests are made there."""

    @property
    def host(self) -> str | None:
        """Return the server's name, with its port for a web address. A local path has none."""
        match = self._address()
        return match[1].lower() if match else None

    @property
    def path(self) -> str:
        """Return the repository's path on its server, with any subgroups."""
        match = self._address()
        rest = self.url[match.end() :] if match else self.url
        return rest.replace("\\", "/").strip("/").removesuffix(".git")

    def _address(self) -> re.Match[str] | None:
        return (
            re.match(r"(?i)https?://(?:[^/]*@)?([^/]+)", self.url)
            or re.match(r"(?i)(?:(?:git\+)?ssh|git)://(?:[^/]*@)?([^/:]+)(?::\d*)?", self.url)
            or re.match(r"(?:[^/@]*@)?([^/:]{2,}):(?!//)", self.url)
        )


class Branch(Struct, frozen=True):
    """One side of a request: the branch's name and its commit."""

    name: str
    commit: str


class ChangeRequest(Struct, frozen=True, kw_only=True):
    """A pull request or a merge request."""

    number: int
    title: str
    body: str
    url: str | None
    author: str
    by_insider: bool
    """The host lists the author as an owner, member or collaborator."""
    base: Branch
    head: Branch
    head_ref: str
    """The ref under which the base repository offers the head, also that of a fork."""
    home: str | None
    """The path of the repository that holds the head's branch, or None if that fork was deleted."""
    is_fork: bool
    web_address: str | None
    ssh_address: str | None
    state: Literal["open", "closed", "merged"]
    draft: bool
    mergeable: bool | None
    """This is None while the host is still working it out."""
    obstacle: str | None
    """The host's word for what else keeps it from being merged, such as `behind`."""

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def conflicting(self) -> bool:
        return self.is_open and self.mergeable is False

    @property
    def message(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()


class Anchor(Struct, frozen=True, kw_only=True):
    """The lines that a comment is about, in the commit that they are numbered for."""

    path: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    commit: str | None = None
    quote: str | None = None
    outdated: bool = False
    editable: bool = True
    """This is false where the lines only approximate the place, so that no suggestion can replace them."""


class Comment(Struct, frozen=True, kw_only=True):
    """A comment in a thread or in the conversation, or the body of a review."""

    id: str | None
    author: str
    """The author's name, spelt the same whichever of the host's APIs gave it."""
    login: str | None
    """The account as the host spelt it, or None if it was deleted."""
    body: str
    url: str | None
    is_app: bool
    """The host says that the account is a bot's."""
    is_bot: bool
    """The account is an app's, or is named like a known review bot."""
    by_insider: bool
    by_token: bool
    """The host says that the token in use wrote it."""
    anchor: Anchor
    context: str
    """The last lines of the diff that the author had in view."""
    request: int | None
    state: str | None
    """A review's verdict: `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED` or `DISMISSED`."""
    set_aside: str | None
    """Why the host no longer shows it as open."""
    unread: Json | None = None
    """The entry as it was saved, if it has no text. It is kept for the report and never looked into."""


class Thread(Struct, frozen=True, kw_only=True):
    """A comment on the code, and the replies to it."""

    id: str | None
    """This is None for a comment that was saved without its thread."""
    comments: tuple[Comment, ...]
    resolved: bool = False
    outdated: bool = False
    lines: tuple[int, ...] = ()
    """The lines at which it starts and ends now, and at which it was written."""
    resolved_by: str | None = None
    opened_on: str | None = None
    """The commit on which it was opened, where the host tells that from the one it has been moved to."""


class InlineDraft(Struct, frozen=True, kw_only=True):
    """A comment to post on lines of the head, all of which lie in one hunk."""

    path: str
    old_path: str
    lines: range
    old_lines: tuple[int, int]
    """The numbers in the base of the first and the last line. An added line has that of the next."""
    added: tuple[bool, bool]
    """Whether the change adds the first and the last line."""
    body: str
    replacement: tuple[str, ...] | None = None
    """The lines that a one-click suggestion puts in place of these."""

    def text(self, label: str) -> str:
        """Return the body with its suggestion, in a fence of this label that the code cannot close."""
        if self.replacement is None:
            return self.body
        code = "".join(f"{line}\n" for line in self.replacement)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
        return f"{self.body}\n\n{fence}{label}\n{code}{fence}"


class Discussion(Struct, frozen=True, kw_only=True):
    """What reviewers have said on one request."""

    threads: tuple[Thread, ...]
    reviews: tuple[Comment, ...]
    """The comments that are not on the code."""
    decision: str | None = None
    """The verdict of all reviews together, such as `CHANGES_REQUESTED`."""


class Check(Struct, frozen=True, kw_only=True):
    """A CI job, or another service's verdict on a commit."""

    name: str
    state: Literal["passing", "failing", "pending"]
    ending: str = "failed"
    """How a failing check ended, in words such as `timed out`."""
    url: str | None = None
    summary: str = ""
    id: int | None = None
    job: int | None = None
    """The job that may have its log."""
    rerun: str = ""
    """The command that runs the job again."""


class Diagnostic(Struct, frozen=True):
    """An error or a warning that a check reported."""

    path: str
    line: int | None
    text: str
    is_warning: bool = False


class Change(Struct, frozen=True, kw_only=True):
    """The change that a CI job was started for."""

    base: str
    head: str
    fork: bool
    target: str | None = None
    """The branch to merge into, where `base` is only the commit from which the change set out."""
    remedy: str
    """What to set on this service so that the checkout has all of the history."""
