PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# So that the browser installs beside the Python packages.
MAKEFLAGS += --jobs=2
# Compiling every package takes minutes, so Python compiles and keeps only what is imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install browser generated benchmarks

demo: install
	$(BIN)/gesturedata demo

# One thread to each of the test processes, which would otherwise fight over the cores.
test: lint browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The JSON Schemas and the command reference.
generated: install
	$(BIN)/python -m gesturedata.cli.generated

benchmarks: install
	$(BIN)/pip install --constraint constraints.txt --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

# One test drives the FiftyOne App in Chromium. Only root can install it; others skip that test.
browser:
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| if [ "$$(id -u)" = 0 ] && command -v apt-get; \
	then apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes chromium; fi
