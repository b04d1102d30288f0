"""From a dataset that names a Croissant file to one that names its records, with the file's terms."""

from pathlib import Path
from typing import TypeVar

from paretopack.base import console
from paretopack.base.errors import InputError
from paretopack.base.text import suggestion
from paretopack.config import urls
from paretopack.config.datasets import Dataset, Origin
from paretopack.datasets import download
from paretopack.datasets.croissant.document import Document, is_croissant, read_document
from paretopack.datasets.croissant.policy import restriction_in
from paretopack.datasets.croissant.records import record_sets, records_file

_Dataset = TypeVar("_Dataset", bound=Dataset)


def resolved(dataset: _Dataset) -> _Dataset:
    """Any other dataset is returned as it is."""
    if not (document := _document_of(dataset)):
        return dataset
    record_set, restriction = _chosen(dataset, document), restriction_in(document.data)
    # Where the policy cannot be read, the user's own reading of it stands.
    if restriction and not restriction.is_certain and "gated" in dataset.model_fields_set:
        restriction = None
    if restriction:
        undo = "" if restriction.is_certain else " If it allows passing the data on, set `gated: false`."
        console.say_once(f"Note: {document.name} has a usage policy, and {restriction.why}. So it is gated.{undo}")
    if unvouched := document.without_digest:
        console.say_once(f"Note: {document.name} has no digest for {', '.join(unvouched[:5])}, so none was checked.")
    link = document.said("url") or (urls.public(dataset.source or "") if dataset.is_remote else None)
    changes = {
        **dict.fromkeys(("sha256", "records", "split")),
        "source": str(records_file(document, record_set, dataset.split)),
        "format": "jsonl",
        "licence": dataset.licence or document.said("license") or "not stated",
        "origin": Origin(sha256=document.sha256, records=record_set, split=dataset.split, checked=not unvouched),
        "link": dataset.link or link,
        "gated": dataset.gated or bool(restriction),
    }
    return dataset.model_copy(update=changes)


def _document_of(dataset: Dataset) -> Document | None:
    """A local file is known by its content. One at a URL is not fetched unless the config says what it is."""
    is_said, source = dataset.file_format == "croissant", dataset.source or ""
    if is_said and dataset.is_remote:
        return read_document(download.download(source, dataset.sha256 or ""), dataset.file_name, source)
    if not (is_said or (dataset.may_be_croissant and is_croissant(Path(source)))):
        if dataset.split and dataset.may_be_croissant:
            raise InputError("`split` is for Hugging Face, or for a Croissant file. Remove it.")
        return None
    document = read_document(Path(source), dataset.file_name)
    if dataset.sha256 not in (None, document.sha256):
        raise InputError(f"{document.name} has the SHA-256 {document.sha256}. Restore the file, or update `sha256`.")
    return document


def _chosen(dataset: Dataset, document: Document) -> str:
    names = record_sets(document)
    if dataset.records and dataset.records not in names:
        raise InputError(f"{document.name} has no record set '{dataset.records}'. {suggestion(dataset.records, names)}")
    if not dataset.records and len(names) != 1:
        raise InputError(
            f"{document.name} has {len(names)} record sets. Name one as `records`: {', '.join(names[:30])}"
        )
    return dataset.records or names[0]


def records_of(path: Path, origin: Origin) -> Path:
    """For an auditor who has the Croissant file of a gated dataset."""
    return records_file(read_document(path, path.name), origin.records, origin.split)
