"""What the trials of tuning promised, beside what the full run measured."""

from paretopack.base import text
from paretopack.report.table import figure
from paretopack.submission.tuning import TuningSummary

COLUMNS = ("Concurrency", "Setting", "Tokens/s", "Promised", "Change", "Per user", "Promised", "Change")


def heading(tuning: TuningSummary) -> str:
    search = tuning.search
    said = (
        f"The settings were chosen among {search.settings:,}, by {text.count(len(search.trials), 'trial')}"
        f"{' (simulated)' if search.simulated else ''} of {text.duration(search.trial_s)}. No trial serves as a point."
    )
    if levels := ", ".join(f"{level:,}" for level in tuning.not_chosen):
        said += f" At concurrency {levels}, the point was added or changed after the search."
    return said + (" The trials had other sampling than this run." if tuning.other_sampling else "")


def rows(tuning: TuningSummary) -> list[list[str]]:
    return [
        [
            f"{one.concurrency:,}",
            one.setting,
            *_beside(one.system_tps, one.promised_system_tps),
            *_beside(one.tps_per_user, one.promised_tps_per_user),
        ]
        for one in tuning.points
    ]


def _beside(measured: float | None, promised: float) -> list[str]:
    return [figure(measured), figure(promised), f"{measured / promised - 1:+.0%}" if measured and promised else "-"]
