"""What the matching tables say of a member, worked out once per run."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from reviewgate.matching.rules import Rule, RuleBook, prose_rule
from reviewgate.model.member import Member
from reviewgate.model.policy import Policy

if TYPE_CHECKING:
    from reviewgate.matching.claims import Claim

# Reviewers who write prose make up their rule ids. One built from these words alone names no problem.
_VAGUE_WORDS = """
    a and bad best bug bugs case cases check checks code comment comments complexity computation concern
    correctness dead defect design doc docs documentation duplication edge error errors exception finding
    flaw function general handling improvement incorrect input invalid issue issues logic maintainability
    misc missing naming nit other perf performance possible potential practice practices problem quality
    readability redundant refactor regression compliance review risk runtime security smell state style
    suggestion test testing tests unhandled unnecessary validation vulnerability warning
"""


@cache
def _vague() -> frozenset[str]:
    return frozenset(_VAGUE_WORDS.split())


@lru_cache(maxsize=4096)
def names_a_problem(label: str) -> bool:
    """Whether a prose finding's rule id is as telling as `sql-injection`, unlike `logic-error`."""
    words = "".join(char if char.isalpha() else " " for char in label.lower()).split()
    return any(len(word) > 2 and word not in _vague() for word in words)


class Knowledge:
    def __init__(self, policy: Policy) -> None:
        self._book = RuleBook(policy.equivalent_rules)
        self._claims: dict[str, Claim] = {}

    def rule(self, member: Member) -> Rule:
        """A tool's rule; for prose, the linter's rule or the CWEs that it cites."""
        if not member.prose:
            return self._book.lookup(member.source.tool, member.rule_id, member.claim, member.cwes)
        if member.rule_id and "/" not in member.rule_id:
            cited = self._book.lookup(member.source.tool, member.rule_id, member.claim, member.cwes)
            if cited.category and cited.specific:
                return cited
        return prose_rule(member.cwes)

    def claim(self, text: str) -> "Claim":
        if (claim := self._claims.get(text)) is None:
            from reviewgate.matching.claims import parse_claim

            if len(self._claims) > 20_000:  # Stages go file by file, so old claims are rarely needed again.
                self._claims.clear()
            claim = self._claims[text] = parse_claim(text)
        return claim
