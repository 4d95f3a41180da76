"""Get findings for a change: from its tests, its history, the config's reviewers and the agent's."""

from reviewgate.workflows.review.regression import CommentProvider, EarlierComment
from reviewgate.workflows.review.run import Subject, review, scoped
from reviewgate.workflows.review.scope import Scope, find_scope, range_scope

__all__ = [
    "CommentProvider",
    "EarlierComment",
    "Scope",
    "Subject",
    "find_scope",
    "range_scope",
    "review",
    "scoped",
]
