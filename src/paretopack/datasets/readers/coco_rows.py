"""COCO's annotation file, as one row for each image."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from paretopack.base.errors import InputError
from paretopack.datasets.readers.json_values import LONGEST_VALUE
from paretopack.datasets.readers.rows import BadRow, Row, Wanted
from paretopack.datasets.readers.streams import TextFile


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int
    height: int


class _Annotation(msgspec.Struct):
    """Its segmentation, which is most of the file, is not read."""

    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    area: float | None = None
    iscrowd: int | bool = 0

    def cell(self) -> dict[str, Any]:
        area = {} if self.area is None else {"area": self.area}
        return {"category_id": self.category_id, "bbox": list(self.bbox), **area, "iscrowd": int(self.iscrowd)}


class _Instances(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]


def coco_rows(file: TextFile, wanted: Wanted) -> Iterator[Row | BadRow]:
    """In the file's order. Annotations of an image that is not listed are left out, as pycocotools does."""
    instances = _instances(file)
    annotations = defaultdict(list)
    for annotation in instances.annotations:
        annotations[annotation.image_id].append(annotation)
    if annotations and annotations.keys().isdisjoint(image.id for image in instances.images):
        raise InputError(f"{file.name}: no annotation's `image_id` is the `id` of an image. Make them agree.")
    seen = set()
    for number, image in enumerate(instances.images, 1):
        where = f"{file.name}: image {number}"
        if image.id in seen:
            yield BadRow(where, f"an earlier image has the same id, {image.id}. Give each its own.")
            continue
        seen.add(image.id)
        cells = {"file_name": image.file_name, "width": image.width, "height": image.height, "image_id": image.id}
        yield Row(where, cells | {"answer": [annotation.cell() for annotation in annotations[image.id]]})


def _instances(file: TextFile) -> _Instances:
    if len(text := file.from_start().read(LONGEST_VALUE + 1)) > LONGEST_VALUE:
        raise InputError(f"{file.name} is longer than {LONGEST_VALUE >> 20} MiB. Use a part of it.")
    try:
        return msgspec.json.decode(text, type=_Instances)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{file.name} is not a COCO file of boxes: {error}. Give one such as instances_val2017.json."
        ) from None
