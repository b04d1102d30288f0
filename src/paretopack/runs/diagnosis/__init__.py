"""What limited a run, as pure functions of its series and its requests. They serve while it runs, and afterwards."""

from paretopack.runs.diagnosis import devices, server, streams
from paretopack.runs.diagnosis.evidence import Cause, Diagnosis, Readout, Traffic, without_mixed_sources
from paretopack.runs.series import Series

_FINDERS = {
    Cause.RESTART: server.restart,
    Cause.XID: devices.xid_errors,
    Cause.CLOCK: devices.falling_clocks,
    Cause.OTHER_TRAFFIC: server.other_traffic,
    Cause.REPLICAS: server.uneven_replicas,
    Cause.KV_CACHE: server.full_kv_cache,
    Cause.QUEUE: server.queue,
    Cause.PREFIX_HITS: server.prefix_hits,
    Cause.STALLS: streams.stalls,
}


def diagnose(series: list[Series], traffic: Traffic) -> list[Diagnosis]:
    """Causes come before what they may have caused."""
    readout = Readout(without_mixed_sources(series), traffic)
    return [Diagnosis(cause, said) for cause, find in _FINDERS.items() if (said := find(readout))]
