"""`python -m snakemake`, as `paretopack` starts it: it outlives its terminal's reader, and answers Ctrl-C plainly."""

import runpy
from typing import Any

from paretopack.base import interrupts, streams


def _print_but_the_profile(*values: object, **options: Any) -> None:
    """Snakemake names its profile before it reads the workflow, whatever --quiet says. The user gave none."""
    if not any(str(value).endswith("for setting default command line arguments.") for value in values):
        print(*values, **options)


if __name__ == "__main__":
    streams.tolerate_failures()
    interrupts.end_at_once()
    import snakemake.cli  # slow, so only once Ctrl-C is answered

    vars(snakemake.cli)["print"] = _print_but_the_profile
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
