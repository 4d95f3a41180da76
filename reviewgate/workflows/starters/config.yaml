# Settings for reviewgate. Every key is optional, and paths start at the repository's root.

# What `reviewgate check` judges when no file is named, besides this branch's drops.
# inputs: [ruff.sarif, reviews/]

# Sources that must report, and sources that are shown but never block.
# require: [ruff]
# advisory: [pylint]

# What blocks: fail, conditional, conflicts, overlaps, or never.
fail_on: [fail, conflicts]

# Keep a serious finding counted when its lines are edited, until a new review or a dismissal.
# recheck: critical

# Have the hook block a branch that nobody has reviewed.
# require_review: true

# The limits of each verdict. Only those under `conditional` block: past them is FAIL.
# gate:
#   pass: {max_critical: 0, max_high: 3}
#   conditional: {max_critical: 2, max_high: 8}

# For an older codebase: count only findings near what changed since this branch.
# base: origin/main

# Correct a reviewer's severity, by source, rule and path.
# overrides:
#   - {rule: S101, path: "tests/**", severity: info}

# What `reviewgate review` runs.
# reviewers:
#   - {name: ruff, command: ruff check --no-fix --output-format sarif}
