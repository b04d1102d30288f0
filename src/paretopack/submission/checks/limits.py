"""What limited a point. These explain its figures, so each is only a warning."""

from collections.abc import Iterator
from functools import partial

from paretopack.analysis.curve import MeasuredPoint
from paretopack.runs.diagnosis.evidence import Cause
from paretopack.submission.findings import Audience, Checks, Stage

REMEDIES = {
    Cause.RESTART: "See the server's log. After you fix the cause, raise `attempt`.",
    Cause.XID: "Look the code up in NVIDIA's list of XID errors, and see `dmesg` on that node.",
    Cause.CLOCK: "Check the cooling and the power limit: `nvidia-smi -q -d PERFORMANCE` tells which it is.",
    Cause.OTHER_TRAFFIC: "The figures are of a shared server. Stop the other clients, and raise `attempt`.",
    Cause.REPLICAS: "Check the router, and the health of each replica.",
    Cause.KV_CACHE: "Give the KV cache more memory, or let fewer requests run at once.",
    Cause.QUEUE: "TTFT includes the wait. If the server has room, raise its batch size or its number of slots.",
    Cause.PREFIX_HITS: "The figures may be too good. Check that nothing strips the salt, and restart the server.",
    Cause.STALLS: "Look for long prompts that hold up the batch, preemption, or a proxy that buffers.",
}
OF_LIMITS = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)


def _diagnosed(cause: Cause, measured: MeasuredPoint) -> Iterator[str]:
    return (found.message for found in measured.figures.diagnoses if found.cause is cause)


for _cause, _remedy in REMEDIES.items():
    OF_LIMITS.add("warning", _cause.value, _remedy)(partial(_diagnosed, _cause))
