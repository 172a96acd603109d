"""Choosing among a detector's boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.size import min_size

from . import checks
from .base import LANEWISE, ONNX, Builder, DType, Op, Shape, Value, function
from .checks import FLOAT32, INT64
from .elementwise import Add, Cast, Div, Exp, Min, Mul, Sub, scaled
from .indexing import Gather, GatherND
from .movement import Concat, Split, sliced
from .selection import TopK
from .shape import Expand, Reshape, Squeeze, Transpose, Unsqueeze
from .shape import Shape as ShapeOf


@function(iou_threshold="typed_like(scores)", score_threshold="typed_like(scores)")
class NonMaxSuppression(Op, domain=ONNX):
    """Rows of (batch, class, box): the best boxes of each class, less those that overlap a better one.

    `boxes` is `(batch, boxes, 4)`, each two opposite corners (y, x, y, x), or with `center_point_box`
    (x, y, width, height). `scores` is `(batch, classes, boxes)`. A box needs a score above
    `score_threshold`, and is dropped by an intersection over union above `iou_threshold`.
    """

    center_point_box: bool = False

    sized_by_data = True

    def infer_dtypes(
        self,
        boxes: DType,
        scores: DType,
        max_output_boxes_per_class: DType | None = None,
        *thresholds: DType | None,
    ) -> Sequence[DType]:
        checks.expect_indices(max_output_boxes_per_class=max_output_boxes_per_class)
        for dtype in (boxes, scores, *thresholds):
            if dtype is not None:
                checks.float_type(dtype)
        return [INT64]

    def infer_shapes(
        self,
        boxes: Value,
        scores: Value,
        max_output_boxes_per_class: Value | None = None,
        iou_threshold: Value | None = None,
        score_threshold: Value | None = None,
    ) -> Sequence[Shape]:
        checks.expect_single(
            max_output_boxes_per_class=max_output_boxes_per_class,
            iou_threshold=iou_threshold,
            score_threshold=score_threshold,
        )
        checks.expect_shape("boxes", boxes, (None, None, 4))
        checks.expect_shape("scores", scores, (boxes.shape[0], None, boxes.shape[1]))
        return [(None, 3)]


class SuppressBoxes(Op, domain=LANEWISE):
    """`lanewise.vision.nms` with fixed shapes: the indices, padded with zeros, and their count."""

    iou_threshold: float = 0.5
    score_threshold: float | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        checks.expect_at_least(0, limit=self.limit or 0)
        for name, threshold in (
            ("iou_threshold", self.iou_threshold),
            ("score_threshold", self.score_threshold),
        ):
            if math.isnan(threshold or 0):
                raise ModelError(f"{name} must be a number, not NaN")

    def infer_dtypes(self, boxes: DType, scores: DType, classes: DType | None = None) -> Sequence[DType]:
        checks.float_type(boxes, scores)
        checks.expect_indices(classes=classes)
        return [INT64, INT64]

    def infer_shapes(self, boxes: Value, scores: Value, classes: Value | None = None) -> Sequence[Shape]:
        checks.expect_shape("boxes", boxes, (None, 4))
        count = boxes.shape[0]
        checks.expect_shape("scores", scores, (count,))
        checks.expect_shape("classes", classes, (checks.merge("the counts", count, scores.shape[0]),))
        if self.limit is not None:
            count = min_size(count, self.limit) if isinstance(count, int) else None
        return [(count,), (1,)]


@function(outputs="all")
class DetectionPostProcess(Op, domain=LANEWISE, kw_only=True):
    """The end of an SSD detector, as in TFLite: decodes boxes against their anchors, and keeps the best.

    `encodings` is `(batch, boxes, 4 or more)` and `anchors` is `(boxes, 4)`, both as (y, x, height, width).
    `scores` is `(batch, boxes, classes)`, perhaps after a column for the background. The results are the
    boxes (top, left, bottom, right), their classes and their scores, padded with zeros, and their number.

    With `use_regular_nms`, only boxes of one class suppress each other. Without it all do, by their best
    score, and each survivor is listed once for each of its `max_classes_per_detection` best classes.
    """

    num_classes: int
    max_detections: int
    nms_score_threshold: float
    nms_iou_threshold: float
    y_scale: float = 10.0
    x_scale: float = 10.0
    h_scale: float = 5.0
    w_scale: float = 5.0
    max_classes_per_detection: int = 1
    detections_per_class: int = 100
    use_regular_nms: bool = False

    optional_outputs = True

    def infer_dtypes(self, encodings: DType, scores: DType, anchors: DType) -> Sequence[DType]:
        checks.float_type(encodings, scores, anchors)
        return [FLOAT32] * 4

    def infer_shapes(self, encodings: Value, scores: Value, anchors: Value) -> Sequence[Shape]:
        checks.expect_at_least(
            1, num_classes=self.num_classes, max_classes_per_detection=self.max_classes_per_detection
        )
        checks.expect_at_least(
            0, max_detections=self.max_detections, detections_per_class=self.detections_per_class
        )
        batch, boxes, width = checks.expect_rank("encodings", encodings, 3)
        checks.expect_shape("scores", scores, (batch, boxes, None))
        checks.expect_shape("anchors", anchors, (boxes, 4))
        if isinstance(width, int):
            checks.expect_at_least(4, **{"the last axis of encodings": width})
        columns = (self.num_classes, self.num_classes + 1)
        checks.expect_size("the last axis of scores", scores.shape[2], columns)
        rows = self.max_detections * self.max_classes_per_detection
        return [(batch, rows, 4), (batch, rows), (batch, rows), (batch,)]

    def expand(
        self, builder: Builder, encodings: Value, scores: Value, anchors: Value
    ) -> Sequence[Value] | None:
        """For one image, which is all that TFLite takes."""
        if encodings.shape[0] != 1 or encodings.real_dtype != FLOAT32:
            return None
        if self.max_classes_per_detection > self.num_classes and not self.use_regular_nms:
            return None
        add = builder.add
        corners = self._corners(builder, add(Squeeze(), encodings, _integers(0)), anchors)
        scores = sliced(builder, add(Squeeze(), scores, _integers(0)), 1, -self.num_classes)
        choose = self._best_of_each_class if self.use_regular_nms else self._best_of_all_classes
        boxes, labels, best, count = choose(builder, corners, scores)
        rows = self.max_detections * self.max_classes_per_detection
        columns = add(Gather(), corners, boxes), add(Cast(FLOAT32), labels), best
        padded = (add(Unsqueeze(), _padded(builder, it, rows), _integers(0)) for it in columns)
        return [*padded, add(Cast(FLOAT32), count)]

    def _corners(self, builder: Builder, encodings: Value, anchors: Value) -> Value:
        add, scales = builder.add, Value.of([self.y_scale, self.x_scale, self.h_scale, self.w_scale], FLOAT32)
        shifts, growths = builder.add_all(
            Split(1, 2), [add(Div(), sliced(builder, encodings, 1, 0, 4), scales)]
        )
        anchor_centres, anchor_sizes = builder.add_all(Split(1, 2), [anchors])
        centres = add(Add(), add(Mul(), shifts, anchor_sizes), anchor_centres)
        halves = scaled(builder, add(Mul(), add(Exp(), growths), anchor_sizes), 0.5)
        return add(Concat(1), add(Sub(), centres, halves), add(Add(), centres, halves))

    def _best_of_each_class(self, builder: Builder, corners: Value, scores: Value) -> Sequence[Value]:
        """The box, the class and the score of each row, and the number of detections."""
        add, by_class = builder.add, builder.add(Transpose(), scores)
        found = self._suppress(builder, corners, by_class, self.detections_per_class)
        count = add(Min(), add(ShapeOf(0, 1), found), _integers(self.max_detections))
        best, order = builder.add_all(TopK(), [add(GatherND(), by_class, found), count])
        kept = add(Gather(), found, order)
        return _column(builder, kept, 1), _column(builder, kept, 0), best, count

    def _best_of_all_classes(self, builder: Builder, corners: Value, scores: Value) -> Sequence[Value]:
        add, listed = builder.add, _integers(self.max_classes_per_detection)
        best, labels = builder.add_all(TopK(), [scores, listed])
        highest = add(Transpose(), sliced(builder, best, 1, 0, 1))
        boxes = _column(builder, self._suppress(builder, corners, highest, self.max_detections), 1)
        repeated = add(Expand(), add(Unsqueeze(), boxes, _integers(1)), listed)
        tables = repeated, add(Gather(), labels, boxes), add(Gather(), best, boxes)
        return *(add(Reshape(), table, _integers(-1)) for table in tables), add(ShapeOf(), boxes)

    def _suppress(self, builder: Builder, corners: Value, scores: Value, limit: int) -> Value:
        """Rows of (class, box), given a row of `scores` for each class."""
        below = np.nextafter(np.float32(self.nms_score_threshold), -np.inf)  # TFLite keeps an equal score.
        batches = (builder.add(Unsqueeze(), it, _integers(0)) for it in (corners, scores))
        thresholds = (Value.of([it], FLOAT32) for it in (self.nms_iou_threshold, below))
        return sliced(
            builder, builder.add(NonMaxSuppression(), *batches, _integers(limit), *thresholds), 1, 1
        )


def _integers(*numbers: int) -> Value:
    return Value.of(numbers, INT64)


def _column(builder: Builder, table: Value, index: int) -> Value:
    return builder.add(Gather(1), table, Value.of(index, INT64))


def _padded(builder: Builder, x: Value, rows: int) -> Value:
    """`x` with zeros after it, to so many rows. The Reshape only states that size."""
    shape = (rows, *x.sizes[1:])
    longer = builder.add(Concat(0), x, Value.of(np.zeros(shape, x.dtype)))
    return builder.add(Reshape(allowzero=True), sliced(builder, longer, 0, 0, rows), _integers(*shape))
