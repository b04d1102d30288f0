"""Records against the plan: honest runs pass at any pace, and careless forgeries are named."""

import shutil
from dataclasses import replace

import pytest
import zstandard
from support import forger
from support.bundles import verdict, with_key
from support.endpoint import Endpoint
from support.project import ROOT, Project, in_process

from paretopack.analysis.consistency.invariants import one_machine
from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.runs.stored import load_run
from paretopack.simulator.responses import Completion
from paretopack.submission.checks.records import record_findings

pytestmark = pytest.mark.xdist_group("records")
UNSEEN = {"trade_first_tokens", "relabel_finish_reasons"}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """Every load but conversations, with two workers and streams that break off."""
    folder = tmp_path_factory.mktemp("records")
    with Endpoint(faults={"cut": 11}) as endpoint:
        project = forger.every_load(with_key(Project(folder / "project", endpoint.url)))
        project.run(target="unsigned")
    return forger.Bench(project.save(), folder / "copy")


def point(bench, name):
    return next(one for one in bench.plan.decisions if one.spec.id == name)


def test_honest_runs_have_no_contradiction(bench):
    assert bench.contradictions() == []


def test_seeded_mutations_are_caught(bench):
    trials = list(bench.trials(seeds=2))
    assert len(trials) > 30
    assert {name for name, said in trials if not said} <= UNSEEN


def drop_records(f):
    del f.records[-4:]


def remove_sums(f):
    for worker in f.outcome["workers"]:
        del worker["totals"]


def disclose_another_command(f):
    f.run["server"] = {"start": "vllm serve small-model", "port": 8000}


@pytest.mark.parametrize(
    ("name", "mutation", "words"),
    [
        ("c2", drop_records, "It has 16 records, but run.json says 20."),
        ("c2", forger.take_other_records, "other salts"),
        ("c2", remove_sums, "lacks a worker's sums"),
        ("c2", disclose_another_command, "discloses the start command 'vllm serve small-model'"),
        ("c2", forger.halve_times, "but run.json gives a duration of"),
        ("c2", forger.drop_slowest_tidily, "It has 16 requests, but the plan's passes need 20."),
        ("c2", forger.repeat_records_tidily, "in flight at once, at concurrency 2."),
        ("c2", forger.remove_simulated_mark, "not marked as simulated"),
        ("c2", forger.shift_first_tokens, "times to the first fragment add up to"),
        ("r200", forger.halve_times_tidily, "not issued at the seeded times of 200 requests/s"),
        ("audit", forger.halve_times, "At the audit run: Repeated prompt: Its records span"),
    ],
)
def test_the_contradiction_is_named(bench, name, mutation, words):
    assert words in " ".join(bench.forge(point(bench, name), "performance", mutation))


def test_two_runs_share_neither_their_readings_nor_their_turn_on_a_server(bench, tmp_path):
    def alike(f):
        f.run["place"] = {"instance": "f0915e9ed831", "number": 2}
        (f.folder / "monitor").mkdir(exist_ok=True)
        (f.folder / "monitor" / "values.zst").write_bytes(zstandard.compress(b"[0.25,[0,1],[312.5,298.0]]\n"))
        f.run["files"]["monitor/values.zst"] = {}
        f.seal()

    runs = []
    for name in ("c2", "c6"):
        alike(forger.Forgery(folder := shutil.copytree(bench.folders[name], tmp_path / name)))
        runs.append(MeasuredPoint(point(bench, name), load_run(folder), bench.honest[name].figures, []))
    said = " ".join(finding.message for finding in record_findings(Curve(bench.plan, runs, "")))
    assert "readings of power and metrics are used twice" in said
    assert "run 2 on its server, and so does concurrency" in said


def test_slots_that_stand_vacant_are_a_contradiction_unless_the_client_recorded_it(bench):
    def pause(f):
        for record in (record for record in f.records if record["index"] >= 16):
            record |= {name: record[name] + 10**12 for name in forger.TIMES if record[name] is not None}
        f.tidy()
        for worker in f.outcome["workers"]:
            worker["wall_s"] += 1000

    def pause_and_own_up(f):
        pause(f)
        f.outcome["workers"][0]["vacant_s"] += 2000

    assert "not filled at once" in " ".join(bench.forge(point(bench, "c2"), "performance", pause))
    assert "not filled at once" not in " ".join(bench.forge(point(bench, "c2"), "performance", pause_and_own_up))


@pytest.mark.parametrize("responses", [True, False])
def test_a_repacked_bundle_with_another_points_records_fails(project, responses):
    project.config["sweep"] |= {"points": [1, 4], "min_passes": 2}
    project.config |= {"bundle": {"responses": responses}, "warmup": {"requests": 0}}
    project.config["benchmark"]["accuracy"] = []
    project.run(target="unsigned")
    low, high = project.tries()
    forger.take_other_records_tidily(forgery := forger.Forgery(low, other=high))
    forgery.seal()
    assert "concurrency 1: error: Performance: 8 of 8 requests have other salts" in project.run()
    result = verdict(project.bundle)
    assert all(line.startswith("records: ") for line in result.failed)
    for words in ("other salts", "in flight at once, at concurrency 1", "used twice"):
        assert words in " ".join(result.failed)
    assert any("Not checked: salts" in line for line in result.notes) is not responses
    assert project.tries() == [low, high]
    shown = in_process("inspect", project.bundle)
    assert (shown.returncode, "other salts" in " ".join(shown.stdout.split())) == (1, True)
    compared = in_process("compare", project.bundle, "--output", project.folder / "page.html").stdout
    assert (compared.count("INVALID"), "other salts" in " ".join(compared.split())) == (2, True)


@pytest.mark.parametrize("owns_up", [True, False])
def test_answers_past_the_limit_fail_only_where_the_server_counted_fewer(project, monkeypatch, owns_up):
    begin = Completion.__init__

    def twice_the_limit(self, wire, dialect, counts, tokens, *rest):
        doubled = replace(counts, output=min(2 * counts.output, len(tokens)))
        begin(self, wire, dialect, doubled, tokens, *rest)
        self._counts = doubled if owns_up else counts

    monkeypatch.setattr(Completion, "__init__", twice_the_limit)
    project.config |= {"warmup": {"requests": 0}}
    project.config["endpoint"]["extra_body"] = {"stream_options": {"include_usage": True}}
    project.config["benchmark"]["accuracy"] = []
    project.run()
    result = verdict(project.bundle)
    assert "4 of 4 answers ran past max_tokens: 12 tokens on average, where the limit was 6" in " ".join(result.notes)
    assert ["hold 48 tokens, but the server counted 24" in line for line in result.failed] == [True] * (not owns_up)


def test_mutations_of_the_reference_clients_files_are_caught(tmp_path):
    bench = forger.Bench(ROOT / "tests" / "formats" / "1-reference" / "sut.yaml", tmp_path / "copy")
    assert bench.contradictions() == []
    assert [m.__name__ for m in forger.OF_EVENTS if not bench.forge(point(bench, "c4"), "performance", m)] == []


def test_one_machine_has_one_capture():
    captured = {"host_processor_model_name": "AMD EPYC", "operating_system": "Linux"}
    assert not list(one_machine(captured, captured))
    (said,) = one_machine(captured | {"host_processor_model_name": "Raspberry Pi 5"}, captured)
    assert "'Raspberry Pi 5' for one and 'AMD EPYC' for the other" in said
