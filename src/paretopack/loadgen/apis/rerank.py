"""Reranking, as Cohere and Jina define it and as vLLM, SGLang and llama.cpp serve it. A sample is one document.

The dialect `tei` is that of Hugging Face's Text Embeddings Inference.
"""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from paretopack.base.results import Result
from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._samples import BadResult, SampleReply, Work, in_order, own_fields
from paretopack.loadgen.spec import Prompt


class _Item(msgspec.Struct):
    index: int
    relevance_score: float | None = None
    score: float | None = None


class _Body(msgspec.Struct):
    results: list[_Item]
    model: Any = None
    usage: Any = None


class _Scores(SampleReply):
    def read(self, body: bytes) -> None:
        said: _Body | list[_Item] = msgspec.json.decode(body, type=_Body | list[_Item])
        if isinstance(said, _Body):
            self.note_usage(said.usage)
            self.model, said = said.model, said.results
        items = [said[place] for place in in_order([one.index for one in said], self.order.samples, "scores")]
        scores = [one.score if one.relevance_score is None else one.relevance_score for one in items]
        if None in scores:
            raise BadResult(f"gives no score to {scores.count(None):,} of its documents")
        self.accept_arrays({"scores": np.array(scores, np.float64)})


def _body(fields: dict[str, Any], prompt: Prompt, lead: str) -> dict[str, Any]:
    return own_fields(fields) | {"query": lead + prompt.text, "documents": prompt.texts}


def _tei_body(fields: dict[str, Any], prompt: Prompt, lead: str) -> dict[str, Any]:
    return own_fields(fields) | {"query": lead + prompt.text, "texts": prompt.texts}


_USUAL = Api(
    _body,
    _Scores,
    route="/rerank",
    work=Work("document", Result.RELEVANCE, lambda prompts, texts, fields: texts, "documents", states_usage=True),
    takes=("batch_size", "documents"),
    decides={**dict.fromkeys(("query", "documents", "texts"), "the dataset"), "top_n": "the number of documents"},
    if_refused="Text Embeddings Inference needs `endpoint.dialect: tei`.",
)
API = replace(_USUAL, dialects={"tei": replace(_USUAL, body=_tei_body, if_refused="")})
