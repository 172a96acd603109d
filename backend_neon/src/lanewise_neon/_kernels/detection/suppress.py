"""NonMaxSuppression, SuppressBoxes, and DetectionPostProcess, which decodes its boxes first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import InputError
from lanewise.plugin import Array, Call, Needs, Node, Op, aligned_empty
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.detection.top_k import MAX_RANKED
from lanewise_neon._link import Linker, NodeKernel, Step, reserve_scratch, run_now
from lanewise_neon._registry import implements, needs_type

_OPERANDS = ("encodings", "scores", "anchors", "found_boxes", "found_classes", "found_scores", "found_count")


def _refuses(node: Node[Op], device: Device) -> str | None:
    return needs_type("float32", *node.inputs[:2], *node.inputs[3:])


@implements(ops.NonMaxSuppression, refuses=_refuses)
class NonMaxSuppression(NodeKernel[ops.NonMaxSuppression]):
    """The result's size depends on the data, so this runs between plans, on arrays of any size."""

    name = "non_max_suppression"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        boxes, scores, max_boxes, iou_threshold, score_threshold = [*inputs, None, None, None][:5]
        assert boxes is not None and scores is not None
        batch, classes, count = scores.shape
        if count > MAX_RANKED:
            raise InputError(f"{self.label}: it takes at most {MAX_RANKED:,} boxes, not {count:,}")
        limit = 0 if max_boxes is None else min(max(max_boxes.item(), 0), count)
        rows, row_count = np.empty((batch * classes * limit, 3), np.int64), np.zeros(1, np.int64)
        if not rows.size:
            return [rows]
        room_bytes = self.device.size("non_max_suppression_room_bytes", count=count, max_boxes=limit)

        def step(linker: Linker) -> Step:
            params = linker.params(
                "non_max_suppression_params",
                boxes=linker.array(np.ascontiguousarray(boxes)),
                scores=linker.array(np.ascontiguousarray(scores)),
                rows=linker.array(rows),
                row_count=linker.array(row_count),
                room=linker.array(aligned_empty((room_bytes,), np.dtype(np.uint8))),
                batch=batch,
                classes=classes,
                count=count,
                max_boxes=limit,
                is_centred=self.op.center_point_box,
                has_score_threshold=score_threshold is not None,
                iou_threshold=0 if iou_threshold is None else iou_threshold.item(),
                score_threshold=0 if score_threshold is None else score_threshold.item(),
            )
            return Step(self.name, params, 1)

        run_now(self.device, step)
        return [rows[: row_count[0]].copy()]


@implements(ops.SuppressBoxes, refuses=lambda node, device: needs_type("float32", *node.inputs[:2]))
class SuppressBoxes(NodeKernel[ops.SuppressBoxes]):
    name = "suppress_boxes"

    def _sizes(self) -> dict[str, int]:
        return {"count": self.node.inputs[0].sizes[0], "max_boxes": self.node.output.sizes[0]}

    def configure(self) -> Needs:
        if (count := self._sizes()["count"]) > MAX_RANKED:
            raise InputError(f"{self.node}: it takes at most {MAX_RANKED:,} boxes, not {count:,}")
        thread_bytes = self.device.size("suppress_boxes_scratch_bytes", **self._sizes())
        return Needs(reserve_scratch(self.device, thread_bytes))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, classes = self.op, self.node.input(2)
        params = linker.params(
            "suppress_boxes_params",
            **dict(zip(("boxes", "scores", "classes"), map(linker.operand, call.inputs), strict=False)),
            indices=linker.operand(call.outputs[0]),
            kept_count=linker.operand(call.outputs[1]),
            **self._sizes(),
            has_score_threshold=op.score_threshold is not None,
            has_wide_classes=classes is not None and classes.dtype == np.int64,
            iou_threshold=op.iou_threshold,
            score_threshold=op.score_threshold or 0,
        )
        return [Step(self.name, params, 1)]


@implements(ops.DetectionPostProcess)
def detection_post_process(node: Node[Op], device: Device) -> DetectionPostProcess | None:
    _, count, classes = node.inputs[1].sizes
    return DetectionPostProcess(node, device) if count * classes <= MAX_RANKED else None


class DetectionPostProcess(NodeKernel[ops.DetectionPostProcess]):
    name = "detection_post_process"

    def _sizes(self) -> dict[str, int]:
        op = self.op
        return {
            "count": self.node.inputs[0].sizes[1],
            "num_classes": op.num_classes,
            "max_detections": op.max_detections,
            "max_classes_per_detection": op.max_classes_per_detection,
            "detections_per_class": op.detections_per_class,
            "use_regular_nms": op.use_regular_nms,
        }

    def configure(self) -> Needs:
        thread_bytes = self.device.size("detection_post_process_scratch_bytes", **self._sizes())
        return Needs(reserve_scratch(self.device, thread_bytes))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, (batch, count, columns) = self.op, self.node.inputs[1].sizes
        params = linker.params(
            "detection_post_process_params",
            **dict(zip(_OPERANDS, map(linker.operand, (*call.inputs, *call.outputs)), strict=False)),
            **self._sizes(),
            encoding_stride=self.node.inputs[0].sizes[2],
            score_stride=columns,
            scales=[op.y_scale, op.x_scale, op.h_scale, op.w_scale],
            score_threshold=op.nms_score_threshold,
            iou_threshold=op.nms_iou_threshold,
        )
        return [Step(self.name, params, batch, cycles=batch * count * columns)]
