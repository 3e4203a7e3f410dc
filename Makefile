# Each target works alone in a fresh clone. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
# Pinned for development; the package itself allows a range.
TORCH ?= torch==2.13.0

.PHONY: install demo test test-base test-oldest lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[neural,cluster,dev]"
	$(BIN)/python scripts/install_parser.py
	touch $@

demo: install
	$(BIN)/textverdict demo --overwrite

test: install
	$(BIN)/pytest --numprocesses 2

# The built package, with no extra.
test-base:
	$(PYTHON) -m venv --clear .venv-base
	.venv-base/bin/python -m pip install --quiet --no-compile .
	.venv-base/bin/python tests/base_install.py

# Each dependency at the lowest version that pyproject.toml allows.
test-oldest: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --seed .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable ".[neural,cluster,dev]"
	.venv-oldest/bin/python scripts/install_parser.py
	.venv-oldest/bin/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.speed $(PARTS)
