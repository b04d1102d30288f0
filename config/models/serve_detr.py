"""DETR in a real Triton, on a CPU. It takes one RGB image, resized and normalized by ImageNet's mean and deviation."""

import detr
import numpy as np
import torch
from numpy.typing import NDArray
from pytriton.model_config import Tensor
from triton_server import ports, serve


def main() -> None:
    at, model = ports(__doc__), detr.load()

    def detect(pixel_values: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        with torch.inference_mode():
            found = model(pixel_values=torch.tensor(pixel_values))
        return {"logits": found.logits.numpy(), "pred_boxes": found.pred_boxes.numpy()}

    inputs = [Tensor(name="pixel_values", dtype=np.float32, shape=(1, 3, -1, -1))]
    outputs = [
        Tensor(name="logits", dtype=np.float32, shape=(1, 100, 92)),
        Tensor(name="pred_boxes", dtype=np.float32, shape=(1, 100, 4)),
    ]
    serve(at, "detr", detect, inputs, outputs)


if __name__ == "__main__":
    main()
