# Every target sets up what it needs. Choose another interpreter with: make test PYTHON=python3.13 VENV=.venv313
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo picture test coverage test-quick test-newest test-long test-external lint gate bench bench-quality tools clean

demo: $(VENV)/.demo
	@rm -rf build/demo && mkdir -p build
	@bash fixtures/demo/run.sh build/demo

picture: $(VENV)/.dev
	FORCE_COLOR=1 $(MAKE) -s demo | $(VENV)/bin/python fixtures/demo/picture.py > docs/demo.svg

# Many tests wait for a child process, so one more worker than cores is quicker.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count() or 1, 8) + 1)')

# With COVERAGE=1 it also records which branches ran, in every process, for `make coverage`.
test: $(VENV)/.dev
	$(if $(COVERAGE),rm -rf build/coverage)
	$(VENV)/bin/$(if $(COVERAGE),coverage run -m )pytest -q -n $(WORKERS) --dist worksteal --junitxml build/tests.junit.xml

# Report on the last `make test COVERAGE=1`, and fail below the floor in pyproject.toml.
coverage: $(VENV)/.dev
	$(VENV)/bin/coverage combine -q --keep
	$(VENV)/bin/coverage report

# Here each command starts a new interpreter, so a missing or circular import cannot hide in a fork.
QUICK = adapters api decoding git matching project sarif snapshots store writers
test-quick: $(VENV)/.dev
	REVIEWGATE_TEST_NO_FORK=1 $(VENV)/bin/pytest -q -n auto $(addprefix tests/,$(QUICK))

NEWEST ?= .tools/python/bin/python
test-newest: $(NEWEST)
	$(NEWEST) --version
	$(MAKE) test-quick PYTHON=$(NEWEST) VENV=.venv-newest

# The tests that use SARIF Multitool, actionlint, act, gitlab-ci-local and GitHub's schemas.
test-external: $(VENV)/.dev tools
	$(VENV)/bin/pytest -q -n auto -m external

# The stateful test of everyday git events, with 2,000 sequences in place of a few.
test-long: $(VENV)/.dev
	REVIEWGATE_SEQUENCES=2000 $(VENV)/bin/pytest -q -n 2 tests/engine/test_everyday_events.py

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Judge this repository with reviewgate itself. The inputs and limits are in .reviewgate/config.yaml.
gate: $(VENV)/.dev
	@mkdir -p build
	$(VENV)/bin/ruff check --exit-zero --output-format sarif --output-file build/ruff.sarif .
	$(VENV)/bin/bandit -q -r reviewgate --exit-zero --severity-level medium -f sarif -o build/bandit.sarif
	$(VENV)/bin/reviewgate check --against worktree --out build/reports

bench: $(VENV)/.dev .tools/.npm
	$(VENV)/bin/python -m benchmarks.speed
	$(VENV)/bin/python -m benchmarks.rounds

bench-quality: $(VENV)/.bench .tools/.npm .tools/go/bin/gofmt
	for name in field duplicates tools linter_and_prose 'conflicts --held-out' 'textbook --held-out' \
	    moved severity identity history formatters; do \
	  $(VENV)/bin/python -m benchmarks.quality.$$name || exit; done

# What pip cannot install. Needs npm, and micromamba unless actionlint, act and rsync are already on the PATH.
tools: .tools/.npm .tools/conda/bin/actionlint .tools/act/bin/act .tools/rsync/bin/rsync

clean:
	rm -rf build dist $(VENV) .venv-newest .tools

$(VENV)/.demo: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -e '.[demo]'
	@touch $@

$(VENV)/.dev: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.demo

$(VENV)/.bench: $(VENV)/.dev
	$(VENV)/bin/pip install -q -e '.[bench]'
	@touch $@

# Without CI=true, installing lefthook would put its hooks into this repository.
.tools/.npm: tests/package.json
	@mkdir -p .tools && cp $< .tools/
	cd .tools && CI=true npm install --silent --no-audit --no-fund --no-package-lock
	@touch $@

.tools/conda/bin/actionlint:
	if command -v actionlint >/dev/null; then mkdir -p $(@D) && ln -sf "$$(command -v actionlint)" $@; \
	else micromamba create -q -y -p $(abspath .tools/conda) -c conda-forge actionlint; fi

# gitlab-ci-local needs rsync.
.tools/act/bin/act .tools/rsync/bin/rsync:
	if command -v $(@F) >/dev/null; then mkdir -p $(@D) && ln -sf "$$(command -v $(@F))" $@; \
	else micromamba create -q -y -p $(abspath .tools/$(@F)) -c conda-forge $(@F); fi

# The newest Python comes from conda-forge. Without micromamba, it is pyenv's newest, or else $(PYTHON).
.tools/python/bin/python:
	if command -v micromamba >/dev/null; then micromamba create -q -y -p $(abspath .tools/python) -c conda-forge python; \
	else newest=$$(ls -d ~/.pyenv/versions/3.*/bin/python 2>/dev/null | sort -V | tail -1); \
	  $${newest:-$(PYTHON)} -m venv --without-pip .tools/python; fi

# The formatter benchmark takes gofmt from here, and Go's unformatted test programs too.
.tools/go/bin/gofmt:
	micromamba create -q -y -p $(abspath .tools/go) -c conda-forge go-nocgo
