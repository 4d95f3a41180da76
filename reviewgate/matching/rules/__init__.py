"""Say which rules of linters are equivalent, and what kind of problem each reports."""

from reviewgate.matching.rules.advisory import Advisory, advisory_ids, advisory_of, same_advisory
from reviewgate.matching.rules.book import RuleBook
from reviewgate.matching.rules.prose import Result, describes, distinct_subjects, rules_out, same_result
from reviewgate.matching.rules.rule import Rule, RuleMatch, prose_rule, same_rule

__all__ = [
    "Advisory",
    "Result",
    "Rule",
    "RuleBook",
    "RuleMatch",
    "advisory_ids",
    "advisory_of",
    "describes",
    "distinct_subjects",
    "prose_rule",
    "rules_out",
    "same_advisory",
    "same_result",
    "same_rule",
]
