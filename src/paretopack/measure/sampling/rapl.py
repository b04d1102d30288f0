"""This machine's energy counters, as Linux shows them under powercap."""

import time
from collections.abc import Iterator
from pathlib import Path

from paretopack.measure.sampling.probe import Failed, Key, Reading
from paretopack.runs.vocabulary import RAPL_JOULES

POWERCAP = "/sys/class/powercap"


class Rapl:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def read(self) -> Iterator[Reading]:
        """Packages and memory. The other zones lie within those or around them, and `intel-rapl-mmio` repeats them."""
        values: dict[Key, float] = {}
        try:
            for zone in sorted(self._folder.glob("intel-rapl:*")):  # AMD's have this name too
                if (name := (zone / "name").read_text().strip()).startswith(("package", "dram")):
                    wraps_at_j = int((zone / "max_energy_range_uj").read_text()) / 1e6
                    labels = ("wraps_at_j", str(wraps_at_j)), ("zone", f"{zone.name.partition(':')[2]} {name}")
                    values[RAPL_JOULES, labels] = int((zone / "energy_uj").read_text()) / 1e6
        except PermissionError as error:
            raise Failed(f"only root may read {error.filename}") from None
        except (OSError, ValueError) as error:
            raise Failed(str(error)) from None
        if not values:
            raise Failed(f"{self._folder} has no RAPL counters")
        yield Reading(time.monotonic(), values)
