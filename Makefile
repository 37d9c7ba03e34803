PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= cpu,fit,dev
MODEL ?= distilbert/distilbert-base-uncased-finetuned-sst-2-english
PORT ?= 8000
BIN := $(VENV)/bin

.PHONY: run test install lint test-gpu bench

run: install
	test -f models/demo/manifest.json || $(BIN)/scad fit --model $(MODEL) \
		--traffic examples/reviews.jsonl --max-texts 2000 --max-tokens 250000 --out models/demo
	$(BIN)/scad serve models/demo --port $(PORT)

test: install
	$(BIN)/pytest

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# onnxruntime and onnxruntime-gpu cannot share an environment.
test-gpu:
	$(MAKE) install VENV=.venv-gpu EXTRAS=gpu,fit,dev
	.venv-gpu/bin/pytest -m gpu -s

# docs/performance.md describes DATA.
bench: install
	$(BIN)/python -m benchmarks.speed --data $(or $(DATA),$(error set DATA to the data folder)) $(ARGS)
