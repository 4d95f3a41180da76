"""Find out what is being pushed, and whether there is plainly nothing to judge.

Most pushes end here, so this module imports no library and none of the engine.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewgate.git.repository import HEADS, peek, tracked_folders, worktrees
from reviewgate.model.errors import ReviewgateError
from reviewgate.store.drops import DROPS, saved_files

TAGS = "refs/tags/"
# This is loose because a misspelt `require_review` has to reach the parser, which rejects it.
_MAY_REQUIRE = re.compile(
    rb"^(?!require:|require_review: *false\s*$)(?:[^#\n]*requir|\w+_review)", re.IGNORECASE | re.MULTILINE
)
_REVIEWERS = rb"(?m)^reviewers:(?:\s|#.*)*+(?:-|\[\s*[^\s\]])"

NOT_RUN = "The config lists `reviewers`. To run them at each push, use `reviewgate hook install --run`."
_NO_REF = (
    "no pushed ref was named on stdin, so every branch with unpushed commits is judged. If something is "
    "being pushed, pass git's stdin on: make this the hook's first command, or set lefthook's `use_stdin`."
)


class Push(NamedTuple):
    local_ref: str
    local_sha: str
    remote_ref: str
    remote_sha: str = ""


def find_pushes(
    stdin: str | None, environ: Mapping[str, str], words: Sequence[str]
) -> tuple[list[Push], str | None]:
    """Return what is pushed, with a note if that had to be guessed. `stdin` is None on a terminal."""
    if _is_withheld(stdin, environ, words):
        return _read_pushes(_unpushed_lines(), environ), _NO_REF
    return _read_pushes(stdin, environ), None


def _read_pushes(stdin: str | None, environ: Mapping[str, str]) -> list[Push]:
    """Read the pushes from git's lines, or else from pre-commit's variables. With neither, take HEAD.

    Deletions and notes are left out, and so are tags that bring no commit of their own.
    """
    local, commit = environ.get("PRE_COMMIT_LOCAL_BRANCH"), environ.get("PRE_COMMIT_TO_REF")
    pushes = []
    if stdin and stdin.strip():
        # The local ref is any expression, so it may hold spaces.
        lines = [line.rstrip().rsplit(" ", 3) for line in stdin.split("\n") if line.strip()]
        if any(len(line) != 4 for line in lines):
            raise ReviewgateError(
                "stdin is not what git gives a pre-push hook",
                remedy="Pass on its lines of LOCAL-REF LOCAL-SHA REMOTE-REF REMOTE-SHA unchanged.",
            )
        pushes = [Push(*line) for line in lines]
    elif local or commit or stdin is None or environ.get("PRE_COMMIT"):
        # pre-commit sets no TO_REF when the push includes the root commit.
        remote = environ.get("PRE_COMMIT_REMOTE_BRANCH", "")
        pushes = [
            Push(local or "HEAD", commit or local or "HEAD", remote, environ.get("PRE_COMMIT_FROM_REF", ""))
        ]
    pushes = [p for p in pushes if p.local_sha.strip("0") and not p.remote_ref.startswith("refs/notes/")]
    tags = [push for push in pushes if push.remote_ref.startswith(TAGS)]
    branches = [push for push in pushes if not push.remote_ref.startswith(TAGS)]
    return branches + (_bringing_commits(tags, branches) if tags else [])


def _bringing_commits(tags: Sequence[Push], branches: Sequence[Push]) -> list[Push]:
    """Select the tags of commits that no remote has, and that no other ref of the push brings."""
    peeled = peek("cat-file", "--batch-check", stdin="".join(f"{tag.local_sha}^{{}}\n" for tag in tags))
    rows = (row.split() for row in peeled.splitlines())
    by_commit = {row[0]: tag for row, tag in zip(rows, tags, strict=True) if row[1] == "commit"}
    revs = "".join(f"{rev}\n" for rev in (*by_commit, *(f"^{each.local_sha}" for each in branches)))
    listed = peek("rev-list", "--parents", "--stdin", "--not", "--remotes", stdin=revs) if by_commit else ""
    new = [row.split() for row in listed.splitlines()]
    tips = {row[0] for row in new}.difference(*(row[1:] for row in new))
    return [tag._replace(local_sha=commit) for commit, tag in by_commit.items() if commit in tips]


def unreviewed(root: Path, pushes: Sequence[Push], *, run: bool = False) -> list[str] | None:
    """Return the pushed branches if it is certain that none has a review or needs one, and else None."""
    if not pushes:
        return []
    try:
        return None if run else _unreviewed(root, pushes)
    except (ReviewgateError, OSError):
        return None


def _unreviewed(root: Path, pushes: Sequence[Push]) -> list[str] | None:
    trees = worktrees(peek)
    if root not in trees or not all(re.fullmatch("[0-9a-f]{40,}", push.local_sha) for push in pushes):
        return None
    branches = []
    for push in pushes:
        named = re.fullmatch(rf"{HEADS}([^~^{{]+)", push.local_ref)
        branch = trees[root] if push.local_ref == "HEAD" else named and named[1]
        if not branch:
            return None
        here = branch == trees[root]
        folders = tracked_folders(peek, [push.local_sha, None if here else "HEAD"])
        # What is committed may be off the disk: on another branch, or in a sparse checkout.
        if _may_require_review(root, folders) or (
            DROPS in folders and not (here and (root / DROPS).is_dir())
        ):
            return None
        if stamps := saved_files(trees, folders):
            from reviewgate.git.lineage import applying

            if any(s.branch == branch for s in stamps.values()) or applying(
                peek, stamps, branch, push.local_sha
            ):
                return None
        branches.append(branch)
    return list(dict.fromkeys(branches))


def lists_reviewers(root: Path) -> bool:
    """Tell from its text whether the config has `reviewers`. This serves only for a hint."""
    try:
        return any(re.search(_REVIEWERS, path.read_bytes()) for path in root.glob(".reviewgate/config.y*ml"))
    except OSError:
        return False


def _may_require_review(root: Path, folders: set[str]) -> bool:
    configs = [path.read_bytes() for path in root.glob(".reviewgate/config.y*ml")]
    if not configs and ".reviewgate" in folders:
        return bool(peek("ls-files", "--", ".reviewgate/config.y*ml"))
    return any(_MAY_REQUIRE.search(text.replace(b"\0", b"")) for text in configs)  # It may be UTF-16.


def _is_withheld(stdin: str | None, environ: Mapping[str, str], words: Sequence[str]) -> bool:
    """Tell whether git's lines may have gone to another command of the hook.

    A terminal means that a person started us, unless git did. pre-commit uses variables instead. The script
    of `hook install` puts `--` among the words and passes stdin on, so there an empty one means no push.
    """
    if "--" in words or any(name.startswith("PRE_COMMIT") and name != "PRE_COMMIT_HOME" for name in environ):
        return False
    return "GIT_EXEC_PATH" in environ if stdin is None else not stdin.strip()


def _unpushed_lines() -> str:
    """Return git's lines for a push of each branch that no remote is known to have."""
    unpushed = peek("rev-list", "HEAD", "--branches", "--not", "--remotes", "--")
    tips = peek("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/")
    commits, pairs = set(unpushed.split()), [line.split(" ") for line in tips.splitlines()]
    head = peek("rev-parse", "HEAD").strip()
    pairs += [] if any(commit == head for _, commit in pairs) else [["HEAD", head]]
    return "".join(f"{ref} {sha} {ref} {'0' * len(sha)}\n" for ref, sha in pairs if sha in commits)
