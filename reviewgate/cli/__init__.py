"""Arguments, exit status and the one error boundary."""
