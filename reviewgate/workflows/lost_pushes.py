"""What to judge when a hook manager has kept git's list of pushed refs to itself."""

from collections.abc import Mapping, Sequence

from reviewgate.services.git import peek

NOTE = (
    "no pushed ref was named on stdin, so every branch with unpushed commits is judged. If something is "
    "being pushed, pass git's stdin on: make this the hook's first command, or set lefthook's `use_stdin`."
)


def is_lost(stdin: str | None, environ: Mapping[str, str], words: Sequence[str]) -> bool:
    """`stdin` is None on a terminal: a person's, unless git started us. pre-commit uses variables instead.

    The script of `hook install` puts `--` among the words. It passes stdin on, so there nothing is pushed.
    """
    if "--" in words or any(name.startswith("PRE_COMMIT") and name != "PRE_COMMIT_HOME" for name in environ):
        return False
    return "GIT_EXEC_PATH" in environ if stdin is None else not stdin.strip()


def unpushed_lines() -> str:
    """Git's lines for a push of each branch that no remote is known to have."""
    unpushed = peek("rev-list", "HEAD", "--branches", "--not", "--remotes", "--")
    tips = peek("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/")
    commits, pairs = set(unpushed.split()), [line.split(" ") for line in tips.splitlines()]
    head = peek("rev-parse", "HEAD").strip()
    pairs += [] if any(commit == head for _, commit in pairs) else [["HEAD", head]]
    return "".join(f"{ref} {sha} {ref} {'0' * len(sha)}\n" for ref, sha in pairs if sha in commits)
