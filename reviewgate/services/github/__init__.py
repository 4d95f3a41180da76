"""GitHub: where it is, and the few things that we read and write there."""

from reviewgate.services.github.client import GitHub
from reviewgate.services.github.errors import GitHubError
from reviewgate.services.github.shapes import Annotation, Check, Comment, Pull, Threads
from reviewgate.services.github.target import Remote, Target, find_target, find_token, remotes_of

__all__ = [
    "Annotation",
    "Check",
    "Comment",
    "GitHub",
    "GitHubError",
    "Pull",
    "Remote",
    "Target",
    "Threads",
    "find_target",
    "find_token",
    "remotes_of",
]
