"""From the tensors that a detector returns, to boxes in the pixels of the original image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretopack.base.arrays import Arrays
from paretopack.base.frames import Frame
from paretopack.scorers import NotGraded, Options
from paretopack.scorers._structured import Floats, described, is_number, named, numbers

BOX_FORMS = ("xyxy", "xywh", "cxcywh", "yxyx")
BOX_UNITS = ("pixels", "normalized", "original_pixels", "original_normalized")
_MOST_CANDIDATES, _MOST_KEPT = 30_000, 300  # before and after suppression, as in Ultralytics


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # in the model's own form and units
    scores: Floats
    classes: NDArray[np.int64]
    class_count: int | None = None  # where the tensor has a column for each

    def only(self, rows: NDArray[Any]) -> "Detections":
        return replace(self, boxes=self.boxes[rows], scores=self.scores[rows], classes=self.classes[rows])


def _tensor(arrays: Arrays, options: Options, option: str, rank: int) -> Floats:
    """Without the batch of one."""
    tensor = named(arrays, options[option], option)
    while tensor.ndim > rank and len(tensor) == 1:
        tensor = tensor[0]
    if rank == 1 and tensor.shape[1:] in ((), (1,)):
        tensor = tensor.ravel()
    if tensor.ndim != rank:
        raise _misfit(arrays, options, f"{'a list' if rank == 1 else 'a table'} for one image as `{option}`")
    return numbers(tensor, option)


def _misfit(arrays: Arrays, options: Options, wanted: str) -> NotGraded:
    return NotGraded(
        f"The model gave {described(arrays)}. `layout: {options['layout']}` needs {wanted}. "
        "Set the option `layout`, or the names of the tensors."
    )


def _checked(boxes: Floats, scores: Floats, classes: Floats) -> Detections:
    """Rows without a score above 0 are padding."""
    if (scores > 1).any():
        raise NotGraded(f"The model gave a score of {scores.max():.4g}, above 1. Check the option `layout`.")
    boxes, classes, scores = boxes[scores > 0], classes[scores > 0], scores[scores > 0]
    if len(odd := classes[(classes < 0) | (classes % 1 != 0) | (classes >= 2**31)]):
        raise NotGraded(f"The model gave {odd[0]:.4g} as a class. Check the options `layout` and `labels`.")
    return Detections(boxes, scores, classes.astype(np.int64))


def _corners(boxes: Floats, form: str) -> Floats:
    first, second = boxes[:, :2], boxes[:, 2:]
    if form == "xywh":
        return np.hstack([first, first + second])
    if form == "cxcywh":
        return np.hstack([first - second / 2, first + second / 2])
    return boxes[:, [1, 0, 3, 2]] if form == "yxyx" else boxes


def _separate(arrays: Arrays, options: Options) -> Detections:
    boxes = _tensor(arrays, options, "boxes", 2)
    scores, labels = _tensor(arrays, options, "scores", 1), _tensor(arrays, options, "labels", 1)
    if boxes.shape != (len(scores), 4) or len(labels) != len(scores):
        raise _misfit(arrays, options, "`boxes` [N, 4], `scores` [N] and `labels` [N]")
    count = _count(arrays, options, len(scores))
    return _checked(boxes[:count], scores[:count], labels[:count])


def _count(arrays: Arrays, options: Options, rows: int) -> int:
    """Rows beyond the count may hold anything, even the boxes of an earlier image."""
    if options["count"] is None:
        others = arrays.keys() - {options[role] for role in ("boxes", "scores", "labels")}
        if counts := sorted(name for name in others if arrays[name].size == 1 and "num" in name.lower()):
            raise NotGraded(f"The model gave '{counts[0]}', which counts its boxes. Set the option `count` to it.")
        return rows
    count = _tensor(arrays, options, "count", 1)
    if len(count) != 1 or count[0] % 1 or not 0 <= count[0] <= rows:
        raise _misfit(arrays, options, f"one whole number from 0 to {rows} as `count`")
    return int(count[0])


def _rows(arrays: Arrays, options: Options) -> Detections:
    if (rows := _tensor(arrays, options, "output", 2)).shape[1] != 6:
        raise _misfit(arrays, options, "`output` [N, 6]: a box, a score and a class")
    return _checked(rows[:, :4], rows[:, 4], rows[:, 5])


def _detr(arrays: Arrays, options: Options) -> Detections:
    """Each query gives its likeliest class. The last column stands for no object."""
    logits, boxes = _tensor(arrays, options, "scores", 2), _tensor(arrays, options, "boxes", 2)
    if boxes.shape != (len(logits), 4) or logits.shape[1] < 2 or not logits.size:
        raise _misfit(arrays, options, "logits [N, classes + 1] as `scores`, and `boxes` [N, 4]")
    if logits.min() >= 0 and logits.max() <= 1:
        raise _misfit(arrays, options, "logits as `scores`, and these are probabilities")
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = (powers / powers.sum(axis=1, keepdims=True))[:, :-1]
    found = _checked(boxes, chances.max(axis=1), chances.argmax(axis=1).astype(np.float64))
    return replace(found, class_count=chances.shape[1])


def _yolo(arrays: Arrays, options: Options) -> Detections:
    """The head of YOLOv8 and YOLO11. Each anchor gives its likeliest class, as in Ultralytics' `predict`."""
    for option in ("min_score", "nms_iou"):
        if not (is_number(options[option]) and 0 <= options[option] <= 1):
            raise NotGraded(f"The option `{option}` is {options[option]}. Give a fraction from 0 to 1.")
    head = _tensor(arrays, options, "output", 2)
    if not 4 < len(head) < head.shape[1]:
        raise _misfit(arrays, options, "`output` [4 + classes, anchors]")
    if head[4:].min() < 0:
        raise _misfit(arrays, options, "a probability for each class, and some are below 0")
    found = _checked(head[:4].T, head[4:].max(axis=0), head[4:].argmax(axis=0).astype(np.float64))
    found = found.only(found.scores > options["min_score"])
    found = found.only(np.argsort(-found.scores, kind="stable")[:_MOST_CANDIDATES])
    return replace(found.only(_unsuppressed(found, options)), class_count=len(head) - 4)


