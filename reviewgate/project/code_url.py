"""Find the web address at which a code host shows a commit's files. Nothing here connects."""

import os
from contextlib import suppress

from reviewgate.git.repository import Repository
from reviewgate.model.errors import ReviewgateError

_FILES_UNDER = {"github": "blob", "gitlab": "-/blob"}


def code_url(repo: Repository, commit: str) -> str | None:
    """Ask the remotes, `origin` first, and then the CI's variables, which also know a host of any name."""
    with suppress(ReviewgateError, OSError):  # The checkout may be gone by the time of writing.
        for remote in sorted(repo.remotes(), key=lambda each: (each.name != "origin", each.name)):
            host = (remote.host or "").removeprefix("ssh.").removeprefix("altssh.")
            if under := _FILES_UNDER.get(host.partition(".")[0]) if "." in host else None:
                return _address(f"https://{host}/{remote.path}/{under}/{commit}")
    if project := os.environ.get("CI_PROJECT_URL"):
        return _address(f"{project}/-/blob/{commit}")
    if (server := os.environ.get("GITHUB_SERVER_URL")) and (name := os.environ.get("GITHUB_REPOSITORY")):
        return _address(f"{server}/{name}/blob/{commit}")
    return None


def _address(text: str) -> str | None:
    from urllib.parse import quote

    return quote(text, safe="%/:", errors="replace") if text.startswith(("https://", "http://")) else None
