PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: docs test demo lint tools bench

# Without cached bytecode, each of the tests' many processes would compile flowplan again.
test: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/reference.py | diff docs/reference.md - || { echo "Run make docs."; false; }

# Optional: the tests that need these skip without them.
tools:
	npm install --prefix tests/tools --no-package-lock --no-audit --no-fund

docs: $(VENV)/.installed
	$(BIN)/python docs/reference.py > docs/reference.md

demo: $(VENV)/.installed
	$(BIN)/flowplan demo $(if $(filter 1,$(LIVE)),--live)

# make bench [ROWS="status guard"] [SHAPES=FILE]. It measures a wheel's install, not this tree.
bench: .bench/flowplan/bin/python
	$< -m pip install --quiet . pytest
	$< -m benchmarks.compare $(if $(SHAPES),--shapes '$(SHAPES)') $(ROWS)

.bench/flowplan/bin/python:
	$(PYTHON) -m venv .bench/flowplan

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
