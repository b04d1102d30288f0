"""`paretopack diff`."""

import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from paretopack.audit.diff import documents, words
from paretopack.audit.diff.diff import diff
from paretopack.audit.diff.model import Diff
from paretopack.audit.diff.statistics import Verdict
from paretopack.audit.inspect.find import passed_over
from paretopack.audit.inspect.results import results_in
from paretopack.audit.verify.opened import Supplied
from paretopack.base import console, files
from paretopack.base.errors import InputError, Interrupted, ParetopackError
from paretopack.base.text import one_line
from paretopack.bundle.signing.signers import Trusted, load_signers
from paretopack.report import terminal
from paretopack.report.model import Result

_WRITERS: dict[str, Callable[[Diff], str]] = {
    ".md": documents.markdown,
    ".html": documents.page,
    ".htm": documents.page,
}
_MARGIN = re.compile(r"\s*(\d*[.,]?\d+)\s*(%?)\s*")


def parse_margin(given: str) -> float:
    """`5%` or `0.05`. A bare 5 could be either."""
    if found := _MARGIN.fullmatch(given):
        margin = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
        if 0 < margin < 1:
            return margin
    raise InputError(f"--margin takes a share above 0 and below 100%, such as 5% or 0.05. '{given[:40]}' is none.")


def show_diff(
    paths: tuple[Path, Path],
    margin: str,
    outputs: list[Path],
    signers: list[Path],
    data: list[Path],
    *,
    as_json: bool,
    anyway: bool,
) -> int:
    """Returns the exit status."""
    share, supplied = parse_margin(margin), Supplied(data)
    if wrong := [path for path in outputs if path.suffix.lower() not in _WRITERS or path.is_dir()]:
        raise InputError(f"--output takes a .md or an .html file. {wrong[0]} is neither.")
    trusted = [one for path in signers for one in load_signers(path)]
    a, b = (_result(path, trusted) for path in paths)
    found = diff(a, b, share, supplied, anyway=anyway)
    for path in outputs:
        files.write_bytes(path, _WRITERS[path.suffix.lower()](found).encode(errors="replace"))
    for note in dict.fromkeys(note for one in (a, b) for note in passed_over(Path(one.source))):
        console.say(f"Note: {note}")
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(found)).decode())
    else:
        _print(found, outputs)
    return int(found.verdict is Verdict.WORSE)


def _result(path: Path, trusted: list[Trusted]) -> Result:
    try:
        result, *others = results = results_in(path, trusted)
    except Interrupted:
        raise
    except ParetopackError as error:  # the status 1 is for `worse`
        raise InputError(error.message, error.more) from None
    if others:
        listed = one_line(", ".join(one.source for one in results), 400)
        raise InputError(f"{path} holds {len(results)} results. Give one of them: {listed}")
    signature = result.signature
    if signature and (signature.state == "failed" or (trusted and signature.state != "trusted signer")):
        raise InputError(f"{path} is not judged. {signature.detail}")
    return result


def _print(found: Diff, outputs: list[Path]) -> None:
    for grid in words.grids(found, whole_paths=True):
        if grid.rows:
            terminal.print_table(grid.columns, grid.rows, grid.left)
    if not found.differences:
        print("They state no difference in workload, settings, software or hardware.")
    for note in words.notes(found):
        terminal.print_item(note, "Note: ")
    terminal.print_item(words.LEGEND, "")
    for path in outputs:
        print(console.printable(f"Wrote {path}."))
    print()
    terminal.print_item(words.headline(found), "")
