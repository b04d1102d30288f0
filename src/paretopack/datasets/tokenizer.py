"""The reference tokenizer's files, from a folder or from Hugging Face."""

import itertools
import json
import shutil
from pathlib import Path

from paretopack.base import files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.config.benchmark import TOKENIZER_FILES, Counting, Tokenizer
from paretopack.datasets.hub import hub_errors
from paretopack.datasets.tiktoken_files import RANKS_FILE, read_tiktoken
from paretopack.loadgen.spec import Vocabulary

_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja")
# For a tokenizer that has no tokenizer.json. Only the reference client runs the code.
_FOR_THE_CLIENT = (
    "tiktoken.model",
    "config.json",
    "configuration_*.py",
    "tokenization_*.py",
    "encoding_*.py",
    "tool_*.py",
)
_ORIGIN_FILE = "origin.json"


def tokenizer_identity(tokenizer: Tokenizer) -> str:
    if tokenizer.is_folder:
        return files.sha256_json(files.digests(tokenizer_files(Path(tokenizer.name))))
    return files.sha256_json([tokenizer.name, tokenizer.revision])


def tokenizer_folder(tokenizer: Tokenizer) -> Path:
    if tokenizer.counting is Counting.SERVER:
        raise InputError("Give a tokenizer here: a Hugging Face model, or a folder.")
    return Path(tokenizer.name) if tokenizer.is_folder else _download(tokenizer)


def fetch_tokenizer(tokenizer: Tokenizer, identity: str, folder: Path) -> None:
    if tokenizer.counting is Counting.SERVER:
        with files.staged(folder) as scratch:
            scratch.mkdir()
            files.write_json(scratch / _ORIGIN_FILE, {"name": tokenizer.name})
        return
    source = tokenizer_folder(tokenizer)
    with files.staged(folder) as scratch:
        scratch.mkdir()
        for name, path in tokenizer_files(source).items():
            shutil.copyfile(path, scratch / name)
        if not tokenizer.is_folder:
            files.write_json(scratch / _ORIGIN_FILE, {"name": tokenizer.name, "revision": source.name})
        elif tokenizer_identity(Tokenizer(name=str(scratch))) != identity:
            raise ParetopackError(f"{source} changed while the pipeline ran. Run again.")


def vocabulary_file(folder: Path) -> Path:
    """Where the server's counts are taken, the file that says so."""
    candidates = (folder / name for name in (*TOKENIZER_FILES, _ORIGIN_FILE))
    return next((path for path in candidates if path.is_file()), folder / TOKENIZER_FILES[0])


def takes_servers_counts(folder: Path) -> bool:
    return vocabulary_file(folder).name == _ORIGIN_FILE


def describe_tokenizer(folder: Path) -> str:
    if takes_servers_counts(folder):
        return "none; tokens are as the server counted them"
    digest = f"{vocabulary_file(folder).name} has the SHA-256 {files.sha256_file(vocabulary_file(folder))}"
    if not (folder / _ORIGIN_FILE).is_file():
        return f"a local folder; {digest}"
    origin = json.loads((folder / _ORIGIN_FILE).read_bytes())
    return f"{origin.get('name')} at {origin.get('revision')}; {digest}"


def salt_vocabulary(folder: Path) -> Vocabulary:
    """The tokens of the hexadecimal digits, or else the first that are not special."""
    if vocabulary_file(folder).name == RANKS_FILE:
        read = read_tiktoken(folder)
        return Vocabulary([read.ranks[b"%x" % digit] for digit in range(16)], list(read.special.values()))
    described = json.loads((folder / "tokenizer.json").read_bytes())
    special = [token["id"] for token in described.get("added_tokens") or []]
    vocabulary = described["model"].get("vocab") or {}
    ids = vocabulary if isinstance(vocabulary, dict) else {piece: n for n, (piece, _) in enumerate(vocabulary)}
    digits = [ids[digit] for digit in "0123456789abcdef" if digit in ids]
    ordinary = (number for number in itertools.count() if number not in special)
    return Vocabulary(digits if len(digits) == 16 else list(itertools.islice(ordinary, 16)), special)


def tokenizer_files(folder: Path) -> dict[str, Path]:
    patterns = (*_FILES, _ORIGIN_FILE, *(() if (folder / "tokenizer.json").is_file() else _FOR_THE_CLIENT))
    return {path.name: path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()}


def _download(tokenizer: Tokenizer) -> Path:
    lead = f"The tokenizer '{tokenizer.name}' is no folder, and Hugging Face did not supply it"
    remedy = "Check the name and the revision; a gated model needs HF_TOKEN. For a closed model, write `server`."
    with hub_errors(lead, remedy):
        from huggingface_hub import snapshot_download  # slow to import, and a folder needs none of it

        folder = Path(snapshot_download(tokenizer.name, revision=tokenizer.revision, allow_patterns=list(_FILES)))
        if not vocabulary_file(folder).is_file():
            snapshot_download(tokenizer.name, revision=folder.name, allow_patterns=list(_FOR_THE_CLIENT))
    if not vocabulary_file(folder).is_file():
        raise InputError(f"{tokenizer.name} has no tokenizer.json or {RANKS_FILE}. Convert it, and name that folder.")
    return folder
