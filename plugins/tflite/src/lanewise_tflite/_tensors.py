"""A tensor's element type and, if the file holds them, its contents."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Array, DType, Element, Limits, ModelFile, Quantized, TensorType, Value
from lanewise_tflite._schema import Tensor

# TensorType. Integers of 2 and 4 bits are widened to 8 when they are read.
_DTYPES = {
    0: "float32", 1: "float16", 2: "int32", 3: "uint8", 4: "int64", 6: "bool", 7: "int16", 8: "complex64",
    9: "int8", 10: "float64", 11: "complex128", 12: "uint64", 15: "uint32", 16: "uint16", 17: "int8",
    19: "int8", 20: "uint8",
}  # fmt: skip
_OTHER_TYPES = {5: "string", 13: "resource", 14: "variant", 18: "bfloat16", 21: "float8", 22: "float8"}
_PACKED_BITS = {17: 4, 19: 2, 20: 4}

MIN_SCALE = np.finfo(np.float32).tiny


def is_array(tensor: Tensor) -> bool:
    """False for strings, handles and whatever else NumPy has no type for."""
    return tensor.type_code in _DTYPES


def is_complex64(tensor: Tensor) -> bool:
    return _DTYPES.get(tensor.type_code) == "complex64"


def dtype_of(tensor: Tensor) -> DType:
    if tensor.type_code in _OTHER_TYPES:
        raise UnsupportedError(f"{_OTHER_TYPES[tensor.type_code]} tensors are not supported")
    if tensor.type_code not in _DTYPES:
        raise ModelError(f"tensor {tensor.name!r} has the type {tensor.type_code}, which is not TFLite's")
    return np.dtype(_DTYPES[tensor.type_code])


def dtype_with_code(code: int) -> DType | None:
    """The type that a TensorType in an operator's options names, if NumPy has it."""
    return np.dtype(_DTYPES[code]) if code in _DTYPES else None


def bits_of(tensor: Tensor) -> int:
    return _PACKED_BITS.get(tensor.type_code, 8 * dtype_of(tensor).itemsize)


def narrow_range(tensor: Tensor) -> tuple[int, int] | None:
    """The minimum and the maximum of an integer type of under 8 bits."""
    bits = _PACKED_BITS.get(tensor.type_code)
    if bits is None:
        return None
    low = -(1 << bits - 1) if dtype_of(tensor).kind == "i" else 0
    return low, low + (1 << bits) - 1


def element_of(tensor: Tensor) -> Element:
    """Wide integers count as plain: they are indices, or biases, whose scales follow from their layer's."""
    dtype = dtype_of(tensor)
    return (dtype.itemsize <= 2 and quantization_of(tensor)) or dtype


def quantization_of(tensor: Tensor) -> Quantized | None:
    dtype = dtype_of(tensor)
    scales, zero_points, axis, is_affine, _ = tensor.quantization
    if not is_affine:
        raise UnsupportedError("custom quantisation is not supported, nor blockwise for this operator")
    if dtype.kind not in "iu" or not (nonzero := np.count_nonzero(scales)):
        return None
    if len(tensor.sizes) == 1:
        axis = 0  # Old converters give a depthwise bias the axis of its weights.
    if len(scales) > 1 and not (0 <= axis < len(tensor.sizes) and tensor.sizes[axis] == len(scales)):
        raise ModelError(
            f"tensor {tensor.name!r} {list(tensor.sizes)} has {len(scales)} scales on axis {axis}"
        )
    try:
        if nonzero < len(scales):  # Such a channel's weights are all 0.
            scales = np.where(scales == 0, MIN_SCALE, scales)
        return Quantized.of(dtype, scales, zero_points if len(zero_points) else 0, axis)
    except ModelError as error:
        raise ModelError(f"tensor {tensor.name!r}: {error}") from None


def constant(file: ModelFile, tensor: Tensor, limits: Limits) -> Value:
    type = TensorType(element_of(tensor), tensor.sizes)
    if tensor.sparsity is None:
        return _stored(file, tensor, type)
    limits.check("memory_bytes", type.size_bytes, f"tensor {tensor.name!r}")
    try:
        count = tensor.sparsity.count(tensor.sizes)
    except ModelError as error:
        raise ModelError(f"tensor {tensor.name!r}: {error}") from None
    stored = _stored(file, tensor, TensorType(type.dtype, (count,)))
    return Value.derived(type, partial(tensor.sparsity.densify, sizes=tensor.sizes), [stored])


def _stored(file: ModelFile, tensor: Tensor, type: TensorType) -> Value:
    bits, count = bits_of(tensor), math.prod(type.sizes)
    if bits < 8 or type.dtype.kind == "b":
        return Value.derived(type, partial(_unpack, bits=bits, type=type), [raw_bytes(file, tensor, count)])
    _check_size(tensor, count)
    return file.constant(type, tensor.data[0])


def raw_bytes(file: ModelFile, tensor: Tensor, count: int) -> Value:
    """The buffer of a tensor that stores `count` elements."""
    _check_size(tensor, count)
    offset, size_bytes = tensor.data
    return file.constant(TensorType(np.dtype(np.uint8), (size_bytes,)), offset)


def _check_size(tensor: Tensor, count: int) -> None:
    size_bytes, needed = tensor.data[1], -(-count * bits_of(tensor) // 8)
    if size_bytes != needed:
        raise ModelError(
            f"tensor {tensor.name!r} has a buffer of {size_bytes:,} bytes, "
            f"but {count:,} elements of {bits_of(tensor)} bits need {needed:,}"
        )


def _unpack(data: Array, bits: int, type: TensorType) -> Array:
    if type.dtype.kind == "b":  # Kernels rely on a bool being 0 or 1.
        return data.astype(np.bool_).reshape(type.sizes)
    # Each element moves to the top of a byte of its own, and comes down again with its sign.
    raised = data[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    return (raised.view(type.dtype) >> (8 - bits)).ravel()[: math.prod(type.sizes)].reshape(type.sizes)


def transposed(value: Value, perm: Sequence[int]) -> Value:
    """A constant with its axes in another order, and its scales along the same one."""
    element = value.element
    if isinstance(element, Quantized) and element.axis is not None:
        element = replace(element, axis=perm.index(element.axis))
    type = TensorType(element, tuple(value.sizes[axis] for axis in perm))
    return Value.derived(type, lambda array: array.transpose(perm), [value])


def relabelled(value: Value, element: Element) -> Value:
    """A constant's bytes as another type of the same width."""
    type = TensorType(element, value.type.shape)
    return Value.derived(type, lambda array: array.view(type.dtype), [value])
