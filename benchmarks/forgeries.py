"""How many careless forgeries does `verify` catch? Seeded mutations of real runs, with the digests redone.

    python benchmarks/forgeries.py [sut.yaml ...] [--seeds 3] [--repack]

Each config's runs must be measured already. With none, it measures a few small ones on the simulator first. The runs
are copied, and never changed. By default a mutated run goes through the analysis and the checks that the pipeline and
`verify` share. `--repack` runs the pipeline and `verify` themselves for each one, which takes seconds and not
milliseconds.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import forger
from support.endpoint import Endpoint
from support.project import Project


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--repack", action="store_true")
    options = parser.parse_args()
    tried, caught = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for number, config in enumerate(options.configs or simulated(Path(scratch))):
            bench = forger.Bench(config, Path(scratch, str(number)))
            if said := bench.contradictions():
                sys.exit(f"{config} fails as it is: {said[0]}")
            for name, said in bench.trials(options.seeds, repack=options.repack):
                tried[name] += 1
                caught[name] += bool(said)
    for name in tried:
        print(f"{name:<34}{caught[name]:>5} of {tried[name]}")
    print(f"Caught {caught.total()} of {tried.total()}: {caught.total() / tried.total():.1%}")


def simulated(folder):
    with Endpoint(faults={"cut": 11}) as endpoint:
        for shape in (forger.every_load, forger.conversations):
            project = shape(Project(folder / shape.__name__, endpoint.url))
            project.run(target="unsigned")
            yield project.save()
            shutil.rmtree(project.folder)


if __name__ == "__main__":
    main()
