"""TFLite's sparse tensors: a tree with one level for each axis and each block axis, dense or compressed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Array
from lanewise_tflite._table import BYTE, INT, UBYTE, Table

_INDEX_TYPES = {1: np.int32, 2: np.uint16, 3: np.uint8}


class Level(NamedTuple):
    is_dense: bool
    dense_size: int
    segments: Array  # Of a compressed level: where each parent's children start in `indices`.
    indices: Array

    @classmethod
    def parse(cls, table: Table) -> Level:
        return cls(not table.scalar(0, BYTE), table.scalar(1, INT), _indices(table, 2), _indices(table, 4))


class Sparsity(NamedTuple):
    order: tuple[int, ...]  # The axis of each level. Block axes are numbered after the tensor's own.
    blocked_axes: tuple[int, ...]
    levels: Sequence[Level]

    @classmethod
    def parse(cls, table: Table) -> Sparsity:
        return cls(table.ints(0), table.ints(1), [Level.parse(child) for child in table.tables(2)])

    def count(self, sizes: tuple[int, ...]) -> int:
        """Check the tree against the dense tensor's `sizes`, and return how many elements it stores."""
        count = 1
        for level, (extent, _) in zip(self.levels, self._geometry(sizes), strict=True):
            if level.is_dense:
                _require(level.dense_size == extent)
                count *= extent
                continue
            segments, indices = level.segments, level.indices
            _require(len(segments) == count + 1 and segments[0] == 0 and segments[-1] == len(indices))
            _require(bool(np.all(segments[:-1] <= segments[1:])))
            _require(bool(np.all((indices >= 0) & (indices < extent))))
            count = len(indices)
        return count

    def densify(self, stored: Array, sizes: tuple[int, ...]) -> Array:
        offsets: Array = np.zeros(1, np.int64)
        for level, (extent, stride) in zip(self.levels, self._geometry(sizes), strict=True):
            if level.is_dense:
                offsets = np.add.outer(offsets, np.arange(extent) * stride).ravel()
            else:
                parents = np.repeat(offsets, np.diff(level.segments))
                offsets = parents + level.indices.astype(np.int64) * stride
        dense = np.zeros(math.prod(sizes), stored.dtype)
        dense[offsets] = stored
        return dense.reshape(sizes)

    def _geometry(self, sizes: tuple[int, ...]) -> list[tuple[int, int]]:
        """Each level's extent, and its stride in the dense tensor."""
        rank = len(sizes)
        _require(len(self.levels) == len(self.order) == rank + len(self.blocked_axes))
        _require(sorted(self.order) == list(range(len(self.order))))
        axes = [(size, math.prod(sizes[axis + 1 :])) for axis, size in enumerate(sizes)]
        for index, axis in enumerate(self.blocked_axes):
            block = self.levels[self.order.index(rank + index)].dense_size
            _require(0 <= axis < rank and block > 0 and axes[axis][0] % block == 0)
            size, stride = axes[axis]
            axes[axis] = size // block, stride * block
            axes.append((block, stride))
        return [axes[axis] for axis in self.order]


def _indices(table: Table, slot: int) -> Array:
    dtype, vector = _INDEX_TYPES.get(table.scalar(slot, UBYTE)), table.table(slot + 1)
    return vector.array(0, dtype) if dtype and vector else np.empty(0, np.int32)


def _require(condition: bool) -> None:
    if not condition:
        raise ModelError("its sparsity does not fit its shape")
