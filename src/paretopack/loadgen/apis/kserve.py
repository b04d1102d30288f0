"""KServe v2 over gRPC, by `ModelStreamInfer`, as Triton's LLM back ends speak it.

They differ in how they take a request's fields: TensorRT-LLM's has a tensor for each, and vLLM's one tensor of JSON.
So the model's own list of inputs decides.
"""

import json
import struct
from collections.abc import AsyncIterator, Sequence
from typing import Any

from paretopack.loadgen.apis import Api, CallFailed
from paretopack.loadgen.apis._grpc import Channel
from paretopack.loadgen.reply import Reply

_FORMATS = {"BOOL": "?", "INT32": "i", "UINT32": "I", "INT64": "q", "UINT64": "Q", "FP32": "f", "FP64": "d"}
_OTHER_NAMES = {"stop": "stop_words", "seed": "random_seed", "min_tokens": "min_length", "stream": "streaming"}
_ALWAYS = {"exclude_input_in_output": True, "return_finish_reason": True}  # where the model has these inputs


class _Caller(Channel):
    async def stream(self, request: dict[str, Any], rest: Sequence[memoryview], reply: Reply) -> AsyncIterator[None]:
        if not self._inputs:
            await self.prepare(request["model"])
        call = self._stub.ModelStreamInfer(iter([self._request(request)]), metadata=self._metadata)
        reason, reply.split_characters = "", True
        try:
            with self._failures():
                async for event in call:
                    reply.events += 1
                    if event.error_message:
                        raise CallFailed("stream_error", event.error_message)
                    response = event.infer_response
                    if text := _text(response, "text_output"):
                        reply.add(text)
                    reason = _text(response, "finish_reason").replace("None", "") or reason
                    yield
                    if response.parameters["triton_final_response"].bool_param:
                        reply.finish_reason = reason or "final"
                        return
        finally:
            call.cancel()

    def _request(self, fields: dict[str, Any]) -> Any:
        request = self._messages.ModelInferRequest(model_name=fields.pop("model"))
        request.parameters["triton_enable_empty_final_response"].bool_param = True
        tensors = {name: value for name, value in _ALWAYS.items() if name in self._inputs}
        for name in list(fields):
            if (theirs := name if name in self._inputs else _OTHER_NAMES.get(name, "")) in self._inputs:
                tensors[theirs] = fields.pop(name)
        fields.pop("stream", None)  # a model without that input streams or not as it likes
        if fields and ("sampling_parameters" not in self._inputs or "text_input" in fields):
            raise CallFailed("http_400", f"the model has no input '{min(fields)}', only {', '.join(self._inputs)}")
        for name, value in (tensors | ({"sampling_parameters": json.dumps(fields)} if fields else {})).items():
            tensor, values = self._inputs[name], value if isinstance(value, list) else [value]
            shape = [1] * (len(tensor.shape) - 1) + [len(values)]
            request.inputs.add(name=name, datatype=tensor.datatype, shape=shape)
            request.raw_input_contents.append(_packed(name, tensor.datatype, values))
        return request


def _packed(name: str, datatype: str, values: list[Any]) -> bytes:
    if datatype == "BYTES":
        texts = [(value if isinstance(value, str) else json.dumps(value)).encode() for value in values]
        return b"".join(struct.pack("<I", len(text)) + text for text in texts)
    try:
        return struct.pack(f"<{len(values)}{_FORMATS[datatype]}", *values)
    except (KeyError, struct.error):
        raise CallFailed("http_400", f"the value of '{name}' does not fit the model's {datatype} input") from None


def _text(response: Any, name: str) -> str:
    """A tensor's first element. A character may be split between responses, and is joined later."""
    for place, tensor in enumerate(response.outputs):
        if tensor.name == name:
            raw = response.raw_output_contents[place] if response.raw_output_contents else None
            data = b"".join(tensor.contents.bytes_contents[:1]) if raw is None else raw[4:][: _length(raw)]
            return data.decode(errors="surrogateescape")
    return ""


def _length(raw: bytes) -> int:
    return int.from_bytes(raw[:4], "little")


API = Api(
    lambda fields, prompt, lead: fields | {"text_input": lead + prompt.text}, Reply, caller=_Caller, probe=Channel
)
