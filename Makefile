# Each target does its own set-up in .venv. To choose the interpreter: make test PYTHON=python3.12
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --prefer-binary
# uv installs the large sets far sooner. It does not read pip's settings, so pip steps in where uv fails.
UV := $(BIN)/uv pip install --quiet --python $(VENV) --editable
LOWEST := .venv-lowest

# uv compiles nothing ahead, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo services test test-lowest lint bench docs

demo: $(VENV)/core.stamp
	@$(BIN)/pipewhy demo

test: $(VENV)/dev.stamp
	$(BIN)/python -m compileall -q pipewhy_arrow
	$(BIN)/python -m pytest -n auto

# The same tests, on the lowest version of each direct dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/services.stamp
	$(LOWEST)/bin/python -m pytest -n auto

# Adds the libraries for PostgreSQL, Delta, Iceberg, S3 and Spark, whose tests are otherwise skipped.
services: $(VENV)/services.stamp

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench.stamp
	$(BIN)/python -m tests.bench

docs: $(VENV)/core.stamp
	$(BIN)/python docs/build_reference.py
	$(BIN)/python docs/build_commands.py
	$(BIN)/python docs/build_views.py

# An old pip can backtrack to a source release of DuckDB, and then compiles it.
$(VENV)/pip.stamp:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("PipeWhy needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade pip
	@touch $@

$(VENV)/core.stamp: pyproject.toml | $(VENV)/pip.stamp
	$(INSTALL) --editable .
	@touch $@

$(VENV)/uv.stamp: | $(VENV)/pip.stamp
	$(INSTALL) uv
	@touch $@

$(VENV)/dev.stamp: pyproject.toml | $(VENV)/uv.stamp
	$(UV) '.[dev]' || $(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/core.stamp

$(VENV)/services.stamp: pyproject.toml | $(VENV)/uv.stamp
	$(UV) '.[dev,services]' || $(INSTALL) --editable '.[dev,services]'
	@touch $@ $(VENV)/dev.stamp $(VENV)/core.stamp

$(VENV)/bench.stamp: pyproject.toml | $(VENV)/uv.stamp
	$(UV) '.[dev,bench,postgres]' || $(INSTALL) --editable '.[dev,bench,postgres]'
	@touch $@ $(VENV)/dev.stamp $(VENV)/core.stamp

# Without the linters, which would hold rich above its floor.
$(LOWEST)/services.stamp: pyproject.toml | $(VENV)/uv.stamp
	$(PYTHON) -m venv --clear $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[test,services]'
	@touch $@
