"""TensorProto and SparseTensorProto as constants that stay in the file until they are read."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Array, Limits, TensorType, Value
from lanewise_onnx._dtypes import PACKED_BITS, dtype_of
from lanewise_onnx._wire import FIXED32, FIXED64, Message

_DIMS, _DATA_TYPE, _FLOAT_DATA, _INT32_DATA, _INT64_DATA, _NAME, _RAW_DATA = 1, 2, 4, 5, 7, 8, 9
_DOUBLE_DATA, _UINT64_DATA, _EXTERNAL_DATA, _DATA_LOCATION = 10, 11, 13, 14
_SPARSE_VALUES, _SPARSE_INDICES, _SPARSE_DIMS = 1, 2, 3

_BYTE = np.dtype(np.uint8)
_VARINT_FIELDS = {"int64": _INT64_DATA, "uint32": _UINT64_DATA, "uint64": _UINT64_DATA}
_FIXED_FIELDS = {
    "float32": (_FLOAT_DATA, FIXED32),
    "complex64": (_FLOAT_DATA, FIXED32),
    "float64": (_DOUBLE_DATA, FIXED64),
    "complex128": (_DOUBLE_DATA, FIXED64),
}


class Tensor(NamedTuple):
    """A tensor that has not been decoded yet."""

    message: Message
    is_sparse: bool = False

    @property
    def name(self) -> str:
        return (self.message.child(_SPARSE_VALUES) if self.is_sparse else self.message).text(_NAME)

    def constant(self, limits: Limits) -> Value:
        return (_sparse if self.is_sparse else _dense)(self.message, limits)


def _dense(message: Message, limits: Limits) -> Value:
    code = message.integer(_DATA_TYPE)
    type = TensorType(dtype_of(code), _sizes(message, _DIMS, limits))
    bits = PACKED_BITS.get(code)
    if bits == 6 and message.integer_array(_INT32_DATA).size:  # The one case that is not packed.
        bits = None
    if bits is not None:
        packed = _stored(message, TensorType(_BYTE, (-(-math.prod(type.sizes) * bits // 8),)))
        return Value.derived(type, partial(_unpack, bits=bits, type=type), [packed])
    if type.dtype.kind == "b":  # Kernels rely on a bool being 0 or 1.
        return Value.derived(type, _nonzero, [_stored(message, TensorType(_BYTE, type.shape))])
    return _stored(message, type)


def _sizes(message: Message, field: int, limits: Limits) -> tuple[int, ...]:
    sizes = message.integers(field)
    limits.check("rank", len(sizes), "a tensor")
    if sizes and (min(sizes) < 0 or math.prod(filter(None, sizes)) >= 2**56):
        raise ModelError(f"tensor {message.text(_NAME)!r} cannot have the shape {list(sizes)}")
    return sizes


def _stored(message: Message, type: TensorType) -> Value:
    """The elements, from whichever field holds them."""
    file = message.source.file
    if message.integer(_DATA_LOCATION):
        return _external(message, type)
    spans = message.spans(_RAW_DATA)[-1:]
    if not spans and (fixed := _FIXED_FIELDS.get(type.dtype.name)):
        spans = [*message.spans(*fixed), *message.spans(fixed[0])]
    if len(spans) == 1:
        start, end = spans[0]
        _check_size(message, type, end - start)
        return file.constant(type, start)
    if spans:
        data = np.frombuffer(message.joined(spans), _BYTE)
    else:
        data = message.integer_array(_VARINT_FIELDS.get(type.dtype.name, _INT32_DATA))
        data = data.astype(f"u{min(type.dtype.itemsize, 8)}")  # Narrow floats are stored as their bits.
    _check_size(message, type, data.nbytes)
    return Value.of(data.view(type.dtype).reshape(type.sizes))


def _check_size(message: Message, type: TensorType, size_bytes: int) -> None:
    if size_bytes != type.size_bytes:
        raise ModelError(
            f"tensor {message.text(_NAME)!r} has {size_bytes:,} bytes of data, "
            f"but {type} needs {type.size_bytes:,}"
        )


def _nonzero(data: Array) -> Array:
    return np.asarray(data != 0)


def _unpack(data: Array, bits: int, type: TensorType) -> Array:
    """Elements follow one another from the lowest bit of the first byte upwards."""
    count, per_group = math.prod(type.sizes), 8 // math.gcd(bits, 8)
    group_bytes = per_group * bits // 8
    groups = np.pad(data, (0, -data.size % group_bytes)).reshape(-1, group_bytes)
    elements = np.empty((len(groups), per_group), _BYTE)
    for index in range(per_group):
        byte, shift = divmod(index * bits, 8)
        elements[:, index] = groups[:, byte] >> shift
        if shift + bits > 8:
            elements[:, index] |= groups[:, byte + 1] << (8 - shift)
    elements &= (1 << bits) - 1
    return elements.ravel()[:count].view(type.dtype).reshape(type.sizes)


def _external(message: Message, type: TensorType) -> Value:
    entries = message.pairs(_EXTERNAL_DATA)
    try:
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", type.size_bytes))
    except ValueError as error:
        raise ModelError(f"tensor {message.text(_NAME)!r} has a bad offset or length: {entries}") from error
    _check_size(message, type, length or type.size_bytes)
    source, location = message.source, entries.get("location", "")
    if location not in source.external:
        source.external[location] = source.file.beside(location)
    return source.external[location].constant(type, offset)


def _sparse(message: Message, limits: Limits) -> Value:
    values = _dense(message.child(_SPARSE_VALUES), limits)
    indices = _dense(message.child(_SPARSE_INDICES), limits).array()
    type = TensorType(values.dtype, _sizes(message, _SPARSE_DIMS, limits))
    limits.check("memory_bytes", type.size_bytes, "a sparse tensor")
    # An index is either an offset or a row of coordinates.
    bounds = type.sizes if indices.ndim == 2 else (math.prod(type.sizes),)
    try:
        offsets = np.ravel_multi_index(tuple(indices.reshape(len(indices), len(bounds)).T), bounds)
    except (TypeError, ValueError) as error:
        raise ModelError(f"a sparse {type} has bad indices: {error}") from error
    if np.shape(offsets) != values.shape:
        raise ModelError(f"a sparse {type} has {len(indices)} indices for the values {values.type}")

    def scatter(data: Array) -> Array:
        dense = np.zeros(type.sizes, type.dtype)
        dense.flat[offsets] = data
        return dense

    return Value.derived(type, scatter, [values])
