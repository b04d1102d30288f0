"""How often `diff` raises a false alarm, and how often it finds a regression, on seeded models of noisy runs.

    python benchmarks/verdicts.py [--trials 1000]

No server runs. The figures come from the models below, and the statistics are those that `diff` uses.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from paretopack.audit.diff import statistics
from paretopack.audit.diff.batches import MOST_BATCHES
from paretopack.audit.diff.figures import INTERACTIVITY, THROUGHPUT, TTFT, Unseen
from paretopack.audit.diff.statistics import Change, Verdict

FIGURES = (THROUGHPUT, INTERACTIVITY, TTFT)
STEPS = 160  # of a run's series
MARGIN = 0.05


@dataclass(frozen=True)
class Model:
    """Each size is a standard deviation of a figure's logarithm. TTFT's are twice as large."""

    points: int = 7
    repeats: int = 3
    run: float = 0.02  # from one run to the next
    step: float = 0.02  # within a run
    alike: float = 0.5  # the correlation of one step with the next
    drift: float = 0.0  # within a run, from end to end
    start: float = 0.0  # shared by all the runs of one round
    wander: float = 0.0  # a slow change over the session, with a correlation of 0.9 from run to run
    day: float = 0.0  # shared by all the runs of one result, so that no repeat shows it
    uneven: bool = False  # one point varies five times as much
    heavy: bool = False  # Student's t with 3 degrees of freedom, in place of the normal


MODELS = {
    "Runs vary by 2%": Model(),
    "One point only": Model(points=1),
    "Runs vary by 5%": Model(run=0.05),
    "Autocorrelation of 0.95, and 5% drift in a run": Model(step=0.05, alike=0.95, drift=0.05),
    "Each round shifts by 2%": Model(run=0.01, start=0.02),
    "The session wanders by 2%": Model(run=0.01, wander=0.02),
    "One point varies by 10%": Model(uneven=True),
    "Heavy tails": Model(heavy=True),
    "Each result shifts by 1%": Model(day=0.01),
    "Each result shifts by 3%": Model(day=0.03),
}


def correlated(draw: np.random.Generator, alike: float, shape: tuple[int, ...]) -> np.ndarray:
    """Of variance 1 from its first step, along the last axis."""
    shocks = draw.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - alike**2)
    return np.asarray(lfilter([1], [1, -alike], shocks))


def measured(model: Model, draw: np.random.Generator) -> np.ndarray:
    """By figure, round, point and step. Higher is better in each, as yet."""
    shape = (len(FIGURES), model.repeats, model.points)
    own = model.run * (draw.standard_t(3, shape) / np.sqrt(3) if model.heavy else draw.normal(size=shape))
    own[..., -1] *= 5 if model.uneven else 1
    shared = model.start * draw.normal(size=(model.repeats, 1)) + model.day * draw.normal()
    shared = shared + model.wander * correlated(draw, 0.9, (model.repeats * model.points,)).reshape(shape[1:])
    within = model.step * correlated(draw, model.alike, (*shape, STEPS))
    within += model.drift * draw.normal(size=(*shape, 1)) * np.linspace(-0.5, 0.5, STEPS)
    return np.asarray(np.exp(((own + shared)[..., None] + within) * np.array([1, 1, -2])[:, None, None, None]))


def changes(a: np.ndarray, b: np.ndarray, unseen: Unseen) -> list[Change]:
    """Of one figure."""
    if len(a) > 1:
        return statistics.between_runs(list(zip(a.mean(axis=-1).T, b.mean(axis=-1).T, strict=True)), unseen.session)
    found = []
    for pair in zip(a[0], b[0], strict=True):
        first, second = (statistics.within_run(run.reshape(MOST_BATCHES, -1).mean(axis=1)) for run in pair)
        found.append(statistics.single_runs(pair[0].mean(), pair[1].mean(), first + second, unseen.run_to_run))
    return found


def verdict(a: np.ndarray, b: np.ndarray) -> Verdict:
    count = len(FIGURES) * a.shape[2]
    return statistics.overall(
        [
            statistics.judge(change, figure.higher_is_better, MARGIN, count)
            for figure, ours, theirs in zip(FIGURES, a, b, strict=True)
            for change in changes(ours, theirs, figure.unseen)
        ]
    )


def shares(model: Model, trials: int) -> list[float]:
    draw, counts = np.random.default_rng(18), Counter[str]()
    for _ in range(trials):
        a, b = measured(model, draw), measured(model, draw)
        everywhere, once = b.copy(), b.copy()
        everywhere[0] *= 0.9
        once[0, :, 0] *= 0.9
        unchanged, all_slower, one_slower = (verdict(a, one) for one in (b, everywhere, once))
        counts.update(
            alarm=unchanged in (Verdict.BETTER, Verdict.WORSE),
            same=unchanged is Verdict.SAME,
            everywhere=all_slower is Verdict.WORSE,
            once=one_slower is Verdict.WORSE,
            missed=one_slower is Verdict.SAME,
        )
    return [counts[name] / trials for name in ("alarm", "same", "everywhere", "once", "missed")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    models = {**MODELS, "Runs vary by 0.5%": Model(run=0.005), "Runs vary by 2%, 20 repeats": Model(repeats=20)}
    models |= {f"{name}, one run": replace(MODELS[name], repeats=1) for name in list(MODELS)[:4]}
    print("| Model | False alarms | `same` | Found at all points | Found at one point | That called `same` |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, model in models.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares(model, trials))} |", flush=True)


if __name__ == "__main__":
    main()
