"""OpenAI's embeddings. A sample is one text of a request's batch."""

from typing import Any

import msgspec
import numpy as np

from paretopack.base.results import Result
from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._samples import BadResult, SampleReply, Work, in_order, own_fields
from paretopack.loadgen.spec import Prompt


class _Item(msgspec.Struct):
    embedding: list[float] | bytes  # the second with `encoding_format: base64`
    index: int | None = None


class _Body(msgspec.Struct):
    data: list[_Item]
    model: Any = None
    usage: Any = None


class _Vectors(SampleReply):
    def read(self, body: bytes) -> None:
        said = msgspec.json.decode(body, type=_Body)
        self.model, places = said.model, in_order([one.index for one in said.data], self.order.samples, "vectors")
        self.note_usage(said.usage)
        given = [said.data[place].embedding for place in places]
        with np.errstate(over="ignore"):
            rows = [np.frombuffer(one, "<f4") if isinstance(one, bytes) else np.array(one, "<f4") for one in given]
        lengths = {len(row) for row in rows}
        if len(lengths) > 1:
            raise BadResult(f"has vectors of {min(lengths):,} and of {max(lengths):,} numbers")
        if (asked := self.order.fields.get("dimensions")) and lengths != {asked}:
            raise BadResult(f"has vectors of {len(rows[0]):,} numbers, and `dimensions` asks for {asked}")
        if not (vectors := np.stack(rows)).any(axis=1).all():
            raise BadResult("has a vector that is empty, or all zeros")
        if (usual := self.order.seen.setdefault("length", len(rows[0]))) != len(rows[0]):
            raise BadResult(f"has vectors of {len(rows[0]):,} numbers, and earlier ones had {usual:,}")
        self.accept_arrays({"embeddings": vectors})


def _body(fields: dict[str, Any], prompt: Prompt, lead: str) -> dict[str, Any]:
    return own_fields(fields) | {"input": [lead + text for text in (prompt.text, *prompt.texts)]}


API = Api(
    _body,
    _Vectors,
    route="/embeddings",
    work=Work("text", Result.VECTORS, lambda prompts, texts, fields: prompts + texts, states_usage=True),
    takes=("batch_size", "documents"),
    decides={"input": "the dataset"},
    if_refused="Check that the server allows a batch of this size, and texts of this length.",
)
