"""`OrtValue`, a tensor that a caller holds. Here it is always a NumPy array in the host's memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from lanewise import UnsupportedError
from lanewise.plugin import Array, DType
from lanewise_onnx._drop_in.errors import UsageError
from lanewise_onnx._dtypes import PACKED_BITS, code_of, dtype_of, type_name

ElementType: TypeAlias = DTypeLike | int
"""A NumPy type, or the number that ONNX gives it."""


class OrtValue:
    """A tensor, which a feed may hold. It shares the memory of its array, or copies one that is not dense."""

    def __init__(self, array: Array) -> None:
        if not isinstance(array, np.ndarray):
            raise UsageError(f"an OrtValue holds one array, not {type(array).__name__}")
        self._array = np.asarray(array, order="C")

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """A value that shares the array's memory. The device must be "cpu"."""
        check_device(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> OrtValue:
        """A value that reads the array's bits as another type of the same size, such as bfloat16."""
        dtype = _dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise UsageError(f"an array of {data.dtype} cannot be read as {dtype}")
        return cls(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        """A new value, full of zeros. The device must be "cpu"."""
        check_device(device_type)
        return cls(np.zeros(_sizes(shape), _dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """A value that shares the memory of a DLPack tensor, such as PyTorch's, or of its capsule."""
        return cls(np.from_dlpack(data if hasattr(data, "__dlpack__") else _Capsule(data)))

    def numpy(self) -> Array:
        """The array itself, not a copy."""
        return self._array

    def update_inplace(self, data: Array | OrtValue) -> None:
        """Copy `data`, of the same type and number of elements, into this value's memory."""
        source, target = np.asarray(data), self._array
        if (source.dtype, source.size) != (target.dtype, target.size):
            given, held = (f"{it.dtype}{list(it.shape)}" for it in (source, target))
            raise UsageError(f"a value of {held} cannot be updated with {given}")
        target[...] = source.reshape(target.shape)

    def shape(self) -> list[int]:
        """The size of each axis."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return type_name(self._array.dtype)

    def element_type(self) -> int:
        """The number that ONNX gives the elements' type."""
        return code_of(self._array.dtype)

    def tensor_size_in_bytes(self) -> int:
        """The size of all the elements."""
        return self._array.nbytes

    def data_ptr(self) -> int:
        """The address of the first element."""
        return self._array.ctypes.data

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def has_value(self) -> bool:
        """Always true."""
        return True

    def is_tensor(self) -> bool:
        """Always true."""
        return True

    def is_sparse_tensor(self) -> bool:
        """Always false."""
        return False

    def is_tensor_sequence(self) -> bool:
        """Always false."""
        return False

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> object:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class _Capsule:
    """NumPy takes a DLPack capsule only from an object that gives it by this method."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


def check_device(device_type: str) -> None:
    if str(device_type).lower() != "cpu":
        raise UsageError(f"tensors must be on 'cpu', not {device_type!r}; choose a device with backends=")


def array_at(address: int, element_type: ElementType, shape: Sequence[int]) -> Array:
    """A view of memory that the caller owns, and must keep alive."""
    dtype, sizes = _dtype(element_type), _sizes(shape)
    size_bytes = math.prod(sizes) * dtype.itemsize
    if not size_bytes:
        return np.empty(sizes, dtype)
    if not isinstance(address, int | np.integer) or address <= 0:
        raise UsageError(f"{address!r} is not the address of a buffer")
    memory = (ctypes.c_byte * size_bytes).from_address(int(address))
    return np.ndarray(sizes, dtype, memoryview(memory))


def _dtype(element_type: ElementType) -> DType:
    if isinstance(element_type, int):
        dtype = dtype_of(element_type)
        if element_type in PACKED_BITS:
            raise UsageError(f"ONNX Runtime packs {dtype}, and Lanewise does not; feed it as an array")
        return dtype
    try:
        dtype = np.dtype(element_type)
        code_of(dtype)
    except (TypeError, UnsupportedError):
        raise UsageError(f"{element_type!r} is not a type of ONNX's numbers") from None
    return dtype


def _sizes(shape: Sequence[int]) -> tuple[int, ...]:
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in shape):
        raise UsageError(f"a tensor cannot have the shape {list(shape)}")
    return tuple(map(int, shape))
