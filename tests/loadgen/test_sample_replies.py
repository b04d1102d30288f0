"""A 200 is a success only where its result is whole, of the right shape, and finite."""

import base64
import hashlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient import utils

from paretopack.base.arrays import from_json
from paretopack.loadgen.apis import api_named
from paretopack.loadgen.apis._samples import Order
from paretopack.loadgen.spec import Prompt, Tensor


def read(api, body, samples=2, fields=None, folder=None, seen=None, **prompt):
    reply = api_named(api).streamed(
        order=Order(7, Prompt("", **prompt), fields or {}, samples, folder, {} if seen is None else seen)
    )
    reply.feed(body if isinstance(body, bytes) else json.dumps(body).encode())
    return reply.close(), reply


def vectors(*rows, indexes=(0, 1, 2)):
    return {"data": [{"index": index, "embedding": row} for index, row in zip(indexes, rows, strict=False)]}


def tensor(data, shape=(1, 2), datatype="FP32", name="y"):
    return {"outputs": [{"name": name, "datatype": datatype, "shape": shape, "data": data}]}


def binary(raw, shape, datatype, size=None):
    described = {"name": "y", "datatype": datatype, "shape": shape}
    described["parameters"] = {"binary_data_size": len(raw) if size is None else size}
    return json.dumps({"model_name": "é", "outputs": [described]}, ensure_ascii=False).encode() + raw


def ranked(*scores, indexes=(0, 1)):
    return {"results": [{"index": n, "relevance_score": score} for n, score in zip(indexes, scores, strict=False)]}


NAN_IN_BASE64 = base64.b64encode(np.array([np.nan], "<f4").tobytes()).decode()


@pytest.mark.parametrize(
    ("api", "body", "said"),
    [
        ("embeddings", {}, "missing required field `data`"),
        ("embeddings", vectors(), "has 0 vectors, and 2 were asked for"),
        ("embeddings", vectors([1], [2], [3]), "has 3 vectors"),
        ("embeddings", vectors([1], [2], indexes=(0, 0)), "does not number its vectors"),
        ("embeddings", vectors([1, 2], [3]), "vectors of 1 and of 2 numbers"),
        ("embeddings", vectors([], []), "empty, or all zeros"),
        ("embeddings", vectors([1, 2], [0, 0]), "empty, or all zeros"),
        ("embeddings", vectors([1], [None]), "Expected `float`"),
        ("embeddings", vectors([1], [float("nan")]), "not finite"),
        ("embeddings", vectors([1], [float("inf")]), "not finite"),
        ("embeddings", vectors([1], [1e39]), "not finite"),
        ("embeddings", vectors([1], NAN_IN_BASE64), "not finite"),
        ("embeddings", vectors([[1]], [[2]]), "Expected `float`"),
        ("rerank", ranked(0.5), "has 1 scores, and 2"),
        ("rerank", ranked(0.5, None), "gives no score to 1"),
        ("rerank", ranked(0.5, float("nan")), "not finite"),
        ("rerank", ranked(0.5, 0.1, indexes=(1, 2)), "does not number its scores"),
        ("infer", {"outputs": []}, "has no output"),
        ("infer", tensor([1.0]), "has 1 values for 'y', whose shape is [1, 2]"),
        ("infer", tensor(None), "has 0 values"),
        ("infer", tensor([1.0, None]), "no finite numbers"),
        ("infer", tensor([1.0, "NaN"]), "no finite numbers"),
        ("infer", tensor([1.0, float("-inf")]), "not finite"),
        ("infer", tensor([1, 300], datatype="UINT8"), "that are no UINT8"),
        ("infer", tensor([1, 2], datatype="FP8"), "KServe does not define"),
        ("infer", tensor([1, 2], shape=(-1, -2)), "whose shape is"),
        ("infer", binary(np.array([1, np.nan], "<f2").tobytes(), [2], "FP16"), "not finite"),
        ("infer", binary(bytes(4), [2], "FP32", size=8), "has 1 values"),
        ("infer", binary(bytes([1] * 12), [2], "FP32", size=8), "4 bytes that belong to no output"),
        ("infer", binary(b"\x09\0\0\0abc", [1], "BYTES"), "ends within an element"),
        ("transcription", {"text": None}, "Expected `str`"),
        ("transcription", {"segments": []}, "missing required field `text`"),
    ],
)
def test_a_missing_misshapen_or_non_finite_result_is_a_failure(api, body, said):
    (cause, message), reply = read(api, body, audio=object())
    assert (cause, said in message, reply.achieved) == ("bad_result", True, None), message


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "protocol"),
        ({"error": {"message": "no"}}, "stream_error"),
        ({"text": " "}, "no_output"),
    ],
)
def test_other_replies_fail_by_their_own_cause(body, cause):
    assert read("transcription", body, audio=object())[0][0] == cause


