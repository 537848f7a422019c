PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test validate lint bench

demo: $(READY)
	$(BIN)/efbench run studies/quickstart.yaml

test: $(READY)
	$(BIN)/pytest -q -n auto

validate: $(READY)
	$(BIN)/pytest -q -m validation

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/pip install -q -c requirements.lock -e '.[bench]'
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	touch $@
