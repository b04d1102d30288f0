"""A connection to KServe v2 over gRPC, and what any such server can be asked about itself."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paretopack.base.extras import needing
from paretopack.loadgen.apis import CallFailed
from paretopack.loadgen.reply import MAX_RESPONSE_BYTES
from paretopack.loadgen.spec import Address, Target

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # or all channels would share one connection
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", MAX_RESPONSE_BYTES),
]
_CAUSES = {"UNAVAILABLE": "connect", "UNAUTHENTICATED": "http_401", "PERMISSION_DENIED": "http_403"}


class Channel:
    def __init__(self, target: Target, address: Address) -> None:
        with needing("grpc", "gRPC"):
            import grpc
            from tritonclient.grpc import service_pb2, service_pb2_grpc
        peer = f"[{address.host}]:{address.port}" if ":" in address.host else f"{address.host}:{address.port}"
        if address.tls:
            trusted = grpc.ssl_channel_credentials(Path(target.ca_file).read_bytes() if target.ca_file else None)
            self._channel = grpc.aio.secure_channel(peer, trusted, _OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(peer, _OPTIONS)
        self._grpc, self._messages = grpc, service_pb2
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        self._metadata = [(name.lower(), value) for name, value in address.headers.items()]
        self._inputs: dict[str, Any] = {}

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except self._grpc.aio.AioRpcError as error:
            code = error.code().name
            raise CallFailed(_CAUSES.get(code, f"grpc_{code.lower()}"), f"gRPC {code}: {error.details()}") from None

    async def models(self) -> list[str] | None:
        try:
            with self._failures():
                asking = self._messages.RepositoryIndexRequest(ready=True)
                listed = await self._stub.RepositoryIndex(asking, metadata=self._metadata)
        except CallFailed as failure:
            # The list is Triton's addition to the protocol, and may be kept for its administrators.
            if failure.cause not in ("grpc_unimplemented", "connect"):
                raise
            await self.framework()  # Triton refuses with the code of a server that is down. This tells them apart
            return None
        return list(dict.fromkeys(model.name for model in listed.models))

    async def framework(self) -> str | None:
        with self._failures():
            said = await self._stub.ServerMetadata(self._messages.ServerMetadataRequest(), metadata=self._metadata)
        return f"{said.name.capitalize()} {said.version}".strip() or None

    async def prepare(self, model: str) -> None:
        with self._failures():
            asking = self._messages.ModelMetadataRequest(name=model)
            said = await self._stub.ModelMetadata(asking, metadata=self._metadata)
        self._inputs = {tensor.name: tensor for tensor in said.inputs}

    async def close(self) -> None:
        await self._channel.close()
