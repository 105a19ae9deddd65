PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint theory benchmarks

demo: .venv/installed
	$(BIN)/adalda demo --report demo-report.html

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# The lowest version of each dependency that pyproject.toml allows.
# The checks of scikit-learn 1.6 need SCIPY_ARRAY_API once AnnData has brought array-api-compat.
test-lowest: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[dev]"
	SCIPY_ARRAY_API=1 .venv-lowest/bin/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

theory: .venv/installed
	$(BIN)/python -m benchmarks.theory

# The R peers need Rscript, with glmnet, pamr, ranger and data.table.
benchmarks: .venv/installed-benchmarks
	for part in speed survey reading scale accuracy ablation markers interval_coverage; do $(BIN)/python -m benchmarks.$$part || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
