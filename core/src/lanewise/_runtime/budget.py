"""Holds a run to the `memory_bytes` limit where its data decide how much it takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from lanewise import _operators as ops
from lanewise._backends import Backend
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._limits import Limits
from lanewise._passes.fold import Compute, Folder

_INDEX_BYTES = 8
_CORNER_BYTES = 12  # x, y and strength, in float32.
_WINDOW_BYTES = 20  # A box and a score.
_COMPONENT_BYTES = 28  # A box, an area and a centre.
_LABEL_BYTES = 4


class Budget:
    """What a run holds so far. The caller's inputs and the model's weights do not count."""

    __slots__ = ("limits", "spare_bytes")  # Each stage makes one, and a NamedTuple takes twice as long.

    def __init__(self, limits: Limits, spare_bytes: int | None = None) -> None:
        self.limits = limits
        self.spare_bytes = limits.memory_bytes if spare_bytes is None else spare_bytes

    def take(self, size_bytes: int, taker: object) -> Budget:
        """The budget once `taker` has `size_bytes` more. Call it before allocating them."""
        if size_bytes > self.spare_bytes:
            total = self.limits.memory_bytes - self.spare_bytes + size_bytes
            self.limits.check("memory_bytes", total, f"the memory for one run, with {taker},")
        return Budget(self.limits, self.spare_bytes - size_bytes)


def max_result_bytes(node: Node[Op], inputs: Sequence[Any]) -> int:
    """How large the outputs of a node that is sized by data can be. For a custom operator, unknown and 0."""
    rule = _rules().get(type(node.op))
    if rule is None:
        return 0
    # Quantised codes are not the numbers that they stand for, so every element counts as chosen.
    arrays = (
        np.broadcast_to(np.float32(np.inf), np.shape(array)) if value and value.quantization else array
        for value, array in zip(node.inputs, inputs, strict=True)
    )
    return rule(node.op, *arrays)


def bounded_folder(reference: Backend | None, limits: Limits) -> Folder:
    """Folds constants with `reference`. A node whose results would be too large is left to the run."""

    def evaluator(node: Node[Op]) -> Compute | None:
        if reference is None:
            return None
        if all(value.type.is_concrete for value in node.outputs):
            size = sum(value.type.size_bytes for value in node.outputs)
        else:
            size = max_result_bytes(node, [value and value.array() for value in node.inputs])
        return reference.evaluator(node) if size <= min(limits.folding_bytes, limits.memory_bytes) else None

    return Folder(evaluator, limits)


def _count(array: Array) -> int:
    return int(np.count_nonzero(array))


def _slices(x: Array, axis: int | None) -> tuple[int, int]:
    """How many slices there are along `axis`, or elements if it is None, and the bytes of each."""
    count = x.size if axis is None else x.shape[axis]
    return count, x.nbytes // max(count, 1)


def _unique(op: ops.Unique, x: Array) -> int:
    """As if all were distinct: counting them would take a sort, which needs as much memory."""
    count, slice_bytes = _slices(x, op.axis)
    return count * (slice_bytes + 3 * _INDEX_BYTES)


def _non_max_suppression(
    op: Op,
    boxes: Array,
    scores: Array,
    max_boxes: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
) -> int:
    """As if no boxes overlapped."""
    eligible = scores.size if score_threshold is None else _count(scores >= score_threshold.item())
    allowed = 0 if max_boxes is None else math.prod(scores.shape[:2]) * max(max_boxes.item(), 0)
    return int(min(eligible, allowed)) * 3 * _INDEX_BYTES


def _harris_corners(op: Op, image: Array) -> int:
    """Corners are local maxima, so no two touch."""
    return math.prod((side + 1) // 2 for side in image.shape[:2]) * _CORNER_BYTES


def _fast_corners(op: ops.FastCorners, image: Array) -> int:
    return _harris_corners(op, image) if op.suppress else image.size * _CORNER_BYTES


def _connected_components(op: ops.ConnectedComponents, mask: Array) -> int:
    return mask.size * _LABEL_BYTES + op.most(*mask.shape[:2]) * _COMPONENT_BYTES


@cache
def _rules() -> dict[type[Op], Callable[..., int]]:
    """A function, so that other models do not import these operators."""
    return {
        ops.Compress: lambda op, x, condition: _count(condition) * _slices(x, op.axis)[1],
        ops.ConnectedComponents: _connected_components,
        ops.FastCorners: _fast_corners,
        ops.HarrisCorners: _harris_corners,
        ops.HogDetect: lambda op, image, weights: image.size // op.cell**2 * _WINDOW_BYTES,
        ops.NonMaxSuppression: _non_max_suppression,
        ops.NonZero: lambda op, x: _count(x) * x.ndim * _INDEX_BYTES,
        ops.SelectCorners: lambda op, strengths: _count(strengths) * _CORNER_BYTES,
        ops.SelectWindows: lambda op, scores, weights: scores.size * _WINDOW_BYTES,
        ops.Unique: _unique,
    }
