# yaml-language-server: $schema=../../schemas/sut.schema.json
# whisper-tiny behind `transformers serve`, on a CPU. `make speech` fetches both, and has espeak-ng read 12 sentences.
# For your own server, set the URL and the model, and remove `server`.
name: speech
output: ../../results/speech

endpoint:
  url: http://127.0.0.1:{port}
  api: transcription
  model: openai/whisper-tiny
server:
  workdir: ../models
  start: exec runtime/bin/transformers serve openai/whisper-tiny --device cpu --host 127.0.0.1 --port {port}
  env: {HF_HUB_OFFLINE: "1", OMP_NUM_THREADS: "1"}
  reuse: true

benchmark:
  performance: {source: ../models/runtime/speech/clips.jsonl, audio: audio}
  accuracy:
    - {source: ../models/runtime/speech/clips.jsonl, audio: audio, scorer: wer, target: 0.9}

warmup: {requests: 2}
slo: {latency_s: 20}
sweep:
  points: [1]           # SingleStream
  rates: [0.5]          # Server
  offline: dedicated    # Offline
  min_duration_s: 3
