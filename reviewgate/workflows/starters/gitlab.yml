# Replace OWNER with the group that holds reviewgate, and REF with a tag or a commit's SHA.
include:
  - project: OWNER/reviewgate
    ref: REF
    file: templates/reviewgate.yml
    inputs:
      package: git+$CI_SERVER_URL/OWNER/reviewgate.git@REF
      run: true
      changed-only: true

reviewgate:
  # Two jobs at once could both post the same comment.
  resource_group: reviewgate-$CI_MERGE_REQUEST_IID
  # Install the tools that .reviewgate/config.yaml lists under `reviewers`. The job tolerates status 3 alone.
  before_script:
    - |
      @INSTALL@
  # On the default branch it only reports, so that Code Quality has something to compare with.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
    - when: always
      variables:
        INPUT_FAIL_ON: never

workflow:
  rules:
    # Only a merge request pipeline knows the base, which supplies the config.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
