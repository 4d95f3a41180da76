name: reviewgate
on: pull_request

permissions:
  contents: read

jobs:
  reviewgate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false

      # Run your own reviewers here. Their findings must not fail the step: the gate decides.
      - run: pipx run ruff check --no-fix --exit-zero --output-format sarif --output-file ruff.sarif

      # Replace OWNER with the account that holds reviewgate, and REF with a commit's SHA.
      - uses: OWNER/reviewgate@REF
        with:
          inputs: ruff.sarif
          changed-only: true
