"""What the workflows hand back, and how they say what they are doing."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from reviewgate.model.decision import Decision
from reviewgate.model.member import Member, Problem
from reviewgate.model.report import Entry, Report
from reviewgate.model.scales import SEVERITY_RANK, Dimension, Severity

if TYPE_CHECKING:
    from reviewgate.model.host import ChangeRequest, Check, Comment, Thread

Progress = Callable[[str, str | None], None]
"""Called, from any thread, with a step's name and None when it starts, then with its outcome in words."""


def silent(step: str, outcome: str | None) -> None:
    """Show nothing."""


class Captured(Struct, frozen=True, kw_only=True):
    """What `capture` saved. It saves nothing if there are errors."""

    drops: Sequence[Path] = ()
    warnings: Sequence[str] = ()
    gaps: Sequence[Problem] = ()
    """Why the saved drops are incomplete."""
    registries: Sequence[str] = ()
    """The inputs that were left out because they are registries."""
    errors: Sequence[Problem] = ()


class Merged(Struct, frozen=True, kw_only=True):
    """What `merge` judged and wrote."""

    report: Report
    plan: Path
    removed: tuple[str, ...]
    left: tuple[str, ...]
    """Why each drop that is still there stays."""
    not_carried: tuple[str, ...]
    """The inputs that the next merge will not carry forward."""


class Recorded(Struct, frozen=True):
    """A decision that was added to the file at `path`."""

    decision: Decision
    path: str
    warnings: Sequence[str]


class SetupFile(Struct, frozen=True):
    """A file that `init` or `hook install` wrote, or kept because it exists."""

    path: Path
    written: bool = True
    advice: str | None = None
    """What the user has yet to do with the file."""
    warnings: Sequence[str] = ()


class BranchResult(Struct, frozen=True, kw_only=True):
    """What the hook found for one branch."""

    branch: str
    report: Report | None = None
    """None if the branch has no reviews."""
    own: bool = False
    """Whether any of the reviews was saved for this branch, and did not only come with its commits."""
    age: str = ""
    demand: tuple[str, ...] = ()
    """The command that saves a review, if the config requires one that is missing."""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """How the push alters what is checked."""

    @property
    def status(self) -> int:
        return (self.report.exit_status if self.report else 0) or int(bool(self.demand))

    @property
    def only_lacks_review(self) -> bool:
        """Whether a missing review is all that blocks. Any report is then left unshown."""
        return bool(self.demand) and not (self.report and self.report.exit_status)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.report.warnings if self.report and not self.only_lacks_review else ()


Location = Literal["class", "module", "cross-module", "contract"]
CostNow = Literal["contained", "moderate", "sprawling"]
CostLater = Literal["contained", "spreading", "structural"]
Standing = Literal["grounded", "needs-investigation", "wrong", "too-large", "no-claim"]


class Grade(Struct, frozen=True, kw_only=True):
    """What `pr` makes of a claim. The engine gets it as overrides of the claim's members."""

    standing: Standing
    dimension: Dimension
    severity: Severity
    location: Location | None = None
    cost_now: CostNow | None = None
    cost_later: CostLater | None = None
    reason: str = ""
    recommendation: str = ""
    reply: str = ""
    """The draft for a claim that is rejected."""
    certain: bool = False
    by_agent: bool = False

    @property
    def rejected(self) -> bool:
        return self.standing in ("wrong", "too-large")


class ReplyTarget(Struct, frozen=True, kw_only=True):
    """Where a claim was made, and so where its reply goes."""

    id: str
    tag: str
    """The id as the page shows it. A review with one claim goes by its own number."""
    comment: "Comment"
    thread: "Thread | None" = None
    """This is None for a claim in the body of a review, or in the conversation."""
    said: frozenset[str] = frozenset()
    """The kinds of reply that it has had from us."""
    answered: bool = False
    """The last word on it is ours, so only a fix is worth another reply."""
    in_conversation: bool = False
    itemised: bool = False
    """It is one entry of a list of findings in the comment."""

    @property
    def review_state(self) -> str | None:
        return None if self.thread or self.in_conversation else self.comment.state

    @property
    def outdated(self) -> bool:
        return bool(self.thread and self.thread.outdated)

    @property
    def discussion(self) -> "tuple[Comment, ...]":
        return self.thread.comments[1:] if self.thread else ()


class FailedCheck(Struct, frozen=True):
    """What is known of a failing check, or of a merge conflict."""

    check: str
    url: str | None = None
    failed_tests: list[str] = []
    diagnostics: list[str] = []
    log: str = ""
    log_expired: bool = False
    also_in: list[str] = []
    """The other jobs that fail in the same way."""


class GradedClaim(Struct, frozen=True, kw_only=True, eq=False):
    """The grade of some entries that the engine merged, and what `pr` did about them."""

    members: tuple[Member, ...]
    """The members as they were read, by which it is known whatever else changes."""
    entries: tuple[Entry, ...]
    """The same members as they were last judged."""
    raised_by: tuple[ReplyTarget | FailedCheck | None, ...]
    """Where each entry came from. None stands for our own review."""
    grade: Grade
    stale: bool
    """The lines that it was written about are gone."""
    fixed: str | None = None
    """The commit with its fix, once that is on the remote."""
    outcome: str | None = None

    @property
    def origins(self) -> list[ReplyTarget]:
        return [each for each in self.raised_by if isinstance(each, ReplyTarget)]

    @property
    def check(self) -> FailedCheck | None:
        return next((each for each in self.raised_by if isinstance(each, FailedCheck)), None)

    @property
    def severity(self) -> Severity:
        """Return the worst severity as judged, which the config may have changed. `info` counts as low."""
        severities: list[Severity] = ["low", *(entry.severity for entry in self.entries)]
        return min(severities, key=SEVERITY_RANK.__getitem__)

    @property
    def is_failure(self) -> bool:
        """Tell whether a check or the tests fail, which only running them again can clear."""
        return any(entry.member.kind == "failing_test" for entry in self.entries)


class CommentCounts(Struct, kw_only=True):
    """How many threads, and claims in review bodies and the conversation, were left out, by reason."""

    threads: int
    skipped_threads: Counter[str]
    skipped_bodies: Counter[str]
    blocking: list[str] = []
    """The reviewers whose latest verdict is "changes requested"."""
    waiting: int = 0
    """The skipped claims on which our last word was that a person will follow up."""


class Halt(Struct, frozen=True):
    reason: Literal["pr-status-unavailable", "pr-status-logs-expired", "merge-conflicts-need-human"]
    hint: str


class PullResult(Struct, frozen=True, kw_only=True):
    """What one run of `pr` found and did."""

    report: Report
    items: list[GradedClaim]
    judged: "ChangeRequest"
    latest: "ChangeRequest"
    """The request as it was read again after a push."""
    changed_files: int
    decision: str | None
    checks: "list[Check]"
    comments: CommentCounts
    agent: str | None
    halt: Halt | None
    actions: list[str]
