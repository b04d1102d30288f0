# yaml-language-server: $schema=../schemas/sut.schema.json
# Tunes llama.cpp serving SmolLM2 on a CPU. `make llamacpp-tune` fetches the server and makes the weights.
#   paretopack tune config/llamacpp-tune.yaml
#   paretopack run config/llamacpp-tune.tuned.yaml
name: smollm2-llamacpp-tuned
output: ../results/llamacpp-tune

endpoint:
  url: http://127.0.0.1:{port}
  model: smollm2
  extra_body: {stream_options: {include_usage: true}}

server:
  workdir: llamacpp
  start: >-
    PATH="runtime/env/bin:$PATH" exec llama-server -m runtime/{weights}.gguf --alias smollm2
    --host 127.0.0.1 --port {port} -t 1 -np {slots} -b {batch} -ub {batch} -c 4096
    --offline --no-ui --cache-ram 0
  files: ["runtime/{weights}.gguf"]
  ready_timeout_s: 2m

submission:
  organization: paretopack example
  model:
    name: SmolLM2-135M-Instruct
    precision: Q8_0 or Q4_0, as each point's command says
    link: https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct

benchmark:
  tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
  sampling: {max_tokens: 12, temperature: 0}
  performance: {source: llamacpp/prompts.jsonl, prompt: prompt}
  accuracy:
    - source: llamacpp/capitals.jsonl
      prompt: question
      answer: answer
      scorer: contains
      target: 0.7
      sampling: {max_tokens: 10}

warmup: {requests: 4}

sweep:
  min_duration_s: 20  # the rules ask for 600 s or more
  max_concurrency: 33  # the lowest for which the rules define regions

tune:
  vars:
    # smollm2 has 8 bits. smollm2-half lacks half of its layers: it is the fastest, and it is wrong.
    weights: [smollm2, smollm2-q4, smollm2-half]
    slots: [1, 2, 4]
    batch: [512, 16]
  exclude:
    - {weights: [smollm2-q4, smollm2-half], batch: 16}
    - {weights: [smollm2-q4, smollm2-half], slots: [2, 4]}
    - {slots: 4, batch: 16}
  trial_s: 2
  questions: 8
