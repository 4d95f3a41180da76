"""A fix commit names the claims that it answers, so a run that died after its push still owes the replies."""

import re
from collections.abc import Sequence

from reviewgate.services.git import Repository

_KEY = "Reviewgate-Fixes"


def trailers(claims: Sequence[str]) -> str:
    return "\n".join(f"{_KEY}: {claim}" for claim in claims)


def fixed_earlier(repo: Repository, base: str, head: str) -> dict[str, str]:
    """The commit that fixed each claim, among those that this user made and that still stand."""
    me = re.search(r"<(.*)>", repo.run("var", "GIT_COMMITTER_IDENT", check=False))
    options = ("--no-show-signature", "--no-merges", "--reverse", "-z", f"--grep=^{_KEY}: ")
    fixed: dict[str, str] = {}
    for record in filter(
        None, repo.run("log", *options, "--format=%H%n%ce%n%B", f"{base}..{head}", "--").split("\0")
    ):
        commit, committer, message = record.split("\n", 2)
        if me and committer == me[1] and _stands(repo, commit, head):
            fixed |= dict.fromkeys(re.findall(rf"(?m)^{_KEY}: (\S+)$", message), commit)
    return fixed


def _stands(repo: Repository, commit: str, head: str) -> bool:
    """False if it changed nothing, or a file is back to what it was."""
    paths = repo.run("diff-tree", "-r", "--no-commit-id", "--name-only", "-z", commit).split("\0")[:-1]
    return bool(paths) and all(repo.read(head, path) != repo.read(f"{commit}^", path) for path in paths)
