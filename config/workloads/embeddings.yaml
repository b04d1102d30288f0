# yaml-language-server: $schema=../../schemas/sut.schema.json
# all-MiniLM-L6-v2 behind llama.cpp, on a CPU. `make embeddings` fetches both.
# The queries and documents were written by a model, and their grades are model-labelled.
# For your own server, set the URL and the model, and remove `server`.
name: embeddings
output: ../../results/embeddings

endpoint:
  url: http://127.0.0.1:{port}
  api: embeddings
  model: all-MiniLM-L6-v2
  extra_body: {encoding_format: base64}
server:
  workdir: ../models
  start: >-
    PATH="../llamacpp/runtime/env/bin:$PATH" exec llama-server -m runtime/all-MiniLM-L6-v2.gguf --alias all-MiniLM-L6-v2
    --embeddings --host 127.0.0.1 --port {port} -t 1 --offline --no-ui --cache-ram 0
  files: [runtime/all-MiniLM-L6-v2.gguf]
  reuse: true

benchmark:
  performance: {source: ../models/queries.jsonl, prompt: query, batch_size: 4}
  accuracy:
    - source: ../models/queries.jsonl
      prompt: query
      documents: documents
      scorer: ndcg
      target: 99% of 0.934  # the model's own nDCG@10, in transformers

slo: {latency_s: 1}
sweep:
  points: [1]           # SingleStream
  rates: [4]            # Server
  offline: dedicated    # Offline
  min_duration_s: 3
