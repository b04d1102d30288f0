"""COCO's mean average precision of boxes, over the IoU thresholds from 0.50 to 0.95, by pycocotools."""

import contextlib
import io
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from paretopack.base.extras import needing
from paretopack.base.frames import Frame
from paretopack.base.results import Result
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer
from paretopack.scorers._detections import (
    BOX_FORMS,
    BOX_UNITS,
    LAYOUTS,
    Detections,
    detections_in,
    placed,
    with_conventions,
)
from paretopack.scorers._structured import Floats, is_number, parsed

_WHAT = "The scorer `coco_map`"
_TIERS = (0.99, 0.95)
_UNUSED_IDS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)  # of COCO's categories, which have no annotations
_COCO_IDS = dict(enumerate(number for number in range(1, 91) if number not in _UNUSED_IDS))
_CLASS_MAPS: dict[str, Callable[[int], int]] = {
    "as_is": lambda number: number,
    "80_to_91": lambda number: _COCO_IDS.get(number, -1),
    "plus_one": lambda number: number + 1,
}
_IMAGES_TO_TELL = 100  # whether another form of box fits better
_BEYOND_CHANCE = 3  # more objects than the chosen options find
_Size = Annotated[float, msgspec.Meta(ge=0)]


class _Object(msgspec.Struct):
    category_id: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    bbox: tuple[float, float, _Size, _Size]
    area: _Size | None = None
    iscrowd: Literal[0, 1] | bool = 0


@dataclass(frozen=True)
class _Image:
    objects: list[_Object]
    found: Detections | None  # None where the request failed
    frame: Frame | None


def _grade(cases: list[Case], options: Options) -> Grades:
    options = with_conventions(options)
    _check_options(options)
    images = [_image(case, options) for case in cases]
    if all(one.iscrowd for image in images for one in image.objects):
        raise NotGraded("No image has an annotated object, so there is nothing to find.")
    _check_boxes(images, options)
    _check_classes(images, options)
    precision, marks = _evaluate(images, options)
    # A failed request misses its objects. Where there were none, it would pass for a perfect answer.
    unnoticed = sum(image.found is None and all(one.iscrowd for one in image.objects) for image in images)
    by_threshold = precision * (1 - unnoticed / len(images))
    score = float(by_threshold.mean())
    metrics = {"map_50": float(by_threshold[0]), "map_75": float(by_threshold[5])}
    if (reference := options["reference"]) is not None:
        metrics["share_of_reference"] = score / reference
        metrics["tier"] = next((tier for tier in _TIERS if score / reference >= tier), 0.0)
    return Grades(score, marks, metrics)


def _check_options(options: Options) -> None:
    if options["classes"] is None:
        raise NotGraded(
            "Set the option `classes`: `80_to_91` if the model numbers COCO's classes from 0 to 79, as YOLO does, "
            "`as_is` if it gives the annotations' own `category_id`, as DETR does, or else `plus_one`."
        )
    if not ((reference := options["reference"]) is None or (is_number(reference) and 0 < reference <= 1)):
        raise NotGraded(f"The option `reference` is {reference!r}. Give a fraction, such as 0.534 for a mAP of 53.4.")
    if not isinstance(options["clip"], bool | None):
        raise NotGraded(f"The option `clip` is {options['clip']!r}. Give true or false.")


def _image(case: Case, options: Options) -> _Image:
    objects = msgspec.json.decode(case.answers[0], type=list[_Object])
    if case.output is None:
        return _Image(objects, None, None)
    if case.frame is None:
        raise NotGraded(f"Sample {case.sample} has no image, so its boxes cannot be placed. Send one as an input.")
    return _Image(objects, detections_in(case.arrays(), options), case.frame)


def _check_boxes(images: list[_Image], options: Options) -> None:
    """Boxes that are read in the wrong form or units would give a low score, and look like a weak model's."""
    if not (telling := [image for image in images if image.found and image.objects][:_IMAGES_TO_TELL]):
        return
    covered = {
        reading: sum(len(_on_objects(image, *reading, least_iou=0.75)) for image in telling)
        for reading in itertools.product(BOX_FORMS, BOX_UNITS)
    }
    (form, units), most = Counter(covered).most_common(1)[0]
    chosen, objects = covered[options["box_form"], options["box_units"]], sum(len(one.objects) for one in telling)
    if _is_clearly_more(most, chosen) and most > 1.5 * chosen and 5 * most > objects:
        raise NotGraded(
            f"The model's boxes fit {chosen} of {objects} objects as `box_form: {options['box_form']}` and "
            f"`box_units: {options['box_units']}`, but {most} as `{form}` and `{units}`. Set these two options."
        )


def _is_clearly_more(other: int, chosen: int) -> bool:
    return other >= chosen + _BEYOND_CHANCE or other > chosen == 0


