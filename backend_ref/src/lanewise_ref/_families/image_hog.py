"""Histograms of oriented gradients, and their detector."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.image import expanded
from lanewise_ref._registry import implements, result_sizes


def _votes(image: Array, bins: int) -> Array:
    """Each pixel's gradient magnitude, shared between the two bins nearest its angle: `(h, w, bins)`."""
    roots = np.pad(np.sqrt(image.reshape(image.shape[:2]), dtype=np.float64), 1, "reflect")
    gx, gy = roots[1:-1, 2:] - roots[1:-1, :-2], roots[2:, 1:-1] - roots[:-2, 1:-1]
    lower, fraction = np.divmod(np.arctan2(gy, gx) / np.pi * bins - 0.5, 1)
    votes, (ys, xs) = np.zeros((*gx.shape, bins)), np.indices(gx.shape, sparse=True)
    for nearby, share in (lower, 1 - fraction), (lower + 1, fraction):
        votes[ys, xs, nearby.astype(int) % bins] += np.hypot(gx, gy) * share
    return votes


def _normalised(blocks: Array, margin: float) -> Array:
    return np.asarray(blocks / (np.sqrt(np.sum(blocks**2, (2, 3, 4), keepdims=True)) + margin))


@implements(ops.Hog)
def hog(op: ops.Hog, image: Array) -> Array:
    rows, columns, *_ = shape = result_sizes(op, image)
    if not rows * columns:
        return np.zeros(shape)
    votes, shares = _votes(image, op.bins), list(enumerate(op.shares))
    # The axes become: the block's row, x, the cell's row, the bin. Then x is split likewise.
    down = np.asarray(sum(votes[y :: op.cell][:rows, :, None] * share[:, None] for y, share in shares))
    blocks = sum(down[:, x :: op.cell][:, :columns, :, None] * share[:, None] for x, share in shares)
    return _normalised(np.minimum(_normalised(np.asarray(blocks), 0.4 * op.bins), op.CLIP), 0.001)


@implements(ops.WindowScores)
def window_scores(op: ops.WindowScores, blocks: Array, weights: Array) -> Array:
    rows, columns = result_sizes(op, blocks, weights)
    scores = np.full((rows, columns), op.bias, np.float64)
    for y, x in np.ndindex(weights.shape[:2]) if scores.size else ():
        scores += np.tensordot(blocks[y : y + rows, x : x + columns], weights[y, x].astype(np.float64), 3)
    return scores


@implements(ops.SelectWindows)
def select_windows(op: ops.SelectWindows, scores: Array, weights: Array) -> Iterator[Array]:
    yield from op.select(scores, weights)


@implements(ops.HogDetect)
def hog_detect(op: Op, image: Array, weights: Array) -> Iterator[Array]:
    return expanded(op, image, weights)
