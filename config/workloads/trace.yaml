# yaml-language-server: $schema=../../schemas/sut.schema.json
# A made-up trace with one burst in it, replayed at two speeds, beside steady load with the same lengths.
name: trace
output: ../../results/trace

# The simulator stands in for a server, so this runs anywhere. For your own, set the URL and remove `server`.
endpoint:
  url: http://127.0.0.1:{port}
server:
  start: paretopack simulate --port {port} --max-batch 8 --prefix-cache
  reuse: true

benchmark:
  tokenizer: ../demo/tokenizer
  performance:
    source: traffic.csv
    format: trace
    trace: {block_tokens: 32, steady_samples: 32}

slo: {ttft_s: 150ms, percentile: 90}

sweep:
  speeds: [1, 4]
  points: [8]
  min_duration_s: 0
