"""`submission.extends`: a later submission, on another machine, from the earlier bundle alone."""

import json
import shutil
from unittest import mock

import pytest
import yaml
from support.bundles import edit, forged, unpacked, verdict, with_key
from support.endpoint import Endpoint
from support.project import ACCURACY, PERFORMANCE, SAMPLES, Project, in_process, write_jsonl

from paretopack.base import files
from paretopack.pipeline.startup import make_plan
from paretopack.plan.proposals import propose

pytestmark = pytest.mark.xdist_group("extends")
SYSTEM = {"id": "rack-1", "framework": "server 1.0"}
LEVELS = [2, 3, 4, 8, 16, 32, 40]


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    with Endpoint() as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("earlier") / "project", endpoint.url))
        project.config |= {"system": SYSTEM, "sweep": {"points": LEVELS, "min_duration_s": 0.05}}
        project.run()
    return project


@pytest.fixture
def later(earlier, project):
    for path in [*earlier.latest.glob("bundle.*"), *earlier.folder.glob("key*")]:
        shutil.copy(path, project.folder)
    project.config |= {
        "submission": {"signing_key": "key", "extends": "bundle.tar.gz"},
        "system": dict(SYSTEM),
        "sweep": {"points": list(LEVELS), "min_duration_s": 0.05},
    }
    return project


def test_only_what_is_new_is_measured_and_the_lineage_says_what_changed(earlier, later, endpoint, tmp_path):
    later.config["sweep"]["points"] = [2, 4, 8, 12, 16, {"concurrency": 32, "attempt": 2}, 40]
    later.config["system"]["framework"] = "server 2.0"
    assert [level for level, point in later.plan().items() if not point["measured"]] == [12, 32]
    output = later.run()
    assert "withdraws the earlier bundle's points at 3" in output
    points = {point["concurrency"]: point for point in later.summary()["points"]}
    assert len(endpoint.prompts(PERFORMANCE)) == sum(points[level]["requests"]["issued"] for level in (12, 32))

    before, after = earlier.bundled(), later.bundled()
    kept = [name for name in before if name.startswith(tuple(f"runs/c{level}-" for level in (2, 4, 8, 16, 40)))]
    assert kept
    assert all(after[name] == before[name] for name in kept)
    assert [name for name in after if name.startswith("submission/") and b"server 1.0" in after[name]]
    assert [name for name in after if name.startswith("submission/") and b"server 2.0" in after[name]]
    assert b"extends" not in after["workflow/sut.yaml"]

    result = verdict(later.bundle, later.folder / "key.pub", [earlier.bundle])
    assert (result.failed, result.not_checked) == ([], [])
    (step,) = result.lineage
    assert step["sha256"] == files.sha256_file(earlier.bundle)
    assert (step["added"], step["replaced"], step["withdrawn"]) == ([12], [32], [3])
    assert "added 12; replaced 32; withdrawn 3" in in_process("verify", later.bundle).stdout

    hidden = edit("manifest.json", "lineage.0.runs", lambda runs: {c: run for c, run in runs.items() if c != "3"})
    bundle = forged(later.bundle, later.folder / "key", tmp_path, hidden)
    assert "held other runs" in verdict(bundle, later.folder / "key.pub", [earlier.bundle]).failed[0]


def test_plan_says_what_a_new_highest_point_costs(earlier, later, endpoint):
    had_answers = [point["concurrency"] for point in earlier.summary()["points"] if point["accuracy"]]
    later.config["sweep"]["points"].append(1024)
    plan = later.plan()
    carriers = {level: point["measured"] for level, point in plan.items() if point["accuracy"]}
    assert len({plan[level]["region"] for level in carriers}) == 4
    assert {level for level, kept in carriers.items() if kept} <= set(had_answers)
    assert sum(carriers.values()) == len({plan[level]["region"] for level in had_answers})
    assert not endpoint.prompts(ACCURACY)


def test_plan_proposes_points_between_those_that_are_measured(later):
    def saturating(name):
        """A run whose rate is set here, and not by this machine."""
        level = int(name[1:].partition("-")[0])
        return mock.Mock(performance=mock.Mock(outcome=mock.Mock(succeeded=level, duration_s=1 + level / 8)))

    def at_set_rates(plan):
        return propose(mock.Mock(having=plan.having, levels=plan.levels, store=mock.Mock(load=saturating)))

    with mock.patch("paretopack.cli.plan.propose", at_set_rates):
        proposed = json.loads(in_process("plan", later.save(), "--json").stdout)["proposed_points"]
    # The geometric means of the three widest steps: 4 to 8, 8 to 16 and 16 to 32.
    assert sorted(point["concurrency"] for point in proposed) == [6, 11, 23]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda project: project.config["benchmark"].update(seeds={"model_seed": 5}), "seeds"),
        (lambda project: project.config["endpoint"].update(model="other"), "the model, which was 'simulated-model'"),
        (lambda project: write_jsonl(project.folder / "prompts.jsonl", [{"prompt": "x"}] * SAMPLES), "prompts"),
        (lambda project: project.config["benchmark"].update(accuracy=[]), "the accuracy questions of sums"),
        (lambda project: (project.folder / "bundle.tar.gz.sig").unlink(), "does not verify"),
    ],
)
@pytest.mark.heavy
def test_another_benchmark_or_an_unverified_bundle_is_refused(later, change, words):
    change(later)
    result = in_process("plan", later.save())
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_anothers_bundle_needs_its_signer_named(later):
    (later.folder / "key.pub").rename(later.folder / "theirs.pub")
    (later.folder / "key").unlink()
    with_key(later)
    assert "submission.extends_signer" in in_process("plan", later.save()).stderr
    later.config["submission"]["extends_signer"] = "theirs.pub"
    assert all(point["measured"] for point in later.plan().values())


def test_the_bundles_own_config_is_a_start_and_a_point_measured_again_is_no_replay(earlier, endpoint, tmp_path):
    workflow = unpacked(earlier.bundle, tmp_path / "unpacked") / "workflow"
    config = yaml.safe_load((workflow / "sut.yaml").read_text())
    config["endpoint"]["url"] = endpoint.url
    config["submission"] = {"extends": str(earlier.bundle), "extends_signer": str(earlier.folder / "key.pub")}
    config["sweep"]["points"][0]["attempt"] = 2
    (workflow / "sut.yaml").write_text(yaml.safe_dump(config))
    specs = [point.spec for point in make_plan(workflow / "sut.yaml").to_measure]
    assert [(spec.concurrency, spec.replay) for spec in specs] == [(2, None)]
