"""`paretopack run`."""

import os
import sys
from pathlib import Path

from paretopack.loadgen.limits import usable_cores
from paretopack.pipeline.lifecycle import CONFIG_VARIABLE
from paretopack.pipeline.planning import make_plan
from paretopack.system.source import workflow_folder


def become_snakemake(config: Path, arguments: list[str]) -> None:
    make_plan(config)  # a bad config is exit 2 here, and could only be 1 from Snakemake
    folder = workflow_folder()
    os.environ[CONFIG_VARIABLE] = str(config.absolute())
    # The profile is named, since a folder called `default` in the current one would shadow it.
    own = ["--cores", str(usable_cores()), "--workflow-profile", str(folder / "profiles" / "default")]
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "snakemake", *own, "--snakefile", str(folder / "Snakefile"), *arguments],
    )
