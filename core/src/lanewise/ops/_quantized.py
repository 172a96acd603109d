"""Crossing to and from quantised types."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply, as_tensor, type_of
from lanewise._frontend.arguments import as_dtype, shape_of
from lanewise._frontend.graph import checked_quantization
from lanewise._ir.types import Quantized


def quantize(
    x: T | ArrayLike,
    scale: ArrayLike | Quantized,
    zero_point: ArrayLike = 0,
    *,
    dtype: DTypeLike = "int8",
    axis: int | None = None,
) -> T:
    """`x`, float32 or quantised, as integers that stand for `scale * (stored - zero_point)`.

    With an `axis`, there is a scale for each index along it. `scale` may instead be another tensor's
    `quantization`, which then gives the whole type. An operator whose result is only quantised runs on
    integers, if its operands are quantised too. An array's result is the stored integers.
    """
    return apply(operators.Quantize(), x, element=_element(x, as_dtype(dtype), scale, zero_point, axis))


def dequantize(
    x: T | ArrayLike,
    scale: ArrayLike | Quantized | None = None,
    zero_point: ArrayLike = 0,
    *,
    axis: int | None = None,
) -> T:
    """The float32 numbers that `x` stands for. Plain integers, such as an array's, need a `scale`."""
    type = type_of(x)
    if scale is None and type.quantization is None:
        raise InputError(f"{type} is not quantised, so dequantize needs a scale")
    if scale is None:
        return apply(operators.Dequantize(), x)
    element = _element(x, type.dtype, scale, zero_point, axis)
    stored = apply(operators.Reinterpret(type.dtype), x) if type.quantization else x
    parameters = as_tensor(element.scale, "float32"), as_tensor(element.zero_point, type.dtype)
    return apply(operators.DequantizeLinear(axis=element.axis or 0), stored, *parameters)


def _element(
    x: T | ArrayLike, storage: Any, scale: Any, zero_point: ArrayLike, axis: int | None
) -> Quantized:
    if isinstance(scale, Quantized):
        return checked_quantization(scale.storage, type_of(x).shape, scale)
    axis = axis + len(shape_of(x)) if axis is not None and axis < 0 else axis
    return checked_quantization(storage, type_of(x).shape, (scale, zero_point, axis))