def _unsuppressed(found: Detections, options: Options) -> NDArray[np.int64]:
    """From the best score down, a box removes those of its class that overlap it too much."""
    corners = _corners(found.boxes, options["box_form"])
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    kept: list[int] = []
    left = np.arange(len(areas))
    while len(left) and len(kept) < _MOST_KEPT:
        best, left = left[0], left[1:]
        kept.append(best)
        box, others = corners[best], corners[left]
        shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
        overlaps = shared > options["nms_iou"] * (areas[best] + areas[left] - shared)
        left = left[~(overlaps & (found.classes[left] == found.classes[best]))]
    return np.array(kept, np.int64)


@dataclass(frozen=True)
class _Layout:
    read: Callable[[Arrays, Options], Detections]
    conventions: Options  # for the options that are not set


LAYOUTS = {
    "separate": _Layout(_separate, {"boxes": "boxes", "scores": "scores", "labels": "labels", "clip": False}),
    "rows": _Layout(_rows, {"box_form": "xyxy", "box_units": "pixels", "clip": True}),
    "yolo": _Layout(_yolo, {"box_form": "cxcywh", "box_units": "pixels", "clip": True}),
    "detr": _Layout(
        _detr,
        {"boxes": "pred_boxes", "scores": "logits", "box_form": "cxcywh", "box_units": "normalized", "clip": False},
    ),
}


def with_conventions(options: Options) -> Options:
    conventions = LAYOUTS[options["layout"]].conventions if options["layout"] else {}
    return {name: conventions.get(name) if value is None else value for name, value in options.items()}


def detections_in(arrays: Arrays, options: Options) -> Detections:
    """`options` have their conventions."""
    for option, choices in (("layout", LAYOUTS), ("box_form", BOX_FORMS), ("box_units", BOX_UNITS)):
        if options[option] is None:
            raise NotGraded(
                f"The model gave {described(arrays)}. Set the option `{option}` to one of: {', '.join(choices)}."
            )
    return LAYOUTS[options["layout"]].read(arrays, options)


def placed(boxes: Floats, frame: Frame, form: str, units: str, *, clip: bool = False) -> Floats:
    """As COCO has them: x, y, width and height, in the pixels of the original image."""
    corners, original = _corners(boxes, form), np.tile(frame.original, 2)
    if units.endswith("normalized"):
        corners = corners * (original if units.startswith("original") else np.tile(frame.sent, 2))
    if not units.startswith("original"):
        corners = (corners - np.tile(frame.offset, 2)) * original / np.tile(frame.scaled, 2)
    if clip:
        corners = corners.clip(0, original)
    return np.hstack([corners[:, :2], (corners[:, 2:] - corners[:, :2]).clip(0)])
