"""Get findings for a change: from its tests, its history, the config's reviewers and the agent's."""
