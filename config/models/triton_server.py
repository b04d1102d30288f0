"""One model in a real Triton, on loopback."""

import argparse
import os
import signal
import sysconfig
import tempfile
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig


def ports(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--http", type=int, metavar="PORT")
    parser.add_argument("--grpc", type=int, metavar="PORT")
    if not any(vars(given := parser.parse_args()).values()):
        parser.error("give --http, --grpc or both")
    return given


def serve(
    at: argparse.Namespace,
    name: str,
    predict: Callable[..., dict[str, NDArray[Any]]],
    inputs: list[Tensor],
    outputs: list[Tensor],
) -> None:
    """`predict` takes each input by its name."""
    os.environ["LD_LIBRARY_PATH"] = sysconfig.get_config_var("LIBDIR")  # for the Python that Triton embeds
    config = TritonConfig(
        allow_http=bool(at.http),
        http_address="127.0.0.1",
        http_port=at.http,
        allow_grpc=bool(at.grpc),
        grpc_address="127.0.0.1",
        grpc_port=at.grpc,
        allow_metrics=False,
    )

    def infer(requests: list[Any]) -> list[dict[str, NDArray[Any]]]:
        return [predict(**request.data) for request in requests]

    # The folder holds Unix sockets, whose paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Triton(config=config, workspace=f"{folder}/w") as triton:
        triton.bind(name, infer, inputs, outputs, config=ModelConfig(batching=False))
        signal.pause()
