"""The block `tune`, the tuned file, a trial's figures and the accuracy screen."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretopack.analysis.figures import Score
from paretopack.analysis.scoring.screen import Screened, why_shorter, why_wrong
from paretopack.analysis.trial import trial_figures
from paretopack.base.errors import InputError
from paretopack.config.benchmark import Target
from paretopack.config.endpoint import Server
from paretopack.config.load import load_config
from paretopack.config.slo import Slo
from paretopack.config.tune import value_at
from paretopack.config.tuned_file import as_typed, rewritten
from paretopack.config.yaml_reader import read_yaml
from paretopack.loadgen.records import Record
from paretopack.pipeline.startup import make_plan
from paretopack.plan.tuning_space import Space


def configured(project, start, tune, **blocks):
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.config |= {"server": {"start": f"serve {{port}} {start}"}, "tune": tune, **blocks}
    return project.save()


def test_layouts_values_and_exclusions_make_the_candidates(offline_project):
    tune = {
        "layouts": {"wide": {"deployment": {"tensor_parallel": 4}}, "two": {"deployment": {"tensor_parallel": 2}}},
        "vars": {"slots": [8, "2 * concurrency"]},
        "exclude": [{"layout": "two", "slots": 8}, {"layout": "wide", "concurrency": [3]}],
    }
    path = configured(offline_project, "{tensor_parallel} {slots}", tune, sweep={"points": [1, 3]})
    found = Space(make_plan(path)).problem.candidates
    assert [(c.setting.name, c.setting.accelerators, c.concurrency, c.values["slots"]) for c in found] == [
        ("wide, slots=8", 4, 1, "8"),
        ("wide, slots=2 * concurrency", 4, 1, "2"),
        ("two, slots=2 * concurrency", 2, 1, "2"),
        ("two, slots=2 * concurrency", 2, 3, "6"),
    ]


def test_an_untuned_run_takes_the_first_of_each_value(offline_project):
    path = configured(
        offline_project, "{batch} {tensor_parallel}", {"vars": {"batch": [64, 8], "tensor_parallel": [2, 4]}}
    )
    spec = make_plan(path).decisions[0].spec
    assert (spec.server.start, spec.deployment.tensor_parallel) == ("serve PORT 64 2", 2)


@pytest.mark.parametrize(
    ("tune", "said"),
    [
        ({"trial_s": 5}, "Give `vars`, `deployment` or `layouts`"),
        ({"vars": {"size": []}}, "This is empty"),
        ({"vars": {"size": "1, 2"}}, "in brackets"),
        ({"vars": {"size": [1], "szie": [1]}}, "Nothing under `server` uses {szie}"),
        ({"vars": {"size": ["{concurrency} ** 2"]}}, "follows the concurrency"),
        ({"vars": {"size": ["concurency / 2"]}}, "follows the concurrency"),
        ({"vars": {"size": [1]}, "layouts": {"a": {"vars": {"size": 2}}}}, "both `vars` and the layout a"),
        ({"vars": {"size": [1, 2]}, "exclude": {"size": [1, 2]}}, "rules out every setting"),
        ({"vars": {"size": [1, 2]}, "exclude": {"size": 3}}, "not listed"),
        ({"vars": {"size": [1, 2]}, "exclude": {"sise": 1}}, "Did you mean 'size'"),
        ({"vars": {"size": list(range(99)), "b": list(range(99))}}, "more than 2,000 settings"),
        ({"vars": {"size": [1]}, "deployment": {"nodes": [0]}}, "a whole number from 1"),
        ({"layouts": {"a": {"vars": {"size": 1}}, "b": {}}}, r"layouts.b: {size} has no value"),
        ({"vars": {"size": ["http://me:pass@host"]}}, "looks like a secret"),
    ],
)
def test_a_mistake_is_named(offline_project, tune, said):
    with pytest.raises(InputError, match=said):
        load_config(configured(offline_project, "{size}", tune))


@pytest.mark.parametrize(
    ("value", "at_five"),
    [
        ("concurrency", "5"),
        ("{concurrency}", "5"),
        ("256 * concurrency", "1280"),
        ("concurrency / 2 + 1", "4"),
        ("7", "7"),
    ],
)
def test_a_value_follows_the_concurrency(value, at_five):
    assert value_at(value, 5) == at_five


def test_each_setting_of_the_vllm_example_uses_the_whole_node():
    space = Space(make_plan(Path(__file__).parents[1] / "config" / "vllm-tune.yaml"))
    assert (len(space.combinations), {c.setting.accelerators for c in space.problem.candidates}) == (28, {8})


TYPED = """# mine
extra: {a: True, b: ~, c: 1.10, d: 'x', e: 007}   # as typed
start: >-
    one
    two
