# yaml-language-server: $schema=../reviewgate/schemas/config.schema.json
# `make gate` writes these inputs and judges them.
inputs: [build/ruff.sarif, build/bandit.sarif]
require: [ruff, bandit]
fail_on: [conditional, conflicts]
gate:
  pass: {max_high: 0, max_medium: 0}
