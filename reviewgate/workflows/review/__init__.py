"""Get findings for a change: from its tests, its history, the config's reviewers and the agent's."""

from msgspec.structs import replace

from reviewgate.project.project import Project
from reviewgate.workflows.review.regression import CommentProvider, EarlierComment
from reviewgate.workflows.review.scope import Scope, find_scope, range_scope
from reviewgate.workflows.review.steps import Subject, review
from reviewgate.workflows.review.summary import with_summary

__all__ = [
    "CommentProvider",
    "EarlierComment",
    "Scope",
    "Subject",
    "find_scope",
    "range_scope",
    "review",
    "scoped",
    "with_summary",
]


def scoped(project: Project, scope: Scope) -> Project:
    """The project, set to judge the code that was reviewed. Close it, or use `with`."""
    options = replace(project.options, against=scope.against, base=None)
    return project.derive(options=options, config=replace(project.config, base=None))
