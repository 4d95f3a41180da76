"""The outside world: git, child processes, the agent and GitHub."""
