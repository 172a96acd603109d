"""Lowers the linear filters of uint8 images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, DType, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Plane, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._kernels.vision.stencils import stencil_access, stencil_stage
from lanewise_neon._native import ffi
from lanewise_neon._registry import needs_type

_BYTE_PAIR_WEIGHT = 127  # x86 saturates the sum of a pair of products, which this keeps within 16 bits.
_BYTES_IN_16_BITS = 257  # The sum of this many bytes always fits 16 bits.
_SOBEL_X = np.outer((1, 2, 1), (-1, 0, 1))


def _needs_bytes(node: Node[Op], device: object) -> str | None:
    return needs_type("uint8", node.inputs[0])


def _needs_3x3_of_bytes(node: Node[ops.Gradient], device: object) -> str | None:
    return _needs_bytes(node, device) if node.op.extent == (3, 3) else "is larger than 3x3"


@lowers(ops.Sobel, ops.Scharr, refuses=_needs_3x3_of_bytes)
def gradient(node: Node[ops.Gradient], builder: PipelineBuilder) -> list[Plane]:
    (image,), step, outputs = node.inputs, builder.pixels, list(map(Plane.like, node.outputs))
    gives_x, gives_y = map(builder.is_used, node.outputs)
    used = [plane for plane, is_used in zip(outputs, (gives_x, gives_y), strict=True) if is_used]
    fields = {
        "channels": channels_of(image),
        "gives_x": gives_x,
        "gives_y": gives_y,
        "is_scharr": is_a(node, ops.Scharr),
    }
    inputs, columns = [stencil_access(node.op, image, builder, step)], math.prod(node.output.sizes[1:])
    builder.add("gradient", "gradient_params", inputs, used, columns, step, 0.1 * step * len(used), **fields)
    return outputs


class _Tap(NamedTuple):
    weight: int
    row: int
    column: int


def _taps(weights: Array, channels: int = 1) -> list[_Tap]:
    return [_Tap(int(weights[y, x]), y, x * channels) for y, x in np.argwhere(weights).tolist()]


def _pass(pairs: Sequence[tuple[_Tap, _Tap]], weight_type: str, start: int) -> dict[str, Any]:
    """A C `filter_pass`. Its sum wraps, so `start` need only be right modulo 2**32."""
    weights = np.array([(a.weight, b.weight) for a, b in pairs], np.int64).reshape(-1, 2).astype(weight_type)
    packed = np.tile(weights, 2 // weights.itemsize).view(np.int32)
    places = np.array([(a.row, b.row, a.column, b.column) for a, b in pairs], np.int32).reshape(-1, 4)
    return {
        "pairs": np.hstack([places, packed]),  # Each row is a C `tap_pair`.
        "count": len(pairs),
        "start": int(ffi.cast("int32_t", start)),
    }


def _in_twos(taps: Sequence[_Tap]) -> list[tuple[_Tap, _Tap]]:
    taps = [*taps, *(tap._replace(weight=0) for tap in taps[-1:])]
    return list(zip(taps[::2], taps[1::2], strict=False))


def _byte_pass(weights: Array, channels: int, start: int, builder: PipelineBuilder) -> dict[str, Any]:
    """Sums pixels in 16 bits. A pair takes as much as fits of the smallest and the largest weight left."""
    left, pairs = sorted(_taps(weights, channels)), []
    while left:
        high = left.pop()
        low = left.pop(0) if left else high._replace(weight=0)
        a = min(max(low.weight, -_BYTE_PAIR_WEIGHT), _BYTE_PAIR_WEIGHT)
        b = min(max(high.weight, -_BYTE_PAIR_WEIGHT - min(a, 0)), _BYTE_PAIR_WEIGHT - max(a, 0))
        pairs.append((low._replace(weight=a), high._replace(weight=b)))
        rest = (tap._replace(weight=tap.weight - taken) for tap, taken in ((low, a), (high, b)))
        left = sorted([*left, *(tap for tap in rest if tap.weight)])
    return _pass(pairs, "int8", start + builder.device.constant("image_pixel_bias") * int(weights.sum()))


def _sum_range(weights: Array, bias: int = 0) -> tuple[int, int]:
    return bias + 255 * int(weights[weights < 0].sum()), bias + 255 * int(weights[weights > 0].sum())


def _finish(low: int, high: int, divisor: int, dtype: DType) -> tuple[int, dict[str, Any]]:
    """The fewest bits that hold sums from `low` to `high` and divide exactly, and the `filter_finish`."""
    shift = (divisor - 1).bit_length()
    is_shift, fields = divisor == 1 << shift, {"type": ITEM_TYPES[dtype]}
    fits_signed = low >= -(2**15) and high < 2**15
    if dtype == np.int16 and fits_signed and divisor == 1:
        return 16, fields
    if dtype == np.uint8 and (fits_signed or (low >= 0 and high < 2**16)) and divisor <= 2**15:
        multiplier = -(-(2 ** (15 + shift)) // divisor)
        if is_shift:
            return 16, fields | {"shift": shift, "is_signed": low < 0}
        if (multiplier * divisor - 2 ** (15 + shift)) * high < 2 ** (15 + shift):
            return 16, fields | {"multiplier": multiplier, "shift": shift - 1, "is_signed": low < 0}
    if is_shift:
        return 32, fields | {"shift": shift, "is_signed": low < 0 and dtype != np.uint8 and divisor > 1}
    return 32, fields | {"multiplier": -(-(2 ** (31 + shift)) // divisor), "shift": shift - 1}


def _separable_passes(
    op: ops.LinearFilter, bits: int, channels: int, builder: PipelineBuilder
) -> dict[str, Any] | None:
    """The two passes, if the weights factor and a row's sums fit 16 bits."""
    if op.factors is None:
        return None
    column, row = op.factors[0][:, None], op.factors[1][None]
    low, high = _sum_range(row)
    if high - low >= 2**16 or np.abs(column).max() >= 2**15:
        return None
    if bits == 16:
        first, second = _byte_pass(row, channels, 0, builder), [(tap, tap) for tap in _taps(column)]
        return {"first": first, "second": _pass(second, "int16", op.bias)}
    centre = low + 2**15  # The second pass takes the first's sums as signed.
    second_pass = _pass(_in_twos(_taps(column)), "int16", op.bias + centre * int(column.sum()))
    return {"first": _byte_pass(row, channels, -centre, builder), "second": second_pass}


