"""Who is who: whom we speak for, which comments are ours, and whose words may change code."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from reviewgate.adapters.github.shapes import author_of
from reviewgate.model.member import Json
from reviewgate.sarif.access import obj
from reviewgate.services.git import Repository
from reviewgate.services.github import Comment, GitHub
from reviewgate.writers.escape import markdown

Kind = Literal["rejected", "follow-up", "fixed", "reverted"]

_SIGNATURE = "agent on behalf of"
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_MARK = r"<!-- reviewgate:(rejected|follow-up|fixed|reverted)((?: [\w=-]+)*) -->"


class Voice(Struct, frozen=True):
    """One comment, and who wrote it."""

    author: str
    association: str | None
    body: str = ""


def stated_handle() -> str:
    return os.environ.get("RESPOND_GH_HANDLE", "").strip().lstrip("@")


class Signer:
    """Signs our replies, and recognises them again. GitHub is the only record of what was posted."""

    def __init__(self, github: GitHub, repo: Repository) -> None:
        self._github = github
        self.handle = (
            stated_handle() or github.user or repo.run("config", "user.name", check=False) or "reviewgate"
        )

    def sign(self, text: str, kind: Kind, claims: list[str]) -> str:
        """`text` is Markdown."""
        handle = self.handle if re.fullmatch(r"[\w-]+(\[bot\])?", self.handle) else markdown(self.handle)
        return f"{text}\n\n<!-- reviewgate:{kind} {' '.join(claims)} -->\n\n---\n{_SIGNATURE} {handle}"

    def is_me(self, login: str | None) -> bool:
        return (login or "").lower().removesuffix("[bot]") == self.handle.lower().removesuffix("[bot]")

    def is_ours(self, comment: Json) -> bool:
        """For a comment in a thread. Anyone can copy a signature, so that alone proves nothing."""
        login = obj(comment, "author").get("login")
        by_token = comment.get("viewerDidAuthor") or (login and login == self._github.user)
        return self.is_me(login) or bool(by_token and _SIGNATURE in (comment.get("body") or ""))

    def said_in_thread(self, comments: list[Json]) -> set[str]:
        """The kinds of reply that the thread has had from us."""
        bodies = (each.get("body") or "" for each in comments if self.is_ours(each))
        return {kind for body in bodies for kind, _ in re.findall(_MARK, body)}

    def said_in_conversation(self, comments: list[Comment]) -> dict[str, set[str]]:
        """The same for each claim of a review's body."""
        said: dict[str, set[str]] = {}
        for comment in comments:
            marks = re.findall(_MARK, comment.body or "")
            if marks and comment.user and (self.is_me(comment.user.login) or self._github.wrote(comment)):
                for kind, claims in marks:
                    for claim in claims.split():
                        said.setdefault(claim, set()).add(kind)
        return said


class Trust:
    """People who could push the change themselves, and the config's bots."""

    def __init__(self, github: GitHub, bots: Sequence[str]) -> None:
        self._github = github
        self._bots = {author_of({"login": name.lstrip("@")}).lower() for name in bots}
        self._writers: dict[str, bool | None] = {"ghost": False}

    def __call__(self, voice: Voice) -> bool:
        """An association does not tell reading from writing, so it counts only where GitHub says no more."""
        if voice.author.lower() in self._bots:
            return True
        if voice.author not in self._writers:
            self._writers[voice.author] = self._github.can_write(voice.author)
        known = self._writers[voice.author]
        return voice.association in _INSIDERS if known is None else known
