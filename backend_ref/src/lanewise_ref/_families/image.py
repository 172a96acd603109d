"""Pointwise operators on images, and what stencils share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise.plugin import Array, Builder, Op
from lanewise.plugin import operators as ops
from lanewise_ref._families.elementwise import saturate
from lanewise_ref._registry import evaluate, implements, values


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
    taps = shifted(image, axis, len(weights))
    products = (weight * pixels for weight, pixels in zip(weights, taps, strict=True) if weight)
    return np.asarray(sum(products, np.zeros_like(taps[0])))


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
