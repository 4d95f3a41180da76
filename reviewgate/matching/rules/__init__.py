"""Say which rules of linters are equivalent, and what kind of problem each reports."""

from reviewgate.matching.rules.book import RuleBook
from reviewgate.matching.rules.prose import describes, distinct_subjects
from reviewgate.matching.rules.rule import Rule, RuleMatch, prose_rule, same_rule

__all__ = ["Rule", "RuleBook", "RuleMatch", "describes", "distinct_subjects", "prose_rule", "same_rule"]
