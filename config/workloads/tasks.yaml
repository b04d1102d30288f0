# yaml-language-server: $schema=../../schemas/sut.schema.json
# TTFT and tokens a second for each category of prompt, and their geometric means. See docs/groups.md.
# ../laptop.yaml runs the same prompts on a real local server.
name: tasks
output: ../../results/tasks

# The simulator stands in for a server, so this runs anywhere. For your own, set the URL and remove `server`.
endpoint:
  url: http://127.0.0.1:{port}
server:
  start: paretopack simulate --port {port}

benchmark:
  tokenizer: ../demo/tokenizer
  sampling: {max_tokens: 32}
  performance: {source: tasks.jsonl, group_by: category}

sweep:
  points: [1, 4]
  min_duration_s: 0
