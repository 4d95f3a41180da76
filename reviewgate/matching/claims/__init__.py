"""Whether two claims in prose describe the same problem."""

from reviewgate.matching.claims.claim import Claim, parse_claim
from reviewgate.matching.claims.compare import Likeness, compare_claims

__all__ = ["Claim", "Likeness", "compare_claims", "parse_claim"]
