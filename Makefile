# Each target does all its own set-up, under build/. They need Python 3.11 or later and a C compiler.
PYTHON ?= python3
VENV := $(CURDIR)/build/venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable .

.PHONY: demo test lint docs bench fuzz wheels platforms dev clean

demo: $(BIN)/uv
	@echo "Installing Lanewise. The first time, this compiles its kernels, which takes a minute or two."
	@$(INSTALL) --group demo
	@$(BIN)/python examples/classify.py $(if $(PHOTO),"$(PHOTO)")

test: $(BIN)/uv
	$(INSTALL) --group test
	$(BIN)/python -m benchmarks.corpus
	$(BIN)/python -m pytest -q $(or $(ARGS),--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder)

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: $(BIN)/uv
	$(INSTALL) --group docs
	$(BIN)/python -m scripts.docs

bench: $(BIN)/uv
	$(INSTALL) --group corpus
	for peer in ai-edge-litert onnxruntime-genai openvino mnn opencv-contrib-python-headless matplotlib; do \
	    $(BIN)/uv pip install --quiet --python $(BIN)/python --only-binary :all: $$peer || echo "Going on without $$peer."; \
	done
	$(BIN)/python -m benchmarks $(or $(ARGS),--write)

fuzz: dev
	LANEWISE_FUZZ_GRAPHS=$(or $(GRAPHS),20000) $(BIN)/python -m pytest -q --numprocesses auto tests/differential

wheels: $(BIN)/uv
	$(INSTALL) --group platforms
	PATH="$(BIN):$$PATH" python -m scripts.platforms wheels

platforms: $(BIN)/uv
	$(INSTALL) --group test --group platforms
	$(BIN)/python -m benchmarks.corpus
	PATH="$(BIN):$$PATH" python -m scripts.platforms $(ARGS)

dev: $(BIN)/uv
	$(INSTALL) --group dev

clean:
	rm -rf build backend_neon/build

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
