"""Stencils and pointwise operators on images."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanewise.plugin import Array, Builder, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._registry import evaluate, implements, result_sizes, values


def extended(op: ops.Stencil, image: Array) -> Array:
    """`image` with its border written out, so that the result's pixel (y, x) reads from (y, x) on."""
    if op.border == "valid":
        return image
    widths = [(side // 2, side // 2) for side in (*op.extent, 1)][: image.ndim]
    if op.border == "constant" or not image.size:
        return np.pad(image, widths, constant_values=op.border_value)
    return np.pad(image, widths, "edge" if op.border == "replicate" else "reflect")


def shifted(image: Array, axis: int, count: int) -> list[Array]:
    """What each of `count` neighbouring taps along `axis` reads."""
    length = max(0, image.shape[axis] - count + 1)
    return [image[(slice(None),) * axis + (slice(tap, tap + length),)] for tap in range(count)]


def weighted(image: Array, axis: int, weights: Array) -> Array:
    return np.asarray(
        sum(weight * taps for weight, taps in zip(weights, shifted(image, axis, len(weights)), strict=True))
    )


@implements(ops.Convolve, ops.GaussianBlur, ops.BoxBlur)
def linear_filter(op: ops.LinearFilter, image: Array) -> Array:
    pixels = extended(op, image).astype(np.int64)
    if op.factors:
        total = weighted(weighted(pixels, 1, op.factors[1]), 0, op.factors[0])
    else:
        rows = zip(shifted(pixels, 0, op.extent[0]), op.weights, strict=True)
        total = np.asarray(sum(weighted(taps, 1, weights) for taps, weights in rows))
    total += op.bias
    return saturate(np.sign(total) * (np.abs(total) // op.divisor), op.infer_dtypes(image.dtype)[0])


@implements(ops.Erode, ops.Dilate)
def extreme(op: ops.Stencil, image: Array) -> Array:
    choose, pixels = np.minimum if is_a(op, ops.Erode) else np.maximum, extended(op, image)
    for axis, count in enumerate(op.extent):
        pixels = reduce(choose, shifted(pixels, axis, count))
    return pixels


@implements(ops.Median)
def median(op: ops.Median, image: Array) -> Array:
    result = np.empty(result_sizes(op, image), image.dtype)
    if result.size:
        windows = sliding_window_view(extended(op, image), op.size, (0, 1))
        for row, blocks in zip(result, windows, strict=True):
            row[...] = np.median(blocks, (-2, -1))
    return result


@implements(ops.Sobel)
def expanded(op: Op, *inputs: Array) -> Iterator[Array]:
    """For an operator that is defined by its expansion."""
    builder, sources = Builder(), values(*inputs)
    results = op.expand(builder, *sources) or ()
    arrays = dict(zip(sources, inputs, strict=True))
    for node in builder.nodes:
        outputs = evaluate(node.op, [arrays[value] for value in node.inputs], len(node.outputs))
        pairs = zip(node.outputs, outputs, strict=True)
        arrays |= {value: array.astype(value.dtype, copy=False) for value, array in pairs}
    yield from (arrays[value] for value in results)


@implements(ops.AbsDiff)
def abs_diff(op: Op, a: Array, b: Array) -> Array:
    return saturate(np.abs(a.astype(np.int32) - b), a.dtype)


@implements(ops.Magnitude)
def magnitude(op: Op, gx: Array, gy: Array) -> Array:
    if gx.dtype.kind == "f":
        return np.asarray(np.sqrt(gx * gx + gy * gy))
    square: Any = sum((gradient.astype(np.int64) ** 2).astype(np.uint64) for gradient in (gx, gy))
    root = np.sqrt(square).astype(np.uint64)
    return saturate(root + (root * root + root < square), gx.dtype)  # float64 alone could round it wrongly.


@implements(ops.Threshold)
def threshold(op: ops.Threshold, image: Array) -> Array:
    level = np.float32(op.level) if image.dtype.kind == "f" else np.float64(op.level)
    return np.where(image > level, op.above, op.below)


@implements(ops.TableLookup)
def lookup(op: Op, image: Array, table: Array) -> Array:
    return np.asarray(table[image])
