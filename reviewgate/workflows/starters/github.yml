name: reviewgate
on:
  pull_request:
  pull_request_review:
  merge_group:

# Two runs at once could both post the same comment.
concurrency: reviewgate-${{ github.event.pull_request.number || github.ref }}

permissions:
  contents: read
  pull-requests: read # For `inline` or `comment`, make this `write`.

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
          artifact: reviewgate-reports
          # pr-comments: true # Judge the open threads of bots and people too.
          # inline: true # Comment on the lines of the worst findings.
