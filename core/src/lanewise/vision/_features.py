"""Edges, corners, motion, gradient histograms and components. They take grey uint8 images."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply, apply_all, as_tensor
from lanewise._ir.types import format_shape

from ._arguments import real, whole, word


def canny(
    image: T | ArrayLike, low: float, high: float, *, size: int = 3, norm: Literal["l1", "l2"] = "l1"
) -> T:
    """A uint8 image that is 255 on the edges, and 0 elsewhere.

    An edge is a peak of the gradient's magnitude that is above `low`, and is 8-connected through such peaks
    to one above `high`. Gradients are those of `sobel`, with a `size` of 3 or 5. Their magnitude is
    `|gx| + |gy|`, or `sqrt(gx**2 + gy**2)` if `norm` is "l2".
    """
    op = operators.Canny(real("low", low), real("high", high), whole("size", size), word(norm))
    return apply(op, image)


def fast_corners(image: T | ArrayLike, threshold: int, *, suppress: bool = True) -> T:
    """`(n, 3)` float32 rows of x, y and strength: strongest first, and then in reading order.

    Around a corner, nine adjacent pixels of a ring of sixteen are all brighter, or all darker, by more than
    `threshold`. Its strength is the highest threshold that keeps it. With `suppress`, it must also be
    stronger than its eight neighbours. The outer three pixels of the image have no corners.
    """
    return apply(operators.FastCorners(whole("threshold", threshold), bool(suppress)), image)


def optical_flow(
    previous: T | ArrayLike,
    current: T | ArrayLike,
    points: T | ArrayLike,
    *,
    window: int = 21,
    levels: int = 4,
    iterations: int = 30,
    epsilon: float = 0.01,
) -> tuple[T, T]:
    """Where the `(n, 2)` float32 `points` of one image are in the next, and whether each was found.

    Lucas and Kanade's method matches the `window` by `window` pixels around each point. It goes from coarse
    to fine through a pyramid of `levels` images, and skips those that are no larger than the window. A level
    ends after `iterations` steps, or after one that is shorter than `epsilon` pixels.

    A point is not found if it starts or ends outside the image, or if its window is too flat: the mean of its
    gradient matrix has an eigenvalue below 0.1, in grey levels per pixel, squared. It then keeps its place.
    """
    op = operators.OpticalFlow(
        whole("window", window),
        whole("iterations", iterations),
        real("epsilon", epsilon),
        whole("levels", levels),
    )
    starts = as_tensor(points, np.float32)
    if isinstance(starts, np.ndarray) and starts.shape == (0,):  # An empty list.
        starts = starts.reshape(0, 2)
    moved, found = apply_all(op, [starts, previous, current])
    return moved, found


def hog(image: T | ArrayLike, *, cell: int = 8, bins: int = 9) -> T:
    """Histograms of oriented gradients: float32 `(height // cell - 1, width // cell - 1, 2, 2, bins)`.

    That is a block of 2x2 cells at each cell but the last, rows before columns. A cell's histogram covers the
    angles from 0 to 180 degrees. Each block is normalised, clipped at 0.2, and normalised again.
    """
    return apply(operators.Hog(whole("cell", cell), whole("bins", bins)), image)


def hog_detect(
    image: T | ArrayLike, weights: T | ArrayLike, bias: float = 0, *, threshold: float = 0, cell: int = 8
) -> tuple[T, T]:
    """The float32 `(n, 4)` boxes and `(n,)` scores of the windows above `threshold`, best first.

    The float32 `weights` are shaped as the `hog` of one window, which slides a cell at a time, at one scale.
    A score is their dot product with the window's `hog`, plus `bias`.
    """
    weights = as_tensor(weights, np.float32)
    bins = weights.shape[-1] if weights.ndim == 5 else None
    if not isinstance(bins, int):
        raise InputError(
            f"weights must be (rows, columns, 2, 2, bins) with fixed bins, not {format_shape(weights.shape)}"
        )
    op = operators.HogDetect(real("bias", bias), real("threshold", threshold), whole("cell", cell), int(bins))
    boxes, scores = apply_all(op, [image, weights])
    return boxes, scores


def connected_components(mask: T | ArrayLike, *, connectivity: int = 8) -> tuple[T, T, T, T]:
    """The `(labels, boxes, areas, centres)` of the regions that are not 0 in a uint8 or bool mask.

    `labels` is `(height, width)`, with 0 for the background. Regions count from 1, in the reading order of
    their first pixels, and row `i` of the others is about label `i + 1`. `boxes` is `(n, 4)` and `areas` is
    `(n,)`. All those are int32, and the `(n, 2)` `centres` are float32. `connectivity` is 8, or 4 if pixels
    that touch only at a corner are apart.
    """
    op = operators.ConnectedComponents(whole("connectivity", connectivity))
    labels, boxes, areas, centres = apply_all(op, [mask])
    return labels, boxes, areas, centres
