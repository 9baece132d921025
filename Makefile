PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadgroup --every-reason
# Without bytecode, each of the many processes that the tests start compiles the source again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: setup test test-all test-real lint demo lab bench docs upstream

setup: .venv/installed .tools/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

.tools/installed: tests/lab/tools.py | .venv/installed
	$(BIN)/python -m tests.lab.tools
	touch $@

.tools/bin/promtool: | .tools/installed
	$(BIN)/python -m tests.lab.promtool

test: setup .tools/bin/promtool
	$(PYTEST) -m 'not extended'

test-all: setup .tools/bin/promtool
	$(PYTEST)

test-real: setup
	$(BIN)/python -m tests.lab.real --numprocesses 3 tests/end_to_end/test_stories.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: setup
	$(BIN)/python -m tests.lab.demo

lab: setup
	$(BIN)/python -m tests.lab.serve $(OVERLAY)

bench: setup
	$(BIN)/python -m benchmarks $(ROWS)

docs: .venv/installed
	$(BIN)/gpu-gitops render
	$(BIN)/python -m tools

upstream: .venv/installed
	$(BIN)/python -m tests.lab.upstream
