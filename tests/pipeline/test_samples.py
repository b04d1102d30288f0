"""Endpoints without tokens, through the whole graph and all the commands that read a result."""

import csv
import json
import sys

import pyarrow.parquet as pq
import pytest
import yaml
from support.bundles import edit, forged, verdict, with_key
from support.endpoint import Endpoint
from support.forger import Bench
from support.models import WORDS, Models, recording
from support.project import ROOT, Project, in_process, reproduce, write_jsonl

pytestmark = pytest.mark.xdist_group("samples")


def project_for(folder, url, api, performance, **more):
    project = with_key(Project(folder / "project", url))
    project.config["endpoint"]["api"] = api
    project.config |= {"benchmark": {"performance": performance}, "system": {"simulated": True}} | more
    return project


def checked(project):
    return verdict(project.bundle, project.folder / "key.pub")


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Models(delay_s=0.02) as models:
        sweep = {"points": [1, 2], "rates": [20], "offline": "dedicated", "min_duration_s": 0, "min_passes": 3}
        more = {
            "sweep": sweep,
            "slo": {"latency_s": 30},
            "cost": {"per_hour": 3.6},
            "monitor": {"power": "while :; do echo 100; sleep 0.02; done"},
        }
        project = project_for(
            tmp_path_factory.mktemp("run"), models.url, "embeddings", {"source": "texts.jsonl", "batch_size": 4}, **more
        )
        write_jsonl(project.folder / "texts.jsonl", [{"prompt": f"red thing {n}"} for n in range(10)])
        project.output, project.models = project.run(), models
        yield project


def test_the_figures_count_samples_and_no_tokens(embedded):
    summary = embedded.summary()
    assert (summary["status"], summary["sample"], summary["tokenizer"], summary["audit"]) == (
        "unofficial",
        "text",
        None,
        [],
    )
    for point in summary["points"]:
        assert (point["requests"]["succeeded"], point["samples"]) == (9, 30)
        assert point["samples_per_s"] == pytest.approx(30 / point["duration_s"])
        assert point["latency_ms"]["p50"] >= 20
        absent = [point[name] for name in ("system_tps", "tps_per_user", "output_tokens", "audio_s_per_s", "polling")]
        assert (absent, point["ttft_ms"]["p90"], point["spend"]["input_tokens"]) == ([None] * 5, None, 300)
        assert point["energy"]["joules_per_sample"] == pytest.approx(100 * point["duration_s"] / 30)
    named = {name: one["point_id"] for name, one in summary["scenarios"].items()}
    assert named == {"single_stream": "c1", "server": "r20", "offline": "offline"}
    assert "token" not in embedded.output.lower().replace(str(embedded.folder).lower(), "")
    assert "Server rests on 9 requests. To show a P99 takes 459." in embedded.output


def test_every_text_has_the_salt_of_its_request(embedded):
    measured = [texts for texts in embedded.models.seen if "red thing" in texts[0]]
    salts = [{text[:19] for text in texts} for texts in measured]
    assert {len(one) for one in salts} == {1}
    assert len(set.union(*salts)) == len(measured) >= 36


