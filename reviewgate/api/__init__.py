"""Load, judge, write."""
