PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install

run: install
	$(BIN)/gclab serve --demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed .venv/kernels

# numba does not notice an edit to a file that a kernel only imports, so any edit clears its cache.
.venv/kernels: $(wildcard gccore/networks/fused/*.py) gccore/networks/optimiser.py \
		gccore/networks/penalties.py gccore/base/jit.py | .venv/installed
	find gccore -name '*.nb[ci]' -delete
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
