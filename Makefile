PYTHON ?= python3
BIN := .venv/bin

# tree-sitter 0.22, which codebleu needs, has no wheel for Python 3.13 or later.
define PREREQUISITES
import os, shutil, sys, sysconfig
if sys.version_info < (3, 11):
    sys.exit("stable-aad needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")
compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
headers = os.path.join(sysconfig.get_path("include"), "Python.h")
if sys.version_info >= (3, 13) and not (shutil.which(compiler) and os.path.exists(headers)):
    sys.exit(
        "On Python 3.13 or later, installing needs a C compiler (%s) and Python's headers. Install"
        " them, or use Python 3.11 or 3.12, as in: make PYTHON=python3.12" % compiler
    )
endef
export PREREQUISITES

.PHONY: install demo test test-long test-slow test-install test-ollama bench lint

install: .venv/installed

.venv/package-installed: pyproject.toml constraints.txt
	@$(PYTHON) -c "$$PREREQUISITES"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/installed: .venv/package-installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[test]"
	touch $@

.venv/lint-installed: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[lint]"
	touch $@

demo: .venv/package-installed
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
