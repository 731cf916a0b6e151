PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := -m pip --disable-pip-version-check

.PHONY: run test test-postgres lint constraints

CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || { \
	echo "Tidegate needs Python 3.15 or later, but $(PYTHON) gives: $$($(PYTHON) -V 2>&1)"; \
	echo "Name another, as in: make run PYTHON=python3.15"; exit 1; }

# Options go in ARGS, as in: make run ARGS="--port 9000"
run: $(VENV)/.has-tidegate
	@exec $(BIN)/tidegate serve $(ARGS)

# Three at a time, because many tests spend their time waiting for servers.
test: $(VENV)/.has-dev-tools
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

# Every test that reaches a database or broker, on a throwaway PostgreSQL and Redis.
test-postgres: $(VENV)/.has-dev-tools
	$(BIN)/python -m tests.on_postgres --numprocesses 3 --dist loadfile -m storage $(ARGS)

# The last two load the settings, which must not touch a real installation.
lint: $(VENV)/.has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/mypy
	$(SCRATCH) $(BIN)/tidegate makemigrations --check --dry-run

lint: SCRATCH := TIDEGATE_DATA_DIR=build/lint-data TIDEGATE_DATABASE_URL=

# Pins the newest versions that pyproject.toml allows. KEEP=1 only adds and removes packages.
constraints:
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/python $(PIP) install --quiet --no-compile \
		$(if $(KEEP),--constraint constraints.txt) --editable '.[dev]'
	build/constraints/bin/python $(PIP) list --format freeze \
		--exclude tidegate --exclude pip --exclude setuptools > constraints.txt
	rm -r build/constraints

# Pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(CHECK_PYTHON)
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.has-tidegate: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tidegate into $(VENV). The first time takes about a minute."
	@$(BIN)/python $(PIP) install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.has-dev-tools: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tidegate and its development tools into $(VENV)."
	@$(BIN)/python $(PIP) install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.has-tidegate
