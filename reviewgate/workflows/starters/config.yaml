# Settings for reviewgate. Every key is optional, and paths start at the repository's root.

# What `reviewgate check` judges when no file is named, besides this branch's drops.
# inputs: [ruff.sarif, reviews/]

# Sources that must report, and sources that are shown but never block.
# require: [ruff]
# advisory: [pylint]

# What blocks: fail, conditional, conflicts, overlaps, or never.
fail_on: [fail, conflicts]

# The limits of each verdict. Anything else is FAIL.
# gate:
#   pass: {max_critical: 0, max_high: 3}
#   conditional: {max_critical: 2, max_high: 8}

# For an older codebase: count only findings near what changed since this branch.
# base: origin/main

# Correct a reviewer's severity, by source, rule and path.
# overrides:
#   - {rule: S101, path: "tests/**", severity: info}
