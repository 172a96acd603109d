"""One run of one OpenCL kernel, described without any address."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise.plugin import Array, Call, DType, Operand, Place, TensorType, dense_strides

_C_NAMES = {
    "bool": "uchar", "int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort", "int32": "int",
    "uint32": "uint", "int64": "long", "uint64": "ulong", "float16": "half", "float32": "float",
}  # fmt: skip
C_TYPES: Mapping[DType, str] = {np.dtype(name): c_name for name, c_name in _C_NAMES.items()}


class Fault(NamedTuple):
    """An argument through which a kernel reports bad data, such as an index out of range."""

    message: str  # "{size}" in it stands for the next field.
    size: int = 0


class Derived(NamedTuple):
    """The arguments `make(*sizes)`, such as tables. They are made again whenever traced sizes change."""

    make: Callable[..., Sequence[Argument]]
    sizes: Sequence[int]


Argument: TypeAlias = Operand | Fault | Derived | int | float | tuple[Any, ...] | np.generic | Array | None
"""An operand fills `TENSOR(T, name)`, and None does so with a null pointer. A `Fault` fills `FAULT`.

An int is an `int`, a float a `float`, and a NumPy scalar its own type. A tuple of these, nested or not, is
a struct or a vector. An array is a table that lives as long as the plan: a `global const` pointer.
"""
Defines: TypeAlias = Mapping[str, int | str]


class Launch(NamedTuple):
    file: str  # A path in `_kernels`, as each `#include` has too, without its ".cl".
    arguments: Sequence[Argument]
    grid: tuple[int, ...]
    """In work-items. It is rounded up to whole groups, so kernels check their bounds."""
    defines: Defines
    function: str = ""  # The kernel's name, unless it is the file's.
    group: tuple[int, ...] | None = None
    """The work-group's size, where the kernel depends on it. Otherwise groups lie along the first axis."""
    epilogue: str = ""  # What `#include "epilogue.h"` stands for.
    within: Callable[[int], Launch] | None = None
    """Gives the same work in groups of at most so many work-items, should the built kernel allow no more."""


def ceil_div(count: int, step: int) -> int:
    return -(-count // step)


def input_of(call: Call, index: int = 0) -> Operand:
    """An input that is neither optional nor absorbed."""
    operand = call.inputs[index]
    assert operand is not None
    return operand


def c_type(operand: Operand) -> str:
    """The type in which `operand` is stored."""
    return C_TYPES[operand.type.dtype]


def view(
    operand: Operand,
    sizes: Sequence[int],
    strides: Sequence[int] | None = None,
    *,
    first: int = 0,
    dtype: DType | None = None,
) -> Operand:
    """`operand`'s memory from its element `first` on, with other sizes and strides, dense by default."""
    sizes = tuple(sizes)
    place = Place(
        operand.place.slot,
        operand.place.offset_bytes + first * operand.type.dtype.itemsize,
        dense_strides(sizes) if strides is None else tuple(strides),
    )
    element = operand.type.element if dtype is None else dtype
    return operand._replace(type=TensorType(element, sizes), place=place)


def transposed(operand: Operand, axes: Sequence[int]) -> Operand:
    sizes, strides = operand.type.sizes, operand.place.strides
    return view(operand, [sizes[axis] for axis in axes], [strides[axis] for axis in axes])


def pixel_stride(operand: Operand) -> int:
    """From one pixel, or one row of a matrix, to the next."""
    strides = operand.place.strides
    return strides[-2] if len(strides) > 1 else operand.type.sizes[-1]


def broadcast_strides(operand: Operand, sizes: Sequence[int]) -> list[int]:
    """The strides that repeat `operand` to fill `sizes`."""
    own = zip(operand.type.sizes, operand.place.strides, strict=True)
    strides = [0 if size == 1 else stride for size, stride in own]
    return ([0] * len(sizes) + strides)[len(strides) :]


def merge_axes(sizes: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """The fewest pairs of size and stride that walk the same elements, innermost first. At least one."""
    merged: list[tuple[int, int]] = []
    for size, stride in zip(reversed(sizes), reversed(strides), strict=True):
        if size == 1:
            continue
        if merged and stride == merged[-1][0] * merged[-1][1]:
            merged[-1] = (merged[-1][0] * size, merged[-1][1])
        else:
            merged.append((size, stride))
    return merged or [(1, 0)]


def is_aligned(operand: Operand, lanes: int, *strides: int) -> bool:
    """Whether steps of `strides` from `operand`'s start always land on a whole vector of `lanes`."""
    first = operand.place.offset_bytes // operand.type.dtype.itemsize
    return all(count % lanes == 0 for count in (first, *strides))
