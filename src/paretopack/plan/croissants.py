"""The config, with the records of each Croissant file in that file's place. No later step needs `mlcroissant`."""

from dataclasses import replace

from paretopack.base.errors import InputError
from paretopack.base.extras import MissingExtra
from paretopack.config.conflicts import Problem, datasets_by_place
from paretopack.config.load import Loaded, refuse
from paretopack.datasets.croissant.resolve import resolved


def with_records(loaded: Loaded) -> Loaded:
    datasets, problems = [], list[Problem]()
    for location, dataset in datasets_by_place(loaded.config).items():
        try:
            datasets.append(resolved(dataset))
        except MissingExtra:
            raise
        except InputError as error:
            problems.append((location, str(error)))
    refuse(loaded.document, problems)
    benchmark = loaded.config.benchmark.model_copy(update={"performance": datasets[0], "accuracy": datasets[1:]})
    return replace(loaded, config=loaded.config.model_copy(update={"benchmark": benchmark}))
