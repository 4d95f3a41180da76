"""How a request to GitHub fails."""

from reviewgate.model.errors import ReviewgateError


class GitHubError(ReviewgateError):
    """A request failed for good."""

    def __init__(
        self, cause: str, *, remedy: str | None = None, status: int | None = None, uncertain: bool = False
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        """The HTTP status, or the one that a GraphQL error stands for."""
        self.uncertain = uncertain
        """A write that GitHub may have carried out all the same."""