def _check_classes(images: list[_Image], options: Options) -> None:
    """The maps agree on some classes, so the wrong one can give a likely score."""
    chosen, reading = options["classes"], (options["box_form"], options["box_units"])
    for found in (image.found for image in images if image.found and chosen == "80_to_91"):
        if (count := found.class_count) not in (None, len(_COCO_IDS)):
            raise NotGraded(f"The model has {count} classes, and not 80. Set the option `classes`, or `layout`.")
        if (highest := found.classes.max(initial=0)) >= len(_COCO_IDS):
            raise NotGraded(f"The model gave the class {highest}, and `80_to_91` ends at 79. Set the option `classes`.")
    pairs = [pair for image in images for pair in _on_objects(image, *reading, least_iou=0.5)]
    right = Counter({name: sum(to(given) == true for given, true in pairs) for name, to in _CLASS_MAPS.items()})
    best, most = right.most_common(1)[0]
    if _is_clearly_more(most, right[chosen]) and 2 * most > len(pairs):
        raise NotGraded(
            f"Of {len(pairs)} objects that the model found, `classes: {chosen}` names {right[chosen]} rightly, and "
            f"`{best}` names {most}. Set the option `classes`."
        )


def _on_objects(image: _Image, form: str, units: str, *, least_iou: float) -> list[tuple[int, int]]:
    """For each object that a box covers: the class of the surest such box, and the right one."""
    with needing("detection", _WHAT):
        from pycocotools.mask import iou

    if not (image.found and image.frame and len(image.found.scores) and image.objects):
        return []
    true = np.array([one.bbox for one in image.objects])
    overlaps = iou(placed(image.found.boxes, image.frame, form, units), true, [0] * len(true))
    scores = (overlaps >= least_iou) * image.found.scores[:, None]
    return [
        (int(image.found.classes[column.argmax()]), one.category_id)
        for one, column in zip(image.objects, scores.T, strict=True)
        if column.any()
    ]


def _evaluate(images: list[_Image], options: Options) -> tuple[Floats, list[float]]:
    """The mean precision at each threshold, and the share of each image's objects that were found."""
    with needing("detection", _WHAT):
        from pycocotools.cocoeval import COCOeval

    categories = {one.category_id for image in images for one in image.objects}
    true = [_annotation(at, one) for at, image in enumerate(images) for one in image.objects]
    given = [
        _annotation(at, one) | {"score": score}
        for at, image in enumerate(images)
        for one, score in _claimed(image, options)
        if one.category_id in categories  # COCO's mean leaves out a category that has no objects
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_indexed(true, len(images), categories), _indexed(given, len(images), categories), "bbox")
        params = evaluation.params
        params.areaRng, params.areaRngLbl, params.maxDets = params.areaRng[:1], ["all"], params.maxDets[-1:]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"].reshape(len(params.iouThrs), -1)
    recalls: list[list[float]] = [[] for _ in images]
    for result in filter(None, evaluation.evalImgs):
        recalls[result["image_id"]] += list((result["gtMatches"] > 0).mean(axis=0)[result["gtIgnore"] == 0])
    marks = [float(np.mean(own or [image.found is not None])) for image, own in zip(images, recalls, strict=True)]
    return precision[:, precision[0] >= 0].mean(axis=1), marks


def _claimed(image: _Image, options: Options) -> list[tuple[_Object, float]]:
    if not (image.found and image.frame):
        return []
    found, category_of = image.found, _CLASS_MAPS[options["classes"]]
    boxes = placed(found.boxes, image.frame, options["box_form"], options["box_units"], clip=bool(options["clip"]))
    rows = zip(found.classes.tolist(), boxes.tolist(), found.scores.tolist(), strict=True)
    return [(_Object(category_of(number), box), score) for number, box, score in rows]


def _annotation(image: int, one: _Object) -> dict[str, Any]:
    area = one.bbox[2] * one.bbox[3] if one.area is None else one.area
    return {
        "image_id": image,
        "category_id": one.category_id,
        "bbox": list(one.bbox),
        "area": area,
        "iscrowd": int(one.iscrowd),
    }


def _indexed(annotations: list[dict[str, Any]], image_count: int, categories: set[int]) -> Any:
    from pycocotools.coco import COCO

    for number, annotation in enumerate(annotations, 1):  # pycocotools takes an id of 0 for no match
        annotation["id"] = number
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(image_count)],
        "categories": [{"id": number} for number in categories],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


SCORER = Scorer(
    _grade,
    lambda answer, options: parsed(answer, list[_Object]) is not None,
    options={
        **dict.fromkeys(["layout", "classes", "box_form", "box_units", "clip", "reference"]),
        **dict.fromkeys(["output", "boxes", "scores", "labels", "count"]),
        "min_score": 0.001,
        "nms_iou": 0.7,
    },
    choices={"layout": tuple(LAYOUTS), "classes": tuple(_CLASS_MAPS), "box_form": BOX_FORMS, "box_units": BOX_UNITS},
    metrics=("score", "map_50", "map_75", "share_of_reference", "tier"),
    needs='It needs a list of objects, such as [{"category_id": 17, "bbox": [x, y, width, height]}], in pixels.',
    reads=(Result.TENSORS,),
    structured=True,
    pooled=True,
)
