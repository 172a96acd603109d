"""Device memory: buffers, the tensors in them, and the ways in and out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pyopencl as cl

from lanewise import BackendError
from lanewise.plugin import (
    Array,
    MemoryManager,
    Place,
    TensorHandle,
    TensorHandleFactory,
    TensorType,
    aligned_empty,
)
from lanewise_cl._driver import driver_errors
from lanewise_cl._transfers import Transfers, map_bytes

_PAGE_BYTES = 4096
_serials = itertools.count()


class Buffer:
    """A block of device memory."""

    __slots__ = ("host", "is_imported", "memory", "serial")

    def __init__(self, memory: cl.Buffer, host: Array | None = None) -> None:
        self.memory = memory
        self.host = host  # The host's bytes that it lies over, if any.
        self.is_imported = False
        self.serial = next(_serials)  # Lets a task remember a buffer without keeping it alive.

    @classmethod
    def over(cls, context: cl.Context, array: Array) -> Buffer:
        access = cl.mem_flags.READ_WRITE if array.flags.writeable else cl.mem_flags.READ_ONLY
        host = array.reshape(-1).view(np.uint8)
        return cls(cl.Buffer(context, access | cl.mem_flags.USE_HOST_PTR, hostbuf=host), host)

    @contextmanager
    def mapped(self, queue: cl.CommandQueue, mode: Literal["r", "w"]) -> Iterator[None]:
        """Lend the host its bytes, up to date: a driver may have been working on a copy."""
        flags = cl.map_flags.READ if mode == "r" else cl.map_flags.WRITE
        with driver_errors("map a buffer"):
            try:
                with map_bytes(queue, self.memory, flags).base:
                    yield
            finally:
                queue.finish()  # Unmapping is queued too, and may read the host's bytes.

    def hand_back(self, queue: cl.CommandQueue) -> None:
        """Wait until the owner of imported memory may read it, change it or free it."""
        if self.is_imported:
            with self.mapped(queue, "r"):
                pass


class BufferManager(MemoryManager):
    def __init__(self, queue: cl.CommandQueue, *, shares_memory: bool) -> None:
        self._queue, self._shares_memory = queue, shares_memory
        self._max_bytes = queue.device.max_mem_alloc_size

    def acquire(self, size_bytes: int) -> Buffer:
        with driver_errors(f"allocate {size_bytes:,} bytes"):
            # Past the device's limit, let the driver refuse before the host has allocated anything.
            if not self._shares_memory or size_bytes > self._max_bytes:
                return Buffer(cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, size_bytes))
            try:
                return Buffer.over(self._queue.context, aligned_empty(size_bytes, np.uint8, _PAGE_BYTES))
            except MemoryError as error:
                raise BackendError(f"could not allocate {size_bytes:,} bytes for OpenCL") from error

    def release(self, block: Buffer) -> None:
        """The buffer is freed with its last reference."""


class BufferHandle(TensorHandle):
    """A tensor in memory of the device's own."""

    block: Buffer

    def __init__(self, type: TensorType, block: Buffer, place: Place, factory: BufferFactory) -> None:
        super().__init__(type, block, place)
        self._factory = factory

    def read(self, out: Array) -> None:
        if self._is_dense() and out.flags.c_contiguous:
            self._download(out)
        else:
            np.copyto(out, self._within(self._download_span(), 0))

    def write(self, array: Array) -> None:
        if self._is_dense():
            self._upload(np.ascontiguousarray(array))
        else:
            span = self._download_span()  # The gaps may hold other tensors.
            np.copyto(self._within(span, 0), array)
            self._upload(span)

    def _download(self, out: Array) -> None:
        self._factory.transfers.download(self.block.memory, self.place.offset_bytes, out)

    def _upload(self, array: Array) -> None:
        self._factory.transfers.upload(self.block.memory, self.place.offset_bytes, array)

    def _download_span(self) -> Array:
        span = np.empty(self._span(), self.type.dtype)
        self._download(span)
        return span

    def _span(self) -> int:
        """The elements from the first to the last, gaps included."""
        sizes = self.type.sizes
        axes = zip(sizes, self.place.strides, strict=True)
        return 0 if 0 in sizes else 1 + sum((size - 1) * stride for size, stride in axes)

    def _is_dense(self) -> bool:
        return self._span() * self.type.dtype.itemsize == self.type.size_bytes

    def _within(self, memory: Array, offset_bytes: int) -> Array:
        dtype, sizes = self.type.dtype, self.type.sizes
        if 0 in sizes:
            return np.empty(sizes, dtype)
        strides = [stride * dtype.itemsize for stride in self.place.strides]
        return np.ndarray(sizes, dtype, memory, offset_bytes, strides)


class SharedHandle(BufferHandle):
    """A tensor in memory that the device shares with the host."""

    def read(self, out: Array) -> None:
        with self.map("r") as array:
            np.copyto(out, array)

    def write(self, array: Array) -> None:
        with self.map("w") as out:
            np.copyto(out, array)

    @contextmanager
    def map(self, mode: Literal["r", "w"]) -> Iterator[Array]:
        assert self.block.host is not None
        with self.block.mapped(self._factory.queue, mode):
            yield self._within(self.block.host, self.place.offset_bytes)


class BufferFactory(TensorHandleFactory):
    id = "cl.buffer"
    sub_tensors = True
    sub_tensor_alignment_bytes = 16  # Kernels read dense operands sixteen bytes at a time.

    def __init__(self, queue: cl.CommandQueue, *, shares_memory: bool, threads: int) -> None:
        self.queue, self.transfers = queue, Transfers(queue, threads)
        self.manager = BufferManager(queue, shares_memory=shares_memory)
        self.alignment_bytes = max(queue.device.mem_base_addr_align // 8, 128)
        self.mappable = self.imports = self.exports = shares_memory

    def create(self, type: TensorType, block: Buffer, place: Place) -> BufferHandle:
        return (SharedHandle if self.mappable else BufferHandle)(type, block, place, self)

    def import_array(self, array: Array) -> Buffer | None:
        if not (self.imports and array.size) or array.ctypes.data % self.alignment_bytes:
            return None
        with driver_errors("import an array"):
            buffer = Buffer.over(self.queue.context, array)
        buffer.is_imported = True
        return buffer
