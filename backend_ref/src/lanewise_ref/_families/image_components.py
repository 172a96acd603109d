"""The connected components of a mask."""

from collections.abc import Iterator

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


def _touching_pixels(mask: Array, connectivity: int) -> tuple[Array, Array]:
    """Each pair of neighbours in the mask. Its pixels are numbered in reading order."""
    numbers = np.full((mask.shape[0] + 1, mask.shape[1] + 2), -1)
    numbers[:-1, 1:-1][mask] = np.arange(np.count_nonzero(mask))
    ys, xs = np.nonzero(numbers >= 0)
    steps = [(0, 1), (1, 0)] + ([(1, -1), (1, 1)] if connectivity == 8 else [])
    first = np.tile(numbers[ys, xs], len(steps))
    second = np.concatenate([numbers[ys + down, xs + right] for down, right in steps])
    return first[second >= 0], second[second >= 0]


def labels_of(mask: Array, connectivity: int) -> Array:
    """Each pixel has a root, an earlier pixel of its component. Roots merge until all neighbours agree."""
    mask = mask.reshape(mask.shape[:2]) != 0
    first, second = _touching_pixels(mask, connectivity)
    roots = np.arange(np.count_nonzero(mask))
    while not np.array_equal(a := roots[first], b := roots[second]):
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(roots[roots], roots):
            roots = roots[roots]
    labels = np.zeros(mask.shape, np.int32)
    labels[mask] = np.unique(roots, return_inverse=True)[1] + 1
    return labels


@implements(ops.ConnectedComponents)
def connected_components(op: ops.ConnectedComponents, mask: Array) -> Iterator[Array]:
    labels = labels_of(mask, op.connectivity)
    ys, xs = np.nonzero(labels)
    rows, points, count = labels[ys, xs] - 1, np.stack([xs, ys], 1), labels.max(initial=0)
    least, greatest, sums = np.full((count, 2), labels.size), np.zeros((count, 2)), np.zeros((count, 2))
    np.minimum.at(least, rows, points)
    np.maximum.at(greatest, rows, points)
    np.add.at(sums, rows, points)
    areas = np.bincount(rows, minlength=count)
    yield from (labels, np.hstack([least, greatest + 1]), areas, sums / areas[:, None])
