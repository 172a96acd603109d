"""Forms: arrays as kernels read them, in a backend's memory."""

from __future__ import annotations

import weakref

from lanewise._api.host import HOST
from lanewise._api.memory import FIXED, Operand, Place, TensorHandleFactory
from lanewise._ir.types import Array, TensorType, dense_strides


class Form:
    """An array in a factory's memory, which goes back to its manager with the last plan that reads it."""

    def __init__(self, array: Array, factory: TensorHandleFactory) -> None:
        type, place = TensorType(array.dtype, array.shape), Place(FIXED, 0, dense_strides(array.shape))
        self.size_bytes = array.nbytes
        if factory is HOST:
            self.operand = Operand(type, factory, place, array)
            return
        self.operand = Operand(type, factory, place, factory.manager.acquire(max(array.nbytes, 1)))
        weakref.finalize(self, factory.manager.release, self.operand.block).atexit = False
        if array.size:
            self.operand.handle(()).write(array)

    def read(self) -> Array:
        with self.operand.handle(()).map("r") as array:
            return array if self.operand.factory is HOST else array.copy()
