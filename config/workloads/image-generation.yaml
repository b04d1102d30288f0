# yaml-language-server: $schema=../../schemas/sut.schema.json
# Text to image, two for each prompt. The simulator draws them, so the figures describe no real system.
# For your own server, set the URL and remove `server`.
name: image-generation
output: ../../results/image-generation

endpoint:
  url: http://127.0.0.1:{port}
  api: images
  extra_body: {size: 256x256, n: 2, num_inference_steps: 20}
server:
  start: paretopack simulate --port {port}
  reuse: true

benchmark:
  performance: scenes.csv
  accuracy:
    - {source: scenes.csv, scorer: command, command: python grade_media.py, target: 1}

slo: {latency_s: 1}
sweep:
  points: [1, 4]        # SingleStream is concurrency 1
  rates: [10]           # Server
  offline: dedicated    # Offline
  min_duration_s: 1
