"""pycocotools, called as MLPerf's accuracy script calls it."""

import copy

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def by_pycocotools(instances, detections, image_ids=None):
    """mAP, and the same at an IoU of 0.5 and of 0.75."""
    truth = COCO()
    truth.dataset = {"info": {}, **copy.deepcopy(instances)}
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(detections)), iouType="bbox")
    evaluation.params.imgIds = image_ids or truth.getImgIds()
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return list(evaluation.stats[:3])
