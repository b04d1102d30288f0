"""The search and the choice, on made-up servers whose true figures are known."""

import itertools
import random
from dataclasses import replace

import pytest
from submission_checker.models import regions as official

from paretopack.pipeline.tuning.shortening import with_shortening
from paretopack.plan.tuning.choice import choose
from paretopack.plan.tuning.effects import effects
from paretopack.plan.tuning.problem import Budget, Candidate, Outcome, Problem, Result, Setting, Step
from paretopack.plan.tuning.search import cut_short_if, next_steps, shortfall

LEVELS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
SETTINGS = [Setting(f"{tp} {kind}", {"tp": str(tp), "kind": kind}, tp) for tp in (1, 2, 4) for kind in ("a", "b")]


def problem_of(settings=SETTINGS, levels=LEVELS, **fields):
    return Problem(tuple(itertools.starmap(Candidate, itertools.product(settings, levels))), **fields)


def serve(step, faster=1.0):
    if step.is_screen:
        return Result(step)
    level, setting = step.candidate.concurrency, step.candidate.setting
    speed = faster * 1000 / (3 + (8 + level / 3) / setting.accelerators) * (1 / 1.4 if "b" in setting.name else 1)
    return Result(step, interactivity=speed, system_tps=speed * level, answer_tokens=100)


def play(problem, server=serve, **width):
    history, live = [], set()
    while steps := next_steps(problem, history, live=live, **width):
        for step in steps:
            start_s = None if step.candidate.instance in live else 300
            history.append(replace(server(step), start_s=start_s, seconds=(start_s or 0) + 60))
            live.add(step.candidate.instance)
        live = {step.candidate.instance for step in steps} - {r.candidate.instance for r in history[-1:] if r.broke}
        assert len(history) < 200
    return history, choose(problem, history)


def is_legal(levels):
    if len(set(levels)) != len(levels) or len(levels) < 7 or max(levels) <= 32 or min(levels) > 32:
        return False
    regions = official.compute_regions(c_max=max(levels), c_min=min(levels))
    spans = (regions.low_concurrency, regions.med_concurrency, regions.high_concurrency)
    return all(any(span.start <= level <= span.end for level in levels) for span in spans)


def pairs(points):
    return sorted(((p.interactivity, p.tps_per_accelerator) for p in points), reverse=True)


def is_a_staircase(steps):
    return all(a[0] > b[0] and a[1] < b[1] for a, b in itertools.pairwise(steps))


def levels_of(choice):
    return [point.candidate.concurrency for point in choice.points]


@pytest.mark.parametrize("seed", range(4))
def test_the_choice_is_the_largest_of_all_legal_curves_without_a_dominated_point(seed):
    dice, problem = random.Random(seed), problem_of(SETTINGS[::4], LEVELS[1:], budget=Budget(), screens=False)
    history = [serve(Step(candidate), dice.uniform(0.93, 1.07)) for candidate in problem.candidates]
    largest = 0
    for picked in itertools.product(*([None, *history[n::8]] for n in range(8))):
        rows = [row for row in picked if row]
        steps = sorted(((r.interactivity, r.system_tps / r.candidate.setting.accelerators) for r in rows), reverse=True)
        if is_a_staircase(steps) and is_legal([row.candidate.concurrency for row in rows]):
            largest = max(largest, sum(x * (y - low) for (_, low), (x, y) in itertools.pairwise([(0, 0), *steps])))
    choice = choose(problem, history)
    assert is_legal(levels_of(choice))
    assert is_a_staircase(pairs(choice.points))
    assert choice.area == pytest.approx(largest, rel=0.002)


@pytest.mark.parametrize(
    "budget",
    [
        Budget(trials=7),
        Budget(node_hours=0.25),
        *(pytest.param(budget, marks=pytest.mark.heavy) for budget in (Budget(trials=14), Budget(hours=0.6))),
    ],
)
def test_a_small_budget_is_kept_and_still_gives_a_legal_screened_curve(budget):
    history, choice = play(problem_of(budget=budget, screen_s=60))
    assert not choice.gaps
    assert is_legal(levels_of(choice))
    assert sum(not r.step.is_screen for r in history) <= (budget.trials or 99)
    assert sum(r.seconds for r in history) <= (budget.hours or budget.node_hours or 99) * 3600
    assert {p.candidate.setting for p in choice.points} <= {r.candidate.setting for r in history if r.step.is_screen}


def test_listed_points_are_kept_when_settings_run_side_by_side():
    problem = problem_of(budget=Budget(12), points=(4, 32, 128))
    assert len({step.candidate.instance for step in next_steps(problem, [], servers=3, loads=2)}) == 3
    assert levels_of(play(problem, servers=3, loads=2)[1]) == [4, 32, 128]


