"""Child processes: a user's commands, the agent and the tests."""
