"""The files that reviewgate keeps: config, drops, plans and decisions."""
