"""The examples with real models. Each score is held to a reference scorer's, for the model run with no server."""

import json
import os
import subprocess

import jiwer
import numpy as np
import pytest
import yaml
from scipy.spatial.distance import cosine
from support.bundles import verdict
from support.coco import by_pycocotools
from support.project import ROOT
from support.stages import run_stages
from support.trec import by_trec_eval
from support.triton import needs_triton
from whisper_normalizer.english import EnglishTextNormalizer

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("real-models")]
RUNTIME = ROOT / "config" / "models" / "runtime"


def needs(targets, *names):
    made = all((RUNTIME / name).exists() for name in names) or os.environ.get("PARETOPACK_TEST_ALL")
    return pytest.mark.skipif(not made, reason=f"run `make {targets}` first")


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


QUERIES = lines_of(RUNTIME.parent / "queries.jsonl")
GRADES = [dict(zip(row["documents"], row["answer"], strict=True)) for row in QUERIES]


def example(name):
    return yaml.safe_load((ROOT / "config" / "workloads" / f"{name}.yaml").read_text())


def scores_of(config, folder):
    """At concurrency 1, from a bundle that verifies."""
    (path := folder / "config" / "workloads" / "sut.yaml").parent.mkdir(parents=True)
    for name in ("models", "llamacpp", "triton"):
        (folder / "config" / name).symlink_to(ROOT / "config" / name)
    path.write_text(yaml.safe_dump(config))
    status, output = run_stages(path)
    assert status == 0, output
    result = verdict(folder / "results" / config["name"] / "latest" / "bundle.tar.gz")
    assert (result.failed, result.summary.simulated) == ([], False)
    assert not any(point.requests.failed for point in result.summary.points)
    return result.summary.points[0].accuracy


def directly(task, *files):
    command = [RUNTIME / "bin" / "python", ROOT / "tests" / "support" / "direct.py", task, *files]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@needs("embeddings speech", "all-MiniLM-L6-v2.gguf", "installed")
def test_minilm_in_llama_cpp_has_the_vectors_and_the_ndcg_that_it_has_in_transformers(tmp_path):
    vectors, config = directly("embeddings"), example("embeddings")
    references = tmp_path / "vectors.jsonl"
    references.write_text("".join(json.dumps({"prompt": text, "answer": one}) + "\n" for text, one in vectors.items()))
    config["benchmark"]["accuracy"].append({"source": str(references), "scorer": "likeness", "batch_size": 8})
    ndcg, likeness = scores_of(config, tmp_path)
    cosines = [
        {text: 1 - cosine(vectors[row["query"]], vectors[text]) for own in GRADES for text in own} for row in QUERIES
    ]
    assert ndcg.score == pytest.approx(np.mean(by_trec_eval(GRADES, cosines, 10)), abs=0.002)
    assert likeness.metrics["worst"] > 0.9999


@needs("rerank speech", "ms-marco-MiniLM-L6-v2.gguf", "installed")
def test_the_reranker_in_llama_cpp_has_the_ndcg_that_it_has_in_transformers_without_token_types(tmp_path):
    expected = {name: np.mean(by_trec_eval(GRADES, scores, 10)) for name, scores in directly("rerank").items()}
    (ndcg,) = scores_of(example("rerank"), tmp_path)
    assert ndcg.score == pytest.approx(expected["untyped"], abs=0.005)  # two scores nearly tie
    assert expected["as_trained"] == pytest.approx(0.909, abs=0.001), "as the example says"


@needs("detection", "detr-downloaded", "coco/instances_val2017.json")
@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_detr_in_triton_has_the_map_that_pycocotools_gives_it_in_transformers(tmp_path, protocol):
    instances = json.loads((RUNTIME / "coco" / "instances_val2017.json").read_text())
    instances["images"] = instances["images"][:8]
    (source := tmp_path / "instances.json").write_text(json.dumps(instances))
    (tmp_path / "val2017").mkdir()
    files = [tmp_path / "val2017" / image["file_name"] for image in instances["images"]]
    for file in files:
        file.write_bytes((RUNTIME / "coco" / "val2017" / file.name).read_bytes())
    expected, config = by_pycocotools(instances, directly("detection", *files)), example("detection")
    config["endpoint"]["url"] = config["endpoint"]["url"].replace("grpc", protocol)
    config["server"]["start"] = config["server"]["start"].replace("grpc", protocol)
    performance, (accuracy,) = config["benchmark"]["performance"], config["benchmark"]["accuracy"]
    performance |= {"source": str(source), "subsample": 2}
    accuracy["source"], accuracy["options"]["reference"] = str(source), float(expected[0])
    (found,) = scores_of(config, tmp_path)
    assert [found.score, found.metrics["map_50"], found.metrics["map_75"]] == pytest.approx(expected, abs=1e-4)
    assert (found.score > 0.3, found.metrics["tier"]) == (True, 0.99)


@needs("recommendation", "clicks/requests.jsonl")
@needs_triton
def test_the_model_of_clicks_in_triton_has_the_figures_that_torchrec_gave_it(tmp_path):
    config = example("recommendation")
    config["sweep"]["search"] |= {"start": 50, "limit": 50, "min_passes": 1}
    (found,) = scores_of(config, tmp_path)
    reference = config["benchmark"]["accuracy"][0]["options"]["reference"]
    assert found.metrics == pytest.approx(reference | {"share_of_reference": 1}, abs=1e-5)


@needs("speech", "whisper-downloaded", "speech/clips.jsonl")
def test_whisper_behind_its_server_has_the_rate_that_jiwer_gives_it_in_transformers(tmp_path):
    clips, normalize = lines_of(RUNTIME / "speech" / "clips.jsonl"), EnglishTextNormalizer()
    heard = directly("speech", *(RUNTIME / "speech" / clip["audio"] for clip in clips))
    expected = jiwer.wer([normalize(clip["answer"]) for clip in clips], list(map(normalize, heard)))
    (found,) = scores_of(example("speech"), tmp_path)
    assert (found.metrics["wer"], found.score) == pytest.approx((expected, 1 - expected))
