PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test validate lint bench reference lock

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
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/pip install -q -c requirements.lock -e '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY)

reference: $(READY)
	$(BIN)/python -m docs.reference

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --extra dev --extra bench --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	touch $@
