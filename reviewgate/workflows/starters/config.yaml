# Settings for reviewgate. Every key is optional, and paths start at the repository's root.

# Under strict, any high finding is FAIL, and editing a serious finding's code does not clear it.
# `standard` allows a few high findings. Any key below wins over the policy.
policy: strict

# Findings that are older than the change since this branch do not count.
# base: origin/main

# What `--run` and `reviewgate review` run. {files} stands for the changed files that match `files`.
# reviewers:
#   - name: lint
#     command: my-linter {files}
#     files: ["*.py"]

# What `reviewgate check` judges when no file is named, besides this branch's drops.
# inputs: [ruff.sarif, reviews/]

# Sources that must report, and sources that are shown but never block.
# require: [ruff]
# advisory: [pylint]

# What blocks: fail, conditional, conflicts, overlaps, a severity such as medium, or never.
fail_on: [fail, conflicts]

# From this severity up, a finding whose code is edited counts until a new review or `reviewgate fixed`.
# recheck: high

# Have the hook block a branch that nobody has reviewed.
# require_review: true

# The limits of each verdict. Only those under `conditional` block: past them is FAIL.
# gate:
#   pass: {max_critical: 0, max_high: 3}
#   conditional: {max_critical: 2, max_high: 8}

# Correct a reviewer's severity, by source, rule and path.
# overrides:
#   - {rule: S101, path: "tests/**", severity: info}
