# Each target makes its own environment first. PYTHON must be 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint manual check-r

demo: $(VENV)/installed
	$(BIN)/aits demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: $(VENV)/installed-dev
	$(BIN)/zensical build --strict --clean

# Needs R with reticulate, ggplot2 and testthat. Any warning or note fails it.
check-r: $(VENV)/installed
	rm -rf build/r && mkdir -p build/r
	cd build/r && R CMD build ../../r-compat
	cd build/r && CI=true RETICULATE_PYTHON=$(abspath $(BIN))/python R CMD check --no-manual AITS_*.tar.gz
	grep -x 'Status: OK' build/r/AITS.Rcheck/00check.log

$(VENV)/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
