"""The tables of a search for settings, which the terminal and the report share."""

from collections import defaultdict
from dataclasses import dataclass

from paretopack.base import text
from paretopack.plan.tuning.choice import NOT_TRIED
from paretopack.plan.tuning.problem import Outcome
from paretopack.report import terminal
from paretopack.report.table import figure
from paretopack.submission.tuning import TunedPoint, TuningRecord, TuningTrial

_MOST_NAMED = 5  # of the settings that were not tried


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""


TEXT_COLUMNS = ("Setting", "Result", "Variable", "Value", "Against", "Why")


def settings_of(record: TuningRecord) -> list[str]:
    """Those that were tried, and first those on the curve. A setting's place here gives its colour."""
    listed: list[TunedPoint | TuningTrial] = [*record.points, *record.trials, *record.screens]
    return list(dict.fromkeys(one.setting for one in listed))


def in_short(record: TuningRecord) -> str:
    return (
        f"Tried {len(settings_of(record)):,} of {text.count(record.settings, 'setting')}. "
        f"{text.count(len(record.trials), 'trial')}, {text.count(len(record.screens), 'accuracy screen')} and "
        f"{text.count(record.starts, 'start')} took {text.duration(record.hours * 3600)}."
    )


def trials(record: TuningRecord) -> Table:
    chosen = {(point.setting, point.concurrency) for point in record.points}
    rows, settings = [], settings_of(record)
    wrong = {one.setting: one.outcome for one in record.screens if one.outcome in (Outcome.WRONG, Outcome.SHORTENED)}
    for one in sorted(record.trials, key=lambda one: (settings.index(one.setting), one.concurrency)):
        result = "on the curve" if (one.setting, one.concurrency) in chosen and one.outcome == "ok" else one.outcome
        result = wrong.get(one.setting, result) if result == "ok" else result
        rows.append([one.setting, f"{one.concurrency:,}", *_figures(record, one), result])
    return Table("Every trial", ["Setting", "Concurrency", *_figure_columns(record), "Result"], rows)


def screens(record: TuningRecord) -> Table:
    rows = [
        [one.setting, f"{one.concurrency:,}", "-" if one.score is None else f"{one.score:.3g}", one.outcome]
        for one in record.screens
    ]
    return Table("Accuracy screens", ["Setting", "Concurrency", "Score", "Result"], rows)


def variables(record: TuningRecord) -> Table:
    rows = [
        [
            one.variable,
            one.value,
            *(f"{number:,}" for number in (one.trials, one.failed, one.points)),
            "-" if one.area_share is None else f"{one.area_share:.0%}",
            f"{one.against} ({text.count(one.pairs, 'load')})" if one.pairs else "-",
            *("-" if change is None else f"{change:+.0%}" for change in (one.tps_change, one.tps_per_user_change)),
        ]
        for one in record.variables
    ]
    columns = ["Variable", "Value", "Trials", "Failed", "Points", "Area", "Against"]
    return Table(
        "What each variable did",
        [*columns, "Per accelerator" if is_per_accelerator(record) else "Tokens/s", "Per user"],
        rows,
        "Area is the share of the frontier that the value's trials reach alone. A change is the median between "
        "settings that differ in nothing else, at equal loads. A load may be interpolated between two that differ by "
        "a factor of two at most. Settings with wrong or shortened answers are left out.",
    )


def rejections(record: TuningRecord) -> Table:
    names = defaultdict(list)
    for name, why in record.rejected.items():
        names[why].append(name)
    untried = names.pop(NOT_TRIED, [])
    rows = [[name, why] for why, alike in names.items() for name in alike]
    if len(untried) > _MOST_NAMED:
        rows.append([f"{len(untried):,} others", "They were not tried: others promised more within the budget."])
    else:
        rows += [[name, NOT_TRIED] for name in untried]
    return Table("Why a setting has no point", ["Setting", "Why"], rows)


def curve(record: TuningRecord) -> Table:
    rows = [[f"{p.concurrency:,}", p.setting, *_figures(record, p), f"{p.trials:,}"] for p in record.points]
    return Table(
        "The curve that the trials promise", ["Concurrency", "Setting", *_figure_columns(record), "Trials"], rows
    )


def is_per_accelerator(record: TuningRecord) -> bool:
    return any(trial.accelerators > 1 for trial in record.trials)


def _figure_columns(record: TuningRecord) -> list[str]:
    return ["Tokens/s", "Per accelerator", "Per user"] if is_per_accelerator(record) else ["Tokens/s", "Per user"]


def _figures(record: TuningRecord, one: TunedPoint | TuningTrial) -> list[str]:
    each = [one.system_tps and one.system_tps / one.accelerators] if is_per_accelerator(record) else []
    return [figure(value) for value in (one.system_tps, *each, one.tps_per_user)]


def show(record: TuningRecord) -> None:
    """The curve comes last, where the eye rests."""
    mark, settings = " (simulated)" if record.simulated else "", settings_of(record)
    terminal.print_item(f"{in_short(record).removesuffix('.')}{mark}.", "")
    print()
    for table in (trials(record), screens(record), variables(record), rejections(record), curve(record)):
        if table.rows:
            print(f"{table.title}{mark}:")
            terminal.print_table(table.columns, table.rows, TEXT_COLUMNS, coloured=settings)
            if table.note:
                terminal.print_item(table.note, "")
                print()
    for note in record.notes:
        terminal.print_item(note, "Note: ")
