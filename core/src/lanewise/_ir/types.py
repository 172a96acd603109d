"""Dimensions, shapes and element types."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lanewise._errors import ModelError
from lanewise._ir.record import Record
from lanewise._ir.size import TracedSize

Array: TypeAlias = NDArray[Any]
"""A NumPy array of any type."""
DType: TypeAlias = np.dtype[Any]
"""A NumPy dtype."""
Dim: TypeAlias = int | str | None
"""A size, a name for a size, or unknown.

In a user's graph, names are only labels. Compilation renames them, so that in passes and in backends two
equal names are the same size. Two different names may still be.
"""
Shape: TypeAlias = tuple[Dim, ...]
"""A `Dim` for each axis."""
_ONLY_INT = frozenset([int, TracedSize])
_PLAIN_INT = frozenset([int])
DENSE_AND_ALIGNED = 0x101  # NumPy's flags C_CONTIGUOUS and ALIGNED.


class Quantized(Record):
    """Integers that stand for `scale * (stored - zero_point)`. Equals no NumPy dtype.

    With an `axis`, `scale` and `zero_point` are tuples with an entry for each index along it.
    """

    storage: DType
    scale: float | tuple[float, ...]
    zero_point: int | tuple[int, ...] = 0
    axis: int | None = None

    @classmethod
    def of(
        cls, storage: DTypeLike, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None
    ) -> Quantized:
        """Check the parameters and give them their one spelling: a single scale has no axis."""
        dtype = np.dtype(storage)
        scales = np.asarray(scale, np.float32).ravel()
        zeros = np.asarray(zero_point).ravel()
        if dtype.kind not in "iu":
            raise ModelError(f"a quantised tensor stores integers, not {dtype}")
        listed = scales.tolist()
        if not (listed and min(listed) > 0 and math.isfinite(sum(listed))):
            raise ModelError(f"quantisation scales must be positive and finite, not {scales}")
        if zeros.size not in (1, scales.size):
            raise ModelError(f"{scales.size} quantisation scales cannot have {zeros.size} zero points")
        zero_points = zeros.astype(dtype).tolist()
        if zero_points != zeros.tolist():
            raise ModelError(f"zero point {zeros} does not fit {dtype}")
        if scales.size == 1:
            return cls(dtype, listed[0], zero_points[0])
        if axis is None or axis < 0:
            raise ModelError(f"{scales.size} quantisation scales need an axis of 0 or more, not {axis}")
        return cls(dtype, tuple(listed), tuple(zero_points) * (scales.size // zeros.size), axis)

    def __repr__(self) -> str:
        """Long tuples are cut short, since NumPy asks for this whenever a dtype is compared with one."""
        numbers = f"scale={reprlib.repr(self.scale)}, zero_point={reprlib.repr(self.zero_point)}"
        return f"Quantized(storage=dtype({self.storage.type.__name__!r}), {numbers}, axis={self.axis})"

    def __str__(self) -> str:
        if self.axis is None:
            return f"{self.storage}(scale={self.scale:.6g}, zero_point={self.zero_point})"
        return f"{self.storage}(scales along axis {self.axis})"


Element: TypeAlias = DType | Quantized
"""A tensor's type without its shape."""


class TensorType(NamedTuple):
    """An element type and a shape, which is None where even the rank is unknown."""

    element: Element
    shape: Shape | None

    @property
    def dtype(self) -> DType:
        """The type that is stored."""
        return self.element.storage if isinstance(self.element, Quantized) else self.element

    @property
    def quantization(self) -> Quantized | None:
        """The scale and the zero point, if it is quantised."""
        return self.element if isinstance(self.element, Quantized) else None

    @property
    def is_concrete(self) -> bool:
        """Whether every size is a number, which may be traced."""
        return self.shape is not None and _ONLY_INT.issuperset(map(type, self.shape))

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape of a concrete type."""
        return self.shape  # type: ignore[return-value]

    @property
    def size_bytes(self) -> int:
        """The size of a dense tensor of a concrete type."""
        return math.prod(self.sizes) * self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.element}{format_shape(self.shape)}"


class TensorInfo(NamedTuple):
    """One of a graph's or a model's inputs or outputs."""

    name: str
    shape: Shape | None
    dtype: DType
    quantization: Quantized | None = None

    @classmethod
    def of(cls, name: str, type: TensorType) -> TensorInfo:
        """The description of a tensor that has this name and type."""
        return cls(name, type.shape, type.dtype, type.quantization)


def are_plain_ints(shape: Shape) -> TypeGuard[tuple[int, ...]]:
    """Whether every size is known, and none is traced."""
    return _PLAIN_INT.issuperset(map(type, shape))


def format_shape(shape: Shape | None) -> str:
    if shape is None:
        return "[...]"
    return f"[{','.join('?' if dim is None else str(dim) for dim in shape)}]"


def dense(array: Array) -> Array:
    """`array` in row-major order and aligned to its items, which takes a copy only if it is not."""
    return array if array.flags.num & DENSE_AND_ALIGNED == DENSE_AND_ALIGNED else _copied(array)


def _copied(array: Array) -> Array:
    """NumPy copies a view such as `image[..., ::-1]` pixel by pixel. Whole channels go much faster."""
    channels = array.shape[-1] if array.ndim > 1 and array.size > 1024 else 0
    if not 1 < channels <= 4 or array.strides[-2] == channels * array.strides[-1]:
        return array.copy()
    copy = np.empty(array.shape, array.dtype)
    for channel in range(channels):
        copy[..., channel] = array[..., channel]
    return copy


def dense_strides(sizes: tuple[int, ...]) -> tuple[int, ...]:
    """The strides, in elements, of a row-major tensor without gaps."""
    strides, stride = [], 1
    for size in reversed(sizes):
        strides.append(stride)
        stride *= size
    return tuple(reversed(strides))


def fits(declared: Sequence[object], given: Sequence[object]) -> bool:
    """Whether two shapes can be the same."""
    return len(declared) == len(given) and all(
        a == b or not (isinstance(a, int) and isinstance(b, int))
        for a, b in zip(declared, given, strict=True)
    )
