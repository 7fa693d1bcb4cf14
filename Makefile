# `make demo` and `make test` each set up .venv first.
VENV ?= .venv
BIN = $(VENV)/bin
PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)

.PHONY: demo test lint

demo: $(VENV)/.core
	$(BIN)/tdenoise denoise datasets/sample/noisy -o out/sample

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
