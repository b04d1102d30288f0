"""`coco_map` against pycocotools, with the same boxes written in each way that a detector may return them."""

import functools
import io
import json

import numpy as np
import pytest
from support.cases import can_use, case, grade
from support.coco import by_pycocotools

from paretopack.base.errors import InputError
from paretopack.base.frames import Frame
from paretopack.datasets.readers.coco_rows import coco_rows
from paretopack.datasets.readers.rows import BadRow, Wanted
from paretopack.datasets.readers.streams import TextFile
from paretopack.scorers import NotGraded

YOLO_CLASS = {1: 0, 11: 10, 13: 11, 27: 24, 67: 60, 90: 79}  # person, hydrant, stop sign, backpack, table, toothbrush
FRAME = Frame(original=(400, 200), sent=(320, 320), scaled=(320, 160), offset=(0, 80))
SEPARATE = {"layout": "separate", "classes": "as_is", "box_form": "xywh", "box_units": "original_pixels"}
ROWS = {"layout": "rows", "classes": "80_to_91"}
CAT = {"category_id": 17, "bbox": [100, 50, 100, 100]}


@functools.cache
def scene(seed):
    """Annotations with crowds and empty images, and detections that are near, mislabelled, repeated or false."""
    random, annotations, detections = np.random.default_rng(seed), [], []

    def box():
        return random.uniform([20, 20, 30, 30], [250, 90, 120, 80])

    for image in range(12):
        for _ in range(image % 6):
            true, category = box(), int(random.choice(list(YOLO_CLASS)[:-1]))
            about = {"image_id": image, "category_id": category}
            extra = {"id": len(annotations) + 1, "area": true[2] * true[3] / 2, "iscrowd": int(random.random() < 0.15)}
            annotations.append(about | extra | {"bbox": true.tolist()})
            for _ in range(random.integers(3)):
                detections.append(about | {"bbox": (true + random.uniform(-6, 6, 4)).tolist()})
        for category in random.choice(list(YOLO_CLASS), image % 4).tolist():
            detections.append({"image_id": image, "category_id": category, "bbox": box().tolist()})
    detections = [one | {"score": random.uniform(0.05, 0.95)} for one in detections]
    images = [{"id": at, "file_name": f"{at}.jpg", "width": 400, "height": 200} for at in range(12)]
    return {"images": images, "annotations": annotations, "categories": [{"id": n} for n in YOLO_CLASS]}, detections


@functools.cache
def expected(seed):
    return by_pycocotools(*scene(seed))


def rows_of(document):
    content = document if isinstance(document, str) else json.dumps(document)
    return list(coco_rows(TextFile(io.BytesIO(content.encode()), "instances.json"), Wanted(["answer"])))


def cases_of(seed, tensors, failed=()):
    instances, detections = scene(seed)
    cases = []
    for at, row in enumerate(rows_of(instances)):
        own = [one for one in detections if one["image_id"] == at]
        boxes = np.array([one["bbox"] for one in own]).reshape(-1, 4)
        arrays = tensors(boxes, np.array([one["score"] for one in own]), [one["category_id"] for one in own])
        cases.append(case(row.cells["answer"], None if at in failed else arrays, frame=FRAME))
    return cases


def written(boxes, form, units):
    x, y, w, h = boxes.T
    if units in ("pixels", "normalized"):
        x, y, w, h = 0.8 * x, 0.8 * y + 80, 0.8 * w, 0.8 * h
    across, down = {"normalized": (320, 320), "original_normalized": (400, 200)}.get(units, (1, 1))
    x, y, w, h = x / across, y / down, w / across, h / down
    forms = {
        "xywh": [x, y, w, h],
        "xyxy": [x, y, x + w, y + h],
        "yxyx": [y, x, y + h, x + w],
        "cxcywh": [x + w / 2, y + h / 2, w, h],
    }
    return np.stack(forms[form], axis=1)


def separate(form="xywh", units="original_pixels"):
    return lambda boxes, scores, ids: {"boxes": written(boxes, form, units), "scores": scores, "labels": ids}


def with_a_count(boxes, scores, ids):
    """As TensorRT's plugin: a batch of one, and stale rows after the count."""
    return {
        "num_dets": [[len(ids)]],
        "det_boxes": [[*boxes, [50, 50, 60, 60]]],
        "det_scores": [[*scores, 0.99]],
        "det_classes": [[*ids, 1]],
    }


def ultralytics(boxes, scores, ids):
    rows = np.column_stack([written(boxes, "xyxy", "pixels"), scores, [YOLO_CLASS[one] for one in ids]])
    return {"output0": [np.vstack([rows, np.zeros((30 - len(rows), 6))])]}


