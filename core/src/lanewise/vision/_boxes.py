"""From an image to a detector's input, and from its boxes back to the image."""

from __future__ import annotations

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply, apply_all, as_tensor, as_type
from lanewise._frontend.arguments import shape_of
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import Array, format_shape

from ._arguments import as_boxes, as_floats, as_level, height_and_width, real, whole


def nms(
    boxes: T | ArrayLike,
    scores: T | ArrayLike,
    iou_threshold: float = 0.5,
    *,
    score_threshold: float | None = None,
    classes: T | ArrayLike | None = None,
    limit: int | None = None,
) -> T:
    """The int64 indices of the best of `(n, 4)` boxes, best first, and at most `limit` of them.

    A score must exceed `score_threshold`. A box is dropped if its intersection over union with a kept box
    of its class exceeds `iou_threshold`. Among equal scores the lower index wins.
    """
    op = operators.SuppressBoxes(
        real("iou_threshold", iou_threshold),
        None if score_threshold is None else real("score_threshold", score_threshold),
        None if limit is None else min(whole("limit", limit), np.iinfo(np.int32).max),
    )
    labels = None if classes is None else _as_labels(classes)
    indices, count = apply_all(op, [as_boxes(boxes), as_floats("scores", scores), labels])
    if isinstance(indices, Symbol):
        return apply(operators.Slice(), indices, [0], count)
    return cast("T", indices[: count[0]])


def _as_labels(classes: T | ArrayLike) -> T | Array:
    labels = as_tensor(classes)
    if labels.dtype in (np.int32, np.int64):
        return labels
    if labels.dtype.kind not in "iub" and shape_of(labels) != (0,):
        raise InputError(f"classes must be integers, not {labels.dtype}")
    return as_type(labels, np.int64)


def letterbox(image: T | ArrayLike, size: tuple[int, int], *, border_value: float = 0) -> T:
    """The image, resized bilinearly to fit `size` with its proportions kept, and padded with `border_value`.

    An odd spare pixel goes below or to the right. `unletterbox` takes positions back to the image.
    """
    return apply(operators.Letterbox(height_and_width(size), as_level(border_value)), image)


def unletterbox(points: T | ArrayLike, image_size: tuple[int, int], size: tuple[int, int]) -> T:
    """Positions in a `letterbox` of `size`, taken back to its image, which has `image_size`.

    The last axis holds x, y pairs, such as a box's two corners. As for boxes, whole numbers lie on the
    edges of pixels. Nothing is clipped.
    """
    source, target = height_and_width(image_size), height_and_width(size)
    if min(*source, *target) < 1:
        raise InputError(f"the sides of image_size and size must be positive, not {source} and {target}")
    positions = as_floats("points", points)
    shape = shape_of(positions)
    if not shape or not isinstance(shape[-1], int) or shape[-1] % 2:
        raise InputError(f"the last axis of points must hold x, y pairs, not shape {format_shape(shape)}")
    resize, margins = operators.Letterbox(target).placement(*source)
    offsets, scales = (
        np.tile(np.asarray(per_axis, np.float32)[::-1], int(shape[-1]) // 2)
        for per_axis in (margins, np.divide(source, resize.size))
    )
    return apply(operators.Mul(), apply(operators.Sub(), positions, offsets), scales)
