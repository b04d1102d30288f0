"""The report of a search for settings."""

import numpy as np

from paretopack.plan.tuning.area import dominated
from paretopack.plan.tuning.problem import Outcome
from paretopack.report import html, tuning_tables
from paretopack.submission.tuning import TunedPoint, TuningRecord, TuningTrial


def render(record: TuningRecord, name: str) -> bytes:
    settings = tuning_tables.settings_of(record)
    wrong = {
        one.setting for one in (*record.trials, *record.screens) if one.outcome in (Outcome.WRONG, Outcome.SHORTENED)
    }
    measured = [trial for trial in record.trials if trial.system_tps and trial.tps_per_user]
    sound = [trial for trial in measured if trial.outcome == Outcome.OK and trial.setting not in wrong]

    def mark(one: TunedPoint | TuningTrial) -> dict[str, float]:
        x, y = one.tps_per_user or 0, (one.system_tps or 0) / one.accelerators
        return {"setting": settings.index(one.setting), "concurrency": one.concurrency, "x": x, "y": y}

    beaten = dominated(*(np.array([mark(trial)[axis] for trial in sound]) for axis in "xy"))
    data = {
        "settings": [{"name": setting, "wrong": setting in wrong} for setting in settings],
        "trials": [{**mark(trial), "outcome": trial.outcome, "sound": trial in sound} for trial in measured],
        "frontier": [mark(trial) for trial, is_beaten in zip(sound, beaten, strict=True) if not is_beaten],
        "points": [mark(point) for point in record.points],
        "per_accelerator": tuning_tables.is_per_accelerator(record),
        "simulated": record.simulated,
    }
    makers = (tuning_tables.curve, tuning_tables.variables, tuning_tables.rejections, tuning_tables.screens)
    return html.render_with_charts(
        "tuning",
        ("text", "plot", "tuning"),
        data,
        name=name,
        record=record,
        in_short=tuning_tables.in_short(record),
        settings=settings,
        tables=[make(record) for make in (*makers, tuning_tables.trials)],
        text_columns=tuning_tables.TEXT_COLUMNS,
    )
