"""Notices that a server which paretopack started has died."""

import threading

from paretopack.measure.instance import Instance
from paretopack.measure.monitor import Monitor, Pulse, Step


class DeathWatch(Monitor):
    """It looks only once requests fail: a start command may end and leave a sound server, and a server may die
    after its last answer."""

    def __init__(self, instance: Instance) -> None:
        self._instance, self._failed = instance, 0
        self._death: str | None = None
        self._looking: threading.Thread | None = None

    def begin(self, step: Step) -> None:
        self._failed = 0

    def observe(self, pulse: Pulse) -> str | None:
        if pulse.failed <= self._failed:
            return None
        self._failed = pulse.failed
        if not (self._death or (self._looking and self._looking.is_alive())):
            self._looking = threading.Thread(target=self._look, daemon=True)
            self._looking.start()
        return self._death

    def close(self) -> None:
        if self._looking:
            self._looking.join()

    def _look(self) -> None:
        self._death = self._instance.why_dead()
