# yaml-language-server: $schema=../../schemas/sut.schema.json
# Text to video, as jobs that are polled. The simulator draws them, so the figures describe no real system.
# For your own server, set the URL and remove `server`. vLLM-Omni also needs `dialect: form`, and has /v1/videos/sync.
name: videos
output: ../../results/videos

endpoint:
  url: http://127.0.0.1:{port}
  api: videos
  # MLPerf's Wan 2.2 has 720x1280, 81 frames and 20 steps.
  extra_body: {size: 96x64, num_frames: 16, num_inference_steps: 20}
server:
  start: paretopack simulate --port {port} --step-ms 20 --sequence-ms 10 --max-batch 4
  reuse: true

benchmark:
  sampling: {seed: 42}
  performance: scenes.csv
  accuracy:
    - {source: scenes.csv, scorer: command, command: python grade_media.py, target: 1}

warmup: {requests: 1}
slo: {latency_s: 2}
sweep:
  points: [1, 4]        # SingleStream is concurrency 1
  rates: [2]            # Server
  offline: dedicated    # Offline
  min_duration_s: 0
cost: {per_hour: 20}
