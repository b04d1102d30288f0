"""Reads the results at a path that the user gave, whatever their kind."""

from pathlib import Path

from paretopack.audit.inspect.find import imported_in, output_in, result_folders
from paretopack.audit.inspect.imported.tools import NAMES
from paretopack.audit.inspect.signed import bundle_result, output_result
from paretopack.audit.inspect.trees import tree_results
from paretopack.base.errors import InputError
from paretopack.bundle.signing.signers import Trusted
from paretopack.report.model import Result


def results_in(path: Path, trusted: list[Trusted]) -> list[Result]:
    if path.is_file():
        return imported_in(path) or [bundle_result(path, trusted)]
    if not path.is_dir():
        raise InputError(f"There is no file or folder {path}.")
    outputs = {folder: output_in(folder) for folder in result_folders(path)}
    if not (imported := imported_in(path)) and not outputs:
        raise InputError(
            f"{path} holds no result. Give a bundle's file, an output folder, an official tree, or the JSON of {NAMES}."
        )
    ours = [output_result(folder, trusted) for folder in outputs.values() if folder]
    return ours + tree_results([folder for folder in outputs if not outputs[folder]]) + imported
