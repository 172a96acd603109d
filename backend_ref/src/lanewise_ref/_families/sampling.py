"""Operators that read an image at coordinates that come from data."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from lanewise import InputError
from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._axes import per_channel
from lanewise_ref._families.indexing import in_range
from lanewise_ref._registry import implements, result_sizes, values

AxisTaps = list[tuple[Array, Array]]  # Along one axis: each tap's indices, which are in range, and weights.

_FAR = 2.0**40  # Outside every image, and still exact as an index.
_MAX_SAMPLES = 1 << 24  # For one region: far more than a region within its image needs.


def _terms(image: Array, axes: Sequence[AxisTaps]) -> Iterator[Array]:
    """The weighted neighbours, `(channels, *points)`, whose sum interpolates `(channels, *spatial)`."""
    for taps in itertools.product(*axes):
        indices, weights = zip(*taps, strict=True)
        weight = math.prod(weights)
        yield np.where(weight == 0, 0, image[:, *indices] * weight)


def _interpolate(image: Array, axes: Sequence[AxisTaps]) -> Array:
    return np.asarray(sum(_terms(image, axes)))


def _neighbours(at: Array, mode: str) -> AxisTaps:
    """The taps around each coordinate, wherever they fall."""
    at = np.clip(np.nan_to_num(at, nan=-_FAR), -_FAR, _FAR)
    if mode == "nearest":
        return [(np.rint(at).astype(np.int64), np.ones(at.shape))]
    below = np.floor(at).astype(np.int64)
    weigh = ops.Resize(mode=mode).filter
    return [
        (below + step, weigh(np.abs(below + step - at)))
        for step in ((0, 1) if mode == "linear" else (-1, 0, 1, 2))
    ]


def _zero_padded(taps: AxisTaps, size: int) -> AxisTaps:
    return [(np.clip(at, 0, size - 1), weights * ((at >= 0) & (at < size))) for at, weights in taps]


def _grid_taps(op: ops.GridSample, position: Array, size: int) -> AxisTaps:
    low, high = (0, size - 1) if op.align_corners else (-0.5, size - 0.5)

    def inside(at: Array) -> Array:
        if op.padding_mode == "reflection" and high > low:
            at = high - np.abs((at - low) % (2 * (high - low)) - (high - low))
        return np.clip(at, 0, size - 1)

    at = (position + 1) * (high - low) / 2 + low
    if op.padding_mode == "zeros":
        return _zero_padded(_neighbours(at, op.mode), size)
    taps = _neighbours(at if op.mode == "cubic" else inside(at), op.mode)
    return [(inside(indices).astype(np.int64), weights) for indices, weights in taps]


@implements(ops.GridSample)
def grid_sample(op: ops.GridSample, x: Array, grid: Array) -> Array:
    y = np.empty(result_sizes(op, x, grid), x.dtype)
    for sample, image in enumerate(x):
        positions = zip(np.moveaxis(grid[sample], -1, 0)[::-1], x.shape[2:], strict=True)
        y[sample] = _interpolate(image, [_grid_taps(op, position, size) for position, size in positions])
    return y


@implements(ops.AffineGrid)
def affine_grid(op: ops.AffineGrid, theta: Array, shape: Array) -> Array:
    lines = [
        np.linspace(-1, 1, size) if op.align_corners else (2 * np.arange(size) + 1) / size - 1
        for size in shape[2:].tolist()
    ]
    coordinates = np.meshgrid(*lines, indexing="ij")
    points = np.stack([*reversed(coordinates), np.ones_like(coordinates[0])], axis=-1)
    return np.asarray(np.einsum("...j,nij->n...i", points, theta))


def _roi_taps(op: ops.RoiAlign, start: float, end: float, bins: int, size: int) -> AxisTaps:
    """Taps of shape `(bins, samples in a bin)`."""
    if op.coordinate_transformation_mode == "half_pixel":
        start, extent = start - 0.5, end - start
    else:
        extent = max(end - start, 1)
    samples = op.sampling_ratio or np.maximum(np.ceil(extent / bins), 0)
    if not (samples * bins) ** 2 <= _MAX_SAMPLES:
        raise InputError(f"a region of size {extent} needs more than {_MAX_SAMPLES:,} samples")
    at = start + (np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / samples) * (extent / bins)
    taps = _zero_padded(_neighbours(np.clip(at, 0, size - 1), "linear"), size)
    return [(indices, weights * ((at >= -1) & (at <= size))) for indices, weights in taps]


@implements(ops.RoiAlign)
def roi_align(op: ops.RoiAlign, x: Array, rois: Array, owners: Array) -> Array:
    y = np.zeros(result_sizes(op, x, rois, owners), x.dtype)
    in_range(owners, 0, len(x) - 1, "batch index")
    for index, (left, top, right, bottom) in enumerate(rois * op.spatial_scale):
        rows = _roi_taps(op, top, bottom, op.output_height, x.shape[2])
        columns = _roi_taps(op, left, right, op.output_width, x.shape[3])
        rows = [(at[..., None, None], weights[..., None, None]) for at, weights in rows]
        terms = np.stack(list(_terms(x[owners[index]], [rows, columns])))
        if terms.size:  # ONNX takes the maximum over the weighted neighbours, not over their sums.
            y[index] = terms.sum(axis=0).mean(axis=(2, 4)) if op.mode == "avg" else terms.max(axis=(0, 3, 5))
    return y


@implements(ops.MaxRoiPool)
def max_roi_pool(op: ops.MaxRoiPool, x: Array, rois: Array) -> Array:
    def bins(first: int, last: int, count: int) -> list[slice]:
        edges = np.arange(count + 1, dtype=np.float32) * (np.float32(max(last - first + 1, 1)) / count)
        starts, ends = (
            np.maximum(edge.astype(np.int64) + first, 0) for edge in (np.floor(edges), np.ceil(edges))
        )
        return list(map(slice, starts[:-1], ends[1:]))

    y = np.zeros(result_sizes(op, x, rois), x.dtype)
    owners = in_range(rois[:, 0].astype(np.int64), 0, len(x) - 1, "batch index")
    scaled = np.clip(np.nan_to_num(rois[:, 1:] * op.spatial_scale), -_FAR, _FAR)
    for index, (left, top, right, bottom) in enumerate(
        np.trunc(scaled + np.copysign(0.5, scaled)).astype(int)
    ):
        rows, columns = bins(top, bottom, op.pooled_shape[0]), bins(left, right, op.pooled_shape[1])
        for row, column in np.ndindex(op.pooled_shape):
            region = x[owners[index], :, rows[row], columns[column]]
            y[index, :, row, column] = region.max(axis=(1, 2)) if region.size else 0
    return y


@implements(ops.DeformConv)
def deform_conv(
    op: ops.DeformConv,
    x: Array,
    weights: Array,
    offset: Array,
    bias: Array | None = None,
    mask: Array | None = None,
) -> Array:
    sizes, output, kernel, strides, dilations, before, _ = op.rigid.geometry(*values(x, weights))
    batch, rank, parts, taps = len(x), len(sizes), op.offset_group, math.prod(kernel)
    depth = x.shape[1] // parts
    rigid = np.indices(kernel + output).reshape(2 * rank, taps, *output)
    offset = offset.reshape(batch, parts, taps, rank, *output)
    patches = np.empty((batch, parts, depth, taps, *output), x.dtype)
    for sample, part in np.ndindex(batch, parts):
        axes = []
        for axis, size in enumerate(sizes):
            at = rigid[rank + axis] * strides[axis] + rigid[axis] * dilations[axis] - before[axis]
            axes.append(_zero_padded(_neighbours(at + offset[sample, part, :, axis], "linear"), size))
        patches[sample, part] = _interpolate(x[sample, part * depth : (part + 1) * depth], axes)
    if mask is not None:
        patches *= mask.reshape(batch, parts, 1, taps, *output)
    matrices = weights.reshape(op.group, len(weights) // op.group, weights.shape[1] * taps)
    columns = patches.reshape(batch, op.group, matrices.shape[2], math.prod(output))
    y: Array = (matrices @ columns).reshape(batch, len(weights), *output)
    return y if bias is None else y + per_channel(bias, y.ndim)