def test_vectors_must_have_the_dimensions_that_were_asked_for():
    assert read("embeddings", vectors([1, 2], [3, 4]), fields={"dimensions": 2})[0] is None
    assert "`dimensions` asks for 3" in read("embeddings", vectors([1, 2], [3, 4]), fields={"dimensions": 3})[0][1]


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        (Tensor("y"), None),
        (Tensor("y", (1, -1)), None),
        (Tensor("z"), "lacks the output 'z'"),
        (Tensor("y", (2,)), "and not [2]"),
    ],
)
def test_tensors_are_held_to_the_datasets_outputs(wanted, said):
    failure, _ = read("infer", tensor([1, 2]), outputs=(wanted,))
    assert said in failure[1] if said else failure is None


def test_results_are_put_in_the_order_of_the_request(tmp_path):
    as_base64 = base64.b64encode(np.array([1, 2], "<f4").tobytes()).decode()
    _, reply = read("embeddings", vectors([3, 4], as_base64, indexes=(1, 0)), folder=str(tmp_path))
    assert from_json(reply.text)["embeddings"].tolist() == [[1, 2], [3, 4]]
    for body in (ranked(0.9, 0.1, indexes=(1, 0)), [{"index": 1, "score": 0.9}, {"index": 0, "score": 0.1}]):
        assert from_json(read("rerank", body, folder=str(tmp_path))[1].text)["scores"].tolist() == [0.1, 0.9]


def test_an_output_is_kept_by_digest_unless_it_is_scored(tmp_path):
    body = vectors([1.5] * 4096, [2.5] * 4096)
    unscored, scored = (
        read("embeddings", body, folder=folder)[1] for folder in (None, f"{tmp_path}/outputs/accuracy-1")
    )
    (output,) = scored.achieved.outputs
    assert (unscored.text, unscored.achieved.outputs[0].file, scored.text) == ("", None, "")
    assert output.file == "outputs/accuracy-1/7.json"
    assert hashlib.sha256((tmp_path / output.file).read_bytes()).hexdigest() == unscored.achieved.outputs[0].sha256


DTYPES = st.sampled_from(["?", "i1", "u1", "<i2", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"]).map(np.dtype)
SHAPES = arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4)


@given(
    DTYPES.flatmap(
        lambda t: arrays.arrays(t, SHAPES, elements=arrays.from_dtype(t, allow_nan=False, allow_infinity=False))
    )
)
def test_a_tensor_is_read_as_tritons_client_names_it(values):
    datatype = utils.np_to_triton_dtype(values.dtype)
    bodies = [binary(values.tobytes(), values.shape, datatype)]
    bodies += [tensor(values.tolist(), values.shape, datatype)] if values.dtype != np.uint64 else []
    for body in bodies:
        failure, reply = read("infer", body, folder="unused")
        found = from_json(reply.text)["y"]
        assert (failure, found.dtype, found.shape, (found == values).all()) == (None, values.dtype, values.shape, True)


@given(st.lists(st.text(max_size=20), min_size=1, max_size=5))
def test_texts_are_read_as_tritons_client_writes_them(texts):
    raw = utils.serialize_byte_tensor(np.array([text.encode() for text in texts], object)).item()
    assert from_json(read("infer", binary(raw, [len(texts)], "BYTES"), folder="unused")[1].text)["y"].tolist() == texts


@given(st.binary(max_size=60), st.sampled_from(["embeddings", "rerank", "infer"]), st.integers(0, 90))
def test_no_damage_to_a_reply_raises(noise, api, at):
    good = {"embeddings": vectors([1], [2]), "rerank": ranked(1, 2), "infer": tensor([1, 2])}[api]
    failure, reply = read(api, json.dumps(good).encode()[:at] + noise + json.dumps(good).encode()[at:])
    assert bool(failure) != bool(reply.achieved)


def test_a_vector_must_be_as_long_as_those_of_earlier_replies():
    seen = {}
    failures = [read("embeddings", vectors(row), 1, seen=seen)[0] for row in ([1, 2], [3], [4, 5])]
    assert failures == [None, ("bad_result", "the reply has vectors of 1 numbers, and earlier ones had 2"), None]
