PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-integration test-all lint docs

demo: .venv/installed
	$(BIN)/python samples/demo.py

test: .venv/installed-dev
	$(BIN)/pytest -n auto -m "not integration"

# Needs the programs that .ci/tools installs.
test-integration: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$$PATH" $(BIN)/pytest -m integration

test-all: test test-integration

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python docs/generate.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q command_agent
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q command_agent
	touch $@ .venv/installed
