"""What servers, exporters and meters said during a run, in one vocabulary."""

from enum import StrEnum

from msgspec import Struct


class Signal(StrEnum):
    """A name that ends in `total` is a counter. It only rises, until its process starts again."""

    RUNNING = "running"  # requests
    WAITING = "waiting"
    KV_USAGE = "kv_usage"  # from 0 to 1
    PREEMPTIONS = "preemptions_total"
    PREFIX_HITS = "prefix_hit_tokens_total"
    PREFIX_QUERIES = "prefix_query_tokens_total"
    PREFIX_HIT_RATE = "prefix_hit_rate"  # from 0 to 1, of a server that has no such counters
    REQUESTS = "requests_total"  # that have ended
    PROMPT_TOKENS = "prompt_tokens_total"
    OUTPUT_TOKENS = "output_tokens_total"
    STARTED_AT = "started_at_s"  # when the process began, in Unix time
    POWER = "power_w"
    ENERGY = "energy_j_total"
    CLOCK = "clock_mhz"
    UTILIZATION = "utilization"  # of an accelerator, from 0 to 1
    TEMPERATURE = "temperature_c"
    XID = "xid"  # the code of the last error

    @property
    def is_counter(self) -> bool:
        return self.endswith("total")


FRONTEND = "frontend"  # the part that is Dynamo's router, and no replica


class Series(Struct):
    signal: Signal
    source: str  # the endpoint, exporter or meter
    part: str  # the replica or device, where the source has several
    at_s: list[float]  # on the clock of the performance requests' records, rising
    values: list[float]