def test_wrong_and_broken_settings_are_learnt_from_and_explained():
    def server(step):
        setting = step.candidate.setting
        if setting.accelerators == 1:
            return Result(step, Outcome.OUT_OF_MEMORY, at_start=True, detail="CUDA out of memory")
        if "b" in setting.name:
            return Result(step, Outcome.WRONG) if step.is_screen else serve(step, 2)
        return serve(step)

    history, choice = play(problem_of(budget=Budget(16)), server)
    assert is_legal(levels_of(choice))
    assert {point.candidate.setting.name for point in choice.points} <= {"2 a", "4 a"}
    assert sum(result.broke for result in history) <= 2
    assert any("CUDA out of memory" in reason for reason in choice.rejected.values())
    assert any("failed the accuracy screen" in reason for reason in choice.rejected.values())


def test_a_lucky_first_trial_picks_no_winner():
    def server(step):
        return serve(step, 1 if step.candidate.setting.name == "good" else 0.98 if step.repeat else 1.03)

    _, choice = play(problem_of([Setting("lucky"), Setting("good")], [8], budget=Budget(8), points=(8,)), server)
    assert [point.candidate.setting.name for point in choice.points] == ["good"]


def test_shortened_answers_gain_nothing():
    problem = problem_of([Setting("short"), Setting("full")], budget=Budget(), screens=False)
    history = [replace(serve(Step(c), 1.2), answer_tokens=50) for c in problem.candidates[:9]]
    choice = choose(problem, history + [serve(Step(c)) for c in problem.candidates[9:]])
    assert "50% shorter" in choice.rejected["short"]


def test_of_equal_curves_the_one_on_fewer_nodes_is_chosen():
    problem = problem_of([Setting("two", nodes=2), Setting("one")], budget=Budget(), screens=False)
    assert list(choose(problem, [serve(Step(candidate)) for candidate in problem.candidates]).rejected) == ["two"]


def test_only_a_screened_point_cuts_a_trial_short():
    problem = problem_of(SETTINGS[:2], [8], budget=Budget())
    slow, fast = problem.candidates
    history = [Result(Step(fast), interactivity=100, system_tps=800)]
    assert not cut_short_if(problem, history, slow)(50, 400)
    history.append(Result(Step(fast, is_screen=True)))
    assert cut_short_if(problem, history, slow)(50, 400)
    assert not cut_short_if(problem, history, slow)(90, 720)


def test_a_point_at_another_concurrency_cuts_a_trial_short_only_once_the_curve_is_whole():
    problem = problem_of(SETTINGS[:2], budget=Budget(), screens=False)
    history = [serve(Step(candidate)) for candidate in problem.candidates[:9] if candidate.concurrency != 4]
    slow = Candidate(SETTINGS[1], 4)
    assert cut_short_if(problem, history, slow)(20, 80)
    assert not cut_short_if(problem, history[:5], slow)(20, 80)


def test_a_trial_that_a_wrong_setting_cut_short_is_made_again():
    problem = problem_of(SETTINGS[:2], [8], budget=Budget(9), points=(8,), screens=False)
    fast, slow = (serve(Step(candidate)) for candidate in problem.candidates)
    cut = replace(slow, outcome=Outcome.CUT_SHORT)
    assert next_steps(problem, [fast, cut]) == []
    assert next_steps(problem, [replace(fast, outcome=Outcome.SHORTENED), cut]) == [Step(slow.candidate, repeat=1)]


def test_the_baseline_is_screened_and_tried_first_and_the_next_setting_once_it_has_failed():
    problem = problem_of([Setting(name) for name in "abc"], [8], budget=Budget(9), points=(8,), baseline="b")
    a, b, _ = problem.candidates
    assert next_steps(problem, []) == [Step(b, is_screen=True)]
    assert next_steps(problem, [Result(Step(b, True))]) == [Step(b)]
    assert next_steps(problem, [Result(Step(b, True), Outcome.WRONG)]) == [Step(a, is_screen=True)]


def test_after_a_failed_screen_the_next_best_is_screened_though_no_trial_is_left():
    problem = problem_of(SETTINGS[:2], [8], budget=Budget(1), points=(8,))
    fast, slow = problem.candidates
    history = [serve(Step(fast)), serve(Step(slow)), Result(Step(fast, True), Outcome.WRONG)]
    assert next_steps(problem, history) == [Step(slow, is_screen=True)]


