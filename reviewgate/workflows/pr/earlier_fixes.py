"""Record which claims a commit fixes, and find those that an earlier run has fixed."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from reviewgate.git.repository import Repository
from reviewgate.store.files import write_atomically
from reviewgate.workflows.pr.checkout import PullCheckout, state_file

_KEY = "Reviewgate-Fixes"


def trailers(claims: Sequence[str]) -> str:
    return "\n".join(f"{_KEY}: {claim}" for claim in claims)


def remember(checkout: PullCheckout, commit: str) -> None:
    """Record a commit as ours before the push, since others can copy our trailer and our address."""
    lines = [f"{each}\n".encode() for each in (*_remembered(checkout), commit)]
    write_atomically(state_file(checkout.repo, checkout.pull.number, "commits"), lines)


def _remembered(checkout: PullCheckout) -> list[str]:
    with suppress(OSError):
        return state_file(checkout.repo, checkout.pull.number, "commits").read_text("ascii", "ignore").split()
    return []


def fixed_earlier(checkout: PullCheckout) -> dict[str, str]:
    """Return the commit that fixed each claim, among those of this user that still stand whole."""
    repo, ours = checkout.repo, _remembered(checkout)
    me = re.search(r"<(.*)>", repo.run("var", "GIT_COMMITTER_IDENT", check=False)) if checkout.own else None
    options = ("--no-show-signature", "--no-merges", "--reverse", "-z", f"--grep=^{_KEY}: ")
    log = repo.run("log", *options, "--format=%H%n%ce%n%B", f"{checkout.base}..{checkout.head}", "--")
    fixed: dict[str, str] = {}
    for record in filter(None, log.split("\0")):
        commit, committer, message = record.split("\n", 2)
        if commit in ours or (me and committer == me[1]):
            paths = repo.run_list("diff-tree", "-r", "--no-commit-id", "--name-only", "-z", commit)
            if paths and not any(is_undone(repo, path, commit, checkout.head) for path in paths):
                fixed |= dict.fromkeys(re.findall(rf"(?m)^{_KEY}: (\S+)$", message), commit)
    return fixed


def is_undone(repo: Repository, path: str, commit: str, head: str) -> bool:
    """Tell whether anything that `commit` changed in this file is back at `head` to what it was."""
    before, after, now = (repo.read(rev, path) for rev in (f"{commit}^", commit, head))
    if now == after:
        return False
    if now == before:
        return True
    old, new, latest = ((content or b"").splitlines() for content in (before, after, now))
    returned = Counter(latest) - Counter(new)
    for kind, start, end, _, _ in SequenceMatcher(None, old, new).get_opcodes():
        around = b"\n".join(old[max(start - 1, 0) : end + 1])
        if kind != "equal" and (
            any(returned[line] and re.search(rb"\w", line) for line in old[start:end])
            or (around and b"\n".join(latest).count(around) > b"\n".join(new).count(around))
        ):
            return True
    return False
