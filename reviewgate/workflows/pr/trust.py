"""Whose words may change code unasked: people who could push the change themselves, and the config's bots."""

from collections.abc import Sequence

from reviewgate.adapters.github.shapes import author_of
from reviewgate.services.github import GitHub
from reviewgate.workflows.pr.comments import Voice

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Trust:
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
