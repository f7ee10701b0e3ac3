PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
RUNNABLE := .venv/.runnable
READY := .venv/.ready

.PHONY: demo test lint stubs

$(RUNNABLE): pyproject.toml constraints.txt
	@echo "Installing Heeler into .venv. This takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[lab]'
	touch $@

$(READY): pyproject.toml constraints.txt
	@echo "Installing Heeler and its test tools into .venv."
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]' --quiet
	touch $@ $(RUNNABLE)

demo: $(RUNNABLE)
	$(BIN)/heeler demo $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python protos/generate.py --check

stubs: $(READY)
	$(BIN)/python protos/generate.py
