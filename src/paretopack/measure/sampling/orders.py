"""What the job tells the sampler."""

import msgspec

from paretopack.loadgen.spec import Address
from paretopack.runs.monitored import Source

MARK_PATIENCE_S = 5.0  # for a source's reading at the edge of the window


class Order(msgspec.Struct):
    source: Source
    address: Address | None = None
    shell: list[str] = []
    folder: str = ""  # where the command runs, or where the counters lie


class Orders(msgspec.Struct):
    each: list[Order]
    folder: str  # the try's
    zero_s: float
    interval_s: float
    ca_file: str | None
    secrets: list[str]
