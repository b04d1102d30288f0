# yaml-language-server: $schema=../schemas/sut.schema.json
# One user of a laptop's local server: TTFT and tokens a second by task, and the energy. See docs/groups.md.
# `make llamacpp` fetches the server and the model. Unplug the laptop, so that the battery can be the meter.
name: laptop
output: ../results/laptop

# For Ollama, set the URL to http://127.0.0.1:11434, name its model, and remove `server`.
endpoint:
  url: http://127.0.0.1:{port}
  model: smollm2

server:
  start: >-
    PATH="llamacpp/runtime/env/bin:$PATH" exec llama-server -m llamacpp/runtime/smollm2.gguf --alias smollm2
    --host 127.0.0.1 --port {port} -t {threads} -np 1 -c 2048 --offline --no-ui --cache-ram 0
  vars: {threads: 1}
  files: [llamacpp/runtime/smollm2.gguf]
  ready_timeout_s: 2m

monitor:
  power: sh meters/battery.sh  # the whole laptop. On mains power, use `rapl: true` in its place, for the CPU alone

benchmark:
  tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
  sampling: {max_tokens: 64, temperature: 0}
  performance: {source: workloads/tasks.jsonl, group_by: category}

warmup: {requests: 2}

sweep:
  points: [{concurrency: 1, min_passes: 3}]
  min_duration_s: 60
