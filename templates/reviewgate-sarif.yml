# Hands the findings to GitLab's own SARIF report. Include it beside reviewgate.yml. See docs/gitlab.md.
# It is a job of its own because GitLab reads SARIF only from a job that succeeds.
spec:
  inputs:
    job-name:
      description: The name of the reviewgate job.
      default: reviewgate
    stage:
      description: The stage of that job, or a later one.
      default: test
    image:
      description: Any image with a shell.
      default: python:3.13
---
"$[[ inputs.job-name ]]-sarif":
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: ["$[[ inputs.job-name ]]"]
  when: always
  before_script: []
  script:
    - test -f reviewgate-reports/upload.sarif
  allow_failure: true
  artifacts:
    reports:
      sarif: reviewgate-reports/upload.sarif
