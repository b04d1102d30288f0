"""A run's measured energy. No device counts twice, and a sum that lacks a part is not given."""

import re
from collections import defaultdict

import numpy as np

from paretopack.analysis.sampled.figures import Energy, MeterUse, Use
from paretopack.analysis.sampled.integral import Span, Stale, Unknown, from_counter, from_watts, frozen_s, refresh_s
from paretopack.base.text import count, duration
from paretopack.runs.readings import Readings, Track
from paretopack.runs.series import Signal
from paretopack.runs.vocabulary import RAPL_JOULES, Meter

_IN_WORDS = {
    Meter.COMMAND: ("device", "monitor.power"),
    Meter.DCGM: ("GPU", "DCGM"),
    Meter.RAPL: ("CPU or memory zone", "RAPL"),
}
_FINE = 0.01  # of the window: values that stand for longer may cost that much accuracy
_TOTAL = re.compile(r"device (total|sum|all)([_.-]?(power|watts|w))?( #\d+)?", re.IGNORECASE)
_NOT_A_DEVICE = re.compile(
    r"(?<![a-z])(total|sum|avg|average|mean|min|minimum|max|maximum|peak|limit|cap|tdp"
    r"|temp|temperature|volts?|voltage|amps?|util|utilization|clock|energy|joules|time)(?![a-z])"
)
_REPEATED = re.compile(r"device (.+) #2")
Devices = dict[str, list[Track]]  # with all that may tell of each


class Meters:
    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        self.doubts: list[str] = []
        self._tracks = [track for track in self.readings.tracks() if track.meaning.meter]
        self._devices: defaultdict[Meter, Devices] = defaultdict(lambda: defaultdict(list))
        # node_exporter may run on this machine too.
        exported = any(t.meaning.meter is Meter.RAPL and t.meaning.name != RAPL_JOULES for t in self._tracks)
        for track in self._tracks:
            if track.meaning.meter and not (exported and track.meaning.name == RAPL_JOULES):
                uuid = track.column.labels.get("UUID") or track.column.labels.get("uuid")
                self._devices[track.meaning.meter][uuid or f"{track.source} {track.part}"].append(track)
        self._kinds = {source.kind for source in self.readings.sources.each}

    @property
    def were_used(self) -> bool:
        return bool(self._tracks or self._kinds & {"command", "rapl"})

    def energy(self, span: Span, tokens_per_s: float) -> Energy:
        """`monitor.power` may meter anything, so nothing is added to it. DCGM and RAPL do not overlap."""
        counted = [Meter.COMMAND] if "command" in self._kinds else [Meter.DCGM, Meter.RAPL]
        self._refuse_silent_sources()
        uses = []
        for meter in filter(self._devices.__contains__, Meter):
            try:
                uses.append(self._use(meter, span, counted=meter in counted))
            except Unknown:
                if meter in counted:
                    raise
        joules = sum(use.joules for use in uses if use.counted)
        if not joules:
            raise Unknown("every reading is 0 W")
        named = [(use.devices, *_IN_WORDS[Meter(use.meter)]) for use in uses if use.counted]
        return Energy(
            joules=joules,
            mean_watts=joules / span.duration_s,
            joules_per_output_token=joules / span.duration_s / tokens_per_s if tokens_per_s else None,
            duration_s=span.duration_s,
            metered=" and ".join(f"{count(number, noun)} by {name}" for number, noun, name in named),
            meters=uses,
        )

    def _refuse_silent_sources(self) -> None:
        """An exporter that never answered may be another node's."""
        needed = {"command"} if "command" in self._kinds else {"exporter", "rapl"}
        for source in (source for source in self.readings.sources.each if source.kind in needed):
            problems = [problem for problem in self.readings.problems if problem.source == source.name]
            if spoiled := next((problem for problem in problems if problem.spoils), None):
                raise Unknown(f"{source.name}: {spoiled.text}")
            if source.name not in self.readings.heard:
                silent = f"{source.name} gave no reading" + (f": {problems[0].text}" if problems else "")
                if source.kind != "rapl" or not self._devices:
                    raise Unknown(silent)
                self.doubts.append(f"{silent}. The energy leaves those CPUs out.")

    def _use(self, meter: Meter, span: Span, *, counted: bool) -> MeterUse:
        devices = list(self._devices[meter].values())
        found = [_of_device(tracks, span) for tracks in (_addends(devices) if meter is Meter.COMMAND else devices)]
        if counted and meter is Meter.DCGM and (how := _staleness([track for _, track in found], span)):
            self.doubts.append(f"DCGM's values {how} in the window, so the energy may be over 1% off.")
        if repeated := next(filter(None, (_REPEATED.fullmatch(track.part) for _, track in found)), None):
            self.doubts.append(
                f"monitor.power printed '{repeated[1]}' more than once in a reading, and each line counts as a device. "
                "If they are one device's, the energy is too high."
            )
        sources = sorted({track.source for _, track in found})
        return MeterUse(meter.value, sources, len(found), sum(joules for joules, _ in found), counted)


def _addends(devices: list[list[Track]]) -> list[list[Track]]:
    """Scripts often print a total, a mean or a limit among the devices, and those must not be added to them."""
    if totals := [tracks for tracks in devices if _TOTAL.fullmatch(tracks[0].part)]:
        return totals
    names = [tracks[0].part.removeprefix("device ") for tracks in devices]
    kinds = {frozenset(match[0] for match in _NOT_A_DEVICE.finditer(name.lower())): name for name in names}
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise Unknown(f"monitor.power printed '{one}' and '{other}', which may not add up. Print only devices' watts")
    return devices


def _staleness(tracks: list[Track], span: Span) -> str | None:
    series = [(np.asarray(track.at_s), np.asarray(track.values)) for track in tracks]
    if (slowest_s := max(refresh_s(*one, span) or 0 for one in series)) > _FINE * span.duration_s:
        return "changed once at most" if slowest_s == span.duration_s else f"changed only every {duration(slowest_s)}"
    if (longest_s := max(frozen_s(*one, span) for one in series)) > _FINE * span.duration_s:
        return f"stood still for {duration(longest_s)}"
    return None


def _of_device(tracks: list[Track], span: Span) -> tuple[float, Track]:
    """A counter misses nothing between two readings, so it goes first."""
    problems = []
    for track in sorted(tracks, key=lambda track: track.meaning.signal is Signal.POWER):
        at_s, values = np.asarray(track.at_s), np.asarray(track.values)
        try:
            if track.meaning.signal is Signal.POWER:
                return from_watts(at_s, values, span), track
            return from_counter(at_s, values, span, _wraps_at_j(track)), track
        except Unknown as problem:
            problems.append(f"{track.source}{f' ({track.part})' if track.part else ''} {problem}")
            if isinstance(problem, Stale):
                break
    raise Unknown(problems[-1])


def _wraps_at_j(track: Track) -> float | None:
    """node_exporter does not tell it, so there a wrap counts as a reset."""
    try:
        return float(track.column.labels["wraps_at_j"])
    except (KeyError, ValueError):
        return None


def plain(energy: Energy) -> Use:
    return Use(**{name: getattr(energy, name) for name in Use.__struct_fields__})
