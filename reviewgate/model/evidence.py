"""What can be established about a member that takes it out of the count.

The stages gather evidence, and `engine.exclusion` alone acts on it. A member with no evidence counts.
"""

from typing import ClassVar, Literal

from msgspec import Struct

Disposition = Literal[
    "kept",
    "merged",
    "stale",
    "suppressed",
    "dismissed",
    "pre_existing",
    "below_threshold",
    "superseded",
    "malformed",
]


class Evidence(Struct, frozen=True, gc=False):
    """One established fact, with the words in which reports give it."""

    reason: str

    name: ClassVar[str]
    """The stable key that the ledger shows."""
    disposition: ClassVar[Disposition]


class Malformed(Evidence, frozen=True):
    """The finding cannot be read, which also makes the run incomplete."""

    name, disposition = "malformed", "malformed"


class Decided(Evidence, frozen=True):
    """A person recorded a decision on it."""

    name, disposition = "decision", "dismissed"


class Suppressed(Evidence, frozen=True):
    """The input itself says that it does not count."""

    name, disposition = "suppressed_by_input", "suppressed"


class Discarded(Evidence, frozen=True):
    """`review` or `pr` established why it does not count. The stored finding keeps the evidence's name."""

    disposition = "suppressed"


class Silenced(Discarded, frozen=True):
    """An ignore comment on its line names this very problem."""

    name = "ignore_comment"


class LeftToLinter(Discarded, frozen=True):
    """It is about imports, types or formatting, or a linter of the same run reports it."""

    name = "left_to_linter"


class NoDefect(Discarded, frozen=True):
    """The verifier calls it a nit, style or a general wish, and it names no harm and breaks no rule."""

    name = "no_defect"


class NoClaim(Discarded, frozen=True):
    """The comment is praise, a question or a cover note."""

    name = "no_claim"


class Answered(Discarded, frozen=True):
    """The user had the last word on the comment, and it is no blocker on unchanged code."""

    name = "answered"


class Refuted(Discarded, frozen=True):
    """The agent is certain that it is wrong, and quotes code that is really there."""

    name = "refuted"


DISCARDS = {kind.name: kind for kind in Discarded.__subclasses__()}


class LowConfidence(Evidence, frozen=True):
    """The input gives it a confidence under the least for its type."""

    name, disposition = "low_confidence", "below_threshold"


class CodeEdited(Evidence, frozen=True):
    """Its code is not there, and other code may have taken its place. That is no proof of a fix."""

    name, disposition = "code_edited", "stale"


class CodeDeleted(Evidence, frozen=True):
    """History shows that its code was removed, and that nothing like it was added."""

    name, disposition = "code_deleted", "stale"


class CodeNeverThere(Evidence, frozen=True):
    """Its code is not there, and history shows that the reviewed commit did not hold it either."""

    name, disposition = "code_never_there", "stale"


class Repeated(Evidence, frozen=True):
    """A later review holds the same finding at the same severity or a worse one, and stands in for it."""

    name, disposition = "repeated", "superseded"


class ChangedAndReviewed(Evidence, frozen=True):
    """Its code changed, and a later review of the changed code does not repeat it as it was."""

    name, disposition = "changed_and_reviewed", "superseded"


class RunAgain(Evidence, frozen=True):
    """Its test passed in a later run, or reviewgate itself ran its tool again on its file."""

    name, disposition = "run_again", "superseded"


class OutsideChange(Evidence, frozen=True):
    """It is not near anything that the change under review touches."""

    name, disposition = "outside_change", "pre_existing"


class InBaseline(Evidence, frozen=True):
    """The baseline holds it at the same severity or a worse one."""

    name, disposition = "in_baseline", "pre_existing"


Absence = CodeEdited | CodeDeleted | CodeNeverThere
