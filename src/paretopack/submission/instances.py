"""The disclosure of a run's place on a server that was kept for several runs."""

from msgspec import UNSET, Struct, UnsetType

from paretopack.runs.run import Run


class OnInstance(Struct):
    id: str  # the same for all runs on one start of the server
    place: int  # from 1. Tries that failed or were not used count too

    def __str__(self) -> str:
        return f"run {self.place} on instance {self.id}, {'freshly started' if self.place == 1 else 'not restarted'}"


def on_instance(run: Run) -> OnInstance | UnsetType:
    return OnInstance(run.place.instance, run.place.number) if run.place and run.place.reuse else UNSET
