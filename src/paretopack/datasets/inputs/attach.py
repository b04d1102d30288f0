"""From a row to all that its prompt carries beside its text."""

from msgspec.structs import replace

from paretopack.config.datasets import Dataset
from paretopack.datasets.images import Images
from paretopack.datasets.readers.rows import Row
from paretopack.loadgen.inputs import Blobs
from paretopack.loadgen.spec import Prompt, Tensor


def input_columns(dataset: Dataset) -> list[str]:
    tensors = [given.image or given.column or name for name, given in dataset.inputs.items()]
    return [*filter(None, [dataset.documents, dataset.audio]), *tensors]


def attach(row: Row, prompt: Prompt, dataset: Dataset, beside: Images) -> tuple[Prompt, Blobs]:
    if dataset.documents:
        return replace(prompt, texts=_documents(row, dataset.documents)), {}
    if dataset.audio:
        from paretopack.datasets.inputs.audio import recording_in

        audio, blobs = recording_in(row, dataset.audio, beside)
        return replace(prompt, audio=audio), blobs
    if dataset.inputs:
        from paretopack.datasets.inputs.tensors import tensors_in  # NumPy is slow to import

        tensors, frame, blobs = tensors_in(row, dataset, beside)
        outputs = tuple(
            Tensor(name, None if shape is None else tuple(shape)) for name, shape in dataset.outputs.items()
        )
        return replace(prompt, tensors=tensors, outputs=outputs, frame=frame), blobs
    return prompt, {}


def _documents(row: Row, column: str) -> tuple[str, ...]:
    if not isinstance(listed := row.structure(column), list) or not listed:
        raise row.error(f"""'{column}' holds no list of texts, as in ["one", "another"]. Name a column that does.""")
    texts = Row(row.where, {column: listed}).texts(column, may_be_empty=True)
    if not all(map(str.strip, texts)):  # to drop it would move the grades of those after it
        raise row.error(f"a text in '{column}' is empty. Fill it in, or remove it.")
    return tuple(texts)


def whole_answer(row: Row, column: str, dataset: Dataset) -> str:
    """For a scorer that takes a cell of any shape, as JSON."""
    value = row.structure(column)
    if isinstance(value, str):  # a CSV file spells every number so
        words = value.replace(",", " ").split()
        value = Row(row.where, {column: f"[{','.join(words)}]"}).structure(column)
    if dataset.documents and isinstance(value, list) and len(value) != len(texts := _documents(row, dataset.documents)):
        raise row.error(f"'{column}' has {len(value):,} grades for {len(texts):,} documents. Give one for each.")
    return row.encoded(column, value).decode()
