# Each target installs what it needs into $(VENV), so only Python 3.11+ and make are required.

PYTHON ?= python3
VENV ?= .venv
JOBS ?= 2
FUZZ_CASES ?= 3000
FUZZ_SEED ?= 1

BIN := $(VENV)/bin
RUN := $(BIN)/ascend-run
CPP_FILES = $(shell find frontends examples -name '*.h' -o -name '*.cpp')

# The outside checkers: upstream MLIR, and the vendor's compiler, which has a venv of its own.
MLIR_PACKAGE := mlir-22-tools
MLIR_BIN ?= /usr/lib/llvm-22/bin
VENDOR_PACKAGE := ascendnpu-ir==1.2.0
VENDOR_VENV ?= .venv-vendor
CHECKERS = $(MLIR_BIN):$$PATH:$$(echo "$(abspath $(VENDOR_VENV))"/lib/*/site-packages/ascendnpuir/bin)

.PHONY: demo install test test-long test-external test-models lint format docs fuzz bench clean

demo: $(VENV)/.cpp
	$(RUN) examples/gather.mlir
	$(RUN) examples/gather.mlir --engine native
	$(RUN) examples/confusion_transpose.mlir
	$(RUN) examples/confusion_transpose.mlir --engine native
	$(RUN) examples/matmul.mlir
	$(RUN) examples/matmul.mlir --engine native
	$(RUN) examples/softmax.mlir
	$(RUN) examples/softmax.mlir --engine native
	@echo "The next kernel has a race, which the checker must find."
	$(RUN) examples/race.cpp --shape x=1024 --shape y=1024 2>&1 | grep -A 9 "error: race"

install: $(VENV)/.plot

# The tests start the commands hundreds of times, where Python may be told not to cache bytecode.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q ascend_dialect passes lowering runtime frontends tools
	$(BIN)/lit -sv -j $(JOBS) tests/filecheck
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal -m "not long"

test-long: $(VENV)/.dev
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal -m long

test-external: $(VENV)/.dev
	@export PATH="$(CHECKERS)"; \
	command -v mlir-runner >/dev/null || { \
	  echo "mlir-runner is missing: install $(MLIR_PACKAGE), or set MLIR_BIN" >&2; exit 1; }; \
	command -v bishengir-opt >/dev/null || { \
	  $(PYTHON) -m venv $(VENDOR_VENV) && $(VENDOR_VENV)/bin/pip install -q '$(VENDOR_PACKAGE)'; }
	PATH="$(CHECKERS)" $(BIN)/lit -sv -j $(JOBS) tests/external

# This downloads all-MiniLM-L6-v2. DECODERS=1 adds distilgpt2 and SmolLM2-135M-Instruct.
test-models: $(VENV)/.dev $(VENV)/.models
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal tests/models

# The type checker reads PyTorch's annotations.
lint: $(VENV)/.dev $(VENV)/.models
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/basedpyright --pythonpath $(BIN)/python

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP_FILES)

docs: $(VENV)/.core
	$(BIN)/python docs/make_reference.py docs/reference.md

fuzz: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python -m fuzzer --cases $(FUZZ_CASES) --seed $(FUZZ_SEED) --jobs $(JOBS)

# Those two variables would hold OpenBLAS to another CPU's kernels, and flatter us.
bench: $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks

clean:
	rm -rf build dist *.egg-info .hypothesis .pytest_cache .ruff_cache
	find tests \( -name Output -o -name .lit_test_times.txt \) -prune -exec rm -rf {} +

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

$(addprefix $(VENV)/.,plot cpp dev models bench): $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@ $(VENV)/.core
