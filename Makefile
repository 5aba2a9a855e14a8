PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-hosts test-providers test-browser test-install test-typescript test-traces test-deploy test-integration \
	chaos bench simulate quality schemas

demo: .venv/.worker
	$(BIN)/warmstart demo

test: server
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -q --numprocesses 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

# The real agent hosts, each in an environment of its own. HOSTS="hermes langchain" runs some.
test-hosts: server
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/live_hosts/run $(HOSTS)

# Injected messages, against the providers' own request types and validators.
test-providers:
	$(PYTHON) -m venv .tools/providers
	.tools/providers/bin/pip install -q -e . pytest pytest-timeout -r tests/providers/requirements.txt
	.tools/providers/bin/pytest -q tests/providers

# The dashboard, in the Chromium on PATH.
test-browser: server
	$(BIN)/pytest -q tests/browser

# The built wheel, installed outside the checkout. FROM=git installs the last commit from a git+file:// URL.
test-install: .venv/.dev
	tests/check-install $(FROM)

# The TypeScript client: types, lint, and tests against a real `serve`. Needs Node 20 or later.
test-typescript: server
	cd producers/typescript && npm ci --silent --no-audit --no-fund && PATH="$(CURDIR)/$(BIN):$$PATH" npm run --silent check

# Real OpenTelemetry instrumentations, exporting to a real `serve`.
test-traces: server
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/live_otel/run

# A real Prometheus, and real TLS proxies. Needs conda or micromamba.
test-integration: server
	PATH="$(CURDIR)/$(BIN):$$PATH" deploy/integration/run

# The deploy files, as far as can be checked without a container engine. Needs conda or micromamba.
test-deploy:
	deploy/validate

# One scenario needs Node 20 or later.
chaos: server
	cd producers/typescript && npm ci --silent --no-audit --no-fund && npm run --silent prepack
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: server
	$(BIN)/python -m benchmarks.speed $(ARGS)

simulate: server
	$(BIN)/python -m benchmarks.simulation $(ARGS)

quality: server
	$(BIN)/python -m benchmarks.quality $(ARGS)

schemas: .venv/.dev
	$(BIN)/python -m warmstart_schemas.json_schema schemas/json-schema

.PHONY: server
server: .venv/.dev
	@tests/get-server

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "warmstart needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.worker: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[worker]'
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[worker,dev]'
	@touch $@ .venv/.worker
