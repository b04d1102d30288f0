"""An image as a tensor. It is named by its file's digest and the settings, so no library's rounding moves a key."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np

from paretopack.base import files
from paretopack.base.errors import InputError
from paretopack.base.extras import needing
from paretopack.base.frames import Frame, frame_of
from paretopack.config.tensors import Input
from paretopack.datasets.images import KINDS, Images
from paretopack.datasets.inputs.files import file_in
from paretopack.datasets.readers.rows import Row
from paretopack.loadgen.apis._tensors import DTYPES, packed_texts
from paretopack.loadgen.inputs import Blobs

_GREY = (114, 114, 114)  # YOLO's


def picture_in(row: Row, given: Input, beside: Images) -> tuple[tuple[int, ...], Frame, Blobs]:
    """The tensor's own shape, where the image lies in it, and its one blob."""
    with needing("detection", "An image as a tensor"):
        from PIL import Image

    assert given.image
    file = file_in(row, given.image, beside, "image", KINDS, given.folder)
    try:
        original = Image.open(io.BytesIO(file.content)).size
    except (OSError, ValueError, Image.DecompressionBombError):
        raise row.error(f"{file.name} is damaged, or has too many pixels. Save it again.") from None
    frame, again = frame_of(original, given.size, letterbox=given.fit == "letterbox"), file.again
    name = files.sha256_json([file.sha256, given.model_dump(exclude_defaults=True, exclude={"image", "folder"})])
    if given.datatype == "BYTES":
        return (1, 1), frame, {name: lambda: packed_texts([again()])}
    width, height = frame.sent
    shape = (1, 3, height, width) if given.layout == "NCHW" else (1, height, width, 3)
    return shape, frame, {name: partial(_pixels, again, frame, given, f"{row.where}: {file.name}")}


def _pixels(read: Callable[[], bytes], frame: Frame, given: Input, where: str) -> bytes:
    from PIL import Image

    try:
        picture = Image.open(io.BytesIO(read())).convert("RGB").resize(frame.scaled, Image.Resampling.BILINEAR)
    except (OSError, ValueError) as error:
        raise InputError(f"{where} cannot be decoded ({error}). Save it again, or remove the row.") from None
    (canvas := Image.new("RGB", frame.sent, _GREY)).paste(picture, frame.offset)
    pixels = np.asarray(canvas)
    if given.datatype != "UINT8":
        pixels = (pixels / 255 - np.array(given.mean or 0)) / np.array(given.std or 1)
    return (pixels.transpose(2, 0, 1) if given.layout == "NCHW" else pixels).astype(DTYPES[given.datatype]).tobytes()
