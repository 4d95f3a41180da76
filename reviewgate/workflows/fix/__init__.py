"""Apply the fixes of chosen findings to the working tree, and undo those that break a test."""

from reviewgate.workflows.fix.run import Result, Session, apply_fixes
from reviewgate.workflows.fix.select import DEFAULT, is_cheap, select

__all__ = ["DEFAULT", "Result", "Session", "apply_fixes", "is_cheap", "select"]
