"""Choosing among a detector's boxes."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


def _suppress(corners: Array, scores: Array, eligible: Array, threshold: float, max_boxes: int) -> list[int]:
    """The best boxes, best first, without those that overlap a better one by more than `threshold`."""
    low, high = np.minimum(corners[:, :2], corners[:, 2:]), np.maximum(corners[:, :2], corners[:, 2:])
    areas = (high - low).prod(axis=1)
    rest = np.flatnonzero(eligible)
    rest = rest[np.argsort(-scores[rest], stable=True)]
    kept: list[int] = []
    while rest.size and len(kept) < max_boxes:
        best, rest = rest[0], rest[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[rest]) - np.maximum(low[best], low[rest])
        shared = np.maximum(sides, 0).prod(axis=1)
        overlaps = np.where(shared == 0, 0, shared / (areas[best] + areas[rest] - shared))
        rest = rest[~(overlaps > threshold)]
    return kept


def _corners(centres: Array, sizes: Array) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


@implements(ops.NonMaxSuppression)
def non_max_suppression(
    op: ops.NonMaxSuppression,
    boxes: Array,
    scores: Array,
    max_boxes: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
) -> Array:
    corners = _corners(boxes[..., :2], boxes[..., 2:]) if op.center_point_box else boxes
    eligible = np.ones(scores.shape, bool) if score_threshold is None else scores > score_threshold.item()
    overlap, count = (0 if given is None else given.item() for given in (iou_threshold, max_boxes))
    rows = [
        (*at, box)
        for at in np.ndindex(scores.shape[:2])
        for box in _suppress(corners[at[0]], scores[at], eligible[at], overlap, count)
    ]
    return np.array(rows, np.int64).reshape(len(rows), 3)


@implements(ops.SuppressBoxes)
def suppress_boxes(
    op: ops.SuppressBoxes, boxes: Array, scores: Array, classes: Array | None = None
) -> Iterator[Array]:
    eligible = np.ones(scores.shape, bool) if op.score_threshold is None else scores > op.score_threshold
    labels = np.zeros(len(boxes)) if classes is None else classes
    indices = np.zeros(len(boxes), np.int64)[: op.limit]
    kept = np.zeros(len(boxes), bool)
    for label in np.unique(labels):
        kept[_suppress(boxes, scores, eligible & (labels == label), op.iou_threshold, len(indices))] = True
    ranked = np.argsort(-scores, stable=True)
    best = ranked[kept[ranked]][: op.limit]
    indices[: len(best)] = best
    yield from (indices, np.array([len(best)]))


@implements(ops.DetectionPostProcess)
def detection_post_process(
    op: ops.DetectionPostProcess, encodings: Array, scores: Array, anchors: Array
) -> Iterator[Array]:
    moves = encodings[..., :4] / np.array([op.y_scale, op.x_scale, op.h_scale, op.w_scale])
    centres, sizes = moves[..., :2] * anchors[:, 2:] + anchors[:, :2], np.exp(moves[..., 2:]) * anchors[:, 2:]
    corners, scores = _corners(centres, sizes).astype(np.float32), scores[..., -op.num_classes :]

    table = np.zeros((len(scores), op.max_detections * op.max_classes_per_detection, 6), np.float32)
    counts = np.zeros(len(scores))
    choose = _best_of_each_class if op.use_regular_nms else _best_of_all_classes
    for sample in range(len(scores)):
        for row, box, label in choose(op, corners[sample], scores[sample]):
            table[sample, row] = *corners[sample, box], label, scores[sample, box, label]
            counts[sample] = 1 + (row if op.use_regular_nms else row // op.max_classes_per_detection)
    yield from (table[..., :4], table[..., 4], table[..., 5], counts)


def _best_of_each_class(
    op: ops.DetectionPostProcess, corners: Array, scores: Array
) -> Iterator[tuple[int, int, int]]:
    """The row, the box and the class of each detection."""
    found = [
        (box, label)
        for label, column in enumerate(scores.T)
        for box in _suppress(
            corners, column, column >= op.nms_score_threshold, op.nms_iou_threshold, op.detections_per_class
        )
    ]
    for row, (box, label) in enumerate(sorted(found, key=lambda at: -scores[at])[: op.max_detections]):
        yield row, box, label


def _best_of_all_classes(
    op: ops.DetectionPostProcess, corners: Array, scores: Array
) -> Iterator[tuple[int, int, int]]:
    best = scores.max(axis=1)
    boxes = _suppress(corners, best, best >= op.nms_score_threshold, op.nms_iou_threshold, op.max_detections)
    for index, box in enumerate(boxes):
        labels = np.argsort(-scores[box], stable=True)[: op.max_classes_per_detection]
        for row, label in enumerate(labels, index * op.max_classes_per_detection):
            yield row, box, label
