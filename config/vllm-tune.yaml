# yaml-language-server: $schema=../schemas/sut.schema.json
# Tunes vLLM serving Llama 3.1 8B on one node of eight accelerators. docs/tuning.md goes through it.
# NOT RUN: it passes `paretopack plan`, but has never met such a node. config/vllm.yaml has the paperwork.
name: 8xGPU-vLLM-tuned
output: ../results/vllm-tune

benchmark: llama3_1-8b

endpoint:
  url: http://127.0.0.1:{port}
  model: meta-llama/Llama-3.1-8B-Instruct

server:
  start: >-
    vllm serve meta-llama/Llama-3.1-8B-Instruct --host 127.0.0.1 --port {port}
    --tensor-parallel-size {tensor_parallel} --data-parallel-size {data_parallel}
    --max-num-seqs {batch} --max-num-batched-tokens {tokens} --kv-cache-dtype {kv_cache}
    --no-enable-prefix-caching --trust-request-chat-template
  ready_timeout_s: 20m

sweep:
  max_concurrency: 2048

tune:
  layouts:  # each uses all eight
    replicas: {deployment: {tensor_parallel: 1, data_parallel: 8}}
    pairs: {deployment: {tensor_parallel: 2, data_parallel: 4}}
    halves: {deployment: {tensor_parallel: 4, data_parallel: 2}}
    whole: {deployment: {tensor_parallel: 8, data_parallel: 1}}
  deployment:
    batch: [128, 512]
  vars:
    tokens: [2048, 16384]
    kv_cache: [auto, fp8]  # the accuracy screen holds fp8 against auto
  exclude:
    - {layout: replicas, batch: 512}  # no replica gets more than 256 requests
  trial_s: 60
  budget: {hours: 6}
