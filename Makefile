PYTHON ?= python3
# `make run EXTRAS=` leaves out torch and transformers.
EXTRAS ?= neural
PORT ?= 8000
SLOW ?= slow

BIN := .venv/bin
comma := ,

.PHONY: run install test test-slow coverage lint constraints

run:
	@exec $(PYTHON) scripts/start.py --port $(PORT) --extras $(EXTRAS)

install:
	@$(PYTHON) scripts/start.py --install --extras $(EXTRAS)

# Two test processes that each spread over all cores only hold each other up.
test test-slow: export OMP_NUM_THREADS = 1

test: .venv/installed-test-$(EXTRAS)
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow"

# Three at once, since these spend much of their time waiting for servers and for video.
test-slow: .venv/installed-test-$(EXTRAS)
	$(BIN)/pytest -n 3 --dist loadgroup -m "$(SLOW)"

coverage: .venv/installed-test-$(EXTRAS)
	PYTEST_ADDOPTS="--cov=studies --cov=models_engine --cov=observer_site --cov-report=" $(MAKE) test
	$(BIN)/coverage report --omit='*/migrations/*' --skip-covered --sort=-miss

lint: .venv/installed-test-$(EXTRAS) node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings
	npm run check

# Pins what is in .venv, but keeps the lines that differ by system.
constraints:
	$(BIN)/python scripts/pin.py

$(BIN)/pip:
	@$(PYTHON) scripts/start.py --check
	$(PYTHON) -m venv .venv

.venv/installed-test-$(EXTRAS): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[test,lint$(if $(EXTRAS),$(comma)$(EXTRAS))]'
	@touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci
