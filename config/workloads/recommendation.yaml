# yaml-language-server: $schema=../../schemas/sut.schema.json
# Clicks, from histories of 4 to 256 items, in a real Triton. `make recommendation` prepares it.
# The data is generated, and the model is a small one of paretopack's own. It is not DLRMv3, and only has its limits.
name: recommendation
output: ../../results/recommendation

endpoint:
  url: http://127.0.0.1:{port}
  api: infer
  model: clicks
server:
  workdir: ../models
  start: exec ../triton/runtime/bin/python serve_clicks.py --http {port}
  files: [runtime/clicks/weights.npz]
  stop_timeout_s: 5
  reuse: true

benchmark:
  performance: &requests
    source: ../models/runtime/clicks/requests.jsonl
    inputs:
      history: {datatype: INT64}
      candidates: {datatype: INT64}
    outputs: {probabilities: [1, 32]}
  accuracy:
    - <<: *requests
      scorer: ctr
      options:
        reference: {ne: 0.878233, accuracy: 0.700156, auc: 0.740601}  # by torchrec, with no server between
  targets: {metric: share_of_reference, min: 0.999}  # the worst of the three

slo: {latency_s: 80ms, percentile: 99}
sweep:
  points: [1]                                        # SingleStream
  search: {over: rate, start: 100, precision: 25%}   # Server
  offline: dedicated                                 # Offline
  min_duration_s: 3
  min_passes: 3  # P99 needs 459 requests
