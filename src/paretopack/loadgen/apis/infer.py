"""Tensors, by KServe v2, as Triton and others serve any model. A sample is one request.

Over HTTP the tensors are binary, or JSON in the dialect `json`. The dialect `grpc` is `ModelInfer`.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import msgspec

from paretopack.base.arrays import Arrays
from paretopack.base.results import Result
from paretopack.loadgen.apis import Api, CallFailed
from paretopack.loadgen.apis._grpc import Channel
from paretopack.loadgen.apis._http import Session
from paretopack.loadgen.apis._samples import BadResult, Encoded, Inputs, SampleReply, Work, own_fields
from paretopack.loadgen.apis._tensors import from_bytes, from_values
from paretopack.loadgen.reply import UNREADABLE, Reply
from paretopack.loadgen.spec import Address, Prompt, Target

_PARAMETERS = {bool: "bool_param", int: "int64_param", float: "double_param", str: "string_param"}
_FIRST_LOOK = 1 << 12


class _Parameters(msgspec.Struct):
    binary_data_size: int | None = None


class _Output(msgspec.Struct):
    name: str
    datatype: str
    shape: list[int]
    data: list[Any] | None = None
    parameters: _Parameters | None = None


class _Body(msgspec.Struct):
    outputs: list[_Output]
    model_name: Any = None


class _Tensors(SampleReply):
    message: Any = None  # gRPC's

    def read(self, body: bytes) -> None:
        arrays = self._from_http(body) if self.message is None else self._from_grpc()
        if not arrays:
            raise BadResult("has no output")
        for wanted in self.order.prompt.outputs:
            if wanted.name not in arrays:
                raise BadResult(f"lacks the output '{wanted.name}'. It has {', '.join(arrays)}")
            shape, asked = arrays[wanted.name].shape, wanted.shape
            if asked is not None and (
                len(asked) != len(shape) or any(a not in (-1, b) for a, b in zip(asked, shape, strict=True))
            ):
                raise BadResult(f"gives '{wanted.name}' the shape {list(shape)}, and not {list(asked)}")
        self.accept_arrays(dict(sorted(arrays.items())))

    def _from_http(self, body: bytes) -> Arrays:
        at, arrays = _json_length(body), Arrays()
        said = msgspec.json.decode(body[:at], type=_Body)
        self.model = said.model_name
        for one in said.outputs:
            if (size := one.parameters.binary_data_size if one.parameters else None) is not None:
                arrays[one.name] = from_bytes(
                    one.name, one.datatype, one.shape, memoryview(body)[at : at + max(size, 0)]
                )
                at += size
            else:
                arrays[one.name] = from_values(one.name, one.datatype, one.shape, one.data or [])
        if at != len(body) and body[at:].strip():
            raise BadResult(f"has {len(body) - at:,} bytes that belong to no output")
        return arrays

    def _from_grpc(self) -> Arrays:
        said, arrays = self.message, Arrays()
        self.model, self.message = said.model_name, None
        if len(said.raw_output_contents) not in (0, len(said.outputs)):
            raise BadResult(f"has the bytes of {len(said.raw_output_contents)} outputs, and names {len(said.outputs)}")
        for place, one in enumerate(said.outputs):
            described = one.name, one.datatype, list(one.shape)
            if said.raw_output_contents:
                arrays[one.name] = from_bytes(*described, said.raw_output_contents[place])
            else:
                values = [value for _, listed in one.contents.ListFields() for value in listed]
                arrays[one.name] = from_values(*described, values)
        return arrays


def _json_length(body: bytes) -> int:
    """Binary tensors follow the JSON. A header tells where, but the JSON's own end does too."""
    if b'"binary_data_size"' not in body:
        return len(body)
    look = _FIRST_LOOK
    while True:
        text = body[:look].decode("latin-1")
        try:
            return json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))[1]
        except ValueError:
            if look >= len(body):
                raise
            look *= 16


def _body(fields: dict[str, Any], prompt: Prompt, lead: str) -> dict[str, Any]:
    inputs = [{"name": one.name, "shape": one.shape, "datatype": one.datatype} for one in prompt.tensors]
    outputs = {"outputs": [{"name": one.name} for one in prompt.outputs]} if prompt.outputs else {}
    return own_fields(fields) | {"inputs": inputs} | outputs


