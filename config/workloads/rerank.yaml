# yaml-language-server: $schema=../../schemas/sut.schema.json
# ms-marco-MiniLM-L6-v2 behind llama.cpp, on a CPU. `make rerank` fetches both.
# The queries and documents were written by a model, and their grades are model-labelled.
# For your own server, set the URL and the model, and remove `server`.
name: rerank
output: ../../results/rerank

endpoint:
  url: http://127.0.0.1:{port}
  api: rerank
  model: ms-marco-MiniLM-L6-v2
server:
  workdir: ../models
  start: >-
    PATH="../llamacpp/runtime/env/bin:$PATH" exec llama-server -m runtime/ms-marco-MiniLM-L6-v2.gguf
    --alias ms-marco-MiniLM-L6-v2 --reranking --host 127.0.0.1 --port {port} -t 1 --offline --no-ui --cache-ram 0
  files: [runtime/ms-marco-MiniLM-L6-v2.gguf]
  reuse: true

benchmark:
  performance: {source: ../models/queries.jsonl, prompt: query, documents: documents}
  accuracy:
    # In transformers the model scores 0.909. llama.cpp gives about 0.86, so `target: 99% of 0.909` would fail.
    # ../models/README.md says why.
    - {source: ../models/queries.jsonl, prompt: query, documents: documents, scorer: ndcg}

slo: {latency_s: 1}
sweep:
  points: [1]           # SingleStream
  rates: [4]            # Server
  offline: dedicated    # Offline
  min_duration_s: 3