sweep:
    points: [1, 4]  # both

    # how long
    min_duration_s: 10m
"""


def test_the_tuned_file_keeps_comments_and_spelling():
    document = read_yaml(TYPED, "sut.yaml")
    sweep = document.data["sweep"] | {"points": [{"concurrency": 4, "vars": {"batch": 8}}]}
    filled = "  # both\n        - {concurrency: 4, vars: {batch: 8}}"
    assert rewritten(document, document.data | {"sweep": sweep}) == TYPED.replace(" [1, 4]  # both", filled)


@given(
    st.text(st.characters(codec="utf-8", exclude_categories=["C", "Zl", "Zp"]), max_size=8)
    | st.sampled_from(["1.10", "null", "007", "true", "1e3", "-0"])
)
def test_any_value_reaches_the_command_as_it_was_listed(value):
    document = read_yaml("server: {start: x}\n", "sut.yaml")
    written = rewritten(document, {"server": {"start": "x", "vars": {"v": as_typed(value)}}})
    assert Server.model_validate(read_yaml(written, "tuned").data["server"]).vars == {"v": value}


WORDS = SimpleNamespace(count_records=lambda rs: ([r.events for r in rs], [max(r.events - 1, 0) for r in rs]))


def in_step(slots, stop_s, ramp_s):
    """Each wave waits 1 s, and then gets 11 tokens in 1 s. The first waits `ramp_s` longer."""
    records, at_s = [], 0.0
    while at_s < stop_s:
        first_s = at_s + 1 + (0 if records else ramp_s)
        end_s = min(first_s + 1, stop_s)
        tokens = int(10 * (end_s - first_s) + 1e-6) + 1 if end_s > first_s else 0
        times = int(at_s * 1e9), 0, int(first_s * 1e9) if tokens else None, int(end_s * 1e9)
        failure = "abandoned" if first_s + 1 > stop_s else None
        for index in range(len(records), len(records) + slots):
            records.append(Record(index, 0, "", *times, "", 0, tokens, None, None, None, failure=failure))
        at_s = first_s + 1
    return records


@given(st.integers(1, 8), st.floats(4.01, 12), st.floats(0, 5))
def test_neither_the_ramp_nor_the_stop_moves_a_trials_figures(slots, lasts_s, ramp_s):
    figures = trial_figures(in_step(slots, ramp_s + lasts_s, ramp_s), WORDS, slots, Slo(ttft_s=1.5))
    assert (figures.system_tps, figures.tps_per_user) == pytest.approx((slots * 11 / 2, 10))
    assert (figures.missed, set(figures.lengths)) == (None, {11})


def test_a_trial_in_which_no_answer_ends_still_has_its_speed_and_can_miss_the_slo():
    figures = trial_figures(in_step(4, 1.5, 0), WORDS, 4, Slo(ttft_s=0.5))
    assert (figures.tps_per_user, figures.missed) == (10, "ttft_s is 1 at P99, and the limit is 0.5")


def screened(score, asked=64, size=1000, slack=0):
    return Screened([Score(dataset="d", samples=asked, score=score)], {"d": size}, {"d": slack}, [])


@pytest.mark.parametrize(
    ("one", "target", "is_wrong"),
    [
        (screened(0.5), 0.8, True),
        (screened(0.75), 0.8, False),  # one standard error of 64 questions is 0.05
        (screened(0.75, size=64), 0.8, True),  # all were asked, so the run itself would fail
        (screened(0.75, size=64, slack=0.1), 0.8, False),
        (screened(0.5, slack=1), 0.8, True),  # by the other setting
        (screened(0.5), None, True),
        (screened(0.72), None, False),
    ],
)
def test_the_screen_rejects_what_chance_cannot_explain(one, target, is_wrong):
    wanted = [Target(datasets=["d"], min=target)] if target else []
    assert bool(why_wrong(one, [screened(0.8)], wanted)) == is_wrong


def test_lengths_that_only_scatter_are_not_shortened():
    usual = [900, 100, 700, 200, 1500, 300]
    assert why_shorter([150, 800, 300, 600, 200, 700], usual) is None
    assert "to 50 tokens from 100" in why_shorter([50] * 4, [100] * 4)
