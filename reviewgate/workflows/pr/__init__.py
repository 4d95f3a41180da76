"""Gather every claim on a pull request, grade it against the code, and answer it.

The modules are imported one by one, since posting a saved report and `review` each need only a few.
"""
