PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -c constraints.txt
SOURCES := pyproject.toml constraints.txt

.PHONY: setup run run-light test lint gpu figures

setup: .venv/.models

run: .venv/.models
	$(BIN)/rejoinder serve --demo $(ARGS)

# Without torch: everything but training, generation and computing BERTScore.
run-light: .venv/.core
	$(BIN)/rejoinder serve --demo $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

# Checks and times the GPU code. DATA is the folder of public data.
gpu: .venv/.dev
	$(BIN)/python -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "torch finds no GPU")'
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m benchmarks.generation $(DATA)/multiwoz/2.1

# Reruns docs/performance.md, which takes hours. ARGS may name peers, or --only some benchmarks.
figures: .venv/.dev
	$(BIN)/python -m benchmarks $(DATA) $(ARGS)

lint: export REJOINDER_HOME := $(CURDIR)/.venv/lint-home
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/rejoinder makemigrations --check --dry-run

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rejoinder needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.core: $(SOURCES) | $(BIN)/pip
	$(INSTALL) -e .
	touch $@

.venv/.models: $(SOURCES) | $(BIN)/pip
	$(INSTALL) -e ".[models]"
	touch .venv/.core $@

.venv/.dev: $(SOURCES) | $(BIN)/pip
	$(INSTALL) -e ".[models,dev]"
	touch .venv/.core .venv/.models $@