@lowers(ops.Convolve, ops.GaussianBlur, refuses=_needs_bytes)
def linear_filter(node: Node[ops.LinearFilter], builder: PipelineBuilder) -> list[Plane]:
    op, channels = node.op, channels_of(node.inputs[0])
    weights, (height, width) = op.weights, op.extent
    for flag, sobel in (("gives_x", _SOBEL_X), ("gives_y", _SOBEL_X.T)):
        if node.output.dtype == np.int16 and op.divisor == 1 and np.array_equal(weights, sobel):
            return stencil_stage(
                node, builder, "gradient", "gradient_params", 0.1, channels=channels, **{flag: True}
            )
    bits, finish = _finish(*_sum_range(weights, op.bias), op.divisor, node.output.dtype)
    # Two passes cost about 1.5 times as much for each tap as one pass does.
    may_separate = np.count_nonzero(weights) > 1.5 * (height + width) or bits == 32
    if may_separate and (passes := _separable_passes(op, bits, channels, builder)):
        name = f"separable_{bits}"
    elif bits == 16:
        name, passes = "filter_16", {"first": _byte_pass(weights, channels, op.bias, builder)}
    else:
        name, passes = "filter_32", {"first": _pass(_in_twos(_taps(weights, channels)), "int16", op.bias)}
    cycles = 0.1 + sum(each["count"] for each in passes.values()) * bits / 256
    return stencil_stage(node, builder, name, "filter_params", cycles, **passes, height=height, finish=finish)


@lowers(ops.BoxBlur, refuses=_needs_bytes)
def box(node: Node[ops.BoxBlur], builder: PipelineBuilder) -> list[Plane]:
    op, (height, width) = node.op, node.op.size
    bits, finish = _finish(*_sum_range(op.weights, op.bias), op.divisor, node.output.dtype)
    fields = {
        "size": (height, width, channels_of(node.output)),
        "run": min(math.isqrt(width), _BYTES_IN_16_BITS // height),
        "is_wide": bits == 32,
        "finish": finish,
    }
    return stencil_stage(node, builder, "box", "box_params", 0.15 * math.sqrt(width), **fields)
