PYTHON ?= python3
VENV := .venv
PEERS ?= ../shared/peer_baseline.py
PIP := $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test runners check bench constraints

run: $(VENV)/.product
	@$(VENV)/bin/python main.py $(ARGS)

test: $(VENV)/.everything
	$(VENV)/bin/python -m pytest --numprocesses auto --dist worksteal $(ARGS)

# Jest, Vitest and mocha, without which the tests that read their results are skipped.
runners:
	cd tests/coding/checks/runners && npm install --no-package-lock --no-audit --no-fund --ignore-scripts

check: $(VENV)/.everything
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml hatch_build.py constraints.txt | $(VENV)/bin/python
	@echo "Installing into $(VENV). This takes a few minutes, once."
	$(PIP) --editable .
	@touch $@

$(VENV)/.everything: pyproject.toml hatch_build.py constraints.txt | $(VENV)/bin/python
	$(PIP) --editable '.[mcp,otel,cluster,dev]'
	@touch $@ $(VENV)/.product

# make bench PEERS=path/to/peer_baseline.py
bench: $(VENV)/.product $(VENV)/peers/.installed
	$(VENV)/bin/python benchmarks/engine.py --peers $(PEERS) --peers-python $(VENV)/peers/bin/python $(ARGS)

$(VENV)/peers/.installed: | $(VENV)/bin/python
	$(PYTHON) -m venv $(VENV)/peers
	$(VENV)/peers/bin/python -m pip install --quiet langgraph langgraph-checkpoint-sqlite aiosqlite dbos
	@touch $@

# Pins what pyproject.toml resolves to today. Needs uv, and a system that is not musl.
constraints:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml --output-file constraints.txt
