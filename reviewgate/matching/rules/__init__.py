"""Knowledge of linters' rules: which are equivalent, and what kind of problem each reports."""

from collections.abc import Sequence

from reviewgate.matching.rules.rule import Kinship, Rule

__all__ = ["Kinship", "Rule", "RuleBook", "describes", "distinct_subjects", "prose_rule", "same_rule"]


class RuleBook:
    def __init__(self, extra: Sequence[Sequence[str]] = ()) -> None:
        self._cache: dict[tuple[str, str | None], Rule] = {}

    def lookup(self, tool: str, rule_id: str | None, claim: str, cwes: tuple[int, ...] = ()) -> Rule:
        if (tool, rule_id) not in self._cache:
            key = f"S{rule_id[1:]}" if rule_id and tool.lower() == "bandit" else rule_id
            self._cache[tool, rule_id] = Rule(keys=(key,), specific=True, specificity=1) if key else Rule()
        return self._cache[tool, rule_id]


def same_rule(a: Rule, b: Rule) -> Kinship | None:
    return Kinship(1.0, "equivalent rules") if set(a.keys) & set(b.keys) else None


def prose_rule(cwes: tuple[int, ...]) -> Rule:
    return Rule(keys=tuple(f"cwe:{cwe}" for cwe in cwes))


def describes(rule: Rule, rule_claim: str, prose_claim: str) -> Kinship | None:
    return Kinship(1.0, "cites the rule") if set(rule.keys) & set(prose_claim.split()) else None


def distinct_subjects(claim_a: str, claim_b: str) -> bool:
    a, b = set(claim_a.split("`")[1::2]), set(claim_b.split("`")[1::2])
    return bool(a and b and not a & b)
