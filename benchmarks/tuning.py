"""Plays the tuner's strategy on a table of measured grids, beside random search and Optuna's multi-objective sampler.

python benchmarks/tuning.py TABLE.csv [--json]

A row has a group, a setting, accelerators, concurrency, output_tokens, ttft_ms and tpot_ms. Every other column is part
of the setting. A strategy gets a quarter of a group's rows, and sees a row's timings only once it has tried it.
"""

import argparse
import csv
import importlib.util
import json
import random
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paretopack.plan.tuning.area import area
from paretopack.plan.tuning.problem import Budget, Candidate, Problem, Result, Setting
from paretopack.plan.tuning.search import next_steps

NOT_SETTINGS = ("group", "accelerators", "concurrency", "output_tokens", "ttft_ms", "tpot_ms")


@dataclass(frozen=True)
class Row:
    number: int
    candidate: Candidate
    interactivity: float
    system_tps: float


def read(path: Path) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    with path.open(newline="", encoding="utf-8-sig") as file:
        for number, cells in enumerate(csv.DictReader(file)):
            values = {name: value for name, value in cells.items() if name not in NOT_SETTINGS}
            try:
                accelerators, level, tokens, ttft_ms, tpot_ms = (float(cells[name]) for name in NOT_SETTINGS[1:])
                candidate = Candidate(Setting(f"{values} on {accelerators}", values, int(accelerators)), int(level))
                system_tps = level * tokens / (ttft_ms + tpot_ms * (tokens - 1)) * 1000
                groups[cells["group"]].append(Row(number, candidate, 1000 / tpot_ms, system_tps))
            except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
                sys.exit(f"{path}, line {number + 2}: each row needs {', '.join(NOT_SETTINGS)} ({error!r}).")
    return groups or sys.exit(f"{path} has no rows.")


def area_of(rows: list[Row]) -> float:
    per_accelerator = [row.system_tps / row.candidate.setting.accelerators for row in rows]
    return float(area(np.array([row.interactivity for row in rows]), np.array(per_accelerator)))


def paretopack(rows: list[Row], trials: int) -> list[Row]:
    """A table has no starts, no screens and no noise, and its score asks for no legal curve."""
    hidden = {row.candidate: row for row in reversed(rows)}
    candidates = tuple(dict.fromkeys(row.candidate for row in rows))
    problem = Problem(candidates, Budget(trials), start_s=0, screens=False, noise=0, legal=False)
    history: list[Result] = []
    while steps := next_steps(problem, history):
        row = hidden[steps[0].candidate]
        history.append(Result(steps[0], interactivity=row.interactivity, system_tps=row.system_tps))
    return [hidden[result.candidate] for result in history]


def at_random(rows: list[Row], trials: int, seed: int) -> list[Row]:
    return random.Random(seed).sample(rows, trials)


def optuna_tpe(rows: list[Row], trials: int, seed: int) -> list[Row]:
    """It names a setting and a concurrency, and gets the nearest untried row, so that a hole costs it nothing."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(trials // 3, 3))
    study = optuna.create_study(directions=["maximize", "maximize"], sampler=sampler)
    names = list(dict.fromkeys(row.candidate.setting.name for row in rows))
    levels = sorted({row.candidate.concurrency for row in rows})
    space = {
        "setting": optuna.distributions.CategoricalDistribution(names),
        "level": optuna.distributions.IntDistribution(0, len(levels) - 1),
    }
    tried: list[Row] = []
    for _ in range(trials):
        asked = study.ask(space)
        name, level = asked.params["setting"], asked.params["level"]
        study.tell(asked, state=optuna.trial.TrialState.FAIL)
        row = min(
            (row for row in rows if row not in tried),
            key=lambda r: (r.candidate.setting.name != name, abs(levels.index(r.candidate.concurrency) - level)),
        )
        tried.append(row)
        params = {"setting": row.candidate.setting.name, "level": levels.index(row.candidate.concurrency)}
        values = [row.interactivity, row.system_tps / row.candidate.setting.accelerators]
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, values=values))
    return tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--seeds", type=int, default=3, help="for Optuna; random search gets 20 times as many")
    options = parser.parse_args()
    others = {"random": (at_random, 20 * options.seeds), "optuna": (optuna_tpe, options.seeds)}
    if not importlib.util.find_spec("optuna"):
        print("Optuna is not installed, so it is left out. `make install` brings it.", file=sys.stderr)
        del others["optuna"]
    tried, own, shares = {}, {}, defaultdict(list)
    for group, rows in read(options.table).items():
        trials, whole = min(max(round(len(rows) / 4), 7), len(rows)), area_of(rows)
        chosen = paretopack(rows, trials)
        tried[group], own[group] = [row.number for row in chosen], area_of(chosen) / whole
        shares["paretopack"].append(own[group])
        for name, (play, seeds) in others.items():
            shares[name] += [area_of(play(rows, trials, seed)) / whole for seed in range(seeds)]
    figures = {
        name: {"median": statistics.median(values), "p10": float(np.percentile(values, 10))}
        for name, values in shares.items()
        if values
    }
    if options.json:
        print(json.dumps({"tried": tried, "shares": own, "strategies": figures}))
        return
    for group, share in own.items():
        print(f"{share:.3f} in {len(tried[group]):2} trials  {group}")
    for name, figure in figures.items():
        print(f"{name:10}  median share {figure['median']:.3f}, tenth percentile {figure['p10']:.3f}")


if __name__ == "__main__":
    main()
