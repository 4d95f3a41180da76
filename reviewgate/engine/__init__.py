"""The stages of judging: pure functions, which see code through a Snapshot."""
