"""Choosing among a detector's boxes."""

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, recipe, varied
from lanewise.testing._draw import FLOAT32, Draw


@recipe(ops.NonMaxSuppression)
def non_max_suppression(draw: Draw, op: type[ops.NonMaxSuppression], x: Value) -> Sketch:
    count = draw.size()
    boxes, scores = draw.uniform(x, (2, count, 4), 0, 4), draw.uniform(x, (2, 3, count), 0, 1)
    overlap, min_score = (draw.constant([at], FLOAT32) for at in (draw.one_of(0, 0.125, 0.5), 0.4))
    limits = draw.ints([draw.integer(0, 9)]), overlap, draw.maybe(min_score)
    return Sketch(op(draw.flag()), [boxes, scores, *limits])


@recipe(ops.SuppressBoxes)
def suppress_boxes(draw: Draw, op: type[ops.SuppressBoxes], x: Value) -> Sketch:
    count = draw.size()
    boxes, scores = draw.uniform(x, (count, 4), 0, 4), draw.uniform(x, (count,), 0, 1)
    classes = draw.input(draw.integers((count,), -1, 1).astype(draw.one_of("int32", "int64")))
    choice = draw.attributes(iou_threshold=(0.0, 0.125), score_threshold=[0.4], limit=(0, 1, 5))
    return Sketch(op(**choice), [boxes, scores, draw.maybe(classes)])


@recipe(ops.DetectionPostProcess)
def detection_post_process(draw: Draw, op: type[ops.DetectionPostProcess], x: Value) -> Sketch:
    count, classes = draw.size(), draw.one_of(2, 3)
    scores = draw.uniform(x, (1, count, classes + draw.flag()), 0, 1)  # Perhaps with the background's.
    choice = draw.attributes(max_classes_per_detection=[2], detections_per_class=[1], use_regular_nms=[True])
    choice |= draw.attributes(1, nms_score_threshold=(0.25, 0.5), nms_iou_threshold=(0.25, 0.5))
    detect = varied(draw, op(num_classes=classes, max_detections=draw.integer(1, 6), **choice))
    anchors = draw.uniform(x, (count, 4), 0.2, 0.8)
    return Sketch(detect, [draw.tensor((1, count, 4), x.element), scores, anchors])