def _in_binary(body: dict[str, Any], prompt: Prompt, inputs: Inputs) -> Encoded:
    rest = [inputs[tensor.blob] for tensor in prompt.tensors]
    for described, content in zip(body["inputs"], rest, strict=True):
        described["parameters"] = {"binary_data_size": len(content)}
    for described in body.get("outputs", ()):
        described["parameters"] = {"binary_data": True}
    first = _without_model(body | {"parameters": {"binary_data_output": True} | body.get("parameters", {})})
    headers = {"Content-Type": "application/octet-stream", "Inference-Header-Content-Length": str(len(first))}
    return Encoded(first, rest, headers)


def _in_json(body: dict[str, Any], prompt: Prompt, inputs: Inputs) -> Encoded:
    for described, one in zip(body["inputs"], prompt.tensors, strict=True):
        described["data"] = from_bytes(one.name, one.datatype, list(one.shape or ()), inputs[one.blob]).ravel().tolist()
    return Encoded(_without_model(body))


def _without_model(body: dict[str, Any]) -> bytes:
    """The route names it."""
    return msgspec.json.encode({name: value for name, value in body.items() if name != "model"})


def _for_grpc(body: dict[str, Any], prompt: Prompt, inputs: Inputs) -> Encoded:
    return Encoded(msgspec.json.encode(body), [inputs[tensor.blob] for tensor in prompt.tensors])


class _Caller(Channel):
    async def stream(self, request: dict[str, Any], rest: Sequence[memoryview], reply: Reply) -> AsyncIterator[None]:
        assert isinstance(reply, _Tensors)
        asking = self._messages.ModelInferRequest(
            model_name=request.pop("model"),
            inputs=request.pop("inputs"),
            outputs=request.pop("outputs", ()),
            raw_input_contents=map(bytes, rest),
        )
        for name, value in request.pop("parameters", {}).items():
            setattr(asking.parameters[name], _PARAMETERS[type(value)], value)
        if request:
            raise CallFailed("http_400", f"gRPC has no field '{min(request)}'. Put it under `parameters`")
        with self._failures():
            reply.message = await self._stub.ModelInfer(asking, metadata=self._metadata)
        yield


class _HttpProbe:
    def __init__(self, target: Target, address: Address) -> None:
        self._session, self._base = Session(target, address), address.path

    async def models(self) -> list[str] | None:
        """The protocol has no list. Triton and KServe each add their own."""
        if isinstance(listed := await self._page("POST", "/repository/index", json={"ready": True}), list):
            return list(dict.fromkeys(str(one.get("name")) for one in listed if isinstance(one, dict)))
        if isinstance(page := await self._page("GET", "/models"), dict) and isinstance(page.get("models"), list):
            return list(map(str, page["models"]))
        return None

    async def framework(self) -> str | None:
        said = page if isinstance(page := await self._page("GET", ""), dict) else {}
        return f"{str(said.get('name', '')).capitalize()} {said.get('version', '')}".strip() or None

    async def prepare(self, model: str) -> None:
        await self._session.content("GET", f"{self._base}/models/{quote(model, safe='')}/ready")

    async def _page(self, method: str, route: str, **content: Any) -> Any:
        """None where the server has no such page, or keeps it for its administrators."""
        try:
            body = await self._session.content(method, self._base + route, **content)
        except CallFailed as failure:
            if not 300 <= failure.status < 500:
                raise
            return None
        with contextlib.suppress(*UNREADABLE):
            return json.loads(body)
        return None

    async def close(self) -> None:
        await self._session.close()


_WORK = Work("request", Result.TENSORS, needs="inputs", is_salted=False, encode=_in_binary)
_BINARY = Api(
    _body,
    _Tensors,
    route="/models/{model}/infer",
    version="/v2",
    probe=_HttpProbe,
    work=_WORK,
    takes=("inputs", "outputs", "image inputs"),
    decides={"inputs": "the dataset's `inputs`", "outputs": "the dataset's `outputs`"},
    if_refused="Hold the dataset's `inputs` against the model's. A server that takes no binary tensors needs "
    "`endpoint.dialect: json`.",
)
_OTHER = replace(_BINARY, if_refused="Hold the dataset's `inputs` against the model's.")
API = replace(
    _BINARY,
    dialects={
        "json": replace(_OTHER, work=replace(_WORK, encode=_in_json), takes=("inputs", "outputs")),
        "grpc": replace(_OTHER, work=replace(_WORK, encode=_for_grpc), route="", caller=_Caller, probe=Channel),
    },
)
