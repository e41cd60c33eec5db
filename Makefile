PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install gpu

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
# A few small fits then fill it, so that the first real one need not wait for the compiler.
.venv/kernels: $(wildcard gccore/networks/fused/*.py) gccore/networks/pace.py \
		gccore/mechanisms/terms.py gccore/models/redcliff/compiled.py gccore/base/jit.py \
		| .venv/installed
	find gccore -name '*.nb[ci]' -delete
	printf '%s\n' "model='clstm', epochs=1" "model='sparse', epochs=1, call_by='test'" "" \
		"model='lekvar', epochs=1" "model='redcliff', epochs=1" \
		| xargs -d '\n' -P 2 -I SETTINGS $(BIN)/python -c "import gccore; \
		from gccore.evaluation import simulate; gccore.fit(simulate.var(300, 25)[0], SETTINGS)"
	touch $@

# pip compiles no bytecode for an editable install. Where Python may not write it either, each
# command would compile the sources anew, in a fifth of a second.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q gccore store api worker client
	touch $@

# For a borrowed GPU machine that has torch and the scientific packages, but no network. Fetch the
# rest elsewhere with `make .wheels`. Each step has a time limit, and runs even if the last failed.
GPU_PYTHON ?= 3.12
DEVICE ?= cuda

.wheels: constraints.txt
	rm -rf $@
	$(PYTHON) -m pip download --quiet --constraint constraints.txt --dest $@ --only-binary :all: \
		--python-version $(GPU_PYTHON) --platform manylinux2014_x86_64 pydantic beautifulsoup4

gpu: export PYTHONPATH = $(CURDIR)/.wheels/site
gpu: export PYTHONUNBUFFERED = 1
gpu:
	$(PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target $$PYTHONPATH .wheels/*.whl
	timeout 160 $(PYTHON) -m pytest --verbose tests/gccore/runtime/test_gpu.py; failed=$$?; \
	timeout 220 $(PYTHON) -m benchmarks.on_a_device --device $(DEVICE) || failed=1; \
	timeout 90 $(PYTHON) -m benchmarks.speed cmlp_s --points 2 --device $(DEVICE) && exit $$failed
