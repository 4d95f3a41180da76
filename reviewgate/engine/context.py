"""What one judgement takes besides the reviews and the code, and what it works out only once."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from reviewgate.matching.rules import Advisory, Rule, RuleBook, advisory_of, prose_rule
from reviewgate.model.config import Policy
from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.member import Member
from reviewgate.model.snapshot import History

if TYPE_CHECKING:
    from reviewgate.matching.claims import Claim, Reading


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
        self._claims: dict[str, Claim] = {}
        self._readings: dict[str, Reading] = {}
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

    def may_match(self, ours: str, theirs: str) -> bool:
        """Return whether two claims have a term in common. Most neighbours have none, and need no parsing."""
        one = self._claims.get(ours) or self._readings.get(ours) or self._read(ours)
        other = self._claims.get(theirs) or self._readings.get(theirs) or self._read(theirs)
        return not one.content.isdisjoint(other.content)

    def _read(self, text: str) -> "Reading":
        from reviewgate.matching.claims.claim import read_claim

        if len(self._readings) > _REMEMBERED:
            self._readings.clear()
        reading = self._readings[text] = read_claim(text)
        return reading

    def claim(self, text: str) -> "Claim":
        if (claim := self._claims.get(text)) is None:
            from reviewgate.matching import claims

            if len(self._claims) > _REMEMBERED:
                self._claims.clear()
            reading = self._readings.pop(text, None) or claims.read_claim(text)
            claim = self._claims[text] = claims.weigh_claim(reading)
        return claim
