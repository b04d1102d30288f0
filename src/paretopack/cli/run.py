"""`paretopack run`."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from paretopack.base import interrupts
from paretopack.base.errors import InputError
from paretopack.config.layers import Layers
from paretopack.pipeline.command import hand_over, snakemake_command
from paretopack.pipeline.folders import check_snakemakes_folders
from paretopack.pipeline.startup import plan_to_run
from paretopack.plan.model import Plan
from paretopack.plan.selection import only


def become_snakemake(
    config: Path | Layers, arguments: list[str], *, slurm: bool, quick: bool = False, points: list[str] | None = None
) -> None:
    check_surroundings(arguments, slurm=slurm)
    plan = plan_to_run(config)  # a bad config is exit 2 here, and could only be 1 from Snakemake
    plan = only(plan, points) if points else plan
    if target := "quick" if quick else "some_points" if plan.postponed else None:
        arguments = [target, *(word for word in arguments if word not in ("all", "unsigned", target))]
    hand_to_snakemake(plan, arguments, slurm=slurm)


def check_surroundings(arguments: list[str], *, slurm: bool) -> None:
    if slurm and not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
        raise InputError("--slurm needs Snakemake's executor: pip install snakemake-executor-plugin-slurm")
    if slurm and not shutil.which("sbatch"):
        raise InputError("--slurm needs sbatch on PATH. Run this on the cluster's login node.")
    elsewhere = any(word.startswith(("-d", "--dir")) for word in arguments)
    check_snakemakes_folders(None if elsewhere else Path.cwd())


def hand_to_snakemake(plan: Plan, arguments: list[str], *, slurm: bool) -> None:
    hand_over(plan)
    interrupts.hold()  # while Python starts, it would answer Ctrl-C with a traceback
    os.execv(sys.executable, snakemake_command(arguments, slurm=slurm))
