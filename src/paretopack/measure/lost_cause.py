"""Stops a try whose failed requests are already more than `client.max_error_rate` can allow in the end.

Raising that key recovers a whole run and never a stopped one, so a try that is nearly done is left to finish.
"""

from paretopack.base import console, text
from paretopack.measure.monitor import Monitor, Pulse, Step

_SETTLING_S = 2.0  # before this, the pace says little of the time left
_NEARLY_DONE = 0.8
_NOT_WORTH_SAVING_S = 3.0


class LostCause(Monitor):
    def __init__(self, label: str, max_error_rate: float) -> None:
        self._label, self._max_error_rate = label, max_error_rate
        self._earlier_s = self._elapsed_s = 0.0  # in the steps that a stop would throw away
        self._spared = self._stopped = False

    def observe(self, pulse: Pulse) -> str | None:
        if pulse.step not in (Step.PERFORMANCE, Step.ACCURACY) or self._stopped:
            return None
        self._elapsed_s = pulse.elapsed_s
        failed = pulse.errors
        if pulse.left_s is None or not pulse.most_requests or failed / pulse.most_requests <= self._max_error_rate:
            return None
        lost = f"{text.count(failed, 'request')} failed, and max_error_rate is {self._max_error_rate:g}"
        spent_s = self._earlier_s + pulse.elapsed_s
        if pulse.left_s <= _NOT_WORTH_SAVING_S or spent_s >= _NEARLY_DONE * (spent_s + pulse.left_s):
            if not self._spared and pulse.elapsed_s >= _SETTLING_S:
                error = f" ({pulse.error})" if pulse.error else ""
                console.say(
                    f"{self._label}: {lost}{error}. The run is nearly done, so it goes on. "
                    "A higher client.max_error_rate would make it valid."
                )
                self._spared = True
            return None
        if pulse.elapsed_s < _SETTLING_S:
            return None
        self._stopped = True
        console.say(
            f"{self._label}: stopping, with {text.duration(pulse.left_s)} left, since the run can no longer be valid. "
            "If such failures are expected, raise client.max_error_rate or set `client.stop_early: false`."
        )
        return f"stopped after {text.duration(pulse.elapsed_s)} of {pulse.doing}, since {lost}"

    def end(self, step: Step) -> None:
        self._earlier_s, self._elapsed_s = self._earlier_s + self._elapsed_s, 0.0
