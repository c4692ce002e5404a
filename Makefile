PYTHON ?= python3
BIN := .venv/bin

.PHONY: try dev test test-real lint reformat bench schemas locks

# A lock is complete. Without --no-deps, an older pip looks for the newest release of `name[extra]`.
.venv/runtime: locks/runtime.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --require-hashes -r locks/runtime.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/dev: .venv/runtime locks/dev.txt
	$(BIN)/pip install --quiet --no-deps --require-hashes -r locks/dev.txt
	touch $@

try: .venv/runtime
	$(BIN)/python examples/try/run.py

dev: .venv/dev

test: .venv/dev
	$(BIN)/pytest --numprocesses auto --ignore tests/real

test-real: .venv/dev
	$(BIN)/pytest tests/real

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reformat: .venv/dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: .venv/dev
	$(BIN)/python -m benchmarks

schemas: .venv/dev
	$(BIN)/python schema/generate.py

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-annotate --custom-compile-command "make locks" pyproject.toml

locks:
	$(COMPILE) --all-extras --group dev --output-file locks/dev.txt
	$(COMPILE) --extra serve --constraint locks/dev.txt --output-file locks/serve.txt
	$(COMPILE) --extra clouds --constraint locks/dev.txt --output-file locks/clouds.txt
	$(COMPILE) --constraint locks/dev.txt --output-file locks/runtime.txt
