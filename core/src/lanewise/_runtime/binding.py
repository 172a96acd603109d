"""Decides which of a caller's arrays a plan can use as they are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lanewise._errors import InputError
from lanewise._ir.graph import Program
from lanewise._ir.types import Array, Shape, fits, format_shape
from lanewise._planning.plan import Plan


def check_shapes(program: Program, arrays: Sequence[Array]) -> None:
    for value, array in zip(program.inputs, arrays, strict=True):
        shape = value.type.shape
        if shape is not None and not fits(shape, array.shape):
            raise _wrong_shape(f"input {value.name!r}", shape, array)


def _wrong_shape(subject: str, shape: Shape, array: Array) -> InputError:
    expected = format_shape(tuple(dim if isinstance(dim, int) else None for dim in shape))
    return InputError(f"{subject} must have shape {expected}, not {format_shape(array.shape)}")


def gapped_strides(array: Array) -> tuple[int, ...] | None:
    """The strides, in elements, of an array that is dense but for gaps on some axes."""
    if array.flags.c_contiguous or not array.flags.aligned:
        return None
    strides, min_stride = [], 1
    for size, stride_bytes in zip(array.shape[::-1], array.strides[::-1], strict=True):
        stride, rest = divmod(stride_bytes, array.itemsize) if size > 1 else (min_stride, 0)
        if rest or stride < min_stride:
            return None
        strides.append(stride)
        min_stride = stride * size
    strides.reverse()
    return tuple(strides) if strides[-1] == 1 else None


def span(array: Array, strides: Sequence[int]) -> Array:
    """All the memory from a gapped array's first element to its last, as a block."""
    length = 1 + sum((size - 1) * stride for size, stride in zip(array.shape, strides, strict=True))
    return as_strided(array, (length,), (array.itemsize,), writeable=False)


def bind_outputs(
    program: Program, plan: Plan, inputs: Sequence[Array], out: Sequence[Array | None]
) -> list[Array | None]:
    """The buffers in `out` that kernels can write to. The others are filled by a copy afterwards."""
    targets: list[Array | None] = []
    busy = list(inputs)
    for value, (shape, _), buffer in zip(program.outputs, plan.outputs, out, strict=True):
        if buffer is not None:
            if buffer.shape != shape:
                raise _wrong_shape(f"the buffer for output {value.name!r}", shape, buffer)
            overlapped = [at for at, other in enumerate(busy) if np.may_share_memory(buffer, other)]
            if buffer.flags.carray and all(
                (len(targets), at) in plan.overwritable and _is_same_memory(buffer, busy[at])
                for at in overlapped
            ):
                busy.append(buffer)
            else:
                buffer = None
        targets.append(buffer)
    return targets


def _is_same_memory(a: Array, b: Array) -> bool:
    """Whether each element of one lies exactly on the same element of the other."""
    if a is b:
        return True
    return (a.shape, a.strides, a.itemsize, a.ctypes.data) == (b.shape, b.strides, b.itemsize, b.ctypes.data)


def delivered(results: list[Array], out: Sequence[Array | None]) -> list[Array]:
    """`results`, with each that could not be made in its buffer copied there."""
    for index, buffer in enumerate(out):
        if buffer is not None and buffer is not results[index]:
            buffer[...] = results[index]
            results[index] = buffer
    return results
