"""`paretopack clean`."""

import sys
from pathlib import Path

import typer
from rich.filesize import decimal

from paretopack.base import files, text
from paretopack.base.console import printable
from paretopack.base.errors import InputError
from paretopack.base.flock import file_lock
from paretopack.pipeline import leftovers
from paretopack.pipeline.paths import Paths
from paretopack.plan.model import Plan
from paretopack.report.terminal import print_item, print_table


def clean(plan: Plan, named: list[str], *, dry_run: bool, yes: bool) -> None:
    paths = Paths(plan)
    if not paths.output.is_dir():
        print(printable(f"There is no folder {paths.output}, so there is nothing to remove."))
        return
    paths.work.mkdir(exist_ok=True)
    with file_lock(paths.work / "pipeline.lock", f"A run is using {paths.output}. Wait for it, or stop it."):
        tries = leftovers.tries(plan)
        chosen = [_named(name, tries) for name in dict.fromkeys(named)]
        if chosen:
            _confirm(chosen, yes=yes or dry_run)
        _remove_derived(leftovers.derived(plan, paths), paths.output, dry_run=dry_run)
        for one in dict.fromkeys(chosen):
            print(printable(f"{'Would remove' if dry_run else 'Removed'} runs/{one.name} ({_size(one.folder)})."))
            if not dry_run:
                plan.store.remove(one.folder)
        if not dry_run and any(leftovers.is_shown_in(paths.partial, one) for one in chosen):
            files.remove(paths.partial)
        if unused := [one for one in tries if not one.serves and one not in chosen]:
            print()
            print_item(
                "These runs serve no point of this config. They are measurements, and go only with --run NAME.", ""
            )
            marks = {one: ", and is in `latest`" if leftovers.is_shown_in(paths.latest, one) else "" for one in unused}
            rows = [[one.name, _size(one.folder), one.state + marks[one]] for one in unused]
            print_table(["Run", "Size", "State"], rows, left=["Run", "State"])


def _remove_derived(found: list[Path], output: Path, *, dry_run: bool) -> None:
    total = sum(map(leftovers.size_of, found))
    for path in found:
        signed = ", with an earlier signed bundle" if (path / "bundle.tar.gz.sig").exists() else ""
        print(printable(f"{decimal(leftovers.size_of(path)):>10}  {path.relative_to(output)}{signed}"))
        if not dry_run:
            leftovers.remove(path, output)
    verb = "Would remove" if dry_run else "Removed"
    said = f"{verb} {decimal(total)} of derived files. A run makes again those that it needs, and measures nothing."
    print_item(said if found else "There are no derived files to remove.", "")


def _named(name: str, tries: list[leftovers.StoredTry]) -> leftovers.StoredTry:
    wanted = "/".join(Path(name).parts[-2:])
    if found := next((one for one in tries if one.name == wanted), None):
        return found
    hint = text.suggestion(wanted, [one.name for one in tries])
    raise InputError(f"There is no run {name}, and nothing was removed. Name one as KEY/TRY. {hint}".strip())


def _confirm(chosen: list[leftovers.StoredTry], *, yes: bool) -> None:
    for one in chosen:
        print(printable(f"runs/{one.name}: {one.state}"))
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("A run that is removed cannot be brought back. Add --yes to confirm. Nothing was removed.")
    if not typer.confirm(f"Remove {text.count(len(chosen), 'run')} for good?"):
        raise InputError("Nothing was removed.")


def _size(path: Path) -> str:
    return decimal(leftovers.size_of(path))
