"""Apply the fixes of chosen findings to the working tree, and undo those that break a test.

hold(project)  # Only if `remaining` is to be called. The project is set against the worktree.
report = judge(project, reviews)
result = apply_fixes(project, report, select(report, "all-high"), agent=agent)
after = remaining(project, reviews, result)
"""

from reviewgate.workflows.fix.run import Result, apply_fixes
from reviewgate.workflows.fix.selection import DEFAULT, is_cheap, select
from reviewgate.workflows.fix.verdict import hold, remaining, summary

__all__ = ["DEFAULT", "Result", "apply_fixes", "hold", "is_cheap", "remaining", "select", "summary"]
