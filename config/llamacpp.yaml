# yaml-language-server: $schema=../schemas/sut.schema.json
# llama.cpp serving SmolLM2 on a CPU, started afresh for each point with settings of its own.
# `make llamacpp` fetches the server and the model.
name: smollm2-llamacpp-cpu
output: ../results/llamacpp

endpoint:
  url: http://127.0.0.1:{port}
  model: smollm2
  extra_body: {stream_options: {include_usage: true}}

server:
  workdir: llamacpp
  start: >-
    PATH="runtime/env/bin:$PATH" exec llama-server -m runtime/smollm2.gguf --alias smollm2
    --host 127.0.0.1 --port {port} -t {threads} -np {concurrency} -c {context}
    --offline --no-ui --cache-ram 0 --metrics
  vars: {threads: 1, context: 2048}
  files: [runtime/smollm2.gguf]  # other weights under the same name are measured again
  ready_timeout_s: 2m

submission:
  organization: paretopack example
  model:
    name: SmolLM2-135M-Instruct
    precision: Q8_0
    link: https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct

benchmark:
  tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
  sampling: {max_tokens: 24, temperature: 0}
  performance: {source: llamacpp/prompts.jsonl, prompt: prompt}
  accuracy:
    - source: llamacpp/capitals.jsonl
      prompt: question
      answer: answer
      scorer: contains
      target: 0.8
      sampling: {max_tokens: 12}

warmup: {requests: 4}

sweep:
  min_duration_s: 20  # the rules ask for 600 s or more
  points:
    - 1
    - 2
    - 4
    - 8
    - {concurrency: 16, vars: {context: 4096}, min_passes: 4}
    - {concurrency: 32, vars: {context: 8192}, min_passes: 8}
    - {concurrency: 64, vars: {context: 16384}, min_passes: 16}
