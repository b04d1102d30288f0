# yaml-language-server: $schema=../schemas/sut.schema.json
# A whole run against the simulator, offline. No model runs, and every result says so.
name: demo
output: ../results/demo

endpoint:
  url: http://127.0.0.1:{port}

server:
  start: paretopack simulate --port {port}

submission:
  organization: paretopack demo
  model: {precision: none (simulated), link: none (simulated)}

benchmark:
  tokenizer: demo/tokenizer
  sampling: {max_tokens: 32}
  performance: {source: demo/prompts.jsonl, prompt: prompt}
  accuracy:
    - {source: demo/sums.jsonl, prompt: question, answer: answer, scorer: number, target: 0.95}

sweep:
  max_concurrency: 64
  min_duration_s: 2
