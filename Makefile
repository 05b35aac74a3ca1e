PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long test-slow test-install test-ollama bench lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[test]"
	touch $@

.venv/lint-installed: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[lint]"
	touch $@

demo: install
	$(BIN)/stable run examples/tsp.py --method stable-plus --model offline --population 2 --evaluations 12 --repeats 2

test: install
	$(BIN)/pytest -q -n auto --dist worksteal

test-long: install
	$(BIN)/pytest -q -n auto -m 'long and not slow'

test-slow: install
	$(BIN)/pytest -q -n auto -m slow

test-install: install
	$(BIN)/pytest -q -m install

test-ollama: install
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt huggingface_hub
	$(BIN)/pytest -q -m ollama

bench: install
	$(BIN)/python -m benchmarks

lint: .venv/lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
