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

      # Install the tools that .reviewgate/config.yaml lists under `reviewers`.
      - run: |
          @INSTALL@

      # Replace OWNER with the account that holds reviewgate, and REF with a commit's SHA.
      - uses: OWNER/reviewgate@REF
        with:
          run: true
          changed-only: true
