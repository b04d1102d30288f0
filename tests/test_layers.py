"""Several config files, and `--config`."""

import pytest
from snakemake.cli import parse_config
from support.project import Project, write_jsonl

from paretopack.base.errors import InputError
from paretopack.cli.configs import apart_from_snakemakes
from paretopack.config.layers import Layers
from paretopack.config.load import load_config
from paretopack.pipeline.lifecycle import _as_typed


@pytest.fixture
def base(tmp_path):
    return Project(tmp_path / "base", "http://127.0.0.1:9").save()


def test_blocks_merge_and_the_last_value_wins(base):
    (more := base.with_name("more.yaml")).write_text("sweep: {points: [4, 8], min_passes: 2}\nname: more")
    config = load_config(Layers([base, more], ["name=1.10", "sweep.min_passes=3"])).config
    assert [point.concurrency for point in config.sweep.points] == [4, 8]
    assert (config.name, config.sweep.min_passes, config.sweep.min_duration_s) == ("1.10", 3, 0)


def test_a_relative_path_starts_where_it_was_written(base, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    write_jsonl(other / "prompts.jsonl", [{"prompt": "Of the same name."}])
    (other / "more.yaml").write_text("name: prompts.jsonl\nbenchmark: {performance: {source: prompts.jsonl}}")
    monkeypatch.chdir(tmp_path)
    config = load_config(Layers([base, other / "more.yaml"], ["output=out"])).config
    assert config.benchmark.performance.source == str(other / "prompts.jsonl")
    assert config.benchmark.accuracy[0].source == str(base.parent / "sums.jsonl")
    assert (config.name, config.output) == ("prompts.jsonl", str(tmp_path / "out"))


def test_a_mistake_is_placed_in_the_layer_that_made_it(base):
    (more := base.with_name("more.yaml")).write_text("name: x\nsweep:\n  min_pases: 2")
    with pytest.raises(InputError) as raised:
        load_config(Layers([base, more], ["warmup.requests=many"]))
    assert f"{more}:3: sweep.min_pases" in str(raised.value)
    assert "--config:1: warmup.requests" in str(raised.value)


def test_values_keep_their_types_through_snakemakes_own_parser(base):
    parsed = parse_config(["endpoint={extra_body: {top_k: 5, raw: true, stop: ['a, b']}}", "name=a b"])
    config = load_config(Layers([base], [f"{key}={_as_typed(value)}" for key, value in parsed.items()])).config
    assert (config.endpoint.extra_body, config.name) == ({"top_k": 5, "raw": True, "stop": ["a, b"]}, "a b")


def test_run_takes_snakemakes_spellings_and_passes_on_the_rest():
    words = ["a.yaml", "b.yml", "y=2", "unsigned", "-n", "--configfile", "c.yaml", "--config", "z=3", "--cores", "1"]
    layers, others = apart_from_snakemakes(words, ["x=1"])
    assert (list(map(str, layers.files)), sorted(layers.settings)) == (
        ["a.yaml", "b.yml", "c.yaml"],
        ["x=1", "y=2", "z=3"],
    )
    assert others == ["unsigned", "-n", "--cores", "1"]


def test_a_blank_block_changes_nothing_and_null_removes_one(base):
    (more := base.with_name("more.yaml")).write_text("sweep:\n  # points: [4]\nwarmup: null")
    config = load_config(Layers([base, more])).config
    assert ([point.concurrency for point in config.sweep.points], config.warmup.requests) == ([2], None)
