"""What is reviewed, and with what: a change in the user's checkout, or a pull request in a temporary one."""

from msgspec import Struct

from reviewgate.api.project import Project
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Reviews
from reviewgate.services.agent import Agent
from reviewgate.workflows.progress import Progress
from reviewgate.workflows.review.regression import CommentProvider
from reviewgate.workflows.review.scope import Scope
from reviewgate.workflows.review.steps import review


class Subject(Struct, frozen=True, kw_only=True):
    project: Project
    """The user's checkout, with the config that applies."""
    work: Project
    """The checkout that holds the code."""
    scope: Scope
    agent: Agent | None
    tests: bool
    earlier: CommentProvider | None
    caveats: Reviews = Reviews()

    def review(self, progress: Progress, intent: str | None = None) -> Reviews:
        return self.caveats + review(
            self.work,
            self.scope,
            agent=self.agent,
            tests=self.tests,
            intent=intent,
            earlier_comments=self.earlier,
            progress=progress,
        )

    def require_checked_out(self, flag: str) -> None:
        """For what writes to the user's branch or files."""
        if (
            self.work is not self.project
            and self.project.require_repo(flag).resolve("HEAD") != self.scope.against
        ):
            raise ReviewgateError(
                f"{flag} needs the head of {self.scope.label} checked out",
                remedy="Check it out, or use `reviewgate pr`, which leaves your files alone.",
            )
