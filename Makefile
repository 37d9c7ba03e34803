PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= cpu,fit,dev
MODEL ?= distilbert/distilbert-base-uncased-finetuned-sst-2-english
PORT ?= 8000
BIN := $(VENV)/bin

.PHONY: run test install lint test-gpu bench

run: install
	test -f models/demo/manifest.json || $(BIN)/scad fit --model $(MODEL) \
		--traffic examples/reviews.jsonl --max-texts 2000 --max-tokens 100000 --out models/demo
	$(BIN)/scad serve models/demo --port $(PORT)

test: install $(VENV)/valkey-sought
	$(BIN)/pytest

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

# The shared memory's tests start a real server, and say that they skip where there is none.
$(VENV)/valkey-sought: | install
	command -v valkey-server || test -x $(BIN)/valkey-server || { \
		micromamba create -qy -p $(VENV)/valkey -c conda-forge valkey-server \
		&& ln -s ../valkey/bin/valkey-server $(BIN)/; } || echo "No valkey-server: its tests will skip."
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# onnxruntime and onnxruntime-gpu cannot share an environment.
test-gpu:
	$(PYTHON) -m venv .venv-gpu
	.venv-gpu/bin/pip install --quiet --constraint constraints.txt --constraint constraints-gpu.txt \
		--editable '.[gpu,dev]' torch
	.venv-gpu/bin/pytest --confcutdir tests/gpu tests/gpu -m gpu -s

# benchmarks/README.md describes the folder DATA.
DATA ?= $(error set DATA to the benchmarks' data folder)

bench: install models/sst2-fused
	$(BIN)/python -m benchmarks.speed --data $(DATA) models/sst2-fused

models/sst2-%: | install
	$(BIN)/scad fit --model $(MODEL) --detector $* --out $@ \
		--reference $(DATA)/sst2/train.jsonl --traffic $(DATA)/sst2/dev.jsonl
