# yaml-language-server: $schema=../../schemas/sut.schema.json
# DETR in a real Triton, on a CPU, with 80 photographs of COCO val2017. `make detection` fetches them all.
# For HTTP, start the URL with http:// and give the server --http. For all of COCO, change `source`.
name: detection
output: ../../results/detection

endpoint:
  url: grpc://127.0.0.1:{port}
  api: infer
  model: detr
server:
  workdir: ../models
  start: exec runtime/bin/python serve_detr.py --grpc {port}
  env: {HF_HUB_OFFLINE: "1", OMP_NUM_THREADS: "1"}
  stop_timeout_s: 5
  reuse: true

benchmark:
  performance:
    source: &photographs ../models/runtime/coco/instances_val2017.json
    format: coco
    subsample: 8
    inputs: &inputs
      pixel_values:
        image: file_name
        folder: val2017
        datatype: FP32
        size: 480
        fit: stretch  # this server takes no mask, so it would look at a letterbox's padding
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
    outputs: {logits: [1, 100, 92], pred_boxes: [1, 100, 4]}
  accuracy:
    - source: *photographs
      format: coco
      inputs: *inputs
      scorer: coco_map
      options: {layout: detr, classes: as_is, reference: 0.4018}  # the model's own mAP on these, in transformers
  targets: {metric: tier, min: 0.99}

slo: {latency_s: 10}
sweep:
  points: [1]           # SingleStream
  rates: [1]            # Server
  offline: dedicated    # Offline
  min_duration_s: 3
