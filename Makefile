PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test browsers lab bench lint

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: .venv/.test
	$(BIN)/pytest -n auto --dist loadfile

browsers: .venv/.browsers
	xvfb-run --auto-servernum $(BIN)/pytest tests/lab/other_browsers.py

lab: .venv/.base
	$(BIN)/slopewise lab

bench: .venv/.bench
	$(BIN)/python benchmarks $(ONLY)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp records that an extra is installed, as pyproject.toml now lists it.
.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
