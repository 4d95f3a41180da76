- id: reviewgate
  name: reviewgate
  description: Judge the pushed branch's reviews against the pushed commit.
  entry: reviewgate hook pre-push
  language: python
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
  always_run: true
  pass_filenames: false
  verbose: true
- id: reviewgate-run
  name: reviewgate (run)
  description: Run the config's reviewers on the pushed commit, and judge that with the branch's reviews.
  entry: reviewgate hook pre-push --run
  language: python
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
  always_run: true
  pass_filenames: false
  verbose: true
- id: reviewgate-staged
  name: reviewgate (staged)
  description: Judge this branch's reviews against the index.
  entry: reviewgate hook staged
  language: python
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
  always_run: true
  pass_filenames: false
  verbose: true
