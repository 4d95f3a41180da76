"""GitHub: where it is, and the few things that we read and write there."""

from reviewgate.hosts.base import GitHubError
from reviewgate.hosts.detect import Remote, Target, find_target, find_token, remotes_of
from reviewgate.hosts.github.client import GitHub
from reviewgate.hosts.github.parse import Annotation, Check, Comment, Pull, Threads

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
