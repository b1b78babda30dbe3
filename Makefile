# uv creates .venv with the version in .python-version, whichever version `python3` is.
UV := build/uv/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install -q -p .venv --only-binary :all: --no-binary termgate --compile-bytecode -c constraints.txt
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test lint setup bundles pins reference

demo: .venv/.run
	@$(BIN)/termgate demo

test: lint
	$(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/.dev

# Builds the Lambda bundles and runs every handler from its bundle alone. It takes minutes.
bundles: .venv/.dev
	$(BIN)/python -m tests.aws.check_bundles

reference: .venv/.dev
	$(BIN)/python -m tests.docs.reference

pins: $(UV)
	$(UV) pip compile -q --upgrade --universal --python-version $$(cat .python-version) --no-header --no-annotate \
		--extra deploy --group dev pyproject.toml -o constraints.txt

$(UV):
	python3 -m venv build/uv
	build/uv/bin/pip install -q -c constraints.txt uv

.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv -q --clear .venv

.venv/.run: .venv/pyvenv.cfg pyproject.toml constraints.txt | $(UV)
	$(INSTALL) -e .
	@touch $@

.venv/.dev: .venv/pyvenv.cfg pyproject.toml constraints.txt | $(UV)
	$(INSTALL) -e '.[deploy]' --group dev
	@touch $@ .venv/.run
