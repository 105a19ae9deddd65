PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint theory

demo: .venv/installed
	$(BIN)/adalda demo --report demo-report.html

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

theory: .venv/installed
	$(BIN)/python -m benchmarks.theory

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
