"""Layers of other frameworks that take several of ONNX's operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import InputError
from lanewise._frontend.apply import T, as_tensor
from lanewise._frontend.arguments import as_tuple
from lanewise._ir.types import Array
from lanewise.ops import _derived as ops
from lanewise.ops._arguments import Operands, as_operands

_BEFORE_THE_START = -(2**63)


def stack(*inputs: Operands[T], axis: int = 0) -> T:
    """Joins tensors of one shape along a new `axis`."""

    def with_axis(x: T | ArrayLike) -> T | Array:
        if isinstance(x, np.ndarray) and type(axis) is int and -x.ndim - 1 <= axis <= x.ndim:
            return np.expand_dims(x, axis)  # An eager Unsqueeze would copy it.
        return ops.unsqueeze(x, axis)

    return ops.concat(*map(with_axis, as_operands(inputs)), axis=axis)


def flip(x: T | ArrayLike, *, axes: int | Sequence[int]) -> T:
    """Reverses the order along each of `axes`."""
    count = len(as_tuple(axes))
    return ops.slice(x, [-1] * count, [_BEFORE_THE_START] * count, axes, [-1] * count)


def channel_shuffle(x: T | ArrayLike, *, groups: int, axis: int = 1) -> T:
    """Cuts `axis` into `groups`, and interleaves them."""
    x = as_tensor(x)
    if not -x.ndim <= axis < x.ndim:
        raise InputError(f"axis {axis} is out of range for rank {x.ndim}")
    axis %= x.ndim
    cut = ops.reshape(x, [*_sizes(x, 0, axis), groups, -1, *_sizes(x, axis + 1, x.ndim)])
    swapped = ops.transpose(cut, perm=[*range(axis), axis + 1, axis, *range(axis + 2, x.ndim + 1)])
    return ops.reshape(swapped, _sizes(x, 0, x.ndim))


def space_to_batch(
    x: T | ArrayLike, *, block_shape: Sequence[int], pads: Sequence[tuple[int, int]] = ()
) -> T:
    """TensorFlow's: pads the axes after the batch, then makes a batch of each position in a block."""
    blocks, x = _blocks(block_shape), as_tensor(x)
    count = len(blocks)
    if pads:
        x = ops.pad(x, pads, axes=range(1, count + 1))
    batch, *sizes = _sizes(x, 0, x.ndim)
    outer = [
        size // block if isinstance(size, int) else ops.div(size, block)
        for size, block in zip(sizes, blocks, strict=False)
    ]
    cut = ops.reshape(
        x, [batch, *(size for pair in zip(outer, blocks, strict=True) for size in pair), *sizes[count:]]
    )
    perm = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, cut.ndim)]
    return ops.reshape(ops.transpose(cut, perm=perm), [-1, *outer, *sizes[count:]])


def batch_to_space(
    x: T | ArrayLike, *, block_shape: Sequence[int], crops: Sequence[tuple[int, int]] = ()
) -> T:
    """The inverse of `space_to_batch`."""
    blocks, x = _blocks(block_shape), as_tensor(x)
    count, sizes = len(blocks), _sizes(x, 1, x.ndim)
    cut = ops.reshape(x, [*blocks, -1, *sizes])
    paired = [axis for at in range(count) for axis in (count + 1 + at, at)]
    moved = ops.transpose(cut, perm=[count, *paired, *range(2 * count + 1, cut.ndim)])
    wide = [size * block for size, block in zip(sizes, blocks, strict=False)]
    y = ops.reshape(moved, [-1, *wide, *sizes[count:]])
    return (
        ops.pad(y, [(-before, -after) for before, after in crops], axes=range(1, count + 1)) if crops else y
    )


def _blocks(block_shape: Sequence[int]) -> tuple[int, ...]:
    blocks = as_tuple(block_shape)
    if min(blocks, default=0) < 1:
        raise InputError(f"block_shape must be positive, not {blocks}")
    return blocks


def _sizes(x: T | Array, start: int, end: int) -> list[Any]:
    """Each is a number, or a value where it is known only when the model runs."""
    return [
        size if isinstance(size, int) else ops.shape(x, start=axis, end=axis + 1)
        for axis, size in enumerate(x.shape[start:end], start)
    ]