def detr(boxes, scores, ids):
    logits = np.full((len(ids) + 1, 92), -2000.0)
    logits[range(len(ids)), ids], logits[:, 91] = np.log(scores), np.log([*(1 - scores), 1])
    return {"logits": [logits + 3], "pred_boxes": [[*written(boxes, "cxcywh", "normalized"), [0.5] * 4]]}


def yolo_head(boxes, scores, ids):
    head = np.zeros((84, 100))
    head[:4, : len(ids)] = written(boxes, "cxcywh", "pixels").T
    head[[4 + YOLO_CLASS[one] for one in ids], range(len(ids))] = scores
    return {"output0": [head]}


def figures(cases, **options):
    grades = grade("coco_map", cases, **options)
    return [grades.score, grades.metrics["map_50"], grades.metrics["map_75"]]


@pytest.mark.parametrize("units", ["pixels", "normalized", "original_pixels", "original_normalized"])
@pytest.mark.parametrize(("seed", "form"), list(enumerate(["xyxy", "xywh", "cxcywh", "yxyx"])))
def test_every_form_of_box_gives_the_figures_of_pycocotools(seed, form, units):
    options = SEPARATE | {"box_form": form, "box_units": units}
    assert 0.1 < expected(seed)[0] < 0.9
    assert figures(cases_of(seed, separate(form, units)), **options) == pytest.approx(expected(seed))