def test_the_tables_hold_the_samples(embedded):
    rows = list(csv.DictReader((embedded.latest / "points.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["samples"], row["system_tps"]) for row in rows] == [("30", "")] * 4
    assert sorted(pq.read_table(embedded.latest / "requests.parquet")["samples"].to_pylist()) == [2] * 12 + [4] * 24


def test_it_verifies_with_nothing_unchecked_and_an_edited_rate_does_not(embedded, tmp_path):
    assert (checked(embedded).failed, checked(embedded).not_checked) == ([], [])
    change = edit("summary.json", "points.0.samples_per_s", lambda rate: 2 * rate)
    failed = verdict(
        forged(embedded.bundle, embedded.folder / "key", tmp_path, change), embedded.folder / "key.pub"
    ).failed
    assert any("samples_per_s" in line for line in failed)


def test_records_that_claim_more_samples_contradict_the_dataset(embedded, tmp_path):
    def inflate(forgery):
        for record in forgery.records:
            record["done"]["samples"] = 4

    bench = Bench(embedded.save(), tmp_path / "copy")
    assert any("claim 36 samples" in said for said in bench.forge(bench.plan.results[0], "performance", inflate))


def test_a_slower_server_is_not_reproduced_and_is_worse(embedded, tmp_path):
    with Models(delay_s=0.3) as slow:
        options = ("--endpoint", slow.url, "--points", "1", "--signer", embedded.folder / "key.pub")
        done = reproduce(embedded.bundle, "--output", tmp_path / "out", *options)
    rows = json.loads((tmp_path / "out" / "reproduction.json").read_text())["rows"]
    assert (done.returncode, rows[0]["figure"], rows[0]["holds"]) == (1, "samples_per_s", False), done.stderr
    assert {str(texts) for texts in slow.seen[-9:]} <= {str(texts) for texts in embedded.models.seen}
    (again,) = (tmp_path / "out").rglob("latest")
    found = json.loads(in_process("diff", embedded.bundle, again, "--json").stdout)
    assert (found["verdict"], [row["unit"] for row in found["rows"][:2]]) == ("worse", ["samples/s", "ms at P90"])


@pytest.mark.parametrize("command", ["plan", "inspect", "status"])
def test_the_other_commands_speak_of_no_tokens(embedded, command):
    done = in_process(command, embedded.bundle if command == "inspect" else embedded.save())
    assert (done.returncode, "token" in done.stdout.lower()) == (0, False), done.stdout + done.stderr


def test_a_reply_with_a_missing_vector_stops_the_run_before_it_starts(tmp_path):
    with Models() as models:
        models.spoil = lambda reply: reply | {"data": reply["data"][1:]}
        project = project_for(tmp_path, models.url, "embeddings", {"source": "prompts.jsonl", "batch_size": 4})
        assert "the reply has 3 vectors, and 4 were asked for" in project.run(status=1)
    assert project.tries() == []


@pytest.mark.parametrize("dialect", [None, pytest.param("json", marks=pytest.mark.heavy)])
def test_histories_of_varying_length_arrive_as_tensors(tmp_path, dialect):
    rows = [{"history": list(range(n)), "age": n / 2, "answer": n * (n - 1) / 2} for n in range(4)]
    dataset = {"source": "users.jsonl", "inputs": {"history": {"datatype": "INT64"}, "age": {"datatype": "FP32"}}}
    with Models() as models:
        project = project_for(tmp_path, models.url, "infer", dataset)
        write_jsonl(project.folder / "users.jsonl", rows)
        (project.folder / "grade.py").write_text(GRADE_SUMS)
        project.config["endpoint"]["dialect"] = dialect
        project.config["benchmark"]["accuracy"] = dataset | {
            "scorer": "command",
            "command": f"{sys.executable} grade.py",
        }
        project.run()
    sent = {(one["history"].shape, one["age"].item()) for one in models.seen}
    assert sent == {((1, n), n / 2) for n in range(4)}
    summary = project.summary()
    assert (summary["points"][0]["accuracy"][0]["score"], summary["system"]["framework"]) == (1, "Toys 1")
    assert ("inputs-repeat" in [one["rule"] for one in summary["findings"]], checked(project).failed) == (True, [])


GRADE_SUMS = """
import base64, json, struct, sys
for case in map(json.loads, sys.stdin):
    sums = struct.unpack("<2d", base64.b64decode(json.loads(case["output"])["sums"]["base64"]))
    print(sums[0] == float(case["answer"]))
"""


def test_speech_counts_seconds_of_audio_and_a_gated_set_stays_out(tmp_path):
    dataset = {"source": "speech.jsonl", "audio": "file", "gated": True}
    with Models() as models:
        project = project_for(tmp_path, models.url, "transcription", dataset)
        for number, word in enumerate(WORDS[:3], 1):
            recording(project.folder / f"{word}.wav", number / 2, word)
        write_jsonl(project.folder / "speech.jsonl", [{"file": f"{word}.wav", "answer": word} for word in WORDS[:3]])
        project.config["endpoint"]["extra_body"] = {"language": "en"}
        project.config["benchmark"]["accuracy"] = dataset | {"scorer": "exact", "target": 1}
        project.run()
    (point,) = project.summary()["points"]
    assert point["audio_s_per_s"] == pytest.approx(3 / point["duration_s"])
    assert {(one["model"], one["language"]) for one in models.seen} == {(b"toy", b"en")}
    assert [name for name in project.bundled() if name.endswith((".wav", ".zst", "speech.jsonl"))] == []
    assert checked(project).failed == []


@pytest.mark.parametrize(
    "route", ["", *(pytest.param(r, marks=pytest.mark.heavy) for r in ("/v1/videos/sync", "/v1/videos/generations"))]
)
def test_a_grader_is_handed_the_videos_and_only_those_are_kept(tmp_path, route):
    grader = f"{sys.executable} {ROOT}/config/workloads/grade_media.py"
    with Endpoint() as endpoint:
        project = project_for(tmp_path, endpoint.url + route, "videos", "scenes.jsonl", system={})
        write_jsonl(
            project.folder / "scenes.jsonl", [{"prompt": "a red kite", "answer": c} for c in ("red", "red", "blue")]
        )
        project.config["endpoint"]["extra_body"] = {"response_format": "video_path"}
        project.config["benchmark"]["accuracy"] = {"source": "scenes.jsonl", "scorer": "command", "command": grader}
        project.run()
    summary = project.summary()
    (point,), rules = summary["points"], [one["rule"] for one in summary["findings"]]
    assert (summary["simulated"], point["accuracy"][0]["score"]) == (True, pytest.approx(2 / 3))
    assert (bool(point["polling"]), "not-downloaded" in rules) == (not route, route.endswith("generations"))
    videos = [name for name in project.bundled() if name.endswith(".avi")]
    assert ({name.split("/")[-2] for name in videos}, len(videos), checked(project).failed) == ({"accuracy-1"}, 3, [])


@pytest.mark.heavy
def test_a_quick_run_tries_a_reranker(tmp_path):
    with Models() as models:
        project = project_for(tmp_path, models.url, "rerank", {"source": "queries.jsonl", "documents": "documents"})
        write_jsonl(project.folder / "queries.jsonl", [{"prompt": "red", "documents": ["blue", "red"]}])
        said = project.run(target="quick")
    assert ("Requests/s" in said, models.seen[-1]["documents"], project.tries()) == (True, ["blue", "red"], [])


@pytest.mark.parametrize(
    ("route", "flags", "sample"), [("/v1/embeddings", [], "text"), ("", ["--api", "rerank"], "document")]
)
def test_init_writes_a_config_that_runs(tmp_path, route, flags, sample):
    with Models() as models:
        path, quick = tmp_path / "sut.yaml", {"points": [1], "min_duration_s": 0, "min_passes": 1}
        assert in_process("init", models.url + route, *flags, "--output", path).returncode == 0
        assert in_process("plan", path).returncode == 0
        project = Project(tmp_path, models.url)
        project.config = yaml.safe_load(path.read_text()) | {"sweep": quick}
        project.run()
    summary = project.summary()
    assert (summary["sample"], summary["points"][0]["samples"] % 32) == (sample, 0)


def test_init_names_the_flag_or_the_examples_where_it_cannot_go_on(tmp_path):
    with Models() as models:
        for route, said in (("", "--api embeddings"), ("/v2/models/toy/infer", "docs/samples.md")):
            done = in_process("init", models.url + route, "--output", tmp_path / "sut.yaml")
            assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_groups_have_only_latency_and_cannot_share_a_request(tmp_path):
    with Models() as models:
        dataset = {"source": "texts.jsonl", "group_by": "kind", "batch_size": 2}
        project = project_for(tmp_path, models.url, "embeddings", dataset)
        write_jsonl(project.folder / "texts.jsonl", [{"prompt": "red", "kind": kind} for kind in "aab"])
        assert "several groups would share a request" in in_process("plan", project.save()).stderr
        del dataset["batch_size"]
        project.config["sweep"] = {"points": [1], "min_duration_s": 0, "min_passes": 2}
        output = project.run()
    (groups,) = project.summary()["points"][0]["groups"]
    assert [(one["value"], one["requests"], one["output_tokens"]) for one in groups["values"]] == [
        ("a", 4, None),
        ("b", 2, None),
    ]
    assert ("Geometric mean" in output, "TTFT" in output, checked(project).failed) == (True, False, [])


def test_fewer_word_errors_than_claimed_fail_no_reproduction(tmp_path):
    with Models() as models:
        project = project_for(tmp_path, models.url, "transcription", {"source": "clips.jsonl", "audio": "file"})
        recording(project.folder / "red.wav", 0.1, "red")
        write_jsonl(project.folder / "clips.jsonl", [{"file": "red.wav", "answer": "red"}] * 10)
        project.config["benchmark"]["accuracy"] = {"source": "clips.jsonl", "audio": "file", "scorer": "wer"}
        project.config["sweep"] = {"points": [1], "min_duration_s": 0}
        models.spoil = lambda reply: reply | {"text": "purple"}
        project.run()
        models.spoil = lambda reply: reply
        reproduce(project.bundle, "--output", tmp_path / "out", "--endpoint", models.url)
    rows = json.loads((tmp_path / "out" / "reproduction.json").read_text())["rows"]
    assert [(row["claimed"], row["reproduced"], row["holds"]) for row in rows[-2:]] == [(0, 1, True), (1, 0, None)]


def test_outputs_that_do_not_fit_the_scorer_are_not_blamed_on_the_server(tmp_path):
    dataset = {"source": "users.jsonl", "inputs": {"history": {"datatype": "INT64"}, "age": {"datatype": "FP32"}}}
    with Models() as models:
        project = project_for(tmp_path, models.url, "infer", dataset, sweep={"points": [1], "min_duration_s": 0})
        write_jsonl(project.folder / "users.jsonl", [{"history": [1], "age": 2, "answer": [0, 1, 1]}])
        project.config["benchmark"]["accuracy"] = dataset | {"scorer": "ctr", "target": 0.5}
        said = project.run(status=1)
    assert ("was not graded: " in said, "fix the server" in said, ".." in said.replace("...", "")) == (
        True,
        False,
        False,
    )
