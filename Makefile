PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint bench pins

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 13) or sys.exit("Impasto needs Python 3.11 or 3.12: name one, as in make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# Two public-domain portraits that ship inside dependencies, or IMAGES=folder.
PHOTOS = .venv/lib/python3*/site-packages/matplotlib/mpl-data/sample_data/grace_hopper.jpg \
         .venv/lib/python3*/site-packages/skimage/data/astronaut.png
DATASET = demo/$(if $(IMAGES),$(shell basename "$(IMAGES)"),dataset)
FIRST_KEY = import sys, impasto.shards as s; print(s.open_dataset(sys.argv[1]).keys[0])

demo: setup
	$(BIN)/impasto generate $(if $(IMAGES),"$(IMAGES)",$(PHOTOS)) -o "$(DATASET)"
	@key=$$($(BIN)/python -c '$(FIRST_KEY)' "$(DATASET)") && \
	  $(BIN)/impasto export "$(DATASET)" $$key -o demo/timelapse.gif && \
	  $(BIN)/impasto export "$(DATASET)" $$key -o demo/player.html
	@echo "Open demo/player.html in a browser."

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/pyright
	$(BIN)/lint-imports --no-cache

# Peers are optional: PRIMITIVE=program DIFFVG=folder. See docs/performance.md.
bench: setup
	$(BIN)/python benchmarks/render.py $(if $(DIFFVG),--diffvg "$(DIFFVG)")
	$(BIN)/python benchmarks/painting.py $(or $(IMAGES),$(PHOTOS)) $(if $(PRIMITIVE),--primitive "$(PRIMITIVE)")

# After a change to the dependencies. PyTorch pins its own CUDA libraries.
pins:
	{ echo '# The versions that the tests run on. `make pins` writes this file.'; \
	  $(BIN)/pip list --format freeze --exclude impasto --exclude pip --exclude setuptools \
	  | grep -Eiv '^(nvidia|cuda)[-_]'; } > constraints.txt