def test_a_setting_that_is_no_longer_listed_wins_nothing_and_costs_no_trial():
    gone = [serve(Step(Candidate(Setting("gone"), 8), is_screen), 5) for is_screen in (False, True)]
    problem = problem_of(SETTINGS[:1], [8], budget=Budget(1), points=(8,), baseline="gone")
    assert choose(problem, gone).points == ()
    assert next_steps(problem, gone) == [screen := Step(problem.candidates[0], is_screen=True)]
    assert next_steps(problem, [*gone, Result(screen)]) == [Step(problem.candidates[0])]


@pytest.mark.parametrize("fault", [{"outcome": Outcome.OUT_OF_MEMORY}, {"interactivity": 5, "system_tps": 100}])
def test_the_curve_ends_lower_and_says_so_where_the_top_breaks_or_is_dominated(fault):
    problem = problem_of(SETTINGS[:1], budget=Budget(), c_max=256, screens=False)
    *history, top = (serve(Step(candidate)) for candidate in problem.candidates)
    choice = choose(problem, [*history, replace(top, **fault)])
    assert (levels_of(choice)[-1], is_legal(levels_of(choice)), choice.gaps) == (128, True, ())
    assert "ends at concurrency 128" in choice.warnings[0]


def test_where_some_point_must_be_dominated_the_best_ones_are_still_chosen():
    problem = problem_of([Setting("poor"), Setting("flat")], [1, 2, 4, 8], budget=Budget(), points=(1, 2, 4, 8))
    stairs = [Result(Step(c), interactivity=9 - n, system_tps=1 + n) for n, c in enumerate(problem.candidates[:3])]
    flat = [Result(Step(c), interactivity=90 - n, system_tps=90 - n) for n, c in enumerate(problem.candidates[4:])]
    choice = choose(replace(problem, screens=False), stairs + flat)
    assert (choice.area, list(choice.rejected)) == (90 * 90, ["poor"])
    assert "dominated at concurrency 2, 4, 8" in choice.warnings[0]


@pytest.mark.parametrize("order", ["full short", "short full", "full short rambling same"])
def test_shortened_answers_are_rejected_without_accuracy_data_however_fast(order):
    problem = problem_of([Setting(name) for name in order.split()], [8], budget=Budget(), points=(8,), screens=False)
    results = [serve(Step(c), {"short": 9, "full": 1.1}.get(c.setting.name, 1)) for c in problem.candidates]
    lengths = [[{"short": 30, "rambling": 300}.get(name, 100) + n for n in range(9)] for name in order.split()]
    choice = choose(problem, with_shortening(results, lengths, order.split()[0]))
    assert choice.points[0].candidate.setting.name == "full"
    assert choice.rejected["short"].startswith("It shortened its answers: to 34 tokens from 104")


def test_a_variable_s_effect_is_that_of_settings_which_differ_in_nothing_else():
    problem = problem_of(budget=Budget(), screens=False)
    tried = [c for c in problem.candidates if c.setting.name in ("1 a", "1 b", "4 b") and c.concurrency in (1, 2)]
    history, values = [serve(Step(c)) for c in tried], {setting.name: setting.values for setting in SETTINGS}
    found = {(e.variable, e.value): e for e in effects(problem, history, choose(problem, history), values)}
    assert (found["kind", "b"].against, found["kind", "b"].pairs, found["kind", "b"].trials) == ("a", 2, 4)
    assert found["kind", "b"].tps_change == pytest.approx(1 / 1.4 - 1)
    assert found["tp", "4"].tps_per_user_change == pytest.approx(11.5 / 5.125 - 1, rel=0.01)
    assert (found["tp", "2"].tps_change, found["tp", "2"].area_share) == (None, None)


def test_an_effect_is_not_interpolated_across_a_wide_gap():
    problem, tried = problem_of(budget=Budget(), screens=False), {"1 a": (2, 4, 8, 64), "1 b": (1, 32, 64)}
    history = [serve(Step(c)) for c in problem.candidates if c.concurrency in tried.get(c.setting.name, ())]
    found = effects(problem, history, choose(problem, history), {one.name: one.values for one in SETTINGS})
    assert [(one.pairs, one.tps_change) for one in found if one.value == "b"] == [(1, pytest.approx(1 / 1.4 - 1))]


def test_it_says_when_no_legal_curve_can_come():
    assert "at least 7 trials" in shortfall(problem_of(budget=Budget(6)))
    assert "no legal curve" in shortfall(problem_of(levels=LEVELS[:6], budget=Budget(30)))
    assert shortfall(problem_of(budget=Budget(7))) is None
    history, choice = play(problem_of(budget=Budget(30)), lambda step: Result(step, Outcome.NEVER_READY, at_start=True))
    assert len(history) == len(SETTINGS)
    assert "No trial gave a point" in choice.gaps[0]
