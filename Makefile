PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

run: $(VENV)/installed
	$(BIN)/python -m experiments.queue_warning $(ARGS)

# The tests start hundreds of processes, which would each compile our modules where Python writes no bytecode.
# Files run in their order, so that the slow ones of tests/experiments do not come last on one core.
test: $(VENV)/installed
	$(BIN)/python -m compileall -q agents experiments predictors scenarios sim
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
