"""paretopack's own small model of clicks, which is not DLRMv3, in a real Triton. It was fitted to generated data."""

from pathlib import Path

import clicks
import numpy as np
from numpy.typing import NDArray
from pytriton.model_config import Tensor
from triton_server import ports, serve


def main() -> None:
    at, weights = ports(__doc__), dict(np.load(Path(__file__).parent / "runtime/clicks/weights.npz"))

    def rank(history: NDArray[np.int64], candidates: NDArray[np.int64]) -> dict[str, NDArray[np.float32]]:
        return {"probabilities": clicks.predict(weights, history[0], candidates[0])[None]}

    inputs = [Tensor(name=name, dtype=np.int64, shape=(1, -1)) for name in ("history", "candidates")]
    serve(at, "clicks", rank, inputs, [Tensor(name="probabilities", dtype=np.float32, shape=(1, -1))])


if __name__ == "__main__":
    main()
