"""Ordinary memory, which backends use unless they bring their own."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from lanewise._api.kernel import Kernel
from lanewise._api.memory import Block, MemoryManager, Place, TensorHandle, TensorHandleFactory
from lanewise._errors import BackendError
from lanewise._ir.types import Array, TensorType

CACHE_LINE_BYTES = 64

# Bytes that show whether an output was written. A true result may equal the first; a second call then tells.
_MARKS = (0xA5, 0x5A)


def aligned_empty(shape: int | Sequence[int], dtype: DTypeLike, alignment_bytes: int = 64) -> Array:
    """`numpy.empty`, starting at a multiple of `alignment_bytes`."""
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size_bytes + alignment_bytes, np.uint8)
    start = -memory.ctypes.data % alignment_bytes
    return memory[start : start + size_bytes].view(dtype).reshape(shape)


class HostManager(MemoryManager):
    def acquire(self, size_bytes: int) -> Array:
        try:
            # A page, so that a device which shares host memory can import any tensor in the block.
            return aligned_empty(size_bytes, np.uint8, 4096)
        except MemoryError as error:
            raise BackendError(f"could not allocate {size_bytes:,} bytes of host memory") from error

    def release(self, block: Block) -> None:
        """The block is freed with its last reference."""


class HostHandle(TensorHandle):
    @property
    def array(self) -> Array:
        dtype, sizes = self.type.dtype, self.type.sizes
        if 0 in sizes:
            return np.empty(sizes, dtype)
        strides = [stride * dtype.itemsize for stride in self.place.strides]
        return np.ndarray(sizes, dtype, self.block, self.place.offset_bytes, strides)

    def read(self, out: Array) -> None:
        np.copyto(out, self.array)

    def write(self, array: Array) -> None:
        np.copyto(self.array, array)

    def map(self, mode: Literal["r", "w"]) -> AbstractContextManager[Array]:
        return nullcontext(self.array)


class HostFactory(TensorHandleFactory):
    """Imports any dense array, so a host kernel can count on its operands' item alignment only."""

    id = "host"
    manager = HostManager()
    mappable = sub_tensors = imports = exports = True

    def create(self, type: TensorType, block: Block, place: Place) -> HostHandle:
        return HostHandle(type, block, place)

    def import_array(self, array: Array) -> Array | None:
        return array if array.flags.aligned else None


HOST = HostFactory()
"""The factory of ordinary memory, in which a backend works unless it lists factories of its own."""


class HostKernel(Kernel):
    """Calls `function(*inputs, out=output)` on mapped arrays; `out` is a tuple for several outputs.

    What the function returns is ignored, so one that writes nothing to `out` is an error.
    """

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self.name = name
        self._function = function

    def run(
        self,
        inputs: Sequence[TensorHandle | None],
        outputs: Sequence[TensorHandle],
        scratch: TensorHandle | None,
    ) -> None:
        """Map the operands, and call the function on them."""
        with ExitStack() as stack:
            arrays = [None if it is None else stack.enter_context(it.map("r")) for it in inputs]
            results = tuple(stack.enter_context(handle.map("w")) for handle in outputs)
            starts = _first_bytes(results, [array for array in arrays if array is not None])
            for mark in _MARKS:
                for start in starts:
                    start.fill(mark)
                self._function(*arrays, out=results[0] if len(results) == 1 else results)
                if not starts or any(start.tobytes().count(mark) < start.size for start in starts):
                    return
        raise BackendError(
            f"the function of HostKernel {self.name!r} wrote nothing to `out`, and what it returns is "
            "ignored; end it with `out[...] = result`"
        )


def _first_bytes(outputs: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
    """Views of each output's start, unless a subclass's `Needs` gave one gaps or laid it over an input."""
    for output in outputs:
        if not output.flags.c_contiguous or any(np.may_share_memory(output, it) for it in inputs):
            return []
    return [output.reshape(-1).view(np.uint8)[:CACHE_LINE_BYTES] for output in outputs if output.size]
