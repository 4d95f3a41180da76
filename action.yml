name: reviewgate
description: One verdict from many code reviewers, as a job summary, annotations and code scanning alerts.
branding:
  icon: check-circle
  color: green

inputs:
  inputs:
    description: Files, folders or globs to judge, one a line. By default the config's inputs and the branch's drops.
    default: ""
  run:
    description: Run the config's reviewers, which earlier steps have installed, and judge what they find too.
    default: "false"
  changed-only:
    description: On a pull request, count only findings near the lines that it changes.
    default: "false"
  policy:
    description: standard or strict. Under strict, any high finding is FAIL. By default the config decides.
    default: ""
  fail-on:
    description: What blocks, of fail, conditional, conflicts, overlaps and a severity, or never. By default the config decides.
    default: ""
  against:
    description: The commit whose lines the reviewers saw. By default the one that is checked out.
    default: ""
  config:
    description: The config file, if it is not .reviewgate/config.yaml.
    default: ""
  args:
    description: Further options of `reviewgate check`, quoted as in a shell.
    default: ""
  working-directory:
    description: The folder of the checkout, from which paths are taken.
    default: "."
  upload-sarif:
    description: "Upload the findings to code scanning. Needs `security-events: write`."
    default: "false"
  category:
    description: The upload's category. Each use of this action on one commit needs its own.
    default: reviewgate
  comment:
    description: "Keep one summary comment on the pull request up to date. Needs `pull-requests: write`."
    default: "false"
  inline:
    description: "Also comment on the lines of the worst findings. Needs `pull-requests: write`, and to resolve those threads `contents: write`."
    default: "false"
  pr-comments:
    description: "Judge the pull request's open threads too. Needs `pull-requests: read`."
    default: "false"
  artifact:
    description: Keep the reports, with the HTML page, as an artifact of this name. Each use in a run needs its own.
    default: ""
  token:
    description: The token for the upload and the comments.
    default: ${{ github.token }}

outputs:
  verdict:
    description: PASS, CONDITIONAL or FAIL. Empty if nothing could be judged.
    value: ${{ steps.gate.outputs.verdict }}
  exit-status:
    description: 0 let through, 1 blocked, 2 could not judge.
    value: ${{ steps.gate.outputs.exit-status }}
  complete:
    description: Whether every input was read, true or false.
    value: ${{ steps.gate.outputs.complete }}
  findings:
    description: How many findings count.
    value: ${{ steps.gate.outputs.findings }}
  critical:
    description: How many of them are critical.
    value: ${{ steps.gate.outputs.critical }}
  high:
    description: How many of them are high.
    value: ${{ steps.gate.outputs.high }}
  unresolved-conflicts:
    description: How many conflicts wait for a person.
    value: ${{ steps.gate.outputs.unresolved-conflicts }}
  reports:
    description: The folder that holds the reports.
    value: ${{ steps.gate.outputs.reports }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.json }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.gate.outputs.junit }}
  markdown:
    description: The path of the Markdown report.
    value: ${{ steps.gate.outputs.markdown }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.html }}

# Python always runs with -I, so that it imports nothing from the checkout or from PYTHONPATH.
runs:
  using: composite
  steps:
    - name: Find Python 3.11 or later
      id: find
      shell: bash
      run: |
        for name in python3 python; do
          if "$name" -I -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "python=$(command -v "$name")" >> "$GITHUB_OUTPUT"
            break
          fi
        done

    - name: Fetch Python
      id: fetch
      if: steps.find.outputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install reviewgate
      id: install
      shell: bash
      env:
        BASE_PYTHON: ${{ steps.find.outputs.python || steps.fetch.outputs.python-path }}
        FETCHED: ${{ steps.fetch.outputs.python-path }}
      run: |
        # Outside GitHub's own images, a fetched Python does not find its shared library by itself.
        LIBRARIES="${FETCHED:+${FETCHED%/*/*}/lib}"
        echo "libraries=$LIBRARIES" >> "$GITHUB_OUTPUT"
        if [ -n "$LIBRARIES" ]; then export LD_LIBRARY_PATH="$LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; fi
        # The caller's settings for its own packages must not redirect or constrain ours.
        unset PYTHONHOME PYTHONPATH PIP_USER PIP_TARGET PIP_PREFIX PIP_CONSTRAINT PIP_REQUIRE_HASHES
        venv="$RUNNER_TEMP/reviewgate-venv-$(printf %s "$GITHUB_ACTION_PATH" | cksum | cut -d' ' -f1)"
        python="$venv/bin/python"
        if [ "${RUNNER_OS:-}" = Windows ]; then python="$venv/Scripts/python.exe"; fi
        if [ ! -e "$venv/installed" ]; then
          "$BASE_PYTHON" -I -m venv --clear "$venv"
          "$python" -I -m pip install --quiet --disable-pip-version-check -- "$GITHUB_ACTION_PATH"
          touch "$venv/installed"
        fi
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - name: Judge
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_INPUTS: ${{ inputs.inputs }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_INLINE: ${{ inputs.inline }}
        INPUT_PR_COMMENTS: ${{ inputs.pr-comments }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        GH_TOKEN: ${{ inputs.token }}
      run: |
        if [ -n "$LIBRARIES" ]; then export LD_LIBRARY_PATH="$LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; fi
        if [ "$INPUT_PR_COMMENTS" = false ]; then unset GH_TOKEN; fi
        exec "$PYTHON" -I -X utf8 -m reviewgate.cli.ci github

    - name: Keep the reports
      id: keep
      if: inputs.artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.reports }}

    - name: Upload to code scanning
      id: upload
      if: steps.gate.outputs.upload-file != ''
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.gate.outputs.upload-file }}
        checkout_path: ${{ steps.gate.outputs.upload-root }}
        ref: ${{ steps.gate.outputs.upload-ref }}
        sha: ${{ steps.gate.outputs.upload-sha }}
        category: ${{ inputs.category }}
        token: ${{ inputs.token }}

    - name: Comment on the pull request
      id: comment
      if: steps.gate.outputs.comment-on != ''
      continue-on-error: true
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        NUMBER: ${{ steps.gate.outputs.comment-on }}
        # With no verdict, the Markdown says why, and replaces the comment of an earlier run.
        REPORT: ${{ steps.gate.outputs.json || steps.gate.outputs.markdown }}
        INPUT_INLINE: ${{ inputs.inline }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        GH_TOKEN: ${{ inputs.token }}
      run: |
        if [ -n "$LIBRARIES" ]; then export LD_LIBRARY_PATH="$LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; fi
        "$PYTHON" -I -X utf8 -m reviewgate.cli.ci github-comment

    - name: Pass or fail
      shell: bash
      env:
        STATUS: ${{ steps.gate.outputs.exit-status }}
        UPLOAD: ${{ steps.upload.outcome }}
        COMMENT: ${{ steps.comment.outcome }}
      run: |
        if [ "$UPLOAD" = failure ]; then
          echo "::warning title=reviewgate::The SARIF was not uploaded. It needs code scanning, and security-events: write."
        fi
        if [ "$COMMENT" = failure ]; then
          echo "::warning title=reviewgate::Not every comment was posted. It needs pull-requests: write, which forks lack."
        fi
        case "$STATUS" in
          0) exit 0 ;;
          1) echo "reviewgate: the change is blocked. The job summary says why." && exit 1 ;;
          *) echo "reviewgate: not everything could be judged. The job summary says why." && exit 2 ;;
        esac
