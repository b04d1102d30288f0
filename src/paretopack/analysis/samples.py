"""The work of a run without tokens: its samples, its seconds of audio, and the error that polling caused."""

from paretopack.analysis.figures import Polling, Worked
from paretopack.analysis.table import Table


def worked(table: Table) -> Worked:
    samples, audio_s = (sum(float(values.sum()) for values in table.values(name)) for name in ("samples", "audio_s"))
    return Worked(int(samples), audio_s or None, _polling(table))


def _polling(table: Table) -> Polling | None:
    jobs, in_all_ns, most_ns, latency_ns = 0, 0.0, 0.0, 0.0
    for errors, latencies in table.columns("poll_ns", "latency_ns"):
        polled = errors >= 0
        jobs, in_all_ns = jobs + int(polled.sum()), in_all_ns + float(errors[polled].sum())
        most_ns, latency_ns = max(most_ns, errors[polled].max(initial=0)), latency_ns + float(latencies[polled].sum())
    return Polling(jobs, in_all_ns / jobs / 1e6, float(most_ns) / 1e6, in_all_ns / latency_ns) if jobs else None
