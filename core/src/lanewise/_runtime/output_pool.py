"""Reuses memory for the outputs of a model that has many, such as a decoder that returns its cache.

When many large arrays are freed together, the C library gives their pages back to the system. Each page of
the next call's outputs then costs a fault, which together can take several times as long as the model.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._ir.types import Array, DType

FEW_OUTPUTS = 4  # The C library keeps the pages of so few.
_MIN_BYTES = 64 << 10


class OutputPool:
    """Keeps the memory of the last array that the caller let go of, for each output. Threads share it."""

    def __init__(self) -> None:
        self._spares: dict[int, Array] = {}

    def take(self, outputs: Sequence[tuple[tuple[int, ...], DType]]) -> list[Array]:
        return [self._empty(index, shape, dtype) for index, (shape, dtype) in enumerate(outputs)]

    def _empty(self, index: int, shape: tuple[int, ...], dtype: DType) -> Array:
        count = math.prod(shape)
        size_bytes = count * dtype.itemsize
        memory = self._spares.pop(index, None)
        if size_bytes < _MIN_BYTES or dtype.hasobject:
            return np.empty(shape, dtype)
        if memory is None or not size_bytes <= memory.size <= 2 * size_bytes:
            memory = aligned_empty(size_bytes + size_bytes // 8, np.uint8)  # A cache will grow.
        # Through a memoryview, so that every view that the caller makes keeps `flat` alive, not `memory`.
        flat = np.frombuffer(memory.data, dtype, count)
        weakref.finalize(flat, self._spares.__setitem__, index, memory).atexit = False  # It is still in use.
        return flat.reshape(shape)
