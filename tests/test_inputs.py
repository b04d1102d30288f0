"""Datasets for the APIs without tokens: batches, recordings, tensors and images, and the keys that go with them."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.models import recording

from paretopack.base.errors import InputError
from paretopack.config.datasets import Dataset
from paretopack.config.load import load_config
from paretopack.datasets.prompts import read_facts, read_samples


def read(folder, content, name="rows.jsonl", **keys):
    (path := folder / name).write_text(
        content if isinstance(content, str) else "".join(f"{json.dumps(r)}\n" for r in content)
    )
    samples = read_samples(dataset := Dataset(source=str(path), **keys), path)
    assert read_facts(dataset, path) == samples.facts(read_facts(dataset, path).sha256)
    return samples


def tensors(samples, dtype):
    return [np.frombuffer(samples.blobs[t.blob](), dtype).reshape(t.shape) for p in samples.prompts for t in p.tensors]


def test_rows_share_a_request_and_documents_are_split(tmp_path):
    joined = read(tmp_path, [{"prompt": letter} for letter in "abcde"], batch_size=2, samples=5)
    assert [(one.text, one.texts) for one in joined.prompts] == [("a", ("b",)), ("c", ("d",)), ("e", ())]
    split = read(tmp_path, 'prompt,docs\nq,"[""a"",""b"",""c""]"\n', "rows.csv", documents="docs", batch_size=2)
    assert [(one.text, one.texts) for one in split.prompts] == [("q", ("a", "b")), ("q", ("c",))]


@given(st.lists(st.integers(-(2**63), 2**63 - 1), max_size=6), st.sampled_from([None, ",", " ", ", "]))
def test_a_history_is_read_exactly_however_it_is_spelled(tmp_path_factory, ids, between):
    cell = json.dumps(ids) if between is None else between.join(map(str, ids))
    folder, inputs = tmp_path_factory.mktemp("rows"), {"history": {"datatype": "TYPE_INT64", "shape": [1, -1]}}
    for samples in (
        read(folder, [{"history": ids}], inputs=inputs),
        read(folder, f'n,history\n1,"{cell}"\n', "r.csv", inputs=inputs),
    ):
        assert tensors(samples, "<i8")[0].tolist() == [ids]


@pytest.mark.parametrize(
    ("cell", "given", "said"),
    [
        ([1, 300], {"datatype": "UINT8"}, "that UINT8 cannot hold"),
        *(
            (cell, {"datatype": "FP32"}, "one number or several")
            for cell in ("31,5", "1.234,25", "1 234,25", "1,234.5")
        ),
        ("1,200", {"datatype": "INT64"}, "one number or several"),
        ("", {"datatype": "FP32"}, "is empty"),
        ([-1], {"datatype": "UINT64"}, "that UINT64 cannot hold"),
        ([2**63], {"datatype": "INT64"}, "that INT64 cannot hold"),
        ([1.5], {"datatype": "INT32"}, "holds no number"),
        ([1e6], {"datatype": "FP16"}, "that FP16 cannot hold"),
        ([2], {"datatype": "BOOL"}, "that BOOL cannot hold"),
        ([[1], [2, 3]], {"datatype": "INT32"}, "no even list"),
        ([1, None], {"datatype": "FP32"}, "holds no number"),
        ([1, 2, 3], {"datatype": "INT32", "shape": [-1, 2]}, "do not fit the shape"),
    ],
)
def test_a_cell_that_does_not_fit_its_tensor_is_refused(tmp_path, cell, given, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, [{"x": cell}], inputs={"x": given})


def test_an_image_is_letterboxed_and_normalized(tmp_path):
    Image.new("RGB", (40, 20), (255, 0, 51)).save(tmp_path / "wide.png")
    boxed = read(tmp_path, [{"f": "wide.png"}], inputs={"x": {"image": "f", "datatype": "FP32", "size": 8}})
    (pixels,), frame = tensors(boxed, "<f4"), boxed.prompts[0].frame
    assert (pixels.shape, frame.scaled, frame.offset) == ((1, 3, 8, 8), (8, 4), (0, 2))
    assert pixels[0, :, 1, 0] == pytest.approx([114 / 255] * 3)
    assert pixels[0, :, 2, 0] == pytest.approx([1, 0, 0.2])
    given = {"size": "6x4", "fit": "stretch", "layout": "nhwc", "mean": [0.5, 0.5, 0.2], "std": [0.25, 0.5, 1]}
    (pixels,) = tensors(
        read(tmp_path, [{"f": "wide.png"}], inputs={"x": {"image": "f", "datatype": "FP32"} | given}), "<f4"
    )
    assert (pixels.shape, np.abs(pixels - [2, -1, 0]).max() < 1e-6) == ((1, 4, 6, 3), True)


def test_a_recordings_length_is_that_of_its_samples_and_not_of_its_header(tmp_path):
    recording(path := tmp_path / "a.wav", 1.5, "red")
    whole = path.read_bytes()
    piped = whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:]
    for content, seconds in ((whole, 1.5), (piped, 1.5), (whole[: 44 + 8000], 0.5)):
        path.write_bytes(content)
        assert read(tmp_path, [{"audio": "a.wav"}], audio="audio").prompts[0].audio.seconds == seconds


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("../a.wav", "within which it must lie"),
        ("b.wav", "there is no recording"),
        ("rows.jsonl", "is none of these"),
        ("http://x.invalid/a.wav", "holds a URL"),
    ],
)
def test_a_cell_that_names_no_recording_is_refused(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, [{"audio": name}], audio="audio")


def config(folder, endpoint, performance=None, benchmark=None, **more):
    (folder / "rows.jsonl").write_text('{"prompt": "a"}\n')
    data = {"endpoint": {"url": "http://endpoint.invalid"} | endpoint, "sweep": {"points": [1]}} | more
    data["benchmark"] = {"performance": {"source": "rows.jsonl"} | (performance or {})} | (benchmark or {})
    (folder / "sut.yaml").write_text(yaml.safe_dump(data))
    return load_config(folder / "sut.yaml").config


X = {"inputs": {"x": {"datatype": "INT64"}}}


@pytest.mark.parametrize(
    ("url", "root", "model", "spoken"),
    [
        ("http://h.invalid:8000/v2/models/yolo%2011/infer", "http://h.invalid:8000", "yolo 11", "infer"),
        ("http://h.invalid/gate/v2/", "http://h.invalid/gate", None, "infer"),
        ("grpc://h.invalid:8001", "http://h.invalid:8001", None, "infer:grpc"),
    ],
)
def test_a_url_tells_kserves_model_and_its_protocol(tmp_path, url, root, model, spoken):
    endpoint = config(tmp_path, {"api": "infer", "url": url}, X).endpoint
    assert (endpoint.url, endpoint.model, endpoint.spoken) == ([root], model, spoken)


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"endpoint": {"api": "rerank"}}, "Add `documents`"),
        ({"endpoint": {"api": "transcription"}}, "Add `audio`"),
        ({"endpoint": {}, "performance": {"batch_size": 4}}, "Set endpoint.api to embeddings or rerank"),
        ({"endpoint": {"api": "embeddings", "stream": True}}, "gives whole replies"),
        ({"endpoint": {"api": "embeddings", "url": "grpc://h.invalid"}}, "not spoken over gRPC"),
        ({"endpoint": {"api": "videos", "dialect": "json"}}, "Give form, or remove"),
        ({"endpoint": {"api": "rerank", "extra_body": {"top_n": 3}}}, "top_n comes from"),
        ({"endpoint": {"api": "images"}, "benchmark": {"sampling": {"max_tokens": 5}}}, "models that write tokens"),
        ({"endpoint": {"api": "images"}, "fingerprint": True}, "models that write tokens"),
        ({"endpoint": {"api": "images"}, "submission": {"official": True}}, "has no benchmark for the images API"),
        (
            {"endpoint": {"api": "images"}, "benchmark": {"accuracy": {"source": "rows.jsonl", "scorer": "exact"}}},
            "Choose command",
        ),
        (
            {
                "endpoint": {"api": "infer", "dialect": "json"},
                "performance": {"inputs": {"x": {"image": "f", "datatype": "FP32"}}},
            },
            "cannot send image inputs",
        ),
    ],
)
def test_keys_that_do_not_fit_the_api_are_refused(tmp_path, parts, said):
    with pytest.raises(InputError, match=said):
        config(tmp_path, **parts)
