"""Find the members that describe one problem."""
