"""What one judgement takes besides the reviews and the code, and what it works out only once."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import sqrt
from typing import TYPE_CHECKING

from msgspec import Struct

from reviewgate.matching.memo import remembered
from reviewgate.matching.rules import Advisory, Rule, RuleBook, advisory_of, prose_rule
from reviewgate.model.config import Policy
from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.member import Member
from reviewgate.model.snapshot import History

if TYPE_CHECKING:
    from reviewgate.matching.claims import Claim
    from reviewgate.matching.claims.outline import Outline


class Written(Struct, frozen=True):
    """The age of an input's file."""

    on_disk: float
    """When it was last written, in seconds."""
    committed: bool
    """It is as HEAD has it, so that time may only be that of the checkout."""


class JudgeContext(Struct, frozen=True, kw_only=True):
    policy: Policy = Policy()
    today: str = ""
    """YYYY-MM-DD, for decisions that lapse."""
    decisions: tuple[Decision, ...] = ()
    new_decisions: tuple[Decision, ...] = ()
    written_at: Mapping[str, Written] = {}
    """When each input that states no time was last written, by its name."""
    baseline: Sequence[FindingRef] = ()
    changes: Mapping[str, Sequence[tuple[int, int]]] | None = None
    """The lines changed since the base, by path. None when there is no base."""
    base: Callable[[], History | None] = lambda: None
    """Opens the commit with which `changes` compares."""
    lacked: Callable[[str, str], bool] = lambda old, new: False
    """Whether the first of two reviewed commits is in the judged history, and not in that of the second."""
    precedes: Callable[[str, str], bool] = lambda old, new: False
    """Whether the first commit is in the history of the second."""
    allow_partial: bool = False
    related: bool = True
    """Whether to fill in `related_to`, which bears on no verdict."""
    arguments: tuple[str, ...] = ()
    """What a suggested command needs in order to see the same findings."""


# Reviewers who write prose make up their rule ids. One built from these words alone names no problem.
_VAGUE_WORDS = """
    a and bad best bug bugs case cases check checks code comment comments complexity computation concern
    correctness dead defect design doc docs documentation duplication edge error errors exception finding
    flaw function general handling improvement incorrect input invalid issue issues logic maintainability
    misc missing naming nit other perf performance possible potential practice practices problem quality
    readability redundant refactor regression compliance review risk runtime security smell state style
    suggestion test testing tests unhandled unnecessary validation vulnerability warning
"""


@lru_cache(maxsize=4096)
def names_a_problem(label: str) -> bool:
    """Whether a prose finding's rule id is as telling as `sql-injection`, unlike `logic-error`."""
    words = "".join(char if char.isalpha() else " " for char in label.lower()).split()
    return any(len(word) > 2 and word not in _VAGUE_WORDS.split() for word in words)


_REMEMBERED = 20_000
"""Stages go file by file, so older claims are rarely needed again."""


class MatchCache:
    """Looks up rules and parses claims, each only once."""

    def __init__(self, policy: Policy) -> None:
        self._book = RuleBook(policy.equivalent_rules)
        self.claim = remembered(_claim, _REMEMBERED)
        self.outline = remembered(_outline, _REMEMBERED)
        self._advisories: dict[Member, Advisory | None] = {}

    def rule(self, member: Member) -> Rule:
        """Return a tool's rule, or for prose the linter's rule or the CWEs that it cites."""
        if not member.prose:
            return self._book.lookup(member.source.tool, member.rule_id, member.claim, member.cwes)
        if member.rule_id and "/" not in member.rule_id:
            cited = self._book.lookup(member.source.tool, member.rule_id, member.claim, member.cwes)
            if cited.category and cited.specific:
                return cited
        return prose_rule(member.cwes)

    def advisory(self, member: Member) -> Advisory | None:
        """Return the vulnerability and the package of a result whose rule is an advisory."""
        if member not in self._advisories:
            metadata = member.source.rules.get(member.rule_id or "", {})
            self._advisories[member] = advisory_of(self.rule(member).id, member.claim, metadata)
        return self._advisories[member]

    def overlap(self, ours: str, theirs: str) -> float:
        """Return the share of their terms that two claims have in common, without parsing them."""
        one, other = self.outline(ours), self.outline(theirs)
        return len(one & other) / sqrt(len(one) * len(other))


def _claim(text: str) -> "Claim":
    from reviewgate.matching.claims import parse_claim

    return parse_claim(text)


def _outline(text: str) -> "Outline":
    from reviewgate.matching.claims.outline import outline

    return outline(text)
