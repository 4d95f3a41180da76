"""Knowledge of linters' rules: which are equivalent, and what kind of problem each reports."""

from reviewgate.matching.rules.book import RuleBook
from reviewgate.matching.rules.prose import describes, distinct_subjects
from reviewgate.matching.rules.rule import Kinship, Rule, prose_rule, same_rule

__all__ = ["Kinship", "Rule", "RuleBook", "describes", "distinct_subjects", "prose_rule", "same_rule"]
