"""Products on 8-bit integers that are not ordinary operators on quantised types."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lanewise._ir.types import Quantized
from lanewise._ir.value import Value
from lanewise.testing._cases import Sketch, recipe
from lanewise.testing._draw import FLOAT32, Draw
from lanewise.testing._recipes.layers import convolution


def _is_finite_float(draw: Draw, x: Value) -> bool:
    return x.element == FLOAT32 and bool(np.isfinite(draw.arrays[x]).all())


def _stand_in(x: Value) -> Value:
    """A quantised tensor of `x`'s shape, for which `Draw` gives quantised weights."""
    return Value(x.type._replace(element=Quantized.of("int8", 1 / 32)))


@recipe("DynamicMatMul", ranks=(2, 3))
def dynamic_matmul(draw: Draw, op: Any, x: Value) -> Sketch | None:
    if not _is_finite_float(draw, x):
        return None
    depth, columns = x.sizes[-1], draw.size()
    weights = draw.weights(_stand_in(x), (depth, columns), depth, channel_axis=1)
    bias = draw.constant(draw.array((columns,), FLOAT32)) if draw.flag() else None
    return Sketch(op(per_row=draw.flag(), symmetric=draw.flag()), [x, weights, bias])


@recipe("DynamicConv", ranks=(4,))
def dynamic_convolution(draw: Draw, op: Any, x: Value) -> Sketch | None:
    sketch = convolution(draw, op, _stand_in(x)) if _is_finite_float(draw, x) else None
    if sketch is None or (weights := sketch.inputs[1]) is None:
        return None
    ranges: dict[str, Any] = {"per_row": draw.flag(), "symmetric": draw.flag()}
    bias = draw.constant(draw.array(weights.sizes[:1], FLOAT32))
    return Sketch(replace(sketch.op, **ranges), [x, weights, bias])


def _bytes(draw: Draw) -> Value:
    shape = draw.shape(draw.one_of(2, 3))
    return draw.input(draw.integers(shape, 0, 255).astype(draw.one_of("int8", "uint8")))


@recipe("MatMulInteger", first=_bytes)
def integer_matmul(draw: Draw, op: Any, x: Value) -> Sketch | None:
    if not x.rank:
        return None
    columns, dtype = draw.size(), np.dtype(draw.one_of("int8", "uint8"))
    weights = draw.operand(draw.array((x.sizes[-1], columns), dtype), constant_chance=0.8)
    zero_points = draw.like(x, ()), draw.like(weights, draw.one_of((), (columns,)), constant_chance=1)
    return Sketch(op(), [x, weights, *zero_points[: draw.integer(0, 2)]])