@pytest.mark.parametrize(
    ("tensors", "options"),
    [
        (
            with_a_count,
            SEPARATE | {"boxes": "det_boxes", "scores": "det_scores", "labels": "det_classes", "count": "num_dets"},
        ),
        (ultralytics, ROWS),
        (detr, {"layout": "detr", "classes": "as_is"}),
        (yolo_head, {"layout": "yolo", "classes": "80_to_91", "nms_iou": 1.0}),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_every_layout_gives_the_figures_of_pycocotools(seed, tensors, options):
    assert figures(cases_of(seed, tensors), **options) == pytest.approx(expected(seed))


@pytest.mark.parametrize(("shift", "category", "found"), [(10, 1, 0.5), (25, 1, 1), (10, 11, 1)])
def test_a_raw_head_suppresses_only_a_close_box_of_the_same_class(shift, category, found):
    """A shift of 10 gives an IoU of 0.82, and one of 25 gives 0.6."""
    boxes, ids = np.array([[100, 50, 100, 100], [100 + shift, 50, 100, 100]]), [1, category]
    answer = [{"category_id": one, "bbox": box} for one, box in zip(ids, boxes.tolist(), strict=True)]
    cases = [case(answer, yolo_head(boxes, [0.9, 0.8], ids), frame=FRAME)]
    assert grade("coco_map", cases, layout="yolo", classes="80_to_91").marks == [found]


def test_ultralytics_boxes_are_clipped_to_the_image_unless_told_otherwise():
    answer = [{"category_id": 1, "bbox": [100, 0, 100, 60]}]
    cases = [case(answer, ultralytics(np.array([[100, -70, 100, 130]]), [0.9], [1]), frame=FRAME)]
    assert grade("coco_map", cases, **ROWS).score == pytest.approx(1)
    assert grade("coco_map", cases, **ROWS, clip=False).score == 0


def test_a_failed_request_misses_its_objects():
    instances, detections = scene(0)
    without = by_pycocotools(instances, [one for one in detections if one["image_id"] not in (4, 5)])
    assert figures(cases_of(0, separate(), failed=(4, 5)), **SEPARATE) == pytest.approx(without)
    assert figures(cases_of(0, separate(), failed=range(12)), classes="as_is") == [0, 0, 0]


def test_a_failed_request_for_an_empty_image_is_no_perfect_answer():
    hit = case([CAT], {"boxes": [CAT["bbox"]], "scores": [0.9], "labels": [17]}, frame=FRAME)
    grades = grade("coco_map", [hit, case([], None)], **SEPARATE)
    assert (grades.score, grades.marks) == (pytest.approx(0.5), [1, 0])


@pytest.mark.parametrize(("share", "tier"), [(1.02, 0.99), (0.991, 0.99), (0.989, 0.95), (0.951, 0.95), (0.949, 0)])
def test_the_tier_follows_from_the_share_of_the_reference(share, tier):
    metrics = grade("coco_map", cases_of(0, separate()), **SEPARATE, reference=expected(0)[0] / share).metrics
    assert (metrics["share_of_reference"], metrics["tier"]) == (pytest.approx(share), tier)


@pytest.mark.parametrize(
    ("tensors", "options", "message"),
    [
        (detr, {"classes": "as_is"}, r"'logits' \[1, 1, 92\], 'pred_boxes' \[1, 1, 4\]. Set the option `layout`"),
        (detr, {"layout": "detr"}, "Set the option `classes`"),
        (detr, {"layout": "detr", "classes": "80_to_91"}, "91 classes, and not 80"),
        (detr, SEPARATE, "and no 'boxes'. Set the option `boxes`"),
        (separate(), SEPARATE | {"box_form": None}, "Set the option `box_form`"),
        (separate(), SEPARATE | {"box_form": "xyxy"}, "as `xywh` and `original_pixels`"),
        (separate("xyxy"), SEPARATE | {"box_form": "yxyx"}, "as `xyxy` and `original_pixels`"),
        (separate(), SEPARATE | {"box_units": "pixels"}, "as `xywh` and `original_pixels`"),
        (separate(units="normalized"), SEPARATE, "as `xywh` and `normalized`"),
        (separate(), SEPARATE | {"scores": "labels", "labels": "scores"}, "above 1|as a class"),
        (separate(), SEPARATE | {"classes": "80_to_91"}, "the class 90"),
        (separate(), SEPARATE | {"reference": 53.4}, "Give a fraction"),
        (separate(), SEPARATE | {"clip": "no"}, "true or false"),
        (
            with_a_count,
            SEPARATE | {"boxes": "det_boxes", "scores": "det_scores", "labels": "det_classes"},
            "'num_dets'",
        ),
        (ultralytics, ROWS | {"classes": "as_is"}, "`80_to_91` names"),
        (ultralytics, ROWS | {"classes": "plus_one"}, "`80_to_91` names"),
        (ultralytics, ROWS | {"layout": "yolo"}, r"needs `output` \[4 \+ classes, anchors\]"),
        (yolo_head, ROWS, r"'output0' \[1, 84, 100\]. `layout: rows` needs `output` \[N, 6\]"),
    ],
)
def test_tensors_that_do_not_fit_the_options_are_not_graded(tensors, options, message):
    with pytest.raises(NotGraded, match=message):
        grade("coco_map", cases_of(0, tensors), **options)


@pytest.mark.parametrize("seed", range(5))
def test_a_model_that_gives_boxes_at_random_gets_a_low_score_and_is_not_refused(seed):
    random = np.random.default_rng(seed)

    def guesses(*_):
        boxes = random.uniform([0, 0, 10, 10], [300, 150, 100, 50], (20, 4))
        return {"boxes": boxes, "scores": random.uniform(size=20), "labels": random.integers(0, 80, 20)}

    assert grade("coco_map", cases_of(seed, guesses), **SEPARATE).score < 0.02


def test_only_a_list_of_boxes_is_an_answer():
    assert all(can_use("coco_map", json.dumps(answer)) for answer in ([], [CAT], [CAT | {"iscrowd": True, "id": 4}]))
    wrong = [CAT, [{"bbox": [1, 2, 3, 4]}], [CAT | {"bbox": [1, 2, 3]}], [CAT | {"bbox": [1, 2, -3, 4]}], "cat"]
    assert not any(can_use("coco_map", json.dumps(answer)) for answer in wrong)


IMAGE = {"id": 7, "file_name": "a.jpg", "width": 4, "height": 3}


def test_a_coco_file_gives_a_row_for_each_image_without_segmentations():
    annotations = [CAT | {"image_id": 7, "segmentation": [[1, 2]], "area": 9.5}, CAT | {"image_id": 99}]
    first, empty, again = rows_of({"annotations": annotations, "images": [IMAGE, IMAGE | {"id": 2}, IMAGE]})
    answer = [CAT | {"area": 9.5, "iscrowd": 0}]
    assert first.cells == {"file_name": "a.jpg", "width": 4, "height": 3, "image_id": 7, "answer": answer}
    assert empty.cells["answer"] == []
    assert isinstance(again, BadRow)
    assert again.where == "instances.json: image 3"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"images": [IMAGE]}, "missing required field `annotations`"),
        ({"images": [IMAGE], "annotations": [{"image_id": 7, "caption": "A cat."}]}, r"annotations\[0\]"),
        ({"images": [IMAGE], "annotations": [CAT | {"image_id": "7"}]}, "no annotation's `image_id`"),
        ('{"images": [', "not a COCO file"),
    ],
)
def test_another_kind_of_file_is_refused(document, message):
    with pytest.raises(InputError, match=message):
        rows_of(document)
