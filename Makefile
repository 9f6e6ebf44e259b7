PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-integration test-all lint docs

# Beside another goal, as in `make demo test`, one install serves both.
demo: .venv/installed$(if $(filter-out demo,$(MAKECMDGOALS)),-dev)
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

# The newest pip resolves these dependencies much sooner than the one that comes with Python 3.11.
$(BIN)/pip:
	$(PYTHON) -m venv --upgrade-deps .venv

# Python compiles a module when it is first imported, and most of the libraries' modules never are.
# It must then be allowed to keep the result, or every start would compile them again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --editable

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@ .venv/installed

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@
