# Replace OWNER with the group that holds reviewgate, and REF with a tag or a commit's SHA.
include:
  - project: OWNER/reviewgate
    ref: REF
    file: templates/reviewgate.yml
    inputs:
      package: git+$CI_SERVER_URL/OWNER/reviewgate.git@REF
      inputs: ruff.sarif
      changed-only: true

workflow:
  rules:
    # Only a merge request pipeline knows the base, which supplies the config.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

# On the default branch it only reports, so that Code Quality has something to compare with.
reviewgate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
    - when: always
      variables:
        INPUT_FAIL_ON: never

# Run your own reviewers here. Their findings must not fail the job: the gate decides.
ruff:
  stage: build
  image: python:3.13
  script:
    - pip install ruff
    - ruff check --no-fix --exit-zero --output-format sarif --output-file ruff.sarif
  artifacts:
    paths: [ruff.sarif]
