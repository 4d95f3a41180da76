# The reviewgate job, for `include: component`, `project`, `remote` or `local`. See docs/gitlab.md.
spec:
  inputs:
    package:
      description: Where pip finds reviewgate, as git+https://HOST/OWNER/reviewgate.git@REF or a path. By default the variable REVIEWGATE_PACKAGE, else the image's own.
      default: ""
    inputs:
      description: Files, folders or globs to judge, one a line. By default the config's inputs and the branch's drops.
      default: ""
    run:
      description: Run the config's reviewers, which the image or `before_script` provides, and judge what they find too.
      type: boolean
      default: false
    changed-only:
      description: In a merge request, count only findings near the lines that it changes.
      type: boolean
      default: false
    policy:
      description: standard or strict. Under strict, any high finding is FAIL. By default the config decides.
      default: ""
    fail-on:
      description: What blocks, of fail, conditional, conflicts, overlaps and a severity, or never. By default the config decides.
      default: ""
    warn:
      description: Show a change that is let through without a PASS as a warning.
      type: boolean
      default: true
    comment:
      description: Keep one summary comment on the merge request up to date. Needs the variable GITLAB_TOKEN, with the scope api.
      type: boolean
      default: false
    inline:
      description: Also comment on the lines of the worst findings. Needs the same token.
      type: boolean
      default: false
    pr-comments:
      description: Judge the merge request's open threads too. Needs GITLAB_TOKEN, with the scope read_api.
      type: boolean
      default: false
    args:
      description: Further options of `reviewgate check`, quoted as in a shell.
      default: ""
    job-name:
      description: The name of the job.
      default: reviewgate
    stage:
      description: A stage after those of the reviewers, whose artifacts the job then receives.
      default: test
    image:
      description: An image with git and Python 3.11 or later.
      default: python:3.13
---
"$[[ inputs.job-name ]]":
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  when: always
  variables:
    GIT_DEPTH: "0"
    INPUT_PACKAGE: $[[ inputs.package ]]
    INPUT_INPUTS: $[[ inputs.inputs ]]
    INPUT_POLICY: $[[ inputs.policy ]]
    INPUT_FAIL_ON: $[[ inputs.fail-on ]]
    INPUT_ARGS: $[[ inputs.args ]]
  # Status 3 is tolerated, so nothing but the gate may end the job with it: neither pip nor an inherited script.
  before_script: []
  script:
    - |
      package="${INPUT_PACKAGE:-${REVIEWGATE_PACKAGE:-}}"
      rm -rf reviewgate-reports || exit 2
      unset PYTHONHOME PYTHONPATH PIP_USER PIP_TARGET PIP_PREFIX PIP_CONSTRAINT PIP_REQUIRE_HASHES
      if ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "reviewgate: error: this job needs Python 3.11 or later. Set the input 'image'." >&2
        exit 2
      fi
      python=python3
      # A bare name is refused: in a package index, "reviewgate" is someone else's.
      case "$package" in
        */* | .)
          venv="$(mktemp -d)" || exit 2
          python="$venv/bin/python"
          python3 -I -m venv "$venv" || exit 2
          GITLAB_TOKEN='' "$python" -I -m pip install --quiet --disable-pip-version-check -- "$package" || exit 2 ;;
        *)
          if [ -n "$package" ] || ! python3 -I -c 'import reviewgate.cli.ci' 2>/dev/null; then
            echo "reviewgate: error: set the input 'package' or the variable REVIEWGATE_PACKAGE to reviewgate's git URL or path." >&2
            exit 2
          fi ;;
      esac
      export INPUT_CHANGED_ONLY=$[[ inputs.changed-only ]] INPUT_RUN=$[[ inputs.run ]] INPUT_WARN=$[[ inputs.warn ]]
      export INPUT_COMMENT=$[[ inputs.comment ]] INPUT_INLINE=$[[ inputs.inline ]] INPUT_PR_COMMENTS=$[[ inputs.pr-comments ]]
      status=0
      "$python" -I -X utf8 -m reviewgate.cli.ci gitlab || status=$?
      [ "$python" = python3 ] || rm -rf "$venv" || true
      [ "$status" = 0 ] || exit "$status"
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    paths:
      - reviewgate-reports/
    reports:
      junit: reviewgate-reports/reviewgate.junit.xml
      codequality: reviewgate-reports/gl-code-quality-report.json
