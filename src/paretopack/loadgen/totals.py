"""A worker's own sums over its successes. They go into `run.json`, so that the records can be held against them."""

import zlib

from msgspec import Struct

from paretopack.loadgen.records import Record


class Totals(Struct):
    ttft_ns: int = 0
    latency_ns: int = 0
    events: int = 0
    server_tokens: int = 0
    answers_crc: int = 0  # of each answer, with its index and the length of its first fragment

    def add(self, record: Record) -> None:
        self.ttft_ns += (record.first_ns or record.issued_ns) - record.issued_ns
        self.latency_ns += record.end_ns - record.issued_ns
        self.events += record.events
        self.server_tokens += record.server_tokens or 0
        said = f"{record.first_chars} {record.first_reasoning_chars} {record.reasoning} {record.text}"
        for call in record.tool_calls or ():
            said += call.name + call.arguments
        if done := record.done:
            said += f"{done.samples} {done.audio_s} {done.poll_ns} {[output.sha256 for output in done.outputs]}"
        self.answers_crc += zlib.crc32(said.encode(errors="replace"), record.index & 0xFFFFFFFF)
