# Needs only make and Python 3.11 or later. Each target installs what it needs into .venv.

NEW_ENOUGH = -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python $(NEW_ENOUGH) && echo $$python && break; done)
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint install install-dev wheel pins

demo: install
	$(BIN)/crowdseg demo

test: install-dev
	$(BIN)/pytest $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed
install-dev: .venv/installed-dev

wheel: $(BIN)/pip
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

# Move every pin to the newest release that pyproject.toml allows.
pins: $(BIN)/pip
	$(BIN)/python -m venv --clear .venv/pins
	.venv/pins/bin/pip install --quiet --editable '.[dev]'
	{ grep '^#' constraints.txt; .venv/pins/bin/pip freeze --exclude-editable; } > .venv/pins.txt
	mv .venv/pins.txt constraints.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, which takes a minute or two the first time"
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the test tools into .venv, which takes a minute or two the first time"
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
