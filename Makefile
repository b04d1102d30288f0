PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 4 --dist loadgroup
RUNTIME := config/llamacpp/runtime
MODELS := config/models/runtime

.PHONY: install demo test test-all soak lint generated llamacpp llama-server llamacpp-tune triton
.PHONY: embeddings rerank detection recommendation speech
.DELETE_ON_ERROR:

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "paretopack needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: install
	$(BIN)/snakemake --cores 8 --configfile config/demo.yaml

lint: install
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST) -m 'not heavy'

# Also the longest tests, Slurm, Triton, cosign and the wheel. With PARETOPACK_TEST_ALL=1, a missing tool fails its test.
test-all: lint
	$(PYTEST)

# Faults at 100 seeded moments. It is too slow for `make test`.
soak: install
	$(BIN)/python tests/soak.py
	$(BIN)/python tests/soak_tuning.py

# The JSON Schema and the config reference, from the models.
generated: install
	$(BIN)/python -m paretopack.config.schema schemas docs/config.md

# What config/llamacpp.yaml needs. llama-server comes from conda-forge, unless it is on PATH.
llamacpp: $(RUNTIME)/smollm2.gguf llama-server

llama-server:
	command -v llama-server || test -x $(RUNTIME)/env/bin/llama-server || \
		micromamba create --yes --quiet --prefix $(CURDIR)/$(RUNTIME)/env --channel conda-forge 'llama.cpp=9222=cpu*'

$(RUNTIME)/smollm2.gguf: | install
	mkdir -p $(RUNTIME)
	$(BIN)/python config/llamacpp/to_gguf.py $@

# What config/llamacpp-tune.yaml needs beyond that: the weights in 4 bits, and in 8 without half of their layers.
QUANTIZE := PATH="$(RUNTIME)/env/bin:$$PATH" llama-quantize --allow-requantize --pure
llamacpp-tune: $(RUNTIME)/smollm2-q4.gguf $(RUNTIME)/smollm2-half.gguf

$(RUNTIME)/smollm2-q4.gguf: $(RUNTIME)/smollm2.gguf | llamacpp
	$(QUANTIZE) $< $@ Q4_0

$(RUNTIME)/smollm2-half.gguf: $(RUNTIME)/smollm2.gguf | llamacpp
	$(QUANTIZE) --prune-layers 10,11,12,13,14,15,16,17,18,19,20,21,22,23,24 $< $@ Q8_0

# What config/workloads/triton.yaml needs. It pins older libraries, so it has an environment of its own.
triton: config/triton/runtime/installed

config/triton/runtime/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet nvidia-pytriton==0.7.0
	touch $@

# What the examples of the same names in config/workloads/ need. config/models/README.md describes them.
embeddings: $(MODELS)/all-MiniLM-L6-v2.gguf llama-server
rerank: $(MODELS)/ms-marco-MiniLM-L6-v2.gguf llama-server
detection: $(MODELS)/detr-downloaded $(MODELS)/coco/instances_val2017.json
recommendation: $(MODELS)/clicks/requests.jsonl triton
speech: $(MODELS)/whisper-downloaded $(MODELS)/speech/clips.jsonl

$(MODELS)/all-MiniLM-L6-v2.gguf: PUBLISHER := sentence-transformers
$(MODELS)/ms-marco-MiniLM-L6-v2.gguf: PUBLISHER := cross-encoder
$(MODELS)/%.gguf: | install
	mkdir -p $(@D)
	$(BIN)/python config/models/minilm_to_gguf.py $(PUBLISHER)/$* $@

$(MODELS)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet torch==2.13.0 'transformers[serving]==5.27.1' nvidia-pytriton==0.7.0 \
		librosa pillow python-multipart
	touch $@

$(MODELS)/detr-downloaded: MODEL := facebook/detr-resnet-50
$(MODELS)/whisper-downloaded: MODEL := openai/whisper-tiny
$(MODELS)/%-downloaded: $(MODELS)/installed
	$(@D)/bin/hf download --quiet $(MODEL) --include '*.json' --include '*.txt' --include model.safetensors
	touch $@

# 80 photographs of COCO val2017 with their annotations, from a third party's excerpt. Only its data is unpacked.
COCO_EXCERPT ?= https://github.com/zzowenzz/COCO_Tiny
$(MODELS)/coco/instances_val2017.json:
	git init --quiet $(@D)
	git -C $(@D) fetch --quiet --depth 1 $(COCO_EXCERPT) e7a689f7d6d1a1908df287c3e79eccdadfdba1fe
	git -C $(@D) checkout --quiet FETCH_HEAD -- val2017 annotations/$(@F)
	mv $(@D)/annotations/$(@F) $@

$(MODELS)/clicks/requests.jsonl: config/models/fit_clicks.py | install
	$(BIN)/python $< $(@D)

$(MODELS)/speech/clips.jsonl: config/models/speak.py config/models/sentences.txt
	$(PYTHON) $< $(@D)
