"""How long a stream is all but sure to go on, judged by those that have ended.

The bound lies below the shortest of the last 1,024 answers or more. So while answers keep coming from one
distribution, whatever its shape, fewer than one in 1,000 ends before it.
"""

_FEWEST_REMEMBERED = 1024
_ENDS_TO_TRUST = 64
_AHEAD_NS = 3_000_000
_NONE_YET = 1 << 62


class Foresight:
    def __init__(self, slots: int) -> None:
        self.safe_ns = 0  # since a stream's first fragment
        # Streams that began together end in order of length, so the memory must outlast a wave.
        self._span = self._left_in_span = max(_FEWEST_REMEMBERED, 2 * slots)
        self._shortest_ns = self._shortest_before_ns = _NONE_YET  # in this span of ends, and in the last
        self._mean_ns = 0
        self._ends_until_trusted = _ENDS_TO_TRUST

    @property
    def trusted(self) -> bool:
        """Not at first, and not after a surprise, since the server may be speeding up."""
        return not self._ends_until_trusted

    def note(self, lasted_ns: int) -> None:
        if lasted_ns < self.safe_ns:
            self._ends_until_trusted = _ENDS_TO_TRUST
        elif self._ends_until_trusted:
            self._ends_until_trusted -= 1
        if not self._left_in_span:
            self._left_in_span, self._shortest_before_ns, self._shortest_ns = self._span, self._shortest_ns, _NONE_YET
        self._left_in_span -= 1
        self._shortest_ns = min(self._shortest_ns, lasted_ns)
        shortest_ns = min(self._shortest_ns, self._shortest_before_ns)
        self._mean_ns = max(self._mean_ns + (lasted_ns - self._mean_ns) // 64, shortest_ns)
        self.safe_ns = shortest_ns - shortest_ns // 64 - (self._mean_ns - shortest_ns) // 16 - _AHEAD_NS
