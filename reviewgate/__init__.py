"""One verdict from many code reviewers."""
