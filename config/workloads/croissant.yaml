# yaml-language-server: $schema=../../schemas/sut.schema.json
# A Croissant file as a dataset's source, against the simulator. It needs `pip install '.[croissant]'`.
name: croissant
output: ../../results/croissant

endpoint:
  url: http://127.0.0.1:{port}
server:
  start: paretopack simulate --port {port}

benchmark:
  tokenizer: ../demo/tokenizer
  sampling: {max_tokens: 16, temperature: 0}
  performance: {source: sums/croissant.json, prompt: question}
  accuracy:
    - {source: sums/croissant.json, prompt: question, scorer: number, target: 1}

sweep:
  points: [4]
  min_duration_s: 2
