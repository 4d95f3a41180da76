"""Apply the fixes of chosen findings to the working tree, and undo those that break a test."""
