"""How much of a step is still to come."""

import math
from dataclasses import dataclass

from paretopack.loadgen.spec import Phase

_SPEED_UP = 2  # the most that a server is taken to gain in the rest of a step


@dataclass(frozen=True)
class Extent:
    """A count of requests, or else whole passes until the time is up."""

    samples: int
    concurrency: int = 0
    requests: int | None = None
    min_passes: int = 1
    min_duration_s: float = 0.0

    @classmethod
    def of(cls, phase: Phase, samples: int) -> "Extent":
        return cls(samples, phase.load.concurrency, phase.requests, phase.min_passes, phase.min_duration_s)

    def least_left_s(self, elapsed_s: float) -> float:
        return max(self.min_duration_s - elapsed_s, 0.0)

    def left_s(self, ended: int, elapsed_s: float) -> float | None:
        if not ended or elapsed_s <= 0:
            return None
        rate, least_s = ended / elapsed_s, self.least_left_s(elapsed_s)
        issued = ended + rate * least_s + self.concurrency if least_s else ended
        return max((self._whole(issued) - ended) / rate, least_s)

    def most_requests(self, ended: int, elapsed_s: float) -> int:
        """Those in flight count as if they were about to end."""
        issued = ended + self.concurrency if self.min_duration_s else 0
        return self._whole(issued * (1 + _SPEED_UP * self.least_left_s(elapsed_s) / max(elapsed_s, 1e-3)))

    def _whole(self, issued: float) -> int:
        return self.requests or self.samples * max(self.min_passes, math.ceil(issued / self.samples))
