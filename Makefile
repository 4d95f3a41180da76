# Every target sets up what it needs. Choose another interpreter with: make test PYTHON=python3.13 VENV=.venv313
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo picture test test-long test-external lint gate bench bench-quality tools clean

demo: $(VENV)/.demo
	@rm -rf build/demo && mkdir -p build
	@bash fixtures/demo/run.sh build/demo

picture: $(VENV)/.dev
	FORCE_COLOR=1 $(MAKE) -s demo | $(VENV)/bin/python fixtures/demo/picture.py > docs/demo.svg

test: $(VENV)/.dev
	$(VENV)/bin/pytest -q -n auto --junitxml build/tests.junit.xml

# The tests that use SARIF Multitool, actionlint, gitlab-ci-local and GitHub's GraphQL schema.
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
	for name in duplicates tools 'conflicts --held-out' moved identity history formatters; do \
	  $(VENV)/bin/python -m benchmarks.quality.$$name || exit; done

# What pip cannot install. Needs npm, and micromamba unless actionlint is already on the PATH.
tools: .tools/.npm .tools/conda/bin/actionlint

clean:
	rm -rf build dist $(VENV) .tools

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

# The formatter benchmark takes gofmt from here, and Go's unformatted test programs too.
.tools/go/bin/gofmt:
	micromamba create -q -y -p $(abspath .tools/go) -c conda-forge go-nocgo
